"""The edges that a rule gives, worked out for any review with no edge stored."""

from __future__ import annotations

from functools import cached_property
from typing import NamedTuple

import numpy as np

from snapexposure.data.timeline import stable_order
from snapexposure.data.usage import Usage
from snapexposure.exposure.edges import KIND_TYPE, NO_DISTANCE, Edges, gaps, spans
from snapexposure.exposure.kinds import PRODUCT, USER, Kinds
from snapexposure.exposure.listing import Listing
from snapexposure.exposure.rule import ExposureRule
from snapexposure.runtime.threads import map_in_threads


class Runs(NamedTuple):
    """Each node's in-neighbours of one kind are ``nodes[start:stop]``."""

    nodes: np.ndarray
    start: np.ndarray
    stop: np.ndarray
    group_start: np.ndarray  # Where the node's simultaneous reviews stand, among all reviews.
    group_stop: np.ndarray


class _Sorted(NamedTuple):
    """In the order of a kind's ``nodes``, starts and stops never fall, so they can be searched."""

    place: np.ndarray
    start: np.ndarray
    stop: np.ndarray


class EdgePlan(Listing):
    """The rule's edges among all of a log's reviews, or among those that ``keep`` chooses."""

    def __init__(
        self,
        usage: Usage,
        rule: ExposureRule,
        *,
        keep: np.ndarray | None = None,
        kinds: Kinds | None = None,
    ) -> None:
        super().__init__(usage if keep is None else usage.subset(keep), kinds or Kinds())
        self._usage, self._rule, self._keep = usage, rule, keep
        self._codes = np.array(list(map(self.kinds.code, self.kinds.present)), KIND_TYPE)

    def only(self, code: int) -> Listing:
        return EdgePlan(self._usage, self._rule, keep=self._keep, kinds=self.kinds.only(code))

    def subgraph(self, keep: np.ndarray) -> Listing:
        assert self._keep is None
        return EdgePlan(self._usage, self._rule, keep=keep, kinds=self.kinds)

    def most_into(self) -> np.ndarray:
        return np.sum([runs.stop - runs.start for runs in self.runs.values()], axis=0)

    def into(self, targets: np.ndarray) -> Edges:
        first = np.empty((len(targets), len(self.runs)), np.int64)
        degree = np.empty_like(first)
        for nth, runs in enumerate(self.runs.values()):
            start = runs.start[targets]
            degree[:, nth] = runs.stop[targets] - start
            first[:, nth] = start + np.int64(nth * len(self.nodes))
        source = self._all_runs.take(spans(first.ravel(), degree.ravel()))
        target = np.repeat(targets, degree.sum(axis=1))
        codes = np.tile(self._codes, len(targets))
        return self._described(source, target, np.repeat(codes, degree.ravel()))

    def into_one(self, node: int) -> Edges:
        sources = [runs.nodes[runs.start[node] : runs.stop[node]] for runs in self.runs.values()]
        source, kind = self._joined(sources)
        return self._described(source, np.full(len(source), node), kind)

    def out_of(self, node: int) -> Edges:
        targets = []
        for runs, found in zip(self.runs.values(), self._sorted_runs):
            first = found.stop.searchsorted(found.place[node], "right")
            last = found.start.searchsorted(found.place[node], "right")
            targets.append(runs.nodes[first:last])
        target, kind = self._joined(targets)
        order = np.argsort(target, kind="stable")
        return self._described(np.full(len(target), node), target[order], kind[order])

    def page_distance(self, source: np.ndarray, target: np.ndarray) -> np.ndarray:
        runs = self.runs[PRODUCT]
        return 1 + runs.group_start.take(target) - runs.group_stop.take(source)

    @cached_property
    def runs(self) -> dict[int, Runs]:
        def of_kind(code: int) -> Runs:
            if code == USER:
                return _runs(self._usage.user, None, self._usage.time, self._keep)
            return _runs(self._usage.product, self._rule.page_size, self._usage.time, self._keep)

        codes = self._codes.tolist()
        return dict(zip(codes, list(map_in_threads(of_kind, codes))))

    @cached_property
    def _all_runs(self) -> np.ndarray:
        return np.concatenate([runs.nodes for runs in self.runs.values()], dtype=np.int64)

    @cached_property
    def _sorted_runs(self) -> list[_Sorted]:
        return [
            _Sorted(_inverse(runs.nodes), runs.start[runs.nodes], runs.stop[runs.nodes])
            for runs in self.runs.values()
        ]

    def _joined(self, by_kind: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
        return np.concatenate(by_kind), self._codes.repeat(list(map(len, by_kind)))

    def _described(self, source: np.ndarray, target: np.ndarray, kind: np.ndarray) -> Edges:
        gap = gaps(self.nodes, source, target)
        weight = gap**-self._rule.user_decay
        distance = np.full(len(gap), NO_DISTANCE, np.int32)
        if PRODUCT in self.runs:
            paged = np.flatnonzero(kind == PRODUCT)
            steps = self.page_distance(source[paged], target[paged])
            distance[paged] = steps
            weight[paged] = np.exp(-self._rule.product_decay * steps)
        return Edges(source, target, kind, weight, gap, distance)


def _inverse(order: np.ndarray) -> np.ndarray:
    place = np.empty_like(order)
    place[order] = np.arange(len(order), dtype=order.dtype)
    return place


def _runs(
    owner: np.ndarray, page_size: int | None, time: np.ndarray, keep: np.ndarray | None
) -> Runs:
    order = stable_order(owner)
    owner, time = owner[order], time[order]
    new_owner = (np.diff(owner, prepend=np.int32(-1)) != 0) | (owner < 0)
    new_group = new_owner | (np.diff(time, prepend=time[:1]) != 0)
    position = np.arange(len(order), dtype=np.int32)
    start = np.maximum.accumulate(position * new_owner)
    group_start = np.maximum.accumulate(position * new_group)
    group_bounds = np.append(position[new_group], np.int32(len(order)))
    group_stop = group_bounds[new_group.cumsum(dtype=np.int32)]
    if page_size is not None:
        # The page reaches back page_size reviews, and on to the start of that review's group.
        start = group_start[np.maximum(group_start - page_size, start)]

    place = _inverse(order) if keep is None else _inverse(order)[keep]
    start, group_start, group_stop = start[place], group_start[place], group_stop[place]
    if keep is None:
        return Runs(order, start, group_start, group_start, group_stop)
    kept = keep[order]
    kept_before = kept.cumsum() - kept
    nodes = (keep.cumsum() - 1)[order[kept]]
    return Runs(nodes, kept_before[start], kept_before[group_start], group_start, group_stop)
