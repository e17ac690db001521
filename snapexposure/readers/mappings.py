"""Records as mappings: JSON lines, JSON documents, and the Python literals of the UCSD dumps.

polars parses JSON lines, and literals once they are respelled. What it refuses or would alter, such
as NaN, a tuple or a repeated key, goes to the standard library, as do documents.
"""

from __future__ import annotations

import ast
import json
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cache, partial
from itertools import accumulate, islice, starmap
from typing import Any

import numpy as np
import polars as pl

from snapexposure.readers.roles import Batch, Wanted
from snapexposure.readers.strings import as_text, change_where, find_all, found_at, replace_matches
from snapexposure.readers.text_stream import TextStream, check_size, positions
from snapexposure.runtime.capacity import require_memory
from snapexposure.runtime.errors import DataError
from snapexposure.runtime.threads import stop_if_cancelled

NESTING_LIMIT = 32
SYNTAX_LIMIT = 20_000  # Characters outside strings for `ast`, which can overflow the stack.
_DECODER = json.JSONDecoder(parse_int=str, parse_float=lambda x: x.removesuffix(".0"), strict=False)
_STRING = r"""'(?:[^'\\\n]|\\.)*'|"(?:[^"\\\n]|\\.)*["]"""
# A stretch that needs only its quotes changed, a string that needs more, or a word.
_TOKEN = rf"""(?:'[^'"\\\n]*'|[^'"\\\w]|[0-9]+(?:e[+-][0-9])?)+|u?(?:{_STRING})|\w+|."""
_WORDS = {"None": "null", "nan": "null", "True": "true", "False": "false", "L": ""}
_ESCAPE = r"""\\U000[1-9a-f][0-9a-f]{4}|\\[\\'"x]|["']"""
_LISTS = ("reviews", "comments", "records", "results", "items", "data")
_BETWEEN = re.compile(r"[][\s,\ufeff]*")


def parse_lines(data: bytes, line: int, wanted: Wanted, valid: Any = lambda data, _: data) -> Batch:
    with suppress(ValueError, pl.exceptions.PolarsError):
        return _parse_json(data if re.match(rb'\s*\{\s*"', data) else _as_json(data), wanted)
    lines = enumerate(valid(data, line).decode().split("\n"), line)  # Names a stray byte's line.
    return _from_mappings([_mapping(text, at) for at, text in lines if text.strip()], wanted)


def _from_mappings(mappings: list[dict[Any, Any]], wanted: Wanted) -> Batch:
    records = [{".".join(path): value for path, value in _fields(one)} for one in mappings]
    names = list(dict.fromkeys(name for record in records for name in record))
    values = {name: [record.get(name) for record in records] for name in wanted.pick(names)}
    nested = {n for n, cells in values.items() if {*map(type, cells)} & {dict, list, tuple, set}}
    columns = {n: pl.Series(map(as_text, cells), dtype=pl.String) for n, cells in values.items()}
    return Batch(len(records), names, columns, frozenset(nested), is_table=False)


def _fields(value: Any, *above: str) -> Iterator[tuple[tuple[str, ...], Any]]:
    """The path and value of every field of a mapping, nested ones included."""
    for key, inner in value.items() if isinstance(value, dict) else ():
        yield (path := (*above, as_text(key) or "")), inner
        yield from _fields(inner, *path)


def check_nesting(texts: Iterable[str], what: str) -> None:
    if long := [text for text in texts if sum(map(text.count, "[{(")) > NESTING_LIMIT]:
        for syntax in pl.Series(long).str.replace_all(_STRING, ""):
            steps = (1 if one in "[{(" else -1 for one in re.findall(r"[][{}()]", syntax))
            if max(accumulate(steps), default=0) > NESTING_LIMIT:
                limit = f"the limit of {NESTING_LIMIT} levels"
                raise DataError(f"{what} is nested deeper than {limit}. Flatten or remove it.")


def _as_json(data: bytes) -> bytes:
    def escape(old: str) -> str:
        short = {"\\'": "\\u0027", "'": "\\u0027", '"': '\\"', "\\x": "\\u00"}
        return chr(int(old[2:], 16)) if old.startswith("\\U") else short.get(old, old)

    def requoted(strings: pl.Series) -> pl.Series:
        inside = strings.str.strip_prefix("u").str.head(-1).str.tail(-1)
        return '"' + replace_matches(inside, _ESCAPE, escape) + '"'

    tokens = find_all(pl.Series([data]).cast(pl.String), _TOKEN)
    tokens = tokens.replace(_WORDS | dict.fromkeys("'\"\\", "?"))
    tokens = change_where(tokens, r"""^u'|["\\]""", requoted)
    return tokens.str.join("").cast(pl.Binary).item().replace(b"'", b'"')


def _parse_json(data: bytes, wanted: Wanted) -> Batch:
    def plain(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(dict(pairs)) < len(pairs) or any(type(v) is float and v > 1e15 for _, v in pairs):
            raise ValueError("polars takes a key's first value, and spells out a rounded id")
        return dict(pairs)

    def schema(paths: list[tuple[str, ...]]) -> dict[str, Any]:
        below = {top: [p[1:] for p in paths if p[0] == top and p[1:]] for top, *_ in paths}
        return {top: pl.Struct(schema(rest)) if rest else pl.String for top, rest in below.items()}

    found = [f for one in _samples(data) for f in _fields(json.loads(one, object_pairs_hook=plain))]
    paths = {".".join(path): path for path, _ in found}
    picked = wanted.pick(list(paths))
    frame = pl.read_ndjson(data, schema=schema([paths[n] for n in picked]) or {"": pl.String})
    columns = {name: values for name, values in flattened(frame.rechunk()) if name in picked}
    if any(len(found_at(cells, "\0")) for cells in columns.values() if cells.dtype == pl.String):
        raise ValueError("polars makes this of half a surrogate pair")
    nested = frozenset(".".join(path) for path, value in found if isinstance(value, (dict, list)))
    return Batch(len(frame), list(paths), columns, nested, is_table=False)


def flattened(columns: Iterable[pl.Series], above: str = "") -> Iterator[tuple[str, pl.Series]]:
    """Each column and each field inside it, by its dotted name."""
    for values in columns:
        yield above + values.name, values
        if values.dtype == pl.Struct:
            yield from flattened(values.struct.unnest(), f"{above}{values.name}.")


def _samples(data: bytes) -> list[bytes]:
    """One line for each set of keys that occurs, whatever their order and nesting."""
    codes = np.frombuffer(data := data.ljust(16), np.uint8)
    marks = positions(codes, lambda c: (c == ord(":")) | (c == ord("\n")) | ((c | 32) == ord("{")))
    kinds, byte_at = codes.take(marks), partial(codes.take, mode="clip")
    colons, brackets = marks.compress(kinds == ord(":")), marks.compress(kinds > ord(":"))
    starts = np.append(0, marks.compress(kinds == ord("\n")) + 1)
    brackets = brackets[np.isin(codes[brackets - 1], list(b"\n:[, \t"))]  # Others open nothing.
    deep = np.flatnonzero(np.diff(brackets.searchsorted(starts)) > NESTING_LIMIT)
    check_nesting((data[starts[at] : starts[at + 1]].decode() for at in deep), "A line")
    ends = colons - 1 - (byte_at(colons - 1) == ord(" "))  # Where keys may have a closing quote.
    ends = ends.compress(byte_at(ends) == ord('"'))
    opens = ((byte_at(ends + 2) | 32) == ord("{")) | ((byte_at(ends + 3) | 32) == ord("{"))
    keys, at, back = (2 * ends.clip(max=16) + opens).view(np.uint64), np.arange(len(ends)), 0
    while len(at) and (back := back + 16) <= 256:  # Hash each key back to its opening quote.
        part = np.ndarray(len(data) - 15, "V16", data, 0, 1)[(ends[at] - back).clip(0)].view("u1")
        quotes = np.packbits(part == ord('"')).view(">u2")
        part *= np.unpackbits((~quotes & (quotes - 1)).astype(">u2").view("u1"))  # After the last.
        keys[at] = pl.DataFrame([keys[at], *part.view("u8").reshape(-1, 2).T]).hash_rows()
        at = at[quotes == 0]
    sums = np.append(np.uint64(0), keys.cumsum())[ends.searchsorted(starts)]
    chosen = np.sort(np.unique(np.diff(sums), return_index=True)[1])
    return [line for at in chosen if (line := data[starts[at] : starts[at + 1]].strip())]


def _mapping(text: str, line: int) -> dict[Any, Any]:
    stop_if_cancelled()
    check_nesting([text := text.removeprefix("\ufeff").strip()], f"Line {line:,}")
    with suppress(ValueError):
        if isinstance(mapping := _DECODER.decode(text), dict):
            return mapping
    syntax = pl.Series([text]).str.replace_all(_STRING, "s")[0] if text[SYNTAX_LIMIT:] else text
    with suppress(SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
        if len(syntax) <= SYNTAX_LIMIT and text.endswith("}"):
            if re.search(r"[0-9]L\b|\bnan\b", syntax):  # Python 2's long, and a float's repr.
                words = rf"{_STRING}|(?<=[0-9])L\b|\bnan\b"
                text = re.sub(words, lambda m: {"L": "", "nan": "None"}.get(m[0], m[0]), text)
            if isinstance(mapping := ast.literal_eval(text), dict):
                return mapping
    raise DataError(
        f"Line {line:,} is cut short, or is not one record: {text[:60]!r}. Each must be a JSON "
        f"object, or a Python dict within the limit of {SYNTAX_LIMIT:,} characters outside its "
        "strings. If the file is incomplete, copy or download it again."
    )


def read_document(stream: TextStream, wanted: Wanted) -> Iterator[Callable[[], Batch]] | None:
    """None if the file is no JSON, or has a review on each line."""
    candidates, head = cache(wanted.candidates), stream.head.lstrip()

    def is_review(value: Any) -> bool:
        return {"user", "time"} <= candidates(tuple(".".join(p) for p, _ in _fields(value))).keys()

    def reviews(value: Any, outer: dict[str, Any], is_listed: bool) -> list[Any]:
        if isinstance(value, list):
            is_listed = is_listed or any(map(is_review, value))
            return [one for item in value for one in reviews(item, outer, is_listed)]
        if isinstance(value, dict) and not is_review(value):
            around = outer | value
            lists = {key: key in _LISTS and isinstance(one, list) for key, one in value.items()}
            inner = [r for key, one in value.items() for r in reviews(one, around, lists[key])]
            if inner or not is_listed or any(lists.values()):
                return inner
        # A reply may name the product once, beside its reviews.
        shared = outer.keys() & {*candidates(tuple(outer)).get("product", ()), *wanted.asked}
        return [{key: outer[key] for key in shared} | value] if isinstance(value, dict) else []

    def batches(records: Iterator[Any]) -> Iterator[Callable[[], Batch]]:
        while some := list(islice(records, 5000)):
            check_size(max(len(str(record)) for record in some), "A record")
            yield partial(_from_mappings, some, wanted)

    if not re.match(r'\[\s*[][{]|\{ *\n|\{\s*".*?"\s*:\s*\[\s*[{\]]', head):
        return None
    with suppress(ValueError, RecursionError):
        if head[0] == "{" and is_review(_DECODER.decode(head.partition("\n")[0])):
            return None
    return batches(one for value in _values(stream) for one in reviews(value, {}, True))


def _values(stream: TextStream) -> Iterator[Any]:
    """Each outermost object. Arrays are streamed, and a reply is held whole."""
    chunks, text, at, depth, more = starmap(stream.valid, stream.chunks(b"}")), "", 0, 0, "start"
    while between := _BETWEEN.match(text, at):
        try:
            value, end = _DECODER.raw_decode(text, between.end())
        except (ValueError, RecursionError) as error:
            check_nesting([text := text[at:]], "A record")
            if not more and _BETWEEN.fullmatch(text) and depth + text.count("[") == text.count("]"):
                return
            if not more:
                cause = f"is cut short or damaged ({getattr(error, 'msg', error)})"
                raise DataError(f"The JSON document {cause}. Copy or download it again.") from None
            at, size = 0, len(text)
            require_memory(20 * size, what="A reply of this size", way_out="Write JSON lines.")
            while len(text) <= 2 * size and (more := next(chunks, b"").decode()):
                text += more
        else:
            check_nesting([text[at:end]], "A record")
            at, depth = end, depth + between[0].count("[") - between[0].count("]")
            yield value
