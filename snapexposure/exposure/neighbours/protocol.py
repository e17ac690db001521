"""What an analysis may ask about each review's in-neighbours."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np

GroupShares = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""It takes ``earlier`` and ``later``."""

# The far end of the default page has more than this. Anything less could be rounding.
_LEAST_SHARE = 1e-11


class Neighbours(ABC):
    """One kind of edge, each weighted by its share of its target's incoming weight."""

    @property
    @abstractmethod
    def has_edge(self) -> np.ndarray:
        """Whether any weight comes into each review."""

    @property
    @abstractmethod
    def top_share(self) -> np.ndarray:
        """The share of each review's heaviest edge; 0 if it has none."""

    @property
    @abstractmethod
    def same_page_share(self) -> np.ndarray:
        """The share of each review's weight that comes from its own product."""

    @abstractmethod
    def sums(self, values: np.ndarray) -> np.ndarray:
        """For each review, the sum over its in-edges of share times value. 0 with no edge."""

    @abstractmethod
    def passed_back(self, values: np.ndarray) -> np.ndarray:
        """The same sum over each review's out-edges: the transpose of :meth:`sums`."""

    @abstractmethod
    def shares_between_groups(self) -> GroupShares:
        """A function for the mean share of a review of one group in the exposure of another's.

        The groups are pairs on one page of ``by_product``, sorted by ``later`` and then by
        ``earlier``. A user's own reviews count like any others.
        """

    def known_share(self, is_known: np.ndarray) -> np.ndarray:
        """The share of each review's weight that comes from these reviews; NaN if none does."""
        share = self.has_edge if is_known.all() else self.sums(is_known.astype(float))
        return np.where(share > _LEAST_SHARE, share, np.nan)

    def means(self, values: np.ndarray) -> np.ndarray:
        """The weighted mean over the in-neighbours that have a value. NaN is missing."""
        is_known = ~np.isnan(values)
        return self.sums(np.where(is_known, values, 0)) / self.known_share(is_known)
