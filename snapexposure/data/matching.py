"""Finding which reviews use which conventions."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import polars as pl

from snapexposure.data.conventions import (
    Convention,
    Conventions,
    as_conventions,
    find_uses,
    searchable_pattern,
)
from snapexposure.data.reviews import Reviews, missing_column
from snapexposure.data.usage import Usage
from snapexposure.readers import Audit, Columns, Kept, Source, load_log, read_options
from snapexposure.runtime.errors import DataError
from snapexposure.runtime.progress import progress_bar

_ANALYSIS = "Finding conventions"
_ROWS_AT_ONCE = 50_000


def find_usage(
    source: Reviews | Source,
    conventions: Conventions,
    *,
    columns: Columns | None = None,
    keep: Kept = (),
    encoding: str = "utf-8",
    time_format: str | None = None,
    placeholder_users: Iterable[str] = (),
    client: Any = None,
    progress: bool = True,
) -> Usage:
    """Mark the reviews that use each convention.

    Files are streamed: each review's text is matched, measured and let go. The result is the same
    as through :func:`read_reviews`, which describes the reading options.

    Args:
        source: :class:`Reviews`, or anything that :func:`read_reviews` takes.
        conventions: Strings or :class:`Convention` objects.
        client: A Dask client. Each file is then scanned by one of its workers, which must see
            it at the same path. Reviews and frames are already in memory and are scanned here.

    >>> texts = ["Creamy head", "A scream of hops"]
    >>> log = pl.DataFrame({"user": "ann", "product": "stout", "time": [1, 2], "text": texts})
    >>> find_usage(log, ["cream"]).uses("cream").tolist()
    [True, False]
    """
    wanted = as_conventions(conventions)
    match = _Match(wanted)
    for convention in wanted:
        searchable_pattern(convention)
    options = read_options(columns, encoding, time_format, placeholder_users, keep)
    if isinstance(source, Reviews):
        if options != read_options(None, "utf-8", None, ()):
            raise DataError("These reviews are already read. Give reading options to read_reviews.")
        source.require("text", _ANALYSIS)
        return _usage(_match_reviews(source.frame, match, progress), wanted, source.audit)
    frame, audit = load_log(source, options, match, client=client, progress=progress)
    if not audit.has_text:
        raise missing_column("text", _ANALYSIS)
    return _usage(frame, wanted, audit)


def usage_from_columns(
    source: Source,
    conventions: str | Iterable[str],
    *,
    columns: Columns | None = None,
    keep: Kept = (),
    encoding: str = "utf-8",
    time_format: str | None = None,
    placeholder_users: Iterable[str] = (),
    progress: bool = True,
) -> Usage:
    """Build a usage from conventions that were matched elsewhere.

    Rows that differ in these columns are not duplicates. Without text, every length is 0.
    :func:`read_reviews` describes the reading options.

    Args:
        source: Anything that :func:`read_reviews` takes.
        conventions: Names of columns that hold true or false, 1 or 0, or yes or no.
            A missing value is false.

    >>> log = pl.DataFrame({"user": "ann", "product": "stout", "time": [1, 2], "irony": [0, 1]})
    >>> usage_from_columns(log, ["irony"]).uses("irony").tolist()
    [False, True]
    """
    names = tuple(convention.name for convention in as_conventions(conventions))
    options = read_options(columns, encoding, time_format, placeholder_users, keep)
    frame, audit = load_log(source, options, _KeepFlags(names), progress=progress)
    return _usage(frame, tuple(Convention(name, None) for name in names), audit)


@dataclass(frozen=True)
class _Match:
    conventions: tuple[Convention, ...]
    flag_names = ()

    def __call__(self, text: pl.Series, flags: list[pl.Series]) -> list[pl.Series]:
        return _numbered(find_uses(text, self.conventions))


@dataclass(frozen=True)
class _KeepFlags:
    flag_names: tuple[str, ...]

    def __call__(self, text: pl.Series, flags: list[pl.Series]) -> list[pl.Series]:
        return _numbered(flags)


def _numbered(uses: Iterable[pl.Series]) -> list[pl.Series]:
    """Name each convention's column by its position. polars holds a boolean in one bit."""
    return [flags.alias(f"uses {position}") for position, flags in enumerate(uses)]


def _match_reviews(frame: pl.DataFrame, match: _Match, progress: bool) -> pl.DataFrame:
    parts = []
    with progress_bar("Matching", total=len(frame), progress=progress, unit="review") as bar:
        for part in frame.iter_slices(_ROWS_AT_ONCE):
            text = part["text"]
            parts.append(part.with_columns(*match(text, []), length=text.str.len_chars()))
            bar.update(len(part))
    return pl.concat(parts)


def _usage(frame: pl.DataFrame, conventions: tuple[Convention, ...], audit: Audit) -> Usage:
    flags = [f"uses {position}" for position in range(len(conventions))]
    uses = (frame[name].to_numpy() for name in flags)
    return Usage.from_frame(frame.drop(flags), conventions, uses, audit)
