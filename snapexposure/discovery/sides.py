"""Each user's reviews after some time, against their own before it."""

from __future__ import annotations

import numpy as np
from scipy.special import pdtr

from snapexposure.discovery.corpus import Corpus

_LOG_ODDS = np.geomspace(0.05, 12, 30)[:, None]
_SHORTFALL_CHANCE = 0.01


class Sides:
    """A corpus cut in two at the review ``start``. With ``direction`` -1, time runs backward.

    Each user who wrote on both sides and used the term has one vote, however much they wrote: the
    share of their uses that came later. Had they not changed, it would follow their writing.
    """

    def __init__(self, corpus: Corpus, start: int, direction: int = 1) -> None:
        self._author, self._start, self._direction = corpus.author, start, direction
        self._n_authors = corpus.author.max() + 1
        everything = np.arange(len(corpus))
        self._written = self._count(everything)
        self._characters = self._count(everything, corpus.log.length)

    def evidence(self, used: np.ndarray) -> float:
        """The log-likelihood ratio of the best common rise in the odds of a vote for later."""
        votes, *chances = self._votes(self._count(used))
        ratios = [
            (_LOG_ODDS * votes - np.log1p(chance * np.expm1(_LOG_ODDS))).sum(axis=1).max()
            for chance in chances
        ]
        return max(float(min(ratios)), 0.0)

    def too_few_changed(self, used: np.ndarray) -> bool:
        """Whether existing users took the term up clearly less readily than newcomers."""
        uses, (earlier, later) = self._count(used), self._written
        share = min(np.mean(earlier[later > 0] > 0), later[earlier > 0].sum() / later.sum())
        expected = share * np.count_nonzero(uses[1])
        votes, chance, _ = self._votes(uses)
        converts = (votes - chance).sum() / (1 - chance).mean() if len(votes) else 0
        return bool(pdtr(max(round(converts), 0), expected) < _SHORTFALL_CHANCE)

    def existing_share(self, used: np.ndarray) -> float | None:
        """The part of the rise that is users exceeding their own earlier rate."""
        written, uses = self._written, self._count(used)
        existing = written[0] > 0
        (earlier, later), (used_earlier, used_later) = written[:, existing], uses[:, existing]
        changed = (used_later - later * used_earlier / earlier).sum() / written[1].sum()
        gain = np.diff(uses.sum(axis=1) / written.sum(axis=1)).item()
        return float(np.clip(changed / gain, 0, 1)) if gain > 0 else None

    def _votes(self, uses: np.ndarray) -> list[np.ndarray]:
        """The later share of each voter's uses, reviews and characters."""
        voters = np.flatnonzero(self._written.all(axis=0) & uses.any(axis=0))
        sizes = (size[:, voters] for size in (uses, self._written, self._characters))
        return [size[1] / size.sum(axis=0) for size in sizes]

    def _count(self, reviews: np.ndarray, size: np.ndarray | None = None) -> np.ndarray:
        """A row for each side, and a column for each user."""
        cell = self._author[reviews] + self._n_authors * (reviews >= self._start)
        return np.bincount(cell, size, 2 * self._n_authors).reshape(2, -1)[:: self._direction]
