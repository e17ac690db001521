"""What a graph holds right now, with every edit, read in bulk."""

from __future__ import annotations

import zlib
from functools import cached_property
from typing import NamedTuple

import numpy as np

from snapexposure.data.usage import Usage
from snapexposure.exposure.edges import NO_DISTANCE, OTHER, PRODUCT, EdgePlan, Edges, target_blocks
from snapexposure.exposure.rule import ExposureRule
from snapexposure.exposure.snapshot import ABSENT, EdgeList, Positions
from snapexposure.exposure.traversable import BACKWARD, BAD_WEIGHT, MAX_WEIGHT, unfit_edge
from snapexposure.network.attributes import UNDATED, NodeAttributes, mask_bit
from snapexposure.network.binary import NO_FLOAT, NO_INT, Columns, unset
from snapexposure.network.tables import Tables

EDGE_ATTRIBUTES = {"weight": np.float64, "kind": np.int32, "gap": np.float64, "distance": np.int32}


class Origin(NodeAttributes):
    """The log and the rule that a graph was built from."""

    def __init__(self, usage: Usage, rule: ExposureRule) -> None:
        super().__init__(usage)
        self.rule = rule

    @cached_property
    def plan(self) -> EdgePlan:
        return EdgePlan(self.usage, self.rule, None)

    def page_distance(self, source: np.ndarray, target: np.ndarray) -> np.ndarray:
        """The distance in the log between nodes with these ids, where they have one."""
        x, r = self.positions.of_all(source), self.positions.of_all(target)
        distance = np.full(len(x), NO_DISTANCE)
        known = np.flatnonzero((x != ABSENT) & (r != ABSENT))
        known = known[self.usage.product[x[known]] == self.usage.product[r[known]]]
        distance[known] = self.plan.page_distance(x[known], r[known]).clip(min=NO_DISTANCE)
        return distance


class Contents(NamedTuple):
    """A graph's nodes and edges, and its raw attributes in the same order."""

    nodes: Usage
    edges: Edges
    tables: Tables


def contents_of(tables: Tables, origin: Origin) -> Contents:
    nodes, order = origin.reviews(tables.ids, tables.node_columns)
    tables = tables.nodes_at(order)
    positions = Positions(tables.ids)
    source, target = positions.of_all(tables.source), positions.of_all(tables.target)
    code = _edge_column(tables, "kind")
    kind = np.where((code >= 0) & (code < OTHER), code, OTHER).astype(np.int8)
    place = (target.astype(np.int64) << 2 | kind) * max(len(nodes), 1) + source
    if (place[1:] < place[:-1]).any():
        order = np.argsort(place, kind="stable")
        tables = tables.edges_at(order)
        source, target, kind = source[order], target[order], kind[order]

    weight, gap, distance = (_edge_column(tables, name) for name in ("weight", "gap", "distance"))
    weight = np.where(weight == NO_FLOAT, 0, weight)
    if len(blank := np.flatnonzero(gap == NO_FLOAT)):  # Added by hand, or saved in version 1.
        start, end = nodes.time[source[blank]], nodes.time[target[blank]]
        gap = gap.copy()
        gap[blank] = np.where(np.maximum(start, end) == UNDATED, np.nan, (end - start) / 1e9)
    blank = np.flatnonzero((distance == NO_INT) & (kind == PRODUCT))
    distance = distance.clip(min=NO_DISTANCE)
    if len(blank):
        distance[blank] = origin.page_distance(tables.source[blank], tables.target[blank])
    passes = _passes(tables, origin, source, target)
    return Contents(nodes, Edges(source, target, kind, weight, gap, distance, passes), tables)


def _edge_column(tables: Tables, name: str) -> np.ndarray:
    dtype = EDGE_ATTRIBUTES.get(name, np.int32)
    found = tables.edge_columns.get(name)
    is_there = found is not None and found.dtype == dtype
    return tables.edge_columns[name] if is_there else unset(np.empty(0, dtype), len(tables.source))


def _passes(
    tables: Tables, origin: Origin, source: np.ndarray, target: np.ndarray
) -> np.ndarray | None:
    """An edge passes what both of its ends use, except where its own attribute was edited."""

    def shared(masks: Columns, name: str) -> np.ndarray:
        mask = masks[name].clip(min=0)
        return mask.take(source) & mask.take(target)

    logged = origin.logged(tables.ids)
    resolved, follows_ends = {}, True
    for name in origin.masks:
        own = _edge_column(tables, name)
        resolved[name] = ends = shared({**logged, **tables.node_columns}, name)
        if not np.array_equal(own, ends):
            edited = np.where(own == NO_INT, 0, own ^ shared(logged, name))
            resolved[name] = ends & ~edited | own & edited
            follows_ends &= np.array_equal(resolved[name], ends)
    if follows_ends:
        return None
    return np.column_stack([mask_bit(resolved, nth) for nth in range(len(origin.usage.names))])


def checksum_of(contents: Contents, origin: Origin) -> int:
    """A number that any edit changes, but for a new attribute of the researcher's own."""
    tables, checksum = contents.tables, 0
    attributes = [tables.node_columns.get(name) for name in origin.columns]
    for values in (tables.ids, *attributes, *contents.edges):
        if values is not None:
            is_text = values.dtype == object
            stored = "\0".join(values).encode() if is_text else values.tobytes()
            checksum = zlib.crc32(stored, checksum)
    return checksum


def hand_edits(contents: Contents, origin: Origin, adopters_of: str | None) -> tuple[str, ...]:
    """How the contents differ from what the rule gives, in words."""
    plan = origin.plan if adopters_of is None else EdgePlan(origin.usage, origin.rule, adopters_of)
    ids, found = contents.tables.ids, []
    is_added = ~np.isin(ids, plan.nodes.row)
    deleted = len(plan.nodes) - len(ids) + is_added.sum()
    found += ["nodes added"] * bool(is_added.any()) + ["nodes deleted"] * bool(deleted)
    changed = origin.changed(ids, contents.tables.node_columns)
    found += [
        f"node attribute {name} changed" for name in changed if changed[name][~is_added].any()
    ]
    if more := len(contents.edges.source) - plan.count:
        found.append(f"edges {'added' if more > 0 else 'deleted'} ({more:+,})")
    elif np.array_equal(ids, plan.nodes.row):
        found += [f"edges' {name} changed" for name in _changed_columns(contents, plan)]
    return (f"by hand: {'; '.join(found)}",) if found else ()


def _changed_columns(contents: Contents, plan: EdgePlan) -> list[str]:
    changed = set() if contents.edges.passes is None else {"conventions"}
    for start, stop in target_blocks(plan.edges_before, len(plan.nodes)):
        found = contents.edges.take(slice(*plan.edges_before[[start, stop]]))
        for name, ours, rules in zip(Edges._fields, found, plan.between(start, stop)):
            if ours is None or rules is None:
                continue
            # Another machine's exp and pow may differ in the last bit.
            if not (np.array_equal(ours, rules) or np.allclose(ours, rules, rtol=1e-14, atol=0)):
                changed.add(name)
    return ["ends"] if changed & {"source", "target"} else sorted(changed)


def forward_edges(contents: Contents) -> EdgeList:
    """The dated nodes and their edges, once each edge is fit to compute features from."""
    nodes, edges, _ = contents
    is_dated = nodes.time != UNDATED
    if not is_dated.all():
        edges = edges.take(is_dated[edges.target])
    for is_bad, problem in [
        (nodes.time.take(edges.source) >= nodes.time.take(edges.target), BACKWARD),
        (~((edges.weight >= 0) & (edges.weight <= MAX_WEIGHT)), BAD_WEIGHT),
    ]:
        if is_bad.any():
            first = is_bad.argmax()
            raise unfit_edge(
                nodes.row[edges.source[first]], nodes.row[edges.target[first]], problem
            )
    return EdgeList(nodes if is_dated.all() else nodes.subset(is_dated), edges)
