"""Users' ways through the levels: their prior, their draws and their median."""

from __future__ import annotations

import numpy as np

from snapexposure.experience.clocks import Clocks
from snapexposure.experience.sampling import kernels
from snapexposure.experience.sampling.regressions import in_shards, shards
from snapexposure.experience.settings import Penalties
from snapexposure.runtime.threads import Threads

_HEAD_START_COST = 1.5  # Log-odds against each level that a user has before their first rating.


class Paths:
    """Before the ratings are seen, a user starts low and climbs at random moments, at a rate that
    would pass through every level by their last rating. ``pull`` and ``climb`` add their costs.
    """

    def __init__(self, clocks: Clocks, levels: int, penalties: Penalties, noise: float) -> None:
        self._ticks = ticks = clocks.ticks
        self._length = np.diff(ticks.first_of_owner)
        self._step = levels / np.maximum(self._length, levels)
        self._costs = clocks.prior_costs(levels, penalties) / (2 * noise)
        self._costs[:, :-1] += np.repeat(self._step, self._length)[:, None]
        self._costs[ticks.first_of_owner[:-1]] += _HEAD_START_COST * np.arange(levels)
        self._shards = shards(ticks.reviews_before[ticks.first_of_owner], 20 * levels, 0)
        self._visits = np.zeros(self._costs.shape, np.uint8)

    def redraw(
        self,
        level: np.ndarray,
        product: np.ndarray,
        user_terms: np.ndarray,
        product_terms: np.ndarray,
        weight: np.ndarray,
        residual: np.ndarray,
        rng: np.random.Generator,
        threads: Threads,
    ) -> None:
        """Overwrite each rating's ``level`` and ``residual``, given the terms at every level."""
        ticks = self._ticks
        chance = rng.random(len(ticks.owner))

        def redraw_shard(users: slice, _: np.random.Generator) -> None:
            kernels.draw_levels(
                ticks.first_of_owner[users.start : users.stop + 1],
                ticks.reviews_before,
                product,
                user_terms[users],
                product_terms,
                weight,
                self._costs,
                self._step[users],
                chance,
                np.empty((self._length[users].max(), self._costs.shape[1])),
                residual,
                level,
            )

        in_shards(redraw_shard, self._shards, rng, threads)

    def record(self, level: np.ndarray) -> None:
        cells = np.arange(0, self._visits.size, self._visits.shape[1])
        self._visits.ravel()[cells + level[self._ticks.reviews_before[:-1]]] += 1

    def median(self) -> np.ndarray:
        """Each tick's middle level among those recorded. Like each draw, it never falls."""
        below = self._visits.cumsum(axis=1, dtype=np.int16)
        return np.sum(2 * below < below[:, -1:], axis=1, dtype=np.int32)
