"""The edges of the exposure network, listed with NumPy. This needs no SNAP."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import polars as pl

from snapexposure.data.usage import Usage, require_usage
from snapexposure.exposure.rule import DEFAULT_RULE, ExposureRule
from snapexposure.runtime.capacity import require_memory
from snapexposure.runtime.errors import DataError

KINDS = ("user", "product")
USER, PRODUCT = range(2)
MAX_EDGES = 2**31 - 1
_TABLE_BYTES = 60
_EDGES_AT_ONCE = 250_000


class Edges(NamedTuple):
    """Edges sorted by target, kind and source. Their ends are positions among the nodes."""

    source: np.ndarray
    target: np.ndarray
    kind: np.ndarray
    weight: np.ndarray


class _Runs(NamedTuple):
    """Each node's in-neighbours of one kind are ``nodes[start:stop]``."""

    nodes: np.ndarray
    start: np.ndarray
    stop: np.ndarray
    tie_start: np.ndarray  # Where the node's tie group starts and stops, among all reviews.
    tie_stop: np.ndarray


class EdgePlan:
    """The edges among all reviews or one convention's adopters: counted, but not yet listed."""

    def __init__(self, usage: Usage, rule: ExposureRule, adopters_of: str | None) -> None:
        require_usage(usage)
        keep = np.ones(len(usage), bool) if adopters_of is None else usage.uses(adopters_of)
        self.nodes = usage if adopters_of is None else usage.filter(keep)
        self._rule = rule
        self.runs = (
            _runs(usage.user, usage.time, keep, page_size=len(usage)),
            _runs(usage.product, usage.time, keep, page_size=min(rule.page_size, len(usage))),
        )
        self._in_degrees = np.column_stack([runs.stop - runs.start for runs in self.runs])
        self.count = int(self._in_degrees.sum())

    def require_room(self, *, edge_bytes: float, node_bytes: float) -> None:
        what = f"A network of {len(self.nodes):,} reviews and {self.count:,} edges"
        way_out = (
            "exposure_features gives the same features without storing an edge, and adopters_of= "
            "builds one convention's subgraph alone."
        )
        needed = self.count * edge_bytes + len(self.nodes) * node_bytes
        require_memory(needed, what=what, way_out=way_out)
        if self.count > MAX_EDGES:
            raise DataError(f"{what} is past the limit of {MAX_EDGES:,} edges. {way_out}")

    def edges(self) -> Edges:
        """List the edges, a block of targets at a time so that little else is held."""
        dtypes = (np.int32, np.int32, np.int8, np.float64)
        edges = Edges(*(np.empty(self.count, dtype) for dtype in dtypes))
        first_edge = np.append(0, self._in_degrees.cumsum())[:-1].reshape(-1, 2)
        cuts = np.searchsorted(first_edge[:, 0], range(0, self.count, _EDGES_AT_ONCE))
        for block in np.split(np.arange(len(self.nodes)), cuts):
            for kind, runs in enumerate(self.runs):
                degree = self._in_degrees[block, kind]
                target = np.repeat(block, degree)
                nth = np.arange(len(target)) - np.repeat(degree.cumsum() - degree, degree)
                source = runs.nodes[runs.start[target] + nth]
                at = first_edge[target, kind] + nth
                edges.source[at], edges.target[at], edges.kind[at] = source, target, kind
                edges.weight[at] = self._weights(kind, source, target)
        return edges

    def _weights(self, kind: int, source: np.ndarray, target: np.ndarray) -> np.ndarray:
        if kind == USER:
            seconds = (self.nodes.time[target] - self.nodes.time[source]) / 1e9
            return seconds**-self._rule.user_decay
        runs = self.runs[PRODUCT]
        distance = 1 + runs.tie_start[target] - runs.tie_stop[source]
        return np.exp(-self._rule.product_decay * distance)


def _runs(owner: np.ndarray, time: np.ndarray, keep: np.ndarray, *, page_size: int) -> _Runs:
    order = np.argsort(owner, kind="stable")
    owner, time, kept = owner[order], time[order], keep[order]
    new_owner = (np.diff(owner, prepend=-1) != 0) | (owner < 0)
    new_tie = new_owner | (np.diff(time, prepend=time[:1]) != 0)
    position = np.arange(len(order))
    owner_start = np.maximum.accumulate(position * new_owner)
    tie_start = np.maximum.accumulate(position * new_tie)
    tie_stop = np.searchsorted(tie_start, tie_start, side="right")
    # The page reaches back page_size reviews, and on to the start of that review's tie group.
    page_start = tie_start[np.maximum(tie_start - page_size, owner_start)]

    kept_before = kept.cumsum() - kept
    place = np.empty_like(order)
    place[order] = position
    place = place[keep]
    return _Runs(
        nodes=(keep.cumsum() - 1)[order[kept]],
        start=kept_before[page_start[place]],
        stop=kept_before[tie_start[place]],
        tie_start=tie_start[place],
        tie_stop=tie_stop[place],
    )


def count_edges(
    usage: Usage, *, rule: ExposureRule = DEFAULT_RULE, adopters_of: str | None = None
) -> int:
    """How many edges the network has, found without listing them."""
    return EdgePlan(usage, rule, adopters_of).count


def exposure_edges(
    usage: Usage, *, rule: ExposureRule = DEFAULT_RULE, adopters_of: str | None = None
) -> pl.DataFrame:
    """The edge table, ready for networkx, igraph or Gephi. It works on every Python.

    Args:
        usage: From :func:`find_usage`.
        rule: Which edges exist, and their weights.
        adopters_of: Keep only the edges between reviews that use this convention.

    Returns:
        Columns ``source`` and ``target`` (each a review's ``row``), ``kind``, ``weight``, and
        for each convention ``passes <name>``, which is true where both ends use it.
    """
    plan = EdgePlan(usage, rule, adopters_of)
    plan.require_room(edge_bytes=_TABLE_BYTES + len(usage.conventions) / 8, node_bytes=0)
    nodes, edges = plan.nodes, plan.edges()
    return pl.DataFrame(
        [
            pl.Series("source", nodes.row[edges.source]),
            pl.Series("target", nodes.row[edges.target]),
            pl.Series("kind", KINDS).gather(edges.kind),
            pl.Series("weight", edges.weight),
            *(
                pl.Series(f"passes {name}", uses[edges.source] & uses[edges.target])
                for name, uses in zip(nodes.names, map(nodes.uses, nodes.names))
            ),
        ]
    )
