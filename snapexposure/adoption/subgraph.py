"""Degree and component statistics of a convention's adopters, as they stood before each review."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import polars as pl

from snapexposure.data.usage import Usage
from snapexposure.exposure.edges import EdgePlan
from snapexposure.exposure.rule import DEFAULT_RULE, ExposureRule
from snapexposure.runtime.compiling import kernel


class _Seen(NamedTuple):
    """The adopters that each review is exposed to in one way: ``adopters[start:stop]``."""

    adopters: np.ndarray
    start: np.ndarray
    stop: np.ndarray


class _Growth(NamedTuple):
    components: np.ndarray  # After 0, 1, 2, ... adopters.
    largest: np.ndarray
    root: np.ndarray  # Of each adopter, at the end.


def adopter_statistics(
    usage: Usage, convention: str, *, rule: ExposureRule = DEFAULT_RULE
) -> pl.DataFrame:
    """The subgraph of a convention's adopters that are strictly earlier than each review.

    Returns:
        A line a review, in time order: ``row``; the subgraph's ``adopters``, ``edges``, weakly
        connected ``components`` and ``largest_component``; and the review's ``in_degree``, its
        edges from those adopters.
    """
    uses = usage.uses(convention)
    in_degree, (components, largest, _) = _grow(usage, uses, rule)
    adopters = np.searchsorted(usage.time[uses], usage.time)
    return pl.DataFrame(
        {
            "row": usage.row,
            "adopters": adopters,
            "edges": np.append(0, in_degree[uses].cumsum())[adopters],
            "components": components[adopters],
            "largest_component": largest[adopters],
            "in_degree": in_degree,
        }
    )


def cascades(usage: Usage, convention: str, *, rule: ExposureRule = DEFAULT_RULE) -> pl.DataFrame:
    """The weakly connected components of a convention's adopters, found without SNAP.

    Returns:
        A line an adopter, in time order: ``row``, ``cascade`` (the row of its component's first
        review) and that component's ``size``.
    """
    uses = usage.uses(convention)
    _, (_, _, root) = _grow(usage, uses, rule)
    return pl.DataFrame({"row": usage.row[uses], "root": root}).select(
        "row", cascade=pl.col("row").first().over("root"), size=pl.len().over("root").cast(int)
    )


def _grow(usage: Usage, uses: np.ndarray, rule: ExposureRule) -> tuple[np.ndarray, _Growth]:
    adopter_number = uses.cumsum() - 1
    in_degree, seen = np.zeros(len(usage), int), []
    for runs in EdgePlan(usage, rule, None).runs:
        adopting = uses[runs.nodes]
        before = adopting.cumsum() - adopting
        start, stop = before[runs.start], before[runs.stop]
        in_degree += stop - start
        seen.append(_Seen(adopter_number[runs.nodes[adopting]], start[uses], stop[uses]))
    return in_degree, _grow_components(*seen)


@kernel()
def _grow_components(by_user: _Seen, by_product: _Seen) -> _Growth:
    adopters = len(by_user.start)
    parent, size = np.arange(adopters), np.ones(adopters, np.int64)
    components, largest = np.zeros(adopters + 1, np.int64), np.zeros(adopters + 1, np.int64)
    # How far back from each position a run is known to be joined, so no run is walked twice.
    joined_from = np.empty((2, adopters), np.int64)
    for position in range(adopters):
        joined_from[0, position] = joined_from[1, position] = position
    for adopter in range(adopters):
        count = components[adopter] + 1
        for kind, seen in enumerate((by_user, by_product)):
            position = seen.stop[adopter] - 1
            while position >= seen.start[adopter]:
                root = _root(parent, seen.adopters[position])
                if root != adopter:
                    parent[root] = adopter
                    size[adopter] += size[root]
                    count -= 1
                known = joined_from[kind, position]
                joined_from[kind, position] = min(known, seen.start[adopter])
                position = known - 1
        components[adopter + 1] = count
        largest[adopter + 1] = max(largest[adopter], size[adopter])
    for adopter in range(adopters - 1, -1, -1):  # A parent is always a later adopter.
        parent[adopter] = parent[parent[adopter]]
    return _Growth(components, largest, parent)


@kernel()
def _root(parent: np.ndarray, node: int) -> int:
    while parent[node] != node:
        parent[node] = parent[parent[node]]
        node = parent[node]
    return node
