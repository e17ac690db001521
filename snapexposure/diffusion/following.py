"""Sums over the reviews that follow a user's uses on the page."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from snapexposure.data.timeline import page_stop, stable_order
from snapexposure.data.usage import Usage
from snapexposure.exposure.rule import ExposureRule
from snapexposure.runtime.compiling import kernel
from snapexposure.runtime.threads import stop_if_cancelled

_USERS_AT_ONCE = 2_048


class Sums(NamedTuple):
    """For each user, over other users' reviews that have the user's uses on their page."""

    spread: np.ndarray  # Weights times residuals.
    variance: np.ndarray  # The spread's, if those reviews' wording were redrawn.
    third_moment: np.ndarray
    step: np.ndarray  # The largest weight of one review.


class Followers:
    """Who follows whom on the page, which all conventions share."""

    def __init__(self, usage: Usage, rule: ExposureRule) -> None:
        groups = usage.by_product
        self._groups, self._stop = groups, page_stop(groups, rule.page_size)
        # Shares do not change if the nearest review weighs 1, and then nothing underflows.
        self._decay = np.exp(-rule.product_decay * np.arange(min(rule.page_size, len(usage))))
        self._incoming = np.zeros(len(groups.owner))
        _add_incoming(groups.reviews_before, self._stop, self._decay, self._incoming)
        self._order = groups.members[stable_order(usage.user[groups.members])]
        self._first = np.searchsorted(usage.user[self._order], np.arange(len(usage.user_ids) + 1))
        self._group = groups.of_review[self._order]

    def sums(self, uses: np.ndarray, chance: np.ndarray) -> Sums:
        variance, count = chance * (1 - chance), len(self._incoming)
        moments = [uses - chance, variance, variance * (1 - 2 * chance), np.ones(len(uses))]
        of_group = np.empty((count, len(moments)))
        of_review = np.empty((len(uses), len(moments)))
        for column, values in enumerate(moments):
            of_group[:, column] = np.bincount(self._groups.of_review, values, count)
            of_review[:, column] = values[self._order]
        page = (self._groups.reviews_before, self._stop, self._decay, self._incoming)
        reviews = (self._group, uses[self._order], of_review)
        out, weight = np.zeros((len(self._first) - 1, len(Sums._fields))), np.zeros(count)
        for start in range(0, len(out), _USERS_AT_ONCE):
            stop_if_cancelled()
            users = slice(start, start + _USERS_AT_ONCE + 1)
            _follow(self._first[users], page, reviews, of_group, weight, out[start:])
        return Sums(*out.T)


@kernel(plain_up_to=300)
def _add_incoming(start: np.ndarray, stop: np.ndarray, decay: np.ndarray, out: np.ndarray) -> None:
    for group in range(len(stop)):
        size = start[group + 1] - start[group]
        for later in range(group + 1, stop[group]):
            out[later] += size * decay[start[later] - start[group + 1]]


@kernel(plain_up_to=300)
def _follow(
    first: np.ndarray,
    page: tuple[np.ndarray, ...],
    reviews: tuple[np.ndarray, ...],
    of_group: np.ndarray,
    weight: np.ndarray,
    out: np.ndarray,
) -> None:
    """A user's reviews are sorted by group. ``weight`` is scratch, and all zero between users."""
    start, stop, decay, incoming = page
    group, uses, of_review = reviews
    for user in range(len(first) - 1):
        end = first[user + 1]
        for review in range(first[user], end):
            if uses[review]:
                here = group[review]
                for later in range(here + 1, stop[here]):
                    weight[later] += decay[start[later] - start[here + 1]] / incoming[later]
        own, done = first[user], 0
        for review in range(first[user], end):
            if not uses[review]:
                continue
            for later in range(max(done, group[review] + 1), stop[group[review]]):
                residual, variance = of_group[later, 0], of_group[later, 1]
                third, others = of_group[later, 2], of_group[later, 3]
                while own < end and group[own] <= later:
                    if group[own] == later:
                        residual -= of_review[own, 0]
                        variance -= of_review[own, 1]
                        third -= of_review[own, 2]
                        others -= of_review[own, 3]
                    own += 1
                share, weight[later], done = weight[later], 0.0, later + 1
                if others > 0:
                    out[user, 0] += share * residual
                    out[user, 1] += share * share * variance
                    out[user, 2] += share * share * share * third
                    out[user, 3] = max(out[user, 3], share)
