"""SNAP's format: a ``key: value`` line for each field, and a blank line between records."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import polars as pl

from snapexposure.readers.roles import ROLES, Batch, Wanted
from snapexposure.readers.strings import trimmed
from snapexposure.readers.text_stream import TextStream, positions
from snapexposure.runtime.errors import DataError

SNAP_KEY = r"(?:review|product|user|beer|wine)/[A-Za-z0-9_]+"
ANY_KEY = r"([A-Za-z][\w/ -]{0,40}):(?=\s|$)"


def read_blocks(stream: TextStream, wanted: Wanted) -> Iterator[Callable[[], Batch]]:
    stream.escaped_bytes, head = 0, stream.head.lstrip()
    stream.skip(len(stream.head) - len(head))
    key = _key_pattern(re.findall(f"(?m)^{ANY_KEY}", head), wanted)
    chunks = stream.chunks(rf"\n[ \t]*\n(?={key}:)".encode())
    return (partial(_parse, stream.valid(data, at), at, key, wanted) for data, at in chunks)


def _key_pattern(found: list[str], wanted: Wanted) -> str:
    """What starts a field. Any other line, such as ``Aroma: malt``, continues the one before."""
    counts = Counter(found)
    snap_keys = [key for key in counts if re.fullmatch(SNAP_KEY, key)]
    names = snap_keys if (is_snap := found[0] in snap_keys) else list(counts)
    best = {role: next(iter(ranks)) for role, ranks in wanted.candidates(names).items()}
    keys, is_in_text = {*wanted.asked, *best.values(), *snap_keys}, False
    if not is_snap:
        keys |= {*ROLES, *(key for key, n in counts.items() if n > max(1, 0.9 * counts[found[0]]))}
    for key in found:
        if key in keys or not is_in_text:  # Only within a text is an unknown key in doubt.
            keys.add(key)
            is_in_text = key == best.get("text")
    return f"(?:{'|'.join([SNAP_KEY, *map(pl.escape_regex, sorted(keys))])})"


def _parse(data: bytes, line: int, key: str, wanted: Wanted) -> Batch:
    import pyarrow as pa  # It cuts the lines without a copy.

    ends = np.append(0, positions(np.frombuffer(data, np.uint8), lambda c: c == ord("\n")) + 1)
    buffers = map(pa.py_buffer, [ends, data])
    lines = pl.Series(pa.LargeStringArray.from_buffers(len(ends) - 1, *buffers))
    keys, values = lines.str.splitn(":", 2).struct.unnest().get_columns()
    distinct = keys.filter(values.is_not_null()).unique(maintain_order=True)
    names = distinct.filter(distinct.str.contains(f"^{key}$")).to_list()
    codes = keys.cast(pl.Enum(names), strict=False).to_physical()
    starts_field = (values.is_not_null() & codes.is_not_null()).to_numpy()
    is_blank = (values.is_null() & (keys.str.strip_chars(" \t\n") == "")).to_numpy()
    fields = np.flatnonzero(starts_field)
    record = np.cumsum(np.append(True, is_blank)[fields]) - 1
    name, values = codes.gather(fields).to_numpy(), values.gather(fields)
    if not np.diff(np.sort(slots := record * len(names) + name)).all():
        line += int(fields[pl.Series(slots).is_first_distinct().arg_min()])
        raise DataError(f"Line {line:,} repeats a key of its record. Put a blank line before each.")
    if not (starts_field | is_blank).all():  # Some values run on over several lines.
        table = pl.DataFrame({"at": np.cumsum(starts_field) - 1, "line": lines})
        tails = table.filter(~starts_field).group_by("at", maintain_order=True)
        at, tail = tails.agg(pl.col("line").str.join("")).get_columns()
        values = values.scatter(at, values.gather(at) + tail)
    grid = np.full((int(record[-1]) + 1, len(names)), len(values))
    grid[record, name], values = np.arange(len(values)), values.extend_constant(None, 1)
    # Trimming makes a copy, which does not hold on to the whole chunk.
    columns = {n: trimmed(values.gather(grid[:, names.index(n)])) for n in wanted.pick(names)}
    return Batch(len(grid), names, columns, is_table=False)
