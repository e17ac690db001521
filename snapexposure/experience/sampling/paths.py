"""Users' ways through the levels: their prior, their draws and their median."""

from __future__ import annotations

import numpy as np

from snapexposure.experience.clocks import Clocks
from snapexposure.experience.sampling import kernels
from snapexposure.experience.sampling.kernels import Errors, LevelTerms
from snapexposure.experience.sampling.regressions import in_shards, shards
from snapexposure.experience.settings import Penalties
from snapexposure.runtime.threads import Threads

_HEAD_START_COST = 1.5  # Log-odds against each level that a user has before their first rating.


class Paths:
    """Before the ratings are seen, a user either keeps to the uniform path or is free.

    A free user starts low and climbs at random times, at a rate that would pass through every
    level by their last rating; ``pull`` and ``climb`` add their costs. The share who are free is
    learned, so levels leave the uniform ones only in logs that give cause.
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
        self._uniform, self.free_share = clocks.uniform_path(levels), 0.5
        self._evidence_of_nothing: np.ndarray | None = None

    def redraw(
        self,
        level: np.ndarray,
        terms: LevelTerms,
        errors: Errors,
        rng: np.random.Generator,
        threads: Threads,
    ) -> None:
        """Overwrite each rating's ``level`` and residual, given the terms at every level."""
        n_users = len(terms.user)
        if self._evidence_of_nothing is None:  # Free paths' weights do not add up to 1.
            unseen = Errors(0 * errors.weight, errors.residual.copy())
            self._evidence_of_nothing = self._draw(
                level.copy(), terms, unseen, np.zeros(n_users), rng, threads
            )
        odds_against = np.log((1 - self.free_share) / self.free_share)
        bar = self._evidence_of_nothing + odds_against + rng.logistic(size=n_users)
        is_free = self._draw(level, terms, errors, bar, rng, threads) > bar
        # Short histories say nothing about the share, and their number would hold it still.
        is_free = is_free[self._length >= np.average(self._length, weights=self._length) / 2]
        self.free_share = rng.beta(1 + is_free.sum(), 1 + (~is_free).sum())

    def _draw(
        self,
        level: np.ndarray,
        terms: LevelTerms,
        errors: Errors,
        bar: np.ndarray,
        rng: np.random.Generator,
        threads: Threads,
    ) -> np.ndarray:
        """Redraw the levels, and return each user's evidence for being free."""
        ticks = self._ticks
        chance, evidence = rng.random(len(ticks.owner)), np.empty(len(bar))

        def redraw_shard(users: slice, _: np.random.Generator) -> None:
            prior = kernels.PathPrior(
                first_tick=ticks.first_of_owner[users.start : users.stop + 1],
                first_rating=ticks.reviews_before,
                costs=self._costs,
                step=self._step[users],
                uniform=self._uniform,
                bar=bar[users],
            )
            their_terms = terms._replace(user=terms.user[users])
            odds = np.empty((self._length[users].max(), self._costs.shape[1]))
            kernels.draw_levels(prior, their_terms, errors, chance, odds, level, evidence[users])

        in_shards(redraw_shard, self._shards, rng, threads)
        return evidence

    def record(self, level: np.ndarray) -> None:
        cells = np.arange(0, self._visits.size, self._visits.shape[1])
        self._visits.ravel()[cells + level[self._ticks.reviews_before[:-1]]] += 1

    def median(self) -> np.ndarray:
        """Each tick's middle level among those recorded. Like each draw, it never falls."""
        below = self._visits.cumsum(axis=1, dtype=np.int16)
        return np.sum(2 * below < below[:, -1:], axis=1, dtype=np.int32)
