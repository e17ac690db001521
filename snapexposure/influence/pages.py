"""Page-weighted means over the reviews before and after each review, under an exposure rule.

Arrays here hold the reviews page by page, as in ``log.by_product.members``.
"""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from snapexposure.data.ids import with_authors
from snapexposure.data.log import Log
from snapexposure.data.timeline import page_start, page_stop, simultaneous_groups
from snapexposure.exposure.rule import ExposureRule
from snapexposure.influence.visits import repeat_visits
from snapexposure.runtime.compiling import kernel


class OwnSets(NamedTuple):
    """A set is one user's reviews in one tie group, if they reviewed that product again."""

    review: np.ndarray
    of_review: np.ndarray
    """The set of each of ``review``."""
    visit: np.ndarray
    """A code for the set's user and product. Sets are sorted by it, and then by group."""
    group: np.ndarray

    def totals(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self.of_review, values[self.review]).astype(float)

    def first_from(self, group: np.ndarray) -> np.ndarray:
        """For each set, its visit's first set in or after the group that is given for its own."""
        visit = self.visit.astype(np.int64) << 32
        return np.searchsorted(visit | self.group, visit | group[self.group])


class Pages:
    """The products' timeline, with the rule's weights."""

    def __init__(self, log: Log, rule: ExposureRule) -> None:
        self.groups = groups = log.by_product
        longest = np.diff(groups.reviews_before[groups.first_of_owner]).max()
        self.rule = replace(rule, page_size=min(rule.page_size, int(longest)))
        """The same rule, with a page that this log can fill."""
        self.size = np.diff(groups.reviews_before)
        self.group = np.repeat(np.arange(len(self.size)), self.size)
        self.product = groups.owner[self.group]

        review, visit = repeat_visits(with_authors(log.user)[groups.members], self.product)
        sets = simultaneous_groups(visit, self.group[review])
        self.own = own = OwnSets(review, sets.of_review, sets.owner, sets.time)

        start, end = groups.reviews_before[:-1], groups.reviews_before[1:]
        first, stop = page_start(groups, rule.page_size), page_stop(groups, rule.page_size)
        decay = rule.product_decay
        self._before, self._after = _both_ways(start, end, first, stop, decay)
        self._own_before, self._own_after = _both_ways(
            start[own.group], end[own.group], own.first_from(first), own.first_from(stop), decay
        )
        # The nearest review weighs 1, so only an empty page is clipped.
        self.top_share = 1 / self._before(self.size).clip(1)
        """For each group, the share of its exposure that one review at distance 1 has."""
        self._top_share_after = 1 / self._after(self.size).clip(1)

    def totals(self, values: np.ndarray) -> np.ndarray:
        """Each tie group's sum."""
        return values if len(self.size) == len(values) else np.bincount(self.group, values)

    def exposure(self, values: np.ndarray) -> np.ndarray:
        """The page-weighted mean over the reviews before each review."""
        return (self._before(self.totals(values)) * self.top_share)[self.group]

    def past_less_future(self, values: np.ndarray) -> np.ndarray:
        """The mean before each review less the mean after it. Its user's own count as 0."""
        own, before, after = self.own, self.top_share, self._top_share_after
        sums, own_sums = self.totals(values), own.totals(values)
        gap = (self._before(sums) * before - self._after(sums) * after)[self.group]
        gap[own.review] -= (
            self._own_before(own_sums) * before[own.group]
            - self._own_after(own_sums) * after[own.group]
        )[own.of_review]
        return gap

    def centred(self, values: np.ndarray) -> np.ndarray:
        """Each value less its product's mean."""
        bounds = np.unique(self.groups.reviews_before[self.groups.first_of_owner])
        length = np.diff(bounds)
        return values - np.repeat(np.add.reduceat(values, bounds[:-1]) / length, length)


def full_page_shares(rule: ExposureRule, count: int) -> np.ndarray:
    """The share of exposure at distances 1 to ``count``, on a full page with no ties."""
    decay, size = rule.product_decay, rule.page_size
    total = np.expm1(-decay * size) / np.expm1(-decay) if decay else size
    between = np.arange(count)
    return np.where(between < size, np.exp(-decay * between) / total, 0)


class _FadedSums:
    """For each entry, the sum from entry ``first`` up to it, faded by the reviews in between.

    An entry covers the places ``start`` to ``end`` of a page. The cost is the same for any page
    size: a running sum fades as it goes, and what has left the page is taken off.
    """

    def __init__(
        self, start: np.ndarray, end: np.ndarray, first: np.ndarray, decay: float, step: int
    ) -> None:
        previous = np.maximum(np.arange(len(first)) - 1, first)
        self._first, self._step = first.astype(np.uint32), step
        self._fades = [
            np.exp(-decay * (start - place).clip(0))
            for place in (end[previous], start[previous], start[first])
        ]

    def __call__(self, values: np.ndarray) -> np.ndarray:
        sums = np.empty(len(values))
        given = np.ascontiguousarray(values[:: self._step], float)
        _fade(given, self._first, *self._fades, np.empty(len(values)), sums)
        return sums[:: self._step]


def _both_ways(
    start: np.ndarray, end: np.ndarray, first: np.ndarray, stop: np.ndarray, decay: float
) -> tuple[_FadedSums, _FadedSums]:
    mirrored = -end[::-1], -start[::-1], len(stop) - stop[::-1]
    return _FadedSums(start, end, first, decay, 1), _FadedSums(*mirrored, decay, -1)


@kernel()
def _fade(
    values: np.ndarray,
    first: np.ndarray,
    entering: np.ndarray,
    staying: np.ndarray,
    leaving: np.ndarray,
    running: np.ndarray,
    sums: np.ndarray,
) -> None:
    total = 0.0
    for at in range(len(values)):
        total = 0.0 if first[at] == at else entering[at] * values[at - 1] + staying[at] * total
        running[at] = total
        sums[at] = total - leaving[at] * running[first[at]]
