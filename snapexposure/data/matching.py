"""Finding which reviews use which conventions."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from snapexposure.data.conventions import (
    Convention,
    Conventions,
    as_conventions,
    find_uses,
    searchable_pattern,
)
from snapexposure.data.log import coded
from snapexposure.data.reviews import Reviews, missing_column
from snapexposure.data.usage import Usage
from snapexposure.readers import Audit, Columns, Kept, ReadOptions, Source, load_log
from snapexposure.readers.roles import only_named
from snapexposure.readers.values import as_flags
from snapexposure.runtime.cluster import connect
from snapexposure.runtime.errors import DataError
from snapexposure.runtime.progress import progress_bar
from snapexposure.runtime.threads import map_in_threads

_ANALYSIS = "Finding conventions"
_ROWS_AT_ONCE = 100_000


def find_usage(
    source: Reviews | Source,
    conventions: Conventions,
    *,
    columns: Columns | None = None,
    keep: Kept = (),
    encoding: str = "utf-8",
    time_format: str | None = None,
    placeholder_users: Iterable[str] = (),
    real_users: Iterable[str] | bool = (),
    client: Any = None,
    progress: bool = True,
) -> Usage:
    """Mark the reviews that use each convention.

    Files are streamed: each review's text is matched, measured and let go. The result is the same
    as through :func:`read_reviews`.

    Parameters
    ----------
    source : Reviews, path, list of paths or frame
        Reviews, or anything that :func:`read_reviews` takes.
    conventions : list of str or Convention, or dict
        What to look for. A string is a word root (``"cream"``, ``"happ*"``), or a label if it
        ends in a colon. A dict maps each name to a term, or to a list of which any counts. The
        results of :func:`common_words` and :func:`read_lexicon` are taken too.
    columns, keep, encoding, time_format, placeholder_users, real_users : optional
        The reading options of :func:`read_reviews`. Reviews bring their kept columns along.
    client : distributed.Client or str, optional
        A Dask client, or its scheduler's address. Each file is then scanned by a worker, which
        must see it at the same path. Reviews and frames are in memory and are scanned here.
    progress : bool, default True
        Whether to show a bar on a terminal.

    Returns
    -------
    Usage
        The reviews without their text. Its ``to_frame()`` has the columns ``row``, ``user``,
        ``product``, ``time``, ``length`` and ``rating``, the kept ones, and then the conventions.

    Examples
    --------
    >>> texts = ["Creamy head", "A scream of hops"]
    >>> log = pl.DataFrame({"user": "ann", "product": "stout", "time": [1, 2], "text": texts})
    >>> sx.find_usage(log, ["cream"]).uses("cream").tolist()
    [True, False]
    """
    wanted = as_conventions(conventions)
    for convention in wanted:
        searchable_pattern(convention)
    options = ReadOptions(columns, keep, encoding, time_format, placeholder_users, real_users)
    with connect(client) as client:
        if isinstance(source, Reviews):
            _require_no_options(source, options)
            source.require("text", _ANALYSIS)
            uses = _match_reviews(source.frame["text"], wanted, progress)
            return Usage.of(source.log, wanted, uses, source.audit)
        match = partial(_matches, wanted)
        frame, ids, kept, audit = load_log(source, options, match, (), client, progress)
    if not audit.has_text:
        raise missing_column("text", _ANALYSIS)
    return _usage(frame, ids, kept, audit, wanted)


def usage_from_columns(
    source: Reviews | Source,
    conventions: str | Iterable[str],
    *,
    columns: Columns | None = None,
    keep: Kept = (),
    encoding: str = "utf-8",
    time_format: str | None = None,
    placeholder_users: Iterable[str] = (),
    real_users: Iterable[str] | bool = (),
    progress: bool = True,
) -> Usage:
    """Build a usage from conventions that were matched elsewhere, by hand or by a classifier.

    Rows that differ in these columns are not duplicates. Without text, every length is 0.

    Parameters
    ----------
    source : Reviews, path, list of paths or frame
        Reviews that have kept the columns, or anything that :func:`read_reviews` takes.
    conventions : list of str
        Names of columns that hold true or false, 1 or 0, or yes or no. A missing value is false.
    columns, keep, encoding, time_format, placeholder_users, real_users : optional
        The reading options of :func:`read_reviews`.
    progress : bool, default True
        Whether to show a bar on a terminal.

    Returns
    -------
    Usage
        The same as from :func:`find_usage`.

    Examples
    --------
    >>> log = pl.DataFrame({"user": "ann", "product": "stout", "time": [1, 2], "irony": [0, 1]})
    >>> sx.usage_from_columns(log, ["irony"]).uses("irony").tolist()
    [False, True]
    """
    names = tuple(convention.name for convention in as_conventions(conventions))
    wanted = tuple(Convention(name, None) for name in names)
    options = ReadOptions(columns, keep, encoding, time_format, placeholder_users, real_users)
    if isinstance(source, Reviews):
        _require_no_options(source, options)
        found = [only_named(name, source.frame.columns) for name in names]
        uses = [as_flags(source.frame[name], name).to_numpy() for name in found]
        frame = source.frame.drop(set(found) - set(source.frame.columns[:6]))
        return Usage.of(coded(frame), wanted, uses, source.audit)
    return _usage(*load_log(source, options, _flagged, names, None, progress), wanted)


def _require_no_options(reviews: Reviews, options: ReadOptions) -> None:
    is_kept = all(name == old and name in reviews.frame for name, old in options.keep.items())
    is_plain = (options.encoding, options.placeholders) == ("utf-8", ((), ()))
    if options.columns or options.time_format or not (is_kept and is_plain):
        raise DataError("These reviews are already read. Give reading options to read_reviews.")


def _matches(
    conventions: tuple[Convention, ...], text: pl.Series, length: pl.Series, _: object
) -> list[pl.Series]:
    return _as_bytes(find_uses(text, conventions, length))


def _flagged(text: pl.Series, length: pl.Series, flags: list[pl.Series]) -> list[pl.Series]:
    return _as_bytes(np.stack([flag.to_numpy() for flag in flags]))


def _as_bytes(uses: np.ndarray) -> list[pl.Series]:
    """A column for each eight conventions, which is put in time order as fast as one is."""
    eights = np.packbits(uses, axis=0, bitorder="little")
    return [pl.Series(f"uses {at}", eight) for at, eight in enumerate(eights)]


def _match_reviews(
    text: pl.Series, conventions: tuple[Convention, ...], progress: bool
) -> Iterator[np.ndarray]:
    def match(start: int) -> np.ndarray:
        # Sorting left the texts scattered in memory. A copy is searched eight times as fast.
        return find_uses(text.slice(start, _ROWS_AT_ONCE) + "", conventions)

    parts = []
    with progress_bar("Matching", total=len(text), progress=progress, unit="review") as bar:
        for uses in map_in_threads(match, range(0, len(text), _ROWS_AT_ONCE)):
            parts.append(uses)
            bar.update(len(uses[0]))
    return map(np.concatenate, zip(*parts))


def _usage(
    frame: pl.DataFrame,
    ids: dict[str, pl.Series],
    kept: pl.DataFrame,
    audit: Audit,
    conventions: tuple[Convention, ...],
) -> Usage:
    eights = [frame[f"uses {at // 8}"] for at in range(len(conventions))]
    uses = ((eight.to_numpy() & (1 << at % 8)) > 0 for at, eight in enumerate(eights))
    log = coded(pl.DataFrame([*frame.drop({eight.name for eight in eights}), *kept]), ids)
    return Usage.of(log, conventions, uses, audit)
