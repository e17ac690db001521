"""Settling drawn outcomes in time order, so that each passes a planted effect along its edges."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from snapexposure.data.timeline import Groups
from snapexposure.exposure.frozen_graph import FrozenGraph
from snapexposure.exposure.graph.plan import PlainEdges
from snapexposure.exposure.neighbours.listed import require_few_to_sum
from snapexposure.exposure.neighbours.pages import pages_of_groups
from snapexposure.exposure.neighbours.ranges import FadingRanges
from snapexposure.runtime.compiling import kernel
from snapexposure.runtime.threads import in_chunks


class Draws(NamedTuple):
    values: np.ndarray
    """A row a review and a column a draw: its own leaning, and then its use or its excess."""
    effects: np.ndarray
    is_known: np.ndarray
    """A missing number has no excess to pass on."""
    are_uses: bool


class _Block(NamedTuple):
    """The edges into a run of reviews."""

    first: int
    bounds: np.ndarray
    """Where each review's edges begin, and then their number."""
    source: np.ndarray
    share: np.ndarray


def pass_on(graph: FrozenGraph, draws: Draws) -> None:
    """Settle the draws in place, in a graph that has one kind of edge."""
    (kind,) = graph.kinds
    if kind == "product" and (plain := graph.plain_edges(kind)):
        _pass_down_pages(graph.nodes.by_product, plain, draws)
        return
    require_few_to_sum(graph)  # The test would refuse, but only after all this work.
    for targets, edges in graph.blocks():
        bounds = np.searchsorted(edges.target, np.arange(targets.start, targets.stop + 1))
        _settle_block(_Block(targets.start, bounds, edges.source, edges.shares()), draws)


def _pass_down_pages(groups: Groups, edges: PlainEdges, draws: Draws) -> None:
    """No edge is listed, so neither a crowd nor a long page costs more than its reviews."""
    ranges, weight = pages_of_groups(groups, edges)
    count = len(groups.owner)
    running = np.zeros((count + 1, len(draws.effects)))
    in_chunks(_settle_groups, count, groups, ranges, weight, running, draws)


@kernel()
def _settle_groups(
    start: int,
    stop: int,
    groups: Groups,
    ranges: FadingRanges,
    weight: np.ndarray,
    running: np.ndarray,
    draws: Draws,
) -> None:
    """``running`` has the faded total before each group, of which a range's sum is a difference."""
    for group in range(start, stop):
        members = groups.members[groups.reviews_before[group] : groups.reviews_before[group + 1]]
        for draw in range(len(draws.effects)):
            seen = running[group, draw] - ranges.leaving[group] * running[ranges.start[group], draw]
            total = ranges.fade[group] * running[group, draw]
            for review in members:
                _settle(draws, review, draw, seen / weight[group])
                total += draws.values[review, draw]
            running[group + 1, draw] = total


@kernel()
def _settle_block(block: _Block, draws: Draws) -> None:
    exposure = np.empty(len(draws.effects))
    for at in range(len(block.bounds) - 1):
        exposure[:] = 0
        for edge in range(block.bounds[at], block.bounds[at + 1]):
            seen, share = draws.values[block.source[edge]], block.share[edge]
            for draw in range(len(exposure)):
                exposure[draw] += share * seen[draw]
        for draw in range(len(exposure)):
            _settle(draws, block.first + at, draw, exposure[draw])


@kernel(inline="always")
def _settle(draws: Draws, review: int, draw: int, exposure: float) -> None:
    if draws.is_known[review]:
        value = draws.values[review, draw] + draws.effects[draw] * exposure
        draws.values[review, draw] = (value > 0) if draws.are_uses else value
