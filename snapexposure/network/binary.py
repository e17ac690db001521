"""Writing a ``TNEANet`` in SNAP's binary format, which loads far faster than a call per edge.

The file is little-endian. A vector is its capacity, its length and its items. A string is its
length, its bytes and a zero. A hash table is a vector of bucket heads, a vector of (next in
bucket, secondary hash, key, value), three fields of bookkeeping, and a checksum of the whole file
so far.
"""

from __future__ import annotations

import struct
from collections.abc import Mapping
from pathlib import Path
from typing import BinaryIO

import numpy as np

from snapexposure.data.timeline import stable_order

Columns = Mapping[str, np.ndarray]

INT, STRING, FLOAT = range(3)
NO_INT, NO_STRING, NO_FLOAT = -(2**31), "", float(np.finfo(float).min)  # An attribute not set.
_TYPES = {"i": INT, "O": STRING, "U": STRING, "f": FLOAT}
_DEFAULTS = {INT: struct.pack("<i", NO_INT), STRING: bytes(5), FLOAT: struct.pack("<d", NO_FLOAT)}
_BLOCK = 1 << 18


def unset(like: np.ndarray, length: int) -> np.ndarray:
    """A column of the same type, in which no value is set."""
    value = {INT: NO_INT, STRING: NO_STRING, FLOAT: NO_FLOAT}[_TYPES[like.dtype.kind]]
    return np.full(length, value, np.int32 if like.dtype.kind == "i" else like.dtype)


def write_network(
    path: Path,
    node_ids: np.ndarray,
    source: np.ndarray,
    target: np.ndarray,
    node_columns: Columns,
    edge_columns: Columns,
) -> None:
    """Edge ends are positions in ``node_ids``, and edges are sorted by target."""
    with path.open("wb") as file:
        out = _Writer(file)
        out.ints(int(node_ids.max(initial=-1)) + 1, len(source))
        _write_nodes(out, node_ids, source, target)
        _write_edges(out, node_ids, source, target)
        _write_attributes(out, (node_columns, edge_columns))
        for _ in range(8):  # Vector-valued and sparse attributes, which we do not use.
            out.length(0)
        for _ in range(10):
            out.string_table({})


class _Writer:
    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._checksum = 0

    def raw(self, data: bytes) -> None:
        self._checksum += int(np.frombuffer(data, np.int8).sum(dtype=np.int64))
        self._file.write(data)

    def array(self, values: np.ndarray) -> None:
        dtype = "<f8" if values.dtype.kind == "f" else "<i4"
        for start in range(0, len(values), _BLOCK):
            self.raw(values[start : start + _BLOCK].astype(dtype, copy=False).tobytes())

    def ints(self, *values: int) -> None:
        self.raw(struct.pack(f"<{len(values)}i", *values))

    def length(self, length: int) -> None:
        self.ints(length, length)

    def vector(self, values: np.ndarray) -> None:
        self.length(len(values))
        if _TYPES[values.dtype.kind] == STRING:
            self.raw(b"".join(map(_string, values.tolist())))
        else:
            self.array(values)

    def end_table(self) -> None:
        self.raw(struct.pack("<?ii", True, -1, 0))
        self.ints(self._checksum & 0x0FFFFFFF)

    def string_table(self, entries: Mapping[str, bytes]) -> None:
        """A table with one bucket, which is plenty for attribute names."""
        self.vector(np.array([len(entries) - 1] if entries else [], np.int32))
        self.length(len(entries))
        for position, (key, value) in enumerate(entries.items()):
            self.ints(position - 1, _djb2(key))
            self.raw(_string(key) + value)
        self.end_table()


def _string(text: str) -> bytes:
    encoded = text.encode()
    return len(encoded).to_bytes(4, "little") + encoded + b"\0"


def _djb2(key: str) -> int:
    value = 5381
    for signed_byte in memoryview(key.encode()).cast("b"):
        value = value * 33 + signed_byte
    return value & 0x7FFFFFFF


def _write_nodes(out: _Writer, ids: np.ndarray, source: np.ndarray, target: np.ndarray) -> None:
    heads = np.full(2 * len(ids) + 1, -1, np.int32)
    bucket = ids % len(heads)
    order = stable_order(bucket)
    chained = np.diff(bucket[order]) == 0
    following = np.full(len(ids), -1)
    following[order[1:][chained]] = order[:-1][chained]
    np.maximum.at(heads, bucket, np.arange(len(ids), dtype=np.int32))
    out.vector(heads)
    out.length(len(ids))

    # A node is its header, then its in-edge ids and its out-edge ids as two vectors.
    in_degree = np.bincount(target, minlength=len(ids))
    out_degree = np.bincount(source, minlength=len(ids))
    lengths = np.column_stack([np.full(len(ids), 6), in_degree, np.full(len(ids), 2), out_degree])
    part = np.repeat(np.tile(np.arange(4, dtype=np.int8), len(ids)), lengths.ravel())
    words = np.empty(len(part), np.int32)
    header = [following, ids // 16, ids, ids, in_degree, in_degree]
    words[part == 0] = np.column_stack(header).ravel()
    words[part == 1] = np.arange(len(target), dtype=np.int32)
    words[part == 2] = np.repeat(out_degree, 2)
    words[part == 3] = stable_order(source)
    out.array(words)
    out.end_table()


def _write_edges(out: _Writer, ids: np.ndarray, source: np.ndarray, target: np.ndarray) -> None:
    edge_ids = np.arange(len(source), dtype=np.int32)
    out.vector(edge_ids)
    out.length(len(edge_ids))
    for start in range(0, len(edge_ids), _BLOCK):
        block = edge_ids[start : start + _BLOCK]
        fields = [np.full(len(block), -1), block // 16, block, block]
        out.array(np.column_stack([*fields, ids[source[block]], ids[target[block]]]).ravel())
    out.end_table()


def _write_attributes(out: _Writer, owners: tuple[Columns, Columns]) -> None:
    """Every section stands twice: for nodes, then for edges."""

    def names(columns: Columns, kind: int) -> list[str]:
        return [name for name, values in columns.items() if _TYPES[values.dtype.kind] == kind]

    kinds = (INT, STRING, FLOAT)
    for columns in owners:
        out.string_table(
            {
                name: struct.pack("<ii", kind, column)
                for kind in kinds
                for column, name in enumerate(names(columns, kind))
            }
        )
    for _ in owners:
        out.string_table({})  # Dense flags, which only vector-valued attributes have.
    for kind in kinds:
        for columns in owners:
            out.string_table(dict.fromkeys(names(columns, kind), _DEFAULTS[kind]))
    for kind in kinds:
        for columns in owners:
            out.length(len(names(columns, kind)))
            for name in names(columns, kind):
                out.vector(columns[name])
