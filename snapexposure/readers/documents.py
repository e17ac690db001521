"""JSON documents: an array of reviews, alone or inside a server's replies."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache, partial
from itertools import islice
from typing import Any

from snapexposure.readers.mappings import DECODER, check_nesting, fields, from_mappings
from snapexposure.readers.roles import Batch, Wanted
from snapexposure.readers.text_stream import TextStream, check_size
from snapexposure.runtime.capacity import require_memory
from snapexposure.runtime.errors import DataError

_LISTS = ("reviews", "comments", "records", "results", "items", "data")
_BETWEEN = re.compile(r"[][\s,\ufeff]*")


def read_document(stream: TextStream, wanted: Wanted) -> Iterator[Callable[[], Batch]] | None:
    """None if the file is no JSON, or has a review on each line."""
    candidates, head = cache(wanted.candidates), stream.head.lstrip()

    def is_review(value: Any) -> bool:
        return {"user", "time"} <= candidates(tuple(".".join(p) for p, _ in fields(value))).keys()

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
            yield partial(from_mappings, some, wanted)

    if not re.match(r'\[\s*[][{]|\{ *\n|\{\s*".*?"\s*:\s*\[\s*[{\]]', head):
        return None
    with suppress(ValueError, RecursionError):
        if head[0] == "{" and is_review(DECODER.decode(head.partition("\n")[0])):
            return None
    return batches(one for value in _values(stream) for one in reviews(value, {}, True))


def _values(stream: TextStream) -> Iterator[Any]:
    """Each outermost object. Arrays are streamed, and a reply is held whole."""
    chunks, text, at, depth, more = stream.chunks(b"}"), "", 0, 0, "start"
    while between := _BETWEEN.match(text, at):
        try:
            value, end = DECODER.raw_decode(text, between.end())
        except (ValueError, RecursionError) as error:
            check_nesting([text := text[at:]], "A record")
            if not more and _BETWEEN.fullmatch(text) and depth + text.count("[") == text.count("]"):
                return
            if not more:
                cause = f"is cut short or damaged ({getattr(error, 'msg', error)})"
                raise DataError(f"The JSON document {cause}. Copy or download it again.") from None
            at, size = 0, len(text)
            require_memory(20 * size, what="A reply of this size", way_out="Write JSON lines.")
            while len(text) <= 2 * size and (more := next(chunks, (b"", 0))[0].decode()):
                text += more
        else:
            check_nesting([text[at:end]], "A record")
            at, depth = end, depth + between[0].count("[") - between[0].count("]")
            yield value
