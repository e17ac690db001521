"""The nine features and the aggregates of many reviews, from their edges, a block at a time."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np
from scipy.sparse import csr_matrix

from snapexposure.exposure.edges import KINDS, PRODUCT, USER, Edges
from snapexposure.exposure.extras import USES, Aggregate
from snapexposure.exposure.snapshot import Snapshot
from snapexposure.runtime.errors import DataError
from snapexposure.runtime.progress import progress_bar

SITE_FEATURES = ("prevalence", "propagation", "source_fraction", "sink_fraction", "fan_out")
Table = Mapping[str, np.ndarray]  # By name, an array of shape (conventions or 1, reviews).


class Block:
    """The edges into a range of reviews."""

    def __init__(self, targets: slice, edges: Edges, nodes: int) -> None:
        self.targets, self.edges, self._nodes = targets, edges, nodes
        self.size = targets.stop - targets.start

    def sums(self, weight: np.ndarray, values: np.ndarray) -> np.ndarray:
        """The sources' ``values`` times ``weight``, summed: shape (kinds, columns, targets)."""
        shape = (self.size * len(KINDS), self._nodes)
        matrix = csr_matrix((weight, *self._layout), shape=shape)
        return (matrix @ values).reshape(self.size, len(KINDS), -1).transpose(1, 2, 0)

    def total(self, target: np.ndarray, values: np.ndarray | None = None) -> np.ndarray:
        return np.bincount(target - self.targets.start, values, self.size)

    def once_each(self) -> np.ndarray:
        """1 for each edge, but 0 for one that repeats the last one's source, target and kind."""
        is_new = np.ones(len(self.edges.source))
        is_new[1:] = (np.diff(self.edges.source) != 0) | (np.diff(self._cells) != 0)
        return is_new

    def neighbours(self) -> tuple[np.ndarray, np.ndarray]:
        """The distinct (source, target) pairs, by source and then target."""
        pairs = self.edges.source.astype(np.int64) << 32 | self.edges.target
        pairs.sort()
        pairs = pairs[np.diff(pairs, prepend=-1) != 0]
        return pairs >> 32, pairs & 0xFFFFFFFF

    @cached_property
    def _cells(self) -> np.ndarray:
        return (self.edges.target - self.targets.start) * np.int64(len(KINDS)) + self.edges.kind

    @cached_property
    def _layout(self) -> tuple[np.ndarray, np.ndarray]:
        before = np.searchsorted(self._cells, np.arange(self.size * len(KINDS) + 1))
        return self.edges.source.astype(np.int32, copy=False), before.astype(np.int32)


def fill_features(
    snapshot: Snapshot,
    table: Table,
    conventions: Sequence[int],
    *,
    aggregates: Mapping[str, Aggregate] | None = None,
    finished_graph: bool = False,
    progress: bool = True,
) -> dict[str, np.ndarray]:
    """Fill the nine features in ``table``, for as many of the first reviews as it has room for.

    Returns the values of the ``aggregates``.
    """
    nodes, stop = snapshot.nodes, table["prevalence"].shape[1]
    uses = np.array([nodes.uses(nodes.names[index])[:stop] for index in conventions])
    use_columns = np.ones((stop, len(uses) + 1))  # The last column sums the weights themselves.
    use_columns[:, :-1] = uses.T
    summed = {
        name: _Aggregated(name, aggregate, snapshot, use_columns)
        for name, aggregate in (aggregates or {}).items()
    }
    site = _Site(uses, conventions, table)
    edges = int(snapshot.edges.edges_before[stop]) * (1 + finished_graph)
    with progress_bar("Reading edges", total=edges, progress=progress, unit="edge") as bar:
        if finished_graph:
            for targets, found in snapshot.blocks(stop):
                site.count_out_neighbours(Block(targets, found, stop))
                bar.update(len(found.source))
        for targets, found in snapshot.blocks(stop):
            block = Block(targets, found, stop)
            weights = block.sums(found.weight, use_columns)
            counts = block.sums(block.once_each(), use_columns)
            _fill_own(table, targets, weights, counts[USER])
            site.add(block, weights.sum(axis=0), counts.sum(axis=0), finished_graph)
            for aggregated in summed.values():
                aggregated.add(block)
            bar.update(len(found.source))
    site.finish(snapshot.moments[:stop])
    return {name: aggregated.values for name, aggregated in summed.items()}


def _fill_own(table: Table, targets: slice, weights: np.ndarray, by_user: np.ndarray) -> None:
    """Features 1 to 4."""
    for name, kind in [("user_exposure", USER), ("product_exposure", PRODUCT)]:
        table[name][:, targets] = _share(weights[kind, :-1], weights[kind, -1])
    table["user_breadth"][:, targets] = np.mean(by_user[:-1] > 0, axis=0)
    table["user_peak_rate"][:, targets] = _share(by_user[:-1].max(axis=0), by_user[-1])


class _Site:
    """Features 5 to 9. The table first holds what each review adds to each numerator."""

    def __init__(self, uses: np.ndarray, conventions: Sequence[int], table: Table) -> None:
        self._uses, self._conventions, self._table = uses, conventions, table
        self._weight = np.zeros(uses.shape[1])
        self._out_degree = np.zeros(uses.shape[1], np.int32)
        self._adopting_out_degree = np.zeros(uses.shape, np.int32)

    def count_out_neighbours(self, block: Block) -> None:
        source, _ = block.neighbours()
        _count_up(self._out_degree, source, np.ones(len(source), bool))

    def add(self, block: Block, weight: np.ndarray, seen: np.ndarray, finished: bool) -> None:
        table, at, edges = self._table, block.targets, block.edges
        self._weight[at] = weight[-1]
        table["source_fraction"][:, at] = self._uses[:, at] & (seen[:-1] == 0)
        table["propagation"][:, at] = self._uses[:, at] * weight[:-1]
        source, target = block.neighbours()
        if finished:
            out_degree = self._out_degree.take(source)
        else:
            out_degree = _count_up(self._out_degree, source, np.ones(len(source), bool))
        for nth, uses in enumerate(self._uses):
            if edges.passes is not None:
                passing = edges.weight * edges.passes[:, self._conventions[nth]]
                table["propagation"][nth, at] = block.total(edges.target, passing)
            pairs = np.flatnonzero(uses.take(source))
            reader, degree = target.take(pairs), out_degree.take(pairs)
            adopts = uses.take(reader)
            adopting = _count_up(self._adopting_out_degree[nth], source.take(pairs), adopts)
            change = adopting / degree - _share(adopting - adopts, degree - (not finished))
            table["fan_out"][nth, at] = block.total(reader, change)
            no_longer_sinks = block.total(reader[adopts & (adopting == 1)])
            table["sink_fraction"][nth, at] = uses[at] - no_longer_sinks

    def finish(self, moments: np.ndarray) -> None:
        def before(added: np.ndarray) -> np.ndarray:
            return np.append(0, added.cumsum()).take(moments)

        weight = before(self._weight)
        for nth, uses in enumerate(self._uses):
            adopters = before(uses)
            self._table["prevalence"][nth] = _share(adopters, moments)
            for name in SITE_FEATURES[1:]:
                added = self._table[name][nth]
                added[:] = _share(before(added), weight if name == "propagation" else adopters)


def _count_up(totals: np.ndarray, owner: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Add each flag to its owner's total, and give the total after each. Owners are sorted."""
    first = np.flatnonzero(np.diff(owner, prepend=-1))
    length = np.diff(first, append=len(owner))
    running, owners = counts.cumsum(), owner[first]
    running += np.repeat(totals[owners] - running[first] + counts[first], length)
    totals[owners] = running[first + length - 1]
    return running


class _Aggregated:
    """One aggregate's values."""

    def __init__(
        self, name: str, aggregate: Aggregate, snapshot: Snapshot, use_columns: np.ndarray
    ) -> None:
        self._name, self._aggregate, self._rows = name, aggregate, snapshot.nodes.row
        self._columns = use_columns  # The values, and last whether there is one.
        if aggregate.column != USES:
            values = snapshot.nodes.numbers(aggregate.column)
            is_known = ~np.isnan(values)
            self._columns = np.column_stack([np.where(is_known, values, 0), is_known])
        self.values = np.empty((self._columns.shape[1] - 1, len(self._columns)))

    def add(self, block: Block) -> None:
        how, weight = self._aggregate.how, block.edges.weight
        weight = weight if how == "weighted_mean" else np.ones(len(weight))
        sums = block.sums(weight, self._columns)[KINDS.index(self._aggregate.over)]
        total, count = sums[:-1], sums[-1]
        found = count if how == "count" else total if how == "sum" else _share(total, count)
        self.values[:, block.targets] = found
        if len(bad := np.flatnonzero(~np.isfinite(self.values[0, block.targets]))):
            raise DataError(
                f"The extra feature {self._name!r} is not a finite number for the review in row "
                f"{self._rows[block.targets][bad[0]]}. Replace the infinite values of "
                f"{self._aggregate.column!r} with nulls."
            )


def _share(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    return part / np.where(whole == 0, 1, whole)
