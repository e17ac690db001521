"""Anything that can list the edges into some reviews: the rule, an edit of it, or stored arrays."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from typing import TypeVar

import numpy as np
import polars as pl

from snapexposure.data.timeline import stable_order
from snapexposure.data.usage import Usage
from snapexposure.exposure.graph.edges import Edges, concatenated, spans, target_blocks
from snapexposure.exposure.graph.kinds import Kinds
from snapexposure.runtime.capacity import require_memory
from snapexposure.runtime.errors import DataError
from snapexposure.runtime.threads import map_in_threads

T = TypeVar("T")
MAX_EDGES = 2**31 - 1
_HELD_BYTES = 70  # An edge in its block, and again in the whole.
_ALWAYS_LISTED = 300_000_000  # Up to a minute's work.
_MOST_EDGES_A_REVIEW = 1_000  # The paper's log has 400.
_WAY_OUT = (
    "exposure_features and an ExposureView give the same features, traversals and analyses "
    "without storing an edge, and adopters_of= builds one convention's subgraph alone."
)


def require_few_edges(edges: int, reviews: int, *, allowed: int = _ALWAYS_LISTED) -> None:
    """Refuse work that is quadratic in the log, before it starts. Any log is ``allowed`` some."""
    if edges > max(allowed, _MOST_EDGES_A_REVIEW * reviews):
        raise DataError(
            f"This would list {edges:,} edges or more among {reviews:,} reviews: their number "
            "grows with the square of the longest history or page. Set a page_size; give "
            "with_ties a shorter window; put a window before the "
            'other edits, as in where(pl.col("gap") <= timedelta(days=30)); or confine an edit to '
            'one kind, as in where((pl.col("kind") != "product") | ...).'
        )


class EdgeList(ABC):
    """A network's edges, listed only when they are asked for."""

    def __init__(self, nodes: Usage, kinds: Kinds) -> None:
        self.nodes = nodes
        self.kinds = kinds

    @abstractmethod
    def into(self, targets: np.ndarray) -> Edges:
        """The edges into some nodes, which are sorted and distinct."""

    @abstractmethod
    def out_of(self, node: int) -> Edges:
        """The edges that leave a node."""

    @abstractmethod
    def only(self, code: int) -> EdgeList:
        """The edges of one kind, found without listing the others where that can be done."""

    @abstractmethod
    def most_into(self) -> np.ndarray:
        """For each node, a number that its in-degree does not pass."""

    @property
    def is_counted(self) -> bool:
        """Whether ``most_into`` is the in-degree itself."""
        return True

    @property
    def attributes(self) -> Mapping[str, pl.Series]:
        """The researcher's own columns, by an edge's ``stored_at``."""
        return {}

    @cached_property
    def edges_before(self) -> np.ndarray:
        """The sum of ``most_into`` over the earlier nodes, for each node; then the total."""
        return np.append(0, np.cumsum(self.most_into(), dtype=np.int64))

    def narrowed(self, longest_gaps: Mapping[int, int]) -> EdgeList:
        """The same, less any longer edges that it can leave unlisted. Gaps go by a kind's code."""
        return self

    def into_one(self, node: int) -> Edges:
        return self.into(np.array([node]))

    def no_edges(self) -> Edges:
        return self.into(np.arange(0))

    def count(self) -> int:
        if self.is_counted:
            return int(self.edges_before[-1])
        return sum(self.map_blocks(lambda _, edges: len(edges.source)))

    def in_blocks(self, targets: np.ndarray) -> Iterator[np.ndarray]:
        """Some targets, in parts whose edges are few enough to hold at once."""
        degree = self.edges_before[targets + 1] - self.edges_before[targets]
        before = np.append(0, degree.cumsum())
        require_few_edges(int(before[-1]), len(self.nodes))
        return (targets[block] for block in target_blocks(before, len(targets)))

    def map_blocks(self, job: Callable[[slice, Edges], T], stop: int | None = None) -> Iterator[T]:
        """``job`` of each range of the first ``stop`` nodes and the edges into it, in order."""

        def run(targets: slice) -> T:
            return job(targets, self.into(np.arange(targets.start, targets.stop)))

        stop = len(self.nodes) if stop is None else stop
        require_few_edges(int(self.edges_before[stop]), len(self.nodes))
        return map_in_threads(run, target_blocks(self.edges_before, stop))

    def whole(self, *, edge_bytes: float = _HELD_BYTES, node_bytes: float = 0) -> Edges:
        """All the edges, unless they would not fit in memory at so many bytes each."""
        if self.is_counted:
            self._require_room(self.count(), edge_bytes, node_bytes)
        blocks, count = [_compact(self.no_edges())], 0
        for edges in self.map_blocks(lambda _, edges: _compact(edges)):
            blocks.append(edges)
            count += len(edges.source)
            if not self.is_counted:
                self._require_room(count, edge_bytes, node_bytes)
        return concatenated(blocks)

    def leaving(self, node: int, targets: np.ndarray) -> Edges:
        """The edges from a node to some targets, where each depends on its target's others."""
        blocks = [self.no_edges()]
        for block in self.in_blocks(np.unique(targets)):
            edges = self.into(block)
            blocks.append(edges.take(edges.source == node))
        return concatenated(blocks)

    def subgraph(self, keep: np.ndarray) -> EdgeList:
        """The nodes that a mask chooses, numbered afresh, and the edges between them."""
        chosen = np.flatnonzero(keep)
        number = np.cumsum(keep, dtype=np.int32) - 1

        def inside(targets: np.ndarray) -> Edges:
            edges = self.into(targets)
            edges = edges.take(keep.take(edges.source))
            return edges._replace(source=number[edges.source], target=number[edges.target])

        blocks, count = [inside(chosen[:0])], 0
        for edges in map_in_threads(inside, self.in_blocks(chosen)):
            blocks.append(edges)
            count += len(edges.source)
            self._require_room(count, _HELD_BYTES, 0)
        return StoredEdges(
            self.nodes.subset(keep), self.kinds, concatenated(blocks), self.attributes
        )

    def _require_room(self, edges: int, edge_bytes: float, node_bytes: float) -> None:
        least = "" if self.is_counted else "at least "
        what = f"A network of {len(self.nodes):,} reviews and {least}{edges:,} edges"
        needed = edges * edge_bytes + len(self.nodes) * node_bytes
        require_memory(needed, what=what, way_out=_WAY_OUT)
        if edges > MAX_EDGES:
            raise DataError(f"{what} is past the limit of {MAX_EDGES:,} edges. {_WAY_OUT}")


class StoredEdges(EdgeList):
    """Edges that are stored."""

    def __init__(
        self,
        nodes: Usage,
        kinds: Kinds,
        edges: Edges,
        attributes: Mapping[str, pl.Series] | None = None,
    ) -> None:
        super().__init__(nodes, kinds)
        self._edges = edges
        self._attributes = attributes or {}

    @property
    def attributes(self) -> Mapping[str, pl.Series]:
        return self._attributes

    def into(self, targets: np.ndarray) -> Edges:
        start, stop = self.edges_before[targets], self.edges_before[targets + 1]
        if len(targets) and targets[-1] - targets[0] == len(targets) - 1:
            return self._edges.take(slice(start[0], stop[-1]))
        return self._edges.take(spans(start, stop - start))

    def into_one(self, node: int) -> Edges:
        return self._edges.take(slice(self.edges_before[node], self.edges_before[node + 1]))

    def out_of(self, node: int) -> Edges:
        order, before = self._by_source
        return self._edges.take(order[before[node] : before[node + 1]])

    def only(self, code: int) -> EdgeList:
        edges = self._edges.take(self._edges.kind == code)
        return StoredEdges(self.nodes, self.kinds.only(code), edges, self._attributes)

    def most_into(self) -> np.ndarray:
        return np.bincount(self._edges.target, minlength=len(self.nodes))

    def whole(self, *, edge_bytes: float = 0, node_bytes: float = 0) -> Edges:
        return self._edges

    @cached_property
    def _by_source(self) -> tuple[np.ndarray, np.ndarray]:
        out_degree = np.bincount(self._edges.source, minlength=len(self.nodes))
        return stable_order(self._edges.source), np.append(0, out_degree.cumsum())


class Layer(EdgeList):
    """Another edge list, changed. By default it has the same kinds and no more edges."""

    def __init__(self, inner: EdgeList, kinds: Kinds | None = None) -> None:
        super().__init__(inner.nodes, kinds or inner.kinds)
        self.inner = inner

    @property
    def attributes(self) -> Mapping[str, pl.Series]:
        return self.inner.attributes

    @property
    def is_counted(self) -> bool:
        return False

    def most_into(self) -> np.ndarray:
        return self.inner.most_into()

    def only(self, code: int) -> EdgeList:
        return _OneKind(self, code)


class _OneKind(Layer):
    """One kind of an edge list in which the kinds depend on each other, so that all are listed."""

    def __init__(self, inner: EdgeList, code: int) -> None:
        super().__init__(inner, inner.kinds.only(code))
        self._code = code

    def into(self, targets: np.ndarray) -> Edges:
        edges = self.inner.into(targets)
        return edges.take(edges.kind == self._code)

    def out_of(self, node: int) -> Edges:
        edges = self.inner.out_of(node)
        return edges.take(edges.kind == self._code)


def _compact(edges: Edges) -> Edges:
    return edges._replace(
        source=edges.source.astype(np.int32), target=edges.target.astype(np.int32)
    )
