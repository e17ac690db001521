"""The reviews to which the no-contagion model is fitted, and where each stands on its page."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from snapexposure.data.ids import with_authors
from snapexposure.data.log import Log
from snapexposure.data.timeline import group_bounds, group_numbers, periods
from snapexposure.influence.blocks import left_out_together
from snapexposure.influence.null_model.copies import Copies
from snapexposure.influence.null_model.factors import Factor

ROUNDS = 4
PERIODS = 20
_STRANDS = 4


class UserSums(NamedTuple):
    """Near the fit, a user's effect is the ratio of two sums, from which reviews can be taken."""

    score: np.ndarray
    weight: np.ndarray


class Layout:
    """A *listing* is a review on a page, in the order of ``log.by_product.members``.

    A review with several listings is fitted once. The factors have an entry for each fitted review.
    """

    def __init__(self, log: Log, copies: Copies) -> None:
        self.members = members = log.by_product.members
        is_original = copies.once(np.ones(len(log), bool))
        originals = np.flatnonzero(is_original[members])
        # Adding to one total twice in a row stalls the processor, which doubles the time of a fit.
        turns = _taking_turns(len(originals))
        self.listing = originals[turns]
        """Each fitted review's listing."""
        self.reviews = members[self.listing]
        """Each fitted review's position in the log."""
        position = np.empty(len(log), np.uint32)
        position[self.reviews] = np.arange(len(self.reviews))
        position[copies.listing] = position[copies.original]
        self.fitted_as = position[members]
        """Each listing's fitted review."""

        period = np.zeros(len(log), np.int32)
        period[is_original] = periods(log.time[is_original], PERIODS)
        authors = with_authors(log.user)
        self.period = Factor.of(period[self.reviews])
        self.product = Factor.of(log.product[self.reviews])
        self.user = Factor.of(authors[self.reviews])

        self.page_bounds = group_bounds(log.product[members])
        again, visit = left_out_together(log)
        is_fitted = is_original[members[again]]
        visit = group_numbers(group_bounds(visit[is_fitted]))
        self.revisits = self.fitted_as[again[is_fitted]]
        """The fitted reviews whose user has another in the place that their habit leaves out."""
        self._visit = visit
        visit_of = np.full(len(self.reviews), -1, np.int32)
        visit_of[self.revisits] = visit
        self.revisit_listings = np.flatnonzero(visit_of[self.fitted_as] >= 0)
        self._visit_of_listing = visit_of[self.fitted_as[self.revisit_listings]]
        self._visitor = self.user.codes[self.revisits[group_bounds(visit)[:-1]]]

    def effects_elsewhere(self, users: UserSums, revisits: UserSums) -> np.ndarray:
        """For each of ``revisit_listings``, its user's effect without their reviews there."""
        score = users.score[self._visitor] - np.bincount(self._visit, revisits.score)
        weight = users.weight[self._visitor] - np.bincount(self._visit, revisits.weight)
        return (score / weight)[self._visit_of_listing]


def _taking_turns(count: int) -> np.ndarray:
    """The numbers below ``count``, drawn in turn from a few far-apart runs."""
    run = -(-count // _STRANDS)
    turns = np.arange(_STRANDS * run).reshape(_STRANDS, run).T.ravel()
    return turns[turns < count]
