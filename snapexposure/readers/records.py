"""All of a log's records, in the order of its source, before any is left out."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import polars as pl

from snapexposure.readers import times
from snapexposure.readers.ratings import Ratings, on_commonest_scale
from snapexposure.readers.scanning import Shard
from snapexposure.readers.values import NumberedIds, number_tidied_ids


class Records(NamedTuple):
    """Separate columns, since in a frame a step on one can copy all the others."""

    user: NumberedIds
    product: NumberedIds
    written_time: pl.Series
    time: pl.Series  # Nanoseconds since 1970; null if missing or unreadable.
    rating: pl.Series  # NaN if unreadable.
    length: pl.Series
    text_hash: pl.Series
    own_row: pl.Series  # The row that a table of ours gave it, or null.
    reduced: list[pl.Series]  # What the caller made of the text and the flags.

    @property
    def size(self) -> int:
        return len(self.time)


def gather_records(table: pl.DataFrame, time_format: str | None) -> Records:
    """Read what only a whole column can settle: the times, the ids and the ratings' scale."""
    columns = table.to_dict()
    written_time = columns.pop("written")
    return Records(
        time=times.parse_times(written_time, time_format).rechunk(),
        written_time=written_time,
        user=number_tidied_ids(columns.pop("user")),
        product=number_tidied_ids(columns.pop("product")),
        rating=on_commonest_scale(Ratings(columns.pop("rating"), columns.pop("scale"))),
        length=columns.pop("length"),
        text_hash=columns.pop("text_hash"),
        own_row=columns.pop("own_row"),
        reduced=list(columns.values()),
    )


def place_of(row: int, shards: Sequence[Shard]) -> str:
    """Where a record is, for a message."""
    for shard in shards:
        if row < shard.records:
            break
        row -= shard.records
    return f"row {row} (from 0) of {shard.source}" if len(shards) > 1 else f"row {row} (from 0)"
