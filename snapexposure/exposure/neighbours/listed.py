"""Neighbours along any edges, which are listed a block at a time."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from snapexposure.data.ids import with_authors
from snapexposure.exposure.frozen_graph import FrozenGraph
from snapexposure.exposure.graph.edge_list import require_few_edges
from snapexposure.exposure.graph.edges import Edges, spans, target_blocks
from snapexposure.exposure.neighbours.protocol import GroupShares, Neighbours
from snapexposure.runtime.compiling import kernel
from snapexposure.runtime.threads import map_in_threads, stop_if_cancelled

_KEPT_EDGES = 100_000_000  # At 8 bytes each. Any more are listed again for each sum.


class _Block(NamedTuple):
    """The edges into some reviews. Both ends are places in the caller's arrays."""

    target: np.ndarray
    first_edge: np.ndarray
    """Where each target's edges begin, and then their number."""
    source: np.ndarray
    weight: np.ndarray
    """Relative to the target's heaviest edge, so that equal weights stay exact in 32 bits."""


class _FirstPass(NamedTuple):
    """What is learned when the edges are first listed."""

    kept: list[_Block]
    not_kept: list[slice]
    weight: np.ndarray
    same_page_weight: np.ndarray


class ListedNeighbours(Neighbours):
    def __init__(self, graph: FrozenGraph, order: np.ndarray, *, others_only: bool) -> None:
        self._graph, self._order = graph, order
        self._author = with_authors(graph.nodes.user) if others_only else None
        self._place = np.empty(len(order), np.uint32)
        self._place[order] = np.arange(len(order))

    def for_sums_alone(self) -> ListedNeighbours:
        """List the edges now and, if all of them are kept, let the graph's memory go."""
        if not self._first_pass.not_kept:
            del self._graph, self._order, self._author
        return self

    @property
    def has_edge(self) -> np.ndarray:
        return self._first_pass.weight > 0

    @property
    def top_share(self) -> np.ndarray:
        return self._scale * self.has_edge

    @property
    def same_page_share(self) -> np.ndarray:
        return self._first_pass.same_page_weight * self._scale

    def sums(self, values: np.ndarray) -> np.ndarray:
        sums = np.zeros(len(values))
        for block in self._blocks():
            _add_from_sources(block, values, sums)
        sums *= self._scale
        return sums

    def passed_back(self, values: np.ndarray) -> np.ndarray:
        scaled, sums = values * self._scale, np.zeros(len(values))
        for block in self._blocks():
            _add_from_targets(block, scaled, sums)
        return sums

    def shares_between_groups(self) -> GroupShares:
        return self._shares_between

    def _shares_between(self, earlier: np.ndarray, later: np.ndarray) -> np.ndarray:
        groups, edge_list = self._graph.nodes.by_product, self._graph.edge_list
        start, stop = groups.reviews_before[:-1], groups.reviews_before[1:]
        exposed = np.unique(later)
        targets = np.sort(groups.members[spans(start[exposed], stop[exposed] - start[exposed])])
        pair = _pair_key(earlier, later)
        totals = np.zeros(len(pair))
        for block in edge_list.in_blocks(targets):
            edges = self._graph.into(block)
            key = _pair_key(groups.of_review[edges.source], groups.of_review[edges.target])
            found = pair.searchsorted(key).clip(max=len(pair) - 1)
            np.add.at(totals, found, edges.shares() * (pair[found] == key))
        return totals / (stop[earlier] - start[earlier]) / (stop[later] - start[later])

    @cached_property
    def _scale(self) -> np.ndarray:
        # The heaviest edge weighs 1, so only a review with no edge is clipped.
        return 1 / self._first_pass.weight.clip(1)

    @cached_property
    def _first_pass(self) -> _FirstPass:
        require_few_to_sum(self._graph)
        size = len(self._order)
        product, everyone = self._graph.nodes.product[self._order], np.ones(size)
        found = _FirstPass([], [], np.zeros(size), np.zeros(size))
        ranges = list(target_blocks(self._graph.edge_list.edges_before, size))
        n_edges = 0
        for block, targets in zip(map_in_threads(self._block, ranges), ranges):
            _add_from_sources(block, everyone, found.weight)
            _add_from_sources(_on_same_page(block, product), everyone, found.same_page_weight)
            n_edges += len(block.source)
            if n_edges <= _KEPT_EDGES:
                found.kept.append(block)
            else:
                found.not_kept.append(targets)
        return found

    def _blocks(self) -> Iterator[_Block]:
        for block in self._first_pass.kept:
            stop_if_cancelled()
            yield block
        if self._first_pass.not_kept:
            yield from map_in_threads(self._block, self._first_pass.not_kept)

    def _block(self, targets: slice) -> _Block:
        edges = self._graph.into(np.arange(targets.start, targets.stop))
        counts = edges.weight > 0
        if self._author is not None:
            counts &= self._author.take(edges.source) != self._author.take(edges.target)
        if not counts.all():
            edges = edges.take(counts)
        first_edge = edges.target.searchsorted(np.arange(targets.start, targets.stop + 1))
        weight = _relative_weights(edges, first_edge)
        return _Block(self._place[targets], first_edge, self._place.take(edges.source), weight)


def require_few_to_sum(graph: FrozenGraph) -> None:
    """Edges that are not kept are listed for each sum, so the usual limit would be far too high."""
    most = int(graph.edge_list.edges_before[-1])
    require_few_edges(most, len(graph.nodes), allowed=_KEPT_EDGES)


def _relative_weights(edges: Edges, first_edge: np.ndarray) -> np.ndarray:
    degree = np.diff(first_edge)
    heaviest = np.maximum.reduceat(edges.weight, first_edge[:-1][degree > 0])
    return (edges.weight / heaviest.repeat(degree[degree > 0])).astype(np.float32)


def _on_same_page(block: _Block, product: np.ndarray) -> _Block:
    of_target = product.take(block.target).repeat(np.diff(block.first_edge))
    return block._replace(weight=block.weight * (product.take(block.source) == of_target))


def _pair_key(earlier: np.ndarray, later: np.ndarray) -> np.ndarray:
    return later.astype(np.int64) << 32 | earlier


@kernel(plain_up_to=300)
def _add_from_sources(block: _Block, values: np.ndarray, sums: np.ndarray) -> None:
    for at in range(len(block.target)):
        total = 0.0
        for edge in range(block.first_edge[at], block.first_edge[at + 1]):
            total += np.float64(block.weight[edge]) * values[block.source[edge]]
        sums[block.target[at]] += total


@kernel(plain_up_to=300)
def _add_from_targets(block: _Block, values: np.ndarray, sums: np.ndarray) -> None:
    for at in range(len(block.target)):
        for edge in range(block.first_edge[at], block.first_edge[at + 1]):
            sums[block.source[edge]] += block.weight[edge] * values[block.target[at]]
