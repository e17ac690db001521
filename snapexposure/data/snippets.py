"""The one snippet finder: a convention's matches, each with the words around it."""

from __future__ import annotations

import re
from collections.abc import Iterator

import polars as pl

from snapexposure.data.conventions import Convention, find_uses
from snapexposure.data.tokens import NONCHARACTER
from snapexposure.runtime.errors import DataError

_SCHEMA = {"position": pl.Int64, "before": pl.String, "match": pl.String, "after": pl.String}


def find_snippets(
    text: pl.Series, convention: Convention, *, context: int, limit: int | None = None
) -> pl.DataFrame:
    """Columns ``position, before, match, after``: a row for each match, up to ``limit``.

    The context is cut at a space where it can be, and white space is folded.
    """
    positions = find_uses(text, [convention])[0].nonzero()[0][:limit]
    found = text.gather(positions).str.replace_all(NONCHARACTER, "", literal=True)
    try:
        marked = found.str.replace_all(
            convention.span_pattern, NONCHARACTER + "${0}" + NONCHARACTER
        )
    except pl.exceptions.ComputeError as error:
        raise DataError(
            f"{convention.name!r} has too many terms to show their matches. Ask for some of them."
        ) from error
    split = marked.str.split(NONCHARACTER).to_list()
    spans = [
        (position, review, start, stop)
        for position, review, pieces in zip(positions, found, split)
        for start, stop in _spans(pieces)
    ][:limit]
    # A match takes in the character before or after it, where only that shows the boundary.
    taken = pl.Series([review[start:stop] for _, review, start, stop in spans], dtype=pl.String)
    terms = taken.str.extract(convention.bare_pattern, 0).fill_null(taken)
    rows = []
    for (position, review, start, _), term in zip(spans, terms):
        start = review.index(term, start)
        before, after = review[:start], review[start + len(term) :]
        before = _near_end(before[::-1], context)[::-1]
        rows.append((position, before, _folded(term), _near_end(after, context)))
    return pl.DataFrame(rows, _SCHEMA, orient="row")


def _spans(pieces: list[str]) -> Iterator[tuple[int, int]]:
    start = 0
    for gap, match in zip(pieces[::2], pieces[1::2]):
        start += len(gap)
        yield start, start + len(match)
        start += len(match)


def _near_end(text: str, context: int) -> str:
    if len(text) <= context:
        return _folded(text)
    shown = _folded(text[: context + 1])
    return f"{shown[: shown.rfind(' ')] if ' ' in shown[1:] else shown[:context]} …"


def _folded(text: str) -> str:
    return re.sub(r"\s+", " ", text)
