"""Neighbours on the rule's own pages, in linear time. Simultaneous reviews go as a group."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from snapexposure.data.log import Log
from snapexposure.data.timeline import Groups, page_distance
from snapexposure.exposure.graph.plan import PlainEdges
from snapexposure.exposure.neighbours.protocol import GroupShares, Neighbours
from snapexposure.exposure.neighbours.ranges import FadingRanges
from snapexposure.exposure.neighbours.revisits import Revisits


class _OwnReviews(NamedTuple):
    """What must be taken off the sums of users who reviewed a product more than once."""

    revisits: Revisits
    ranges: FadingRanges
    """For each of their sets, the earlier ones that it sees."""
    weight: np.ndarray
    """That of each range's last set, where the nearest review by another user weighs 1."""

    def sums(self, values: np.ndarray) -> np.ndarray:
        by_set = self.ranges.sums(self.revisits.totals(values)) * self.weight
        return by_set[self.revisits.of_review]

    def passed_back(self, values: np.ndarray) -> np.ndarray:
        by_set = self.ranges.passed_back(self.revisits.totals(values) * self.weight)
        return by_set[self.revisits.of_review]


class PageNeighbours(Neighbours):
    def __init__(
        self, log: Log, edges: PlainEdges, order: np.ndarray, *, others_only: bool, mirrored: bool
    ) -> None:
        self._log, self._edges, self._is_mirrored = log, edges, mirrored
        groups = self._timeline()
        self._group = groups.of_review.take(order).astype(np.intp)
        first = edges.first_seen(groups)
        start, stop = first.take(self._group), self._group.astype(np.int32)
        self._own = None
        if others_only:
            revisits = Revisits.of(log, groups, order)
            self._own, others_stop = self._own_reviews(groups, first, revisits)
            stop[revisits.review] = others_stop[revisits.of_review]
        self._has_edge = start < stop
        self._ranges = _ranges_of_groups(groups, edges, start, stop)
        # The nearest review weighs 1, so only one with no edge is clipped.
        self._scale = self._has_edge / self._weighted(np.ones(len(log))).clip(1)

    @property
    def has_edge(self) -> np.ndarray:
        return self._has_edge

    @property
    def top_share(self) -> np.ndarray:
        return self._scale

    @property
    def same_page_share(self) -> np.ndarray:
        return self._has_edge.astype(float)

    def sums(self, values: np.ndarray) -> np.ndarray:
        sums = self._weighted(values)
        sums *= self._scale
        return sums

    def passed_back(self, values: np.ndarray) -> np.ndarray:
        scaled = values * self._scale
        sums = self._ranges.passed_back(scaled).take(self._group)
        if self._own:
            sums[self._own.revisits.review] -= self._own.passed_back(scaled)
        return sums

    def shares_between_groups(self) -> GroupShares:
        groups = self._timeline()
        ranges, weight_of_page = pages_of_groups(groups, self._edges)
        first = ranges.start

        def shares(earlier: np.ndarray, later: np.ndarray) -> np.ndarray:
            weight = self._edges.rule.page_weight(page_distance(groups, earlier, later))
            return weight * (earlier >= first[later]) / weight_of_page[later]

        return shares

    def _timeline(self) -> Groups:
        return _turned_round(self._log.by_product) if self._is_mirrored else self._log.by_product

    def _weighted(self, values: np.ndarray) -> np.ndarray:
        sums = self._ranges.sums(np.bincount(self._group, values))
        if self._own:
            sums[self._own.revisits.review] -= self._own.sums(values)
        return sums

    def _own_reviews(
        self, groups: Groups, first: np.ndarray, revisits: Revisits
    ) -> tuple[_OwnReviews | None, np.ndarray]:
        """Those to take off, and for each set the group after its nearest review by another user.

        A range stops there, or a long run of the user's own reviews would drown the rest.
        """
        before, decay = groups.reviews_before, self._edges.rule.product_decay
        run_start = revisits.run_starts(groups)
        others_stop = np.maximum(revisits.group[run_start], first[revisits.group])
        if not len(run_start):
            return None, others_stop
        own_start = np.minimum(revisits.first_from(first), run_start)
        end = before[revisits.group + 1]
        ranges = FadingRanges.of(revisits.visit, end, own_start, run_start, decay)
        since_own = before[others_stop] - end[run_start - 1]
        return _OwnReviews(revisits, ranges, np.exp(-decay * since_own.clip(0))), others_stop


def pages_of_groups(groups: Groups, edges: PlainEdges) -> tuple[FadingRanges, np.ndarray]:
    """For each group, the range that it sees, and the weight of that range's reviews or 1."""
    first = edges.first_seen(groups)
    ranges = _ranges_of_groups(groups, edges, first, np.arange(len(first), dtype=np.int32))
    sizes = np.diff(groups.reviews_before).astype(float)
    return ranges, ranges.sums(sizes).clip(1)


def _ranges_of_groups(
    groups: Groups, edges: PlainEdges, start: np.ndarray, stop: np.ndarray
) -> FadingRanges:
    ends = groups.reviews_before[1:]
    return FadingRanges.of(groups.owner, ends, start, stop, edges.rule.product_decay)


def _turned_round(groups: Groups) -> Groups:
    """The timeline of the mirrored log. The reviews keep their numbers."""
    n_groups, n_owners = len(groups.owner), len(groups.first_of_owner) - 1
    return Groups(
        of_review=n_groups - 1 - groups.of_review,
        members=groups.members[::-1],
        reviews_before=len(groups.members) - groups.reviews_before[::-1],
        owner=n_owners - 1 - groups.owner[::-1],
        time=-groups.time[::-1],
        first_of_owner=n_groups - groups.first_of_owner[::-1],
    )
