"""A mapping on each line: JSON lines, and the Python literals of the UCSD dumps.

One grammar, written as regular expressions, covers what ``json.dumps`` and ``repr`` write. A line
is cut into fields only once the whole of it has matched, so nothing inside a string or a nested
mapping can pass for a field. Any other line goes to the standard library's exact parsers.
"""

from __future__ import annotations

import ast
import json
import re
from functools import partial
from itertools import accumulate
from typing import Any

import numpy as np
import polars as pl

from snapexposure.readers.batches import Batch, FieldBatch, Records
from snapexposure.readers.strings import (
    find_all,
    replace_matches,
    split_keys,
    split_lines,
    well_formed,
)
from snapexposure.readers.text_stream import Chunk, TextStream
from snapexposure.runtime.errors import DataError

NESTING_LIMIT = 32
SYNTAX_LIMIT = 20_000
"""Characters outside strings in a line for ``ast``, which can overflow the stack on more."""

_HEX = "[0-9a-fA-F]"
_CODE = (
    rf"\\(?:x{_HEX}{{2}}|u(?:[0-9a-cefA-CEF]{_HEX}|[dD][0-7]){_HEX}{{2}}|U000[1-9a-f]{_HEX}{{4}}"
    rf"|u[dD][89abAB]{_HEX}{{2}}\\u[dD][c-fC-F]{_HEX}{{2}})"
)
_ESCAPE = rf"""(?:\\[\\'"bfnrt]|{_CODE})"""
_STRING = rf"""u?(?:'(?:[^'\\]|{_ESCAPE})*'|"(?:[^"\\]|{_ESCAPE}|\\/)*")"""
_NUMBER = r"-?[0-9]+(?:L|(?:\.[0-9]+)?(?:[eE][+-]?[0-9]+)?)"
_WORD = "[Tt]rue|[Ff]alse|None|null|NaN|nan|-?Infinity|-?inf"
_SCALAR = f"(?:{_STRING}|{_NUMBER}|{_WORD})"
_KEY = r"""u?(?:'[^'"\\:]*'|"[^'"\\:]*")"""
_ANY_STRING = r"""(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")"""
_MISSING = ["None", "null", "NaN", "nan"]
_FAST_DEPTH = 2


def _value(depth: int) -> str:
    if depth == 0:
        return _SCALAR
    inner = _value(depth - 1)
    return rf"(?:{_SCALAR}|\[{_items(inner)}\]|\{{{_items(f'{_STRING} *: *{inner}')}\}})"


def _items(item: str) -> str:
    return f" *(?:{item} *(?:, *{item} *)*)?"


def _brackets(depth: int) -> str:
    """Skips a list or a mapping that is already known to be valid."""
    inner = f"|{_brackets(depth - 1)}" if depth > 1 else ""
    return rf"""[\[{{](?:[^\[\]{{}}'"]|{_ANY_STRING}{inner})*[\]}}]"""


_LINE = rf"^[ \t]*\{{{_items(f'{_KEY} *: *{_value(_FAST_DEPTH)}')}\}}[ \t]*\n?$"
_FIELD = rf"{_KEY} *: *(?:u?{_ANY_STRING}|{_brackets(_FAST_DEPTH)}|[0-9A-Za-z.+-]+)"


def read_literals(stream: TextStream) -> Records:
    chunks = stream.chunks(lambda data: (data.find(b"\n") + 1, data.rfind(b"\n") + 1))
    return Records(partial(_parse, chunk) for chunk in chunks)


def _parse(chunk: Chunk) -> Batch:
    lines = split_lines(chunk.data)
    line_numbers = np.flatnonzero(lines.str.contains(r"\S").to_numpy())
    lines = lines.gather(line_numbers)
    is_plain = lines.str.contains(_LINE).to_numpy()
    owners, pairs = find_all(lines.filter(is_plain), _FIELD)
    odd = np.flatnonzero(~is_plain)
    odd_owners, odd_pairs = _exact_pairs(lines.gather(odd), chunk.line + line_numbers[odd])
    record = np.concatenate([np.flatnonzero(is_plain)[owners], odd[odd_owners]])
    codes, keys, values = split_keys(pairs.append(odd_pairs))
    # One name can be written in several ways: 'text', "text" and u'text'.
    spelled = _decode(keys.str.strip_chars_end()).to_list()
    position = {name: index for index, name in enumerate(dict.fromkeys(spelled))}
    name = np.array([position[name] for name in spelled], dtype=np.int32)[codes]
    is_nested = (values.str.ends_with("}") | values.str.ends_with("]")).to_numpy()
    nested = frozenset(spelled[code] for code in np.unique(codes[is_nested]))
    return FieldBatch(len(lines), list(position), record, name, values, _decode, nested)


def _decode(written: pl.Series) -> pl.Series:
    value = pl.first()
    is_string = value.str.ends_with("'") | value.str.ends_with('"')
    bare = pl.when(~is_string).then(value).str.strip_suffix("L")
    inside = value.str.head(-1).str.tail(-1)
    unquoted = pl.when(is_string).then(inside).when(~bare.is_in(_MISSING)).then(bare)
    strings = written.str.strip_chars_start(" u").to_frame().select(unquoted).to_series()
    return replace_matches(strings, rf"{_ESCAPE}|\\/", _character)


def _character(escape: str) -> str:
    return "/" if escape == r"\/" else well_formed(escape.encode().decode("unicode_escape"))


def _exact_pairs(lines: pl.Series, numbers: np.ndarray) -> tuple[np.ndarray, pl.Series]:
    """The fields of lines that the grammar does not cover, written so that it covers them."""
    lines = lines.str.strip_prefix("\ufeff").str.strip_chars()
    syntaxes = lines.str.replace_all(_ANY_STRING, "s")
    counts, pairs = [], []
    for mapping in map(_exact_mapping, lines, syntaxes, numbers):
        counts.append(len(mapping))
        pairs += [_as_pair(name, value) for name, value in mapping.items()]
    return np.repeat(np.arange(len(lines)), counts), pl.Series(pairs, dtype=pl.String)


def _as_pair(name: object, value: object) -> str:
    key = _as_string(name).replace(":", r"\x3a")
    if isinstance(value, (dict, list, tuple, set)):
        return f"{key}:[...]"
    return f"{key}:{_as_string(value) if isinstance(value, (str, bytes)) else value}"


def _as_string(value: object) -> str:
    text = value.decode(errors="backslashreplace") if isinstance(value, bytes) else str(value)
    return json.dumps(well_formed(text), ensure_ascii=False)


def _exact_mapping(line: str, syntax: str, number: int) -> dict[Any, Any]:
    """``syntax`` is the line without the content of its strings."""
    steps = (1 if bracket[0] in "[{(" else -1 for bracket in re.finditer(r"[][{}()]", syntax))
    if any(depth > NESTING_LIMIT for depth in accumulate(steps)):
        raise DataError(
            f"Line {number:,} is nested deeper than the limit of {NESTING_LIMIT} levels. "
            "Flatten or remove that record."
        )
    try:
        mapping = json.loads(line, parse_int=str, parse_float=str, strict=False)
    except ValueError:
        mapping = _python_literal(line, number, len(syntax))
    if not isinstance(mapping, dict):
        raise DataError(
            f"Line {number:,} is cut short, or is not one whole JSON object or Python dict: "
            f"{line[:60]!r}. Each line must hold one record. If the file is incomplete, copy or "
            "download it again."
        )
    return mapping


def _python_literal(line: str, number: int, syntax_size: int) -> object:
    if syntax_size > SYNTAX_LIMIT and line.endswith("}"):
        raise DataError(
            f"Line {number:,} is not JSON, and passes the limit of {SYNTAX_LIMIT:,} characters "
            "outside strings for a Python literal. Write it as JSON, or remove that record."
        )
    try:
        return ast.literal_eval(line) if line.endswith("}") else None
    except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
        return None
