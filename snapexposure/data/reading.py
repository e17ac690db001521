"""Reading a source into :class:`Reviews`."""

from __future__ import annotations

from collections.abc import Iterable

import polars as pl

from snapexposure.data.reviews import COLUMNS, Reviews
from snapexposure.readers import Columns, Kept, Source, load_log, read_options


def read_reviews(
    source: Source,
    *,
    columns: Columns | None = None,
    keep: Kept = (),
    encoding: str = "utf-8",
    time_format: str | None = None,
    placeholder_users: Iterable[str] = (),
    progress: bool = True,
) -> Reviews:
    """Read a review log, and account for each of its records.

    The format is recognised from the content: SNAP blocks, JSON lines, Python literals, CSV, TSV
    or Parquet; plain, gzipped or zipped. So are the field names of the public dumps.

    Args:
        source: A path, a glob of shards, a list of paths, or a pandas or polars frame.
        columns: The source's name for any of the roles ``user``, ``product``, ``time``, ``text``
            and ``rating``. None leaves out the text or the rating. For a table with no header,
            give positions from 0.
        encoding: The encoding of a text file.
        time_format: How to read the times, where the column does not settle it: ``"day-first"``,
            ``"month-first"``, ``"year-first"``, ``"seconds"``, ``"milliseconds"``,
            ``"microseconds"``, ``"nanoseconds"``, ``"spreadsheet"`` or a ``strptime`` format.
        placeholder_users: Names such as ``"unknown"`` that mean the same as a blank user.
        progress: Whether to show a bar on a terminal.

    Raises:
        DataError: If the source is damaged, ambiguous or without reviews.

    >>> log = pl.DataFrame({"user": ["007", "7"], "item": "stout", "date": "13 Jan 2010"})
    >>> read_reviews(log).audit
    Read 2 records: 2 reviews kept, 0 duplicates dropped, 0 set aside.
    Dated 2010-01-13 to 2010-01-13, 100.0% tied in time, 0 blank users.
    """
    options = read_options(columns, encoding, time_format, placeholder_users, keep)
    frame, audit = load_log(source, options, _KeepText(), progress=progress)
    return Reviews(frame.select(*COLUMNS, pl.exclude(*COLUMNS, "length")), audit)


class _KeepText:
    flag_names = ()

    def __call__(self, text: pl.Series, flags: list[pl.Series]) -> list[pl.Series]:
        return [text.alias("text")]
