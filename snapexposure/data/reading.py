"""Reading a source into :class:`Reviews`."""

from __future__ import annotations

from collections.abc import Iterable

import polars as pl

from snapexposure.data.reviews import COLUMNS, Reviews
from snapexposure.readers import Columns, Kept, ReadOptions, Source, load_log


def read_reviews(
    source: Source,
    *,
    columns: Columns | None = None,
    keep: Kept = (),
    encoding: str = "utf-8",
    time_format: str | None = None,
    placeholder_users: Iterable[str] = (),
    real_users: Iterable[str] | bool = (),
    progress: bool = True,
) -> Reviews:
    """Read a review log, and account for each of its records.

    The format is recognised from the content: CSV, TSV, JSON, Python literals, SNAP blocks, Excel,
    Parquet or Arrow, plain or compressed. So are the field names of the well-known sources.
    Posts of a chat or a forum are read at any depth, and keep the columns ``id`` and ``parent``.

    Parameters
    ----------
    source : path, list of paths, polars.DataFrame or pandas.DataFrame
        A path may be a file, a folder of shards or a glob. A table that came from this library
        keeps its ``row`` and its kept columns.
    columns : dict, optional
        The source's name for any of the roles ``user``, ``product``, ``time``, ``text`` and
        ``rating``. A nested field has a dotted name, ``"<file>"`` and ``"<folder>"`` are those of
        the path, and ``"old|new"`` is whichever a record has. None leaves out the text or the
        rating. For a table with no header, give positions from 0.
    keep : list of str or dict, optional
        Other columns to carry along, or a new name for each: ``{"words": "length"}``.
    encoding : str, default "utf-8"
        The encoding of a text file.
    time_format : str, optional
        How to read the times, where the column does not settle it: ``"day-first"``,
        ``"month-first"``, ``"year-first"``, ``"seconds"``, ``"milliseconds"``,
        ``"microseconds"``, ``"nanoseconds"``, a ``strptime`` format, or the day numbers of
        ``"days"`` (since 1970), ``"stata"``, ``"spreadsheet"``, ``"matlab"`` or ``"julian"``.
    placeholder_users : list of str, optional
        Names that mean the same as a blank user, beside well-known ones such as ``[deleted]``.
    real_users : list of str or True, optional
        Names that are one person each, though they look like placeholders or wrote most of the
        log. True takes every name as it is written.
    progress : bool, default True
        Whether to show a bar on a terminal.

    Returns
    -------
    Reviews
        Its ``frame`` has the columns ``row``, ``user``, ``product``, ``time``, ``text`` and
        ``rating``, then the kept ones, in time order. Its ``audit`` says what was read.

    Raises
    ------
    DataError
        If the source is damaged, ambiguous or without reviews.

    Examples
    --------
    >>> log = pl.DataFrame(
    ...     {"user": ["007", "[deleted]"], "item": "stout", "date": "13 Jan 2010", "abv": 8.5}
    ... )
    >>> reviews = sx.read_reviews(log, keep=["abv"])
    >>> reviews.frame.select("user", "product", "abv").rows()
    [('007', 'stout', 8.5), (None, 'stout', 8.5)]
    >>> reviews.audit.placeholders
    {'[deleted]': 1}
    """
    options = ReadOptions(columns, keep, encoding, time_format, placeholder_users, real_users)
    log = load_log(source, options, _whole_text, (), None, progress)
    named = log.reviews.with_columns(ids.gather(log.reviews[role]) for role, ids in log.ids.items())
    return Reviews(pl.DataFrame([*named.select(*COLUMNS), *log.kept]), log.audit)


def _whole_text(text: pl.Series, *_: object) -> list[pl.Series]:
    return [(text + "").alias("text")]  # A copy, which lets go of what cleaning has replaced.
