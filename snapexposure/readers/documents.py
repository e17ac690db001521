"""JSON documents: an array of records, or the replies of a site's API."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import islice
from typing import Any

from snapexposure.readers.batches import Parser
from snapexposure.readers.mappings import DECODER, batch_of, check_nesting, fields_of
from snapexposure.readers.nesting import RecordFinder
from snapexposure.readers.roles import Wanted
from snapexposure.readers.text_stream import TextStream, check_size
from snapexposure.runtime.capacity import require_memory
from snapexposure.runtime.errors import DataError

_RECORDS_AT_ONCE = 5000
_ARRAY = r"\[\s*[][{]"
_INDENTED_OBJECT = r"\{ *\n"
_OBJECT_WITH_RECORDS = r'\{\s*".*?"\s*:\s*\[\s*[{\]]'
_BETWEEN_OBJECTS = re.compile(r"[][\s,\ufeff]*")


def is_document(head: str, wanted: Wanted) -> bool:
    """False if the file is no JSON, or has a review on each line."""
    head = head.lstrip()
    if not re.match(f"{_ARRAY}|{_INDENTED_OBJECT}|{_OBJECT_WITH_RECORDS}", head):
        return False
    with suppress(ValueError, RecursionError):
        first_line = DECODER.decode(head.partition("\n")[0])
        return not RecordFinder(wanted).is_review(first_line)
    return True


def read_document(stream: TextStream, wanted: Wanted) -> Iterator[Parser]:
    finder = RecordFinder(wanted)
    records = (record for value in _outermost_objects(stream) for record in finder.find(value))
    for some in iter(lambda: list(islice(records, _RECORDS_AT_ONCE)), []):
        check_size(max(len(str(record)) for record in some), "A record")
        yield partial(batch_of, list(map(fields_of, some)), wanted)


def _outermost_objects(stream: TextStream) -> Iterator[Any]:
    """Arrays are streamed, and an object is held whole."""
    pieces = (stream.checked(chunk).data.decode() for chunk in stream.chunks(b"}"))
    text = ""
    at = 0
    open_arrays = 0
    while True:
        start = _end_of_punctuation(text, at)
        try:
            value, end = DECODER.raw_decode(text, start)
        except (ValueError, RecursionError) as error:
            rest = text[at:]
            check_nesting([rest], "A record")
            text = _doubled(rest, pieces)
            at = 0
            if len(text) == len(rest):
                _require_clean_end(rest, open_arrays, error)
                return
        else:
            check_nesting([text[at:end]], "A record")
            open_arrays += _arrays_opened(text[at:start])
            at = end
            yield value


def _end_of_punctuation(text: str, at: int) -> int:
    between = _BETWEEN_OBJECTS.match(text, at)
    return between.end() if between else at


def _arrays_opened(punctuation: str) -> int:
    return punctuation.count("[") - punctuation.count("]")


def _doubled(text: str, pieces: Iterator[str]) -> str:
    """With as much again, if there is any, so that a long object is tried only a few times."""
    size = len(text)
    require_memory(20 * size, what="A reply of this size", way_out="Write JSON lines.")
    for piece in pieces:
        text += piece
        if len(text) > 2 * size:
            break
    return text


def _require_clean_end(rest: str, open_arrays: int, error: Exception) -> None:
    if not _BETWEEN_OBJECTS.fullmatch(rest) or open_arrays + _arrays_opened(rest):
        cause = f"is cut short or damaged ({getattr(error, 'msg', error)})"
        raise DataError(f"The JSON document {cause}. Copy or download it again.") from None
