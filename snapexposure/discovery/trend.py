"""What the search asks of each kind of change."""

from __future__ import annotations

from typing import NamedTuple, Protocol

import numpy as np
from scipy.sparse import csr_array

# Evidence is a log-likelihood ratio, or half the square of a z-score, which is on the same scale.
# With thousands of terms and no real change, the best score is seldom above this.
MIN_SCORE = 12.0
# For one question about one term. Chance reaches it about once in 400 times.
CLEAR = 4.0
# Users fall short of the site only if they account for less than this of its change.
MINORITY = 0.5


class Uptake(NamedTuple):
    """What users' own earlier and later reviews say about a change on the whole site."""

    evidence: float  # That they changed in the same direction.
    falls_short: bool  # Whether they clearly changed less than the site did.


class Change(NamedTuple):
    later: int  # The first review of the later period.
    is_step: bool
    rise: float
    existing_share: float | None


class Trend(Protocol):
    """One kind of change in one corpus. ``used`` holds the positions of a term's reviews."""

    def screen(self, uses: csr_array) -> tuple[np.ndarray, np.ndarray]:
        """Each term's evidence on the whole site, and the first review that its change concerns."""

    def uptake(self, used: np.ndarray) -> Uptake | None:
        """None if the change does not stand a closer look."""

    def change(self, used: np.ndarray) -> Change:
        """The size of the change."""


def counts_by(uses: csr_array, group: np.ndarray, n_groups: int) -> np.ndarray:
    """Each term's uses in each group of reviews."""
    cell = rows_of(uses) * n_groups + group[uses.indices]
    return np.bincount(cell, minlength=uses.shape[0] * n_groups).reshape(-1, n_groups)


def rows_of(uses: csr_array) -> np.ndarray:
    """The term of each stored use."""
    return np.repeat(np.arange(uses.shape[0]), np.diff(uses.indptr))
