"""What each product gains from the first level to the last, and how well that is known."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from snapexposure.data.intervals import t_interval
from snapexposure.experience.sampling.chain import Chain
from snapexposure.experience.sampling.means import Means

_ENOUGH_RATINGS = 50  # A product with so many counts fully toward the shift that all share.


class Gains:
    """One chain's draws of the gains, each less the shift that all products share."""

    def __init__(self, chain: Chain) -> None:
        self._chain, self._means = chain, Means()
        weight = np.minimum(np.diff(chain.products.start), _ENOUGH_RATINGS)
        self._share = weight / weight.sum()

    def record(self) -> None:
        drawn = self._centred(self._chain.gains())
        mean = self._centred(self._chain.gains(drawn=False))
        self._means.add({"mean": mean, "drawn": drawn, "squared": drawn**2})

    def with_bounds(self) -> np.ndarray:
        """A row for each product: its gain, and the bounds of a 95% interval."""
        mean, drawn, squared = (self._means[name] for name in ("mean", "drawn", "squared"))
        own_variance = np.maximum(squared - 2 * mean * drawn + mean**2, 0)
        # The shared shift is known only as the mean of these products, which are a sample.
        n_products = 1 / (self._share @ self._share)
        shift_variance = self._share @ squared / max(n_products - 1, 1)
        error = np.sqrt(own_variance + shift_variance)
        freedom = min(self._means.count - 1, max(n_products - 1, 1))
        return mean[:, None] + np.outer(error, np.array(t_interval(0, 1, freedom)))

    def _centred(self, gain: np.ndarray) -> np.ndarray:
        return gain - self._share @ gain


def spanning(chains: Sequence[np.ndarray]) -> np.ndarray:
    """The median of several chains' gains, with bounds that hold all of their intervals."""
    gain, low, high = np.stack(chains).T
    return np.column_stack([np.median(gain, axis=1), low.min(axis=1), high.max(axis=1)])
