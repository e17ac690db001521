"""The edges that a rule gives, listed with NumPy. This needs no SNAP."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from snapexposure.data.timeline import stable_order
from snapexposure.data.usage import Usage, require_usage
from snapexposure.exposure.rule import ExposureRule, checked_rule
from snapexposure.runtime.capacity import require_memory
from snapexposure.runtime.errors import DataError
from snapexposure.runtime.threads import map_in_threads

KINDS = ("user", "product", "tie", "other")
USER, PRODUCT, TIE, OTHER = range(len(KINDS))
NO_DISTANCE = 0
MAX_EDGES = 2**31 - 1
_TABLE_BYTES = 90
_EDGES_AT_ONCE = 250_000


class Edges(NamedTuple):
    """Edges sorted by target, kind and source. Their ends are positions among the nodes."""

    source: np.ndarray
    target: np.ndarray
    kind: np.ndarray
    weight: np.ndarray
    gap: np.ndarray
    distance: np.ndarray
    passes: np.ndarray | None = None  # (edges, conventions); None if it is what both ends use.

    def take(self, which: Any) -> Edges:
        return Edges._make(None if column is None else column[which] for column in self)

    def passing(self, uses: np.ndarray, convention: int) -> np.ndarray:
        """Whether each edge passes the convention with this index, given the nodes' ``uses``."""
        if self.passes is None:
            return uses.take(self.source) & uses.take(self.target)
        return self.passes[:, convention]


def empty_edges(count: int) -> Edges:
    dtypes = (np.int32, np.int32, np.int8, np.float64, np.float64, np.int32)
    return Edges(*(np.empty(count, dtype) for dtype in dtypes))


def target_blocks(edges_before: np.ndarray, stop: int) -> Iterator[tuple[int, int]]:
    """Cut the first ``stop`` targets into ranges whose edges are few enough to hold at once."""
    cuts = np.searchsorted(edges_before, range(0, edges_before[stop], _EDGES_AT_ONCE))
    bounds = np.unique(np.append(cuts, [0, stop])).tolist()
    return zip(bounds, bounds[1:])


def spans(start: np.ndarray, length: np.ndarray) -> np.ndarray:
    """The ranges ``start[i] : start[i] + length[i]``, end to end."""
    return np.arange(length.sum()) + np.repeat(start - (length.cumsum() - length), length)


class _Runs(NamedTuple):
    """Each node's in-neighbours of one kind are ``nodes[start:stop]``."""

    nodes: np.ndarray
    start: np.ndarray
    stop: np.ndarray
    tie_start: np.ndarray  # Where the node's tie group starts and stops, among all reviews.
    tie_stop: np.ndarray


class EdgePlan:
    """The edges among all reviews or one convention's adopters, listed only when asked for."""

    def __init__(self, usage: Usage, rule: ExposureRule | None, adopters_of: str | None) -> None:
        require_usage(usage)
        self._rule = checked_rule(rule)
        keep = None if adopters_of is None else usage.uses(adopters_of)
        self.nodes = usage if keep is None else usage.subset(keep)
        kinds = [(usage.user, None), (usage.product, self._rule.page_size)]
        self.runs = tuple(
            map_in_threads(lambda kind: _runs(kind[0], kind[1], usage.time, keep), kinds)
        )

    @cached_property
    def edges_before(self) -> np.ndarray:
        """The number of edges into earlier nodes, for each node; then the total."""
        in_degree = sum(runs.stop - runs.start for runs in self.runs)
        return np.append(0, np.cumsum(in_degree, dtype=np.int64))

    @property
    def count(self) -> int:
        return int(self.edges_before[-1])

    def require_room(self, *, edge_bytes: float, node_bytes: float) -> None:
        what = f"A network of {len(self.nodes):,} reviews and {self.count:,} edges"
        way_out = (
            "exposure_features gives the same features without storing an edge, ExposureView the "
            "same traversals, and adopters_of= builds one convention's subgraph alone."
        )
        needed = self.count * edge_bytes + len(self.nodes) * node_bytes
        require_room(self.count, needed, what=what, way_out=way_out)

    def edges(self) -> Edges:
        """List the edges, a block of targets at a time so that little else is held."""
        edges = empty_edges(self.count)
        for start, stop in target_blocks(self.edges_before, len(self.nodes)):
            for whole, part in zip(edges, self.between(start, stop)):
                if whole is not None:
                    whole[self.edges_before[start] : self.edges_before[stop]] = part
        return edges

    def between(self, start: int, stop: int) -> Edges:
        """The edges into a range of nodes."""
        first = np.column_stack([runs.start[start:stop] for runs in self.runs]).astype(np.int64)
        degree = np.column_stack([runs.stop[start:stop] for runs in self.runs]) - first
        first[:, PRODUCT] += len(self.nodes)
        source = self._both_kinds.take(spans(first.ravel(), degree.ravel()))
        target = np.repeat(np.arange(start, stop), degree.sum(axis=1))
        kinds = np.tile(np.array([USER, PRODUCT], np.int8), stop - start)
        return self._described(source, target, np.repeat(kinds, degree.ravel()))

    def into(self, node: int) -> Edges:
        sources = [runs.nodes[runs.start[node] : runs.stop[node]] for runs in self.runs]
        source, kind = _joined(sources)
        return self._described(source, np.full(len(source), node), kind)

    def out_of(self, node: int) -> Edges:
        targets = []
        for runs, (place, start, stop) in zip(self.runs, self._sorted_runs):
            first, last = (bound.searchsorted(place[node], "right") for bound in (stop, start))
            targets.append(runs.nodes[first:last])
        target, kind = _joined(targets)
        edges = self._described(np.full(len(target), node), target, kind)
        return edges.take(np.argsort(target, kind="stable"))

    def page_distance(self, source: np.ndarray, target: np.ndarray) -> np.ndarray:
        runs = self.runs[PRODUCT]
        return 1 + runs.tie_start.take(target) - runs.tie_stop.take(source)

    @cached_property
    def _both_kinds(self) -> np.ndarray:
        return np.concatenate([runs.nodes for runs in self.runs], dtype=np.int64)

    @cached_property
    def _sorted_runs(self) -> list[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """In the order of ``nodes``, starts and stops never fall, so they can be searched."""
        return [
            (_inverse(runs.nodes), runs.start[runs.nodes], runs.stop[runs.nodes])
            for runs in self.runs
        ]

    def _described(self, source: np.ndarray, target: np.ndarray, kind: np.ndarray) -> Edges:
        gap = (self.nodes.time.take(target) - self.nodes.time.take(source)) / 1e9
        weight, distance = gap**-self._rule.user_decay, np.zeros(len(gap), np.int32)
        paged = np.flatnonzero(kind == PRODUCT)
        distance[paged] = steps = self.page_distance(source[paged], target[paged])
        weight[paged] = np.exp(-self._rule.product_decay * steps)
        return Edges(source, target, kind, weight, gap, distance)


def _joined(by_kind: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    kind = np.zeros(sum(map(len, by_kind)), np.int8)
    kind[len(by_kind[USER]) :] = PRODUCT
    return np.concatenate(by_kind), kind


def _inverse(order: np.ndarray) -> np.ndarray:
    place = np.empty_like(order)
    place[order] = np.arange(len(order), dtype=order.dtype)
    return place


def _runs(
    owner: np.ndarray, page_size: int | None, time: np.ndarray, keep: np.ndarray | None
) -> _Runs:
    order = stable_order(owner)
    owner, time = owner[order], time[order]
    new_owner = (np.diff(owner, prepend=np.int32(-1)) != 0) | (owner < 0)
    new_tie = new_owner | (np.diff(time, prepend=time[:1]) != 0)
    position = np.arange(len(order), dtype=np.int32)
    start = np.maximum.accumulate(position * new_owner)
    tie_start = np.maximum.accumulate(position * new_tie)
    tie_stop = np.append(position[new_tie], np.int32(len(order)))[new_tie.cumsum(dtype=np.int32)]
    if page_size is not None:
        # The page reaches back page_size reviews, and on to the start of that review's tie group.
        start = tie_start[np.maximum(tie_start - page_size, start)]

    place = _inverse(order) if keep is None else _inverse(order)[keep]
    start, tie_start, tie_stop = (column[place] for column in (start, tie_start, tie_stop))
    if keep is None:
        return _Runs(order, start, tie_start, tie_start, tie_stop)
    kept = keep[order]
    kept_before = kept.cumsum() - kept
    nodes = (keep.cumsum() - 1)[order[kept]]
    return _Runs(nodes, kept_before[start], kept_before[tie_start], tie_start, tie_stop)


def require_room(edges: int, needed: float, *, what: str, way_out: str) -> None:
    require_memory(needed, what=what, way_out=way_out)
    if edges > MAX_EDGES:
        raise DataError(f"{what} is past the limit of {MAX_EDGES:,} edges. {way_out}")


def edge_frame(nodes: Usage, edges: Edges) -> pl.DataFrame:
    """The edge table, as :func:`exposure_edges` describes it."""
    distance = pl.Series("distance", edges.distance)
    return pl.DataFrame(
        [
            pl.Series("source", nodes.row.take(edges.source)),
            pl.Series("target", nodes.row.take(edges.target)),
            pl.Series("kind", KINDS).gather(edges.kind),
            pl.Series("weight", edges.weight),
            *(
                pl.Series(f"passes {name}", edges.passing(nodes.uses(name), index))
                for index, name in enumerate(nodes.names)
            ),
            pl.Series("gap", edges.gap, nan_to_null=True),
            distance.set(distance == NO_DISTANCE, None),
        ]
    )


def count_edges(
    usage: Usage, *, rule: ExposureRule | None = None, adopters_of: str | None = None
) -> int:
    """How many edges the network has, found without listing them.

    Parameters
    ----------
    usage : Usage
        From :func:`find_usage`.
    rule : ExposureRule, optional
        Which edges exist.
    adopters_of : str, optional
        Count only the edges between reviews that use this convention.

    Returns
    -------
    int
        The number of edges. Two reviews with the same user and product can have two.

    Examples
    --------
    >>> usage = sx.find_usage(sx.example_reviews(), ["cream"])
    >>> sx.count_edges(usage), sx.count_edges(usage, adopters_of="cream")
    (11, 4)
    """
    return EdgePlan(usage, rule, adopters_of).count


def exposure_edges(
    usage: Usage, *, rule: ExposureRule | None = None, adopters_of: str | None = None
) -> pl.DataFrame:
    """The edge table, ready for networkx, igraph or Gephi. It works on every Python.

    Parameters
    ----------
    usage : Usage
        From :func:`find_usage`.
    rule : ExposureRule, optional
        Which edges exist, and their weights.
    adopters_of : str, optional
        Keep only the edges between reviews that use this convention.

    Returns
    -------
    polars.DataFrame
        A row for each edge, by the time of its target: ``source`` and ``target`` (each a review's
        ``row``), ``kind``, ``weight``, a column ``passes <name>`` for each convention (true where
        both ends use it), ``gap`` in seconds, and ``distance`` on the page (null unless it is a
        product edge).

    Examples
    --------
    >>> usage = sx.find_usage(sx.example_reviews(), ["cream"])
    >>> edges = sx.exposure_edges(usage, adopters_of="cream")
    >>> edges.select("source", "target", "kind", "distance").rows()
    [(0, 2, 'user', None), (0, 3, 'product', 2), (0, 5, 'product', 3), (3, 5, 'product', 1)]
    """
    plan = EdgePlan(usage, rule, adopters_of)
    plan.require_room(edge_bytes=_TABLE_BYTES + len(usage.conventions) / 8, node_bytes=0)
    return edge_frame(plan.nodes, plan.edges())
