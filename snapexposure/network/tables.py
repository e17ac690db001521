"""A whole ``TNEANet`` as arrays, read from the bytes that SNAP saves; see ``binary``.

A deleted node or edge leaves a free slot in its hash table, whose secondary hash is -1, and the
next one added takes it. Attributes are stored by slot.
"""

from __future__ import annotations

import struct
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple, TypeVar

import numpy as np

from snapexposure.network.binary import FLOAT, INT, STRING, Columns, unset

T = TypeVar("T")
_TABLE_END_BYTES = 13
_FREE = -1


class Tables(NamedTuple):
    """Everything in a graph but its edge ids. Edge ends are node ids."""

    ids: np.ndarray
    source: np.ndarray
    target: np.ndarray
    node_columns: Columns
    edge_columns: Columns

    def nodes_at(self, which: Any) -> Tables:
        return self._replace(ids=self.ids[which], node_columns=_at(self.node_columns, which))

    def edges_at(self, which: Any) -> Tables:
        columns = _at(self.edge_columns, which)
        return Tables(self.ids, self.source[which], self.target[which], self.node_columns, columns)


def _at(columns: Columns, which: Any) -> Columns:
    return {name: values[which] for name, values in columns.items()}


def read_tables(saved: np.ndarray) -> Tables:
    """The nodes, edges and dense attributes in SNAP's bytes."""
    file = _Reader(saved)
    file.at += 8  # The next node id and edge id.
    nodes = _read_nodes(file)
    file.numbers("<i4")
    edges = file.numbers("<i4", width=6).reshape(-1, 6)
    file.at += _TABLE_END_BYTES
    node_columns, edge_columns = _read_attributes(file, (len(nodes), len(edges)))
    source, target = (np.array(edges[:, field]) for field in (4, 5))
    tables = Tables(nodes[:, 1], source, target, node_columns, edge_columns)
    if not (in_use := edges[:, 1] != _FREE).all():
        tables = tables.edges_at(in_use)
    return tables.nodes_at(nodes[:, 0] != _FREE)


class _Reader:
    def __init__(self, saved: np.ndarray) -> None:
        self.bytes, self.at = saved.data, 0

    def fields(self, layout: str) -> tuple[Any, ...]:
        found = struct.unpack_from(layout, self.bytes, self.at)
        self.at += struct.calcsize(layout)
        return found

    def length(self) -> int:
        return self.fields("<ii")[1]

    def numbers(self, dtype: str, *, width: int = 1) -> np.ndarray:
        count = self.length() * width
        found = np.frombuffer(self.bytes, dtype, count, self.at)
        self.at += found.nbytes
        return found

    def string(self) -> str:
        start = self.at + 4
        stop = start + int.from_bytes(self.bytes[self.at : start], "little")
        self.at = stop + 1
        return str(self.bytes[start:stop], "utf-8", "replace")

    def strings(self) -> np.ndarray:
        return np.array([self.string() for _ in range(self.length())], object)

    def string_table(self, read_value: Callable[[], T]) -> dict[str, T]:
        self.numbers("<i4")
        slots = [(self.fields("<ii")[1], self.string(), read_value()) for _ in range(self.length())]
        self.at += _TABLE_END_BYTES
        return {key: value for hashed, key, value in slots if hashed != _FREE}


def _read_nodes(file: _Reader) -> np.ndarray:
    """Each slot's secondary hash and id. A node's size depends on its degrees, so this walks."""
    file.numbers("<i4")
    slots = file.length()
    rest = file.bytes[file.at :]
    words = rest[: len(rest) // 4 * 4].cast("i")
    starts, at = [], 0
    for _ in range(slots):
        starts.append(at)
        at += 6 + words[at + 5]
        at += 2 + words[at + 1]
    file.at += 4 * at + _TABLE_END_BYTES
    return np.asarray(words)[np.add.outer(np.array(starts, np.int64), [1, 2])]


def _read_attributes(file: _Reader, slots: tuple[int, int]) -> list[Columns]:
    """Every section stands twice: for nodes, then for edges."""
    names = [file.string_table(lambda: file.fields("<ii")) for _ in slots]
    for layout in ("<?", "<i", None, "<d"):  # The dense flags, then each type's defaults.
        for _ in slots:
            file.string_table(partial(file.fields, layout) if layout else file.string)
    readers: dict[int, Callable[[], np.ndarray]] = {
        INT: partial(file.numbers, "<i4"),
        STRING: file.strings,
        FLOAT: partial(file.numbers, "<f8"),
    }
    stored = {
        (owner, kind): [read() for _ in range(file.length())]
        for kind, read in readers.items()
        for owner in range(len(slots))
    }
    return [
        {
            name: _fitted(stored[owner, kind][column], count)
            for name, (kind, column) in names[owner].items()
            if kind in readers
        }
        for owner, count in enumerate(slots)
    ]


def _fitted(values: np.ndarray, slots: int) -> np.ndarray:
    """A copy with a value for each slot: SNAP sizes a new column by the largest id."""
    return np.concatenate([values[:slots], unset(values, max(slots - len(values), 0))])
