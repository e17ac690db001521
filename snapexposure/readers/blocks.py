"""SNAP's format: a ``key: value`` line for each field, and a blank line between records."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Mapping
from functools import partial

import numpy as np
import polars as pl

from snapexposure.readers.batches import Batch, FieldBatch, Records
from snapexposure.readers.roles import ROLES, candidates
from snapexposure.readers.strings import split_keys, split_lines
from snapexposure.readers.text_stream import Chunk, TextStream
from snapexposure.runtime.errors import DataError

_SNAP_KEY = r"(?:review|product|user|beer|wine)/[A-Za-z0-9_]+"
_ANY_KEY = re.compile(r"^([A-Za-z][\w/ -]{0,40}):(?=\s|$)", re.MULTILINE)


def is_snap_dump(head: str) -> bool:
    return re.match(rf"\s*{_SNAP_KEY}:", head) is not None


def starts_with_block(head: str) -> bool:
    """Whether the first three lines are all ``key: value``."""
    return sum(bool(_ANY_KEY.match(line)) for line in head.lstrip().split("\n", 3)[:3]) == 3


def read_blocks(stream: TextStream, columns: Mapping[str, str | None]) -> Records:
    stream.escape = True
    head = stream.head.lstrip()
    stream.skip(len(stream.head) - len(head))
    key = _key_pattern(head, columns)
    gap = re.compile(rf"\n[ \t]*\n(?={key}:)".encode())
    chunks = stream.chunks(partial(_record_ends, gap))
    return Records(partial(_parse, chunk, key) for chunk in chunks)


def _key_pattern(head: str, columns: Mapping[str, str | None]) -> str:
    """What starts a field. Any other line, such as ``Aroma: malt``, continues the one before."""
    found = _ANY_KEY.findall(head)
    counts, is_snap = Counter(found), is_snap_dump(head)
    roles = candidates([key for key in counts if _is_snap_key(key) or not is_snap], columns)
    keys = {name for name in columns.values() if name is not None}
    keys |= {names[0] for names in roles.values()}
    if not is_snap:
        nearly_always = max(1, 0.9 * counts[found[0]])
        keys |= {*ROLES, *(key for key, count in counts.items() if count > nearly_always)}
    # Only within a text is an unknown key in doubt.
    is_in_text = False
    for key in found:
        if key in keys or _is_snap_key(key):
            is_in_text = key in roles.get("text", ())
        elif not is_in_text:
            keys.add(key)
    return f"(?:{'|'.join([_SNAP_KEY, *map(pl.escape_regex, sorted(keys))])})"


def _is_snap_key(key: str) -> bool:
    return re.fullmatch(_SNAP_KEY, key) is not None


def _record_ends(gap: re.Pattern[bytes], data: bytes) -> tuple[int, int]:
    first = gap.search(data)
    if first is None:
        return 0, 0
    reach = 4096
    while not (last := list(gap.finditer(data, max(len(data) - reach, 0)))):
        reach *= 8
    return first.end(), last[-1].end()


def _parse(chunk: Chunk, key: str) -> Batch:
    lines = split_lines(chunk.data)
    codes, keys, values = split_keys(lines)
    has_colon = values.is_not_null().to_numpy()
    is_key = keys.str.contains(f"^{key}$").to_numpy()
    starts_field = has_colon & is_key[codes]
    is_blank = ~has_colon & keys.str.contains(r"^[ \t]*\n?$").to_numpy()[codes]
    starts_record = starts_field & np.concatenate([[True], is_blank[:-1]])

    fields = np.flatnonzero(starts_field)
    record = np.cumsum(starts_record[fields]) - 1
    name = (np.cumsum(is_key) - 1)[codes[fields]]
    names = keys.filter(is_key).to_list()
    _refuse_repeats(record * len(names) + name, chunk.line + fields)
    values = values.gather(fields)
    if not (starts_field | is_blank).all():
        values = _continued(values, lines, starts_field)
    return FieldBatch(int(starts_record.sum()), names, record, name, values)


def _continued(values: pl.Series, lines: pl.Series, starts_field: np.ndarray) -> pl.Series:
    """Each field's value, with the lines that follow it."""
    table = pl.DataFrame({"field": np.cumsum(starts_field) - 1, "line": lines})
    tails = table.filter(~starts_field).group_by("field").agg(pl.col("line").str.join(""))
    tails = tails.sort("field")
    return values.scatter(tails["field"], values.gather(tails["field"]) + tails["line"])


def _refuse_repeats(slots: np.ndarray, line_numbers: np.ndarray) -> None:
    if not np.diff(np.sort(slots)).all():
        line = line_numbers[pl.Series(slots).is_first_distinct().arg_min()]
        raise DataError(
            f"Line {line:,} repeats a key of its record. Put a blank line between records."
        )
