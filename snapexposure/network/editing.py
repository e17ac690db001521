"""The edits that give a new network: fewer edges, new weights, and ties between users."""

from __future__ import annotations

from datetime import timedelta
from typing import Any

import numpy as np
import polars as pl

from snapexposure.data.ids import NO_CODE, codes_of, given_ids
from snapexposure.data.joining import as_frame
from snapexposure.data.timeline import stable_order, time_rank
from snapexposure.data.usage import Usage
from snapexposure.exposure.edges import NO_DISTANCE, TIE, Edges, require_room, spans
from snapexposure.exposure.traversable import BAD_WEIGHT, MAX_WEIGHT, unfit_edge
from snapexposure.network.attributes import UNDATED, mask_attributes
from snapexposure.network.building import EDGE_BYTES, edge_attributes
from snapexposure.network.contents import Contents
from snapexposure.network.tables import Tables
from snapexposure.runtime.capacity import require_memory
from snapexposure.runtime.errors import DataError, require_type

TIE_WINDOW = timedelta(days=30)
_WAY_OUT = "Choose a shorter window, or fewer friends."


def kept_edges(contents: Contents, keep: pl.Series) -> Tables:
    if keep.dtype not in (pl.Boolean, pl.Null):
        raise DataError(f"where needs true or false for each edge; got {keep.dtype}.")
    return contents.tables.edges_at(keep.cast(pl.Boolean).fill_null(False).to_numpy())


def kept_nodes(contents: Contents, keep: np.ndarray) -> Tables:
    inside = keep.take(contents.edges.source) & keep.take(contents.edges.target)
    return contents.tables.edges_at(inside).nodes_at(keep)


def reweighted(contents: Contents, weights: pl.Series) -> Tables:
    if not (weights.dtype.is_numeric() or weights.dtype in (pl.Boolean, pl.Null)):
        raise DataError(f"with_weights needs a number for each edge; got {weights.dtype}.")
    tables, given = contents.tables, weights.cast(pl.Float64).to_numpy()
    weight = np.where(weights.is_null().to_numpy(), contents.edges.weight, given)
    if len(bad := np.flatnonzero(~((weight >= 0) & (weight <= MAX_WEIGHT)))):
        problem = f"{BAD_WEIGHT}, and with_weights gives it {weight[bad[0]]}"
        raise unfit_edge(tables.source[bad[0]], tables.target[bad[0]], problem)
    return tables._replace(edge_columns={**tables.edge_columns, "weight": weight})


def friend_pairs(friends: Any, nodes: Usage, *, mutual: bool) -> np.ndarray:
    """The distinct (user, friend) codes, in two rows. Anyone who wrote nothing is left out."""
    if not (hasattr(friends, "iloc") or isinstance(friends, (pl.DataFrame, pl.LazyFrame))):
        raise DataError(f"with_ties takes a polars or pandas frame; got {type(friends).__name__}.")
    table = as_frame(friends)
    if not {"user", "friend"} <= set(table.columns):
        raise DataError(
            f"with_ties needs the columns user and friend; got {', '.join(table.columns)}."
        )
    pairs = np.array(
        [codes_of(given_ids(table[role], role), nodes.user_ids) for role in ("user", "friend")]
    )
    if len(table) and (pairs == NO_CODE).all():
        raise DataError(
            "No id in the table of friends is a user of this log, whose ids look like "
            f"{', '.join(map(repr, nodes.user_ids.head(3)))}."
        )
    pairs = pairs[:, (pairs != NO_CODE).all(axis=0) & (pairs[0] != pairs[1])]
    return np.unique(np.hstack([pairs, pairs[::-1]]) if mutual else pairs, axis=1)


def tied(contents: Contents, pairs: np.ndarray, window: timedelta) -> Tables:
    """The tables with a tie from each friend's review in the window before each of the user's."""
    require_type("window", window, timedelta, way_out="Write window=datetime.timedelta(days=7).")
    if window <= timedelta(0):
        raise DataError(f"window must be longer than zero; got {window}.")
    nodes, edges, tables = contents
    source, target = _tie_ends(nodes, pairs, window, len(edges.source))
    was_tie = edges.kind == TIE
    ends = np.append(target << 32 | source, _packed_ends(edges.take(was_tie)))
    ends.sort()
    ends = ends[np.diff(ends, prepend=-1) != 0]
    source, target = ends & 0xFFFFFFFF, ends >> 32
    ties = Edges(
        source,
        target,
        kind=np.full(len(ends), TIE, np.int32),
        weight=1 / np.bincount(target)[target],
        gap=(nodes.time[target] - nodes.time[source]) / 1e9,
        distance=np.full(len(ends), NO_DISTANCE, np.int32),
    )
    masks = {name: tables.node_columns[name] for name in mask_attributes(len(nodes.names))}
    columns = edge_attributes(ties, masks)
    tables = tables.edges_at(~was_tie).with_edges(tables.ids[source], tables.ids[target], columns)
    return tables.edges_at(stable_order(np.append(edges.target[~was_tie], target)))


def _packed_ends(edges: Edges) -> np.ndarray:
    return edges.target.astype(np.int64) << 32 | edges.source


def _tie_ends(
    nodes: Usage, pairs: np.ndarray, window: timedelta, other_edges: int
) -> tuple[np.ndarray, np.ndarray]:
    time = nodes.time[nodes.time != UNDATED]
    by_user = stable_order(nodes.user[: len(time)]).astype(np.int64)
    keys = nodes.user[by_user].astype(np.int64) << 32 | by_user  # Sorted: user, then position.
    user, friend = pairs.astype(np.int64) << 32
    first = keys.searchsorted(user)
    written = keys.searchsorted(user + (1 << 32)) - first
    require_memory(64 * written.sum(), what="Pairing reviews with friends", way_out=_WAY_OUT)
    target, friend = by_user[spans(first, written)], np.repeat(friend, written)

    elapsed = time - time[:1]
    reach = min(window // timedelta(microseconds=1) * 1000, int(elapsed.max(initial=0)))
    start = keys.searchsorted(friend | elapsed.searchsorted(elapsed - reach)[target])
    seen = keys.searchsorted(friend | time_rank(time)[target]) - start
    total = other_edges + int(seen.sum())
    what = f"A network with {seen.sum():,} ties"
    require_room(total, 2 * EDGE_BYTES * total, what=what, way_out=_WAY_OUT)
    return by_user[spans(start, seen)], np.repeat(target, seen)
