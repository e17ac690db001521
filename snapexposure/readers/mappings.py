"""Records that Python holds as mappings. A nested field has a dotted name."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator
from itertools import accumulate
from typing import Any

import polars as pl

from snapexposure.readers.batches import Batch
from snapexposure.readers.roles import Wanted
from snapexposure.readers.strings import as_text
from snapexposure.runtime.errors import DataError

NESTING_LIMIT = 32
STRING = r"""'(?:[^'\\\n]|\\.)*'|"(?:[^"\\\n]|\\.)*["]"""  # In JSON or in Python.
# Numbers stay as they were written, since a float would round a long id.
DECODER = json.JSONDecoder(
    parse_int=str, parse_float=lambda number: number.removesuffix(".0"), strict=False
)
_CONTAINERS = {dict, list, tuple, set}

Fields = dict[str, Any]  # A record's values by their dotted names.


def fields_of(mapping: dict[Any, Any]) -> Fields:
    """Every field of a mapping: a nested mapping is one, and so is each of its own."""
    return dict(_named_values(mapping, ""))


def batch_of(records: list[Fields], wanted: Wanted) -> Batch:
    names = list(dict.fromkeys(name for record in records for name in record))
    columns = {}
    nested = set()
    for name in wanted.pick(names):
        cells = [record.get(name) for record in records]
        columns[name] = pl.Series(map(as_text, cells), dtype=pl.String)
        if _CONTAINERS.intersection(map(type, cells)):
            nested.add(name)
    return Batch(len(records), names, columns, frozenset(nested), is_table=False)


def check_nesting(texts: Iterable[str], what: str) -> None:
    """Parsers recurse, and a deep value would overflow their stack."""
    suspects = [text for text in texts if sum(map(text.count, "[{(")) > NESTING_LIMIT]
    if not suspects:
        return
    for syntax in pl.Series(suspects).str.replace_all(STRING, ""):
        steps = (1 if bracket in "[{(" else -1 for bracket in re.findall(r"[][{}()]", syntax))
        if max(accumulate(steps), default=0) > NESTING_LIMIT:
            limit = f"the limit of {NESTING_LIMIT} levels"
            raise DataError(f"{what} is nested deeper than {limit}. Flatten or remove it.")


def _named_values(mapping: dict[Any, Any], above: str) -> Iterator[tuple[str, Any]]:
    for key, value in mapping.items():
        name = above + (as_text(key) or "")
        yield name, value
        if isinstance(value, dict):
            yield from _named_values(value, f"{name}.")
