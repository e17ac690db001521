"""Joining shards into one log, in which every record is kept, dropped or set aside."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import polars as pl

from snapexposure.readers.audit import Audit
from snapexposure.readers.kept import kept_columns
from snapexposure.readers.scanning import Shard, require_room
from snapexposure.readers.times import as_datetime, is_zero, parse_times
from snapexposure.runtime.errors import DataError

Loaded = tuple[pl.DataFrame, pl.DataFrame, Audit]  # Reviews in time order, and their kept columns.
_TIME, _WRITTEN, _COUNT = pl.col("time"), pl.col("written"), pl.col("count")
_IS_EMPTY = pl.all_horizontal(pl.col("user", "product", "written", "length", "rating").is_null())


def account(shards: Sequence[Shard], paths: Sequence[Path]) -> Loaded:
    if not (parts := [part for shard in shards for part in shard.parts]):
        raise DataError("There are no reviews: the table has no rows.")
    require_room(300 * sum(len(part.frame) for part in parts))
    frames, options = [part.frame for part in parts], shards[0].options
    if len({frame["written"].dtype for frame in frames}) > 1:
        frames = [frame.with_columns(_WRITTEN.cast(pl.String)) for frame in frames]
    records = pl.concat(frames, rechunk=False)
    times = parse_times(records["written"], options.time_format)
    records = records.with_columns(time=times, row=pl.int_range(pl.len(), dtype=pl.Int64))
    roles = {role: name for role, name in shards[0].wanted.columns.items() if name is not None}
    is_usable, rows_by_reason = _set_aside(records, shards)
    is_void = options.placeholders.is_void(records["user"])
    void = records["user"].filter(is_void & is_usable)
    ratings, scales = records["rating"], records["scale"]
    if scales.drop_nulls().n_unique() > 1:  # Among twentieths, 4/5 is 16.
        ratings = (ratings * scales.drop_nulls().mode().max() / scales).fill_null(ratings)
    records = records.with_columns(pl.when(~is_void).then("user"), rating=ratings.fill_nan(None))
    # Only positions are filtered and sorted, so that the whole table is copied once.
    usable = originals = records.select("time", "row", "own_row").filter(is_usable)
    records = records.drop("written", "scale", "own_row", "is_header", "row")
    if "text" in roles or not _has_own_rows(usable):  # Ours without their text only look alike.
        originals = usable.filter(~pl.col("row").is_in(_duplicate_rows(records).implode()))
    row = "own_row" if (is_own := _has_own_rows(originals)) else "row"
    originals = (originals.sort(row) if is_own else originals).sort("time", maintain_order=True)
    time, order = originals.select("time", "row")
    if time[-1] - time[0] >= 2**63:
        ends = (f"{as_datetime(time[i]):%Y-%m-%d} in {_place(order[i], shards)}" for i in (0, -1))
        advice = "and a log can span at most 292 years. Correct or remove the stray dates"
        raise DataError(f"The times run from {' to '.join(ends)}, {advice}.")
    reviews = pl.DataFrame([column.gather(order) for column in records.drop("text_hash")])
    users = reviews.lazy().group_by("user").len("count").drop_nulls().collect(engine="streaming")
    busiest, count = users.filter(_COUNT.max() == _COUNT).min().row(0) if len(users) else (None, 0)
    if busiest and not is_own:
        guess = "" if "user" in options.columns else roles["user"]
        options.placeholders.check(reviews, users["user"], busiest, count, guess)
    tied = reviews["product", "time"].filter((time == time.shift(1)) | (time == time.shift(-1)))
    audit = Audit(
        records=len(records),
        kept=len(reviews),
        duplicates=len(usable) - len(reviews),
        rows_by_reason=rows_by_reason,
        blank_users=reviews["user"].null_count(),
        unreadable_ratings=int(ratings.is_nan().gather(order).sum()),
        escaped_bytes=sum(shard.escaped_bytes for shard in shards),
        first_time=as_datetime(time[0]),
        last_time=as_datetime(time[-1]),
        tied_share=int(_look_alike(tied).sum()) / len(reviews),
        has_text=any("text" in part.roles for part in parts) and reviews["length"].count() > 0,
        has_rating=reviews["rating"].count() > 0,
        columns={**roles, "row": "row"} if is_own else roles,
        paths=tuple(map(str, paths)),
        placeholders=dict(void.value_counts().sort("user").rows()),
        busiest_user=busiest,
        busiest_share=count / len(reviews),
    )
    kept = kept_columns([part.batch for part in parts])
    reviews = reviews.with_columns(_TIME.cast(pl.Datetime("ns", "UTC")), row=originals[row])
    return reviews, kept[order] if kept.width else kept, audit


def _set_aside(records: pl.DataFrame, shards: Sequence[Shard]) -> tuple[pl.Series, dict[str, Any]]:
    reasons = {  # The first that applies is given.
        "empty record": _IS_EMPTY,
        "repeated header": pl.col("is_header").fill_null(False) & _TIME.is_null(),
        "no product": pl.col("product").is_null(),
        "damaged product id": pl.lit(shards[0].options.placeholders.is_void(records["product"])),
        "no time": _WRITTEN.is_null() | is_zero(records["time"], records["written"]),
        "unreadable time": _TIME.is_null(),
    }
    first = pl.coalesce(pl.when(test).then(at) for at, test in enumerate(reasons.values()))
    codes = records.select(first).to_series()
    rows = {name: tuple((codes == at).arg_true()) for at, name in enumerate(reasons)}
    if 100 * len(unreadable := rows["unreadable time"]) >= len(records):
        example = records["written"].slice(unreadable[0], 1).cast(pl.String).item()
        raise DataError(
            f"{len(unreadable):,} of {len(records):,} times cannot be read, and only under 1% are "
            f"set aside. The first is {example[:60]!r}, in {_place(unreadable[0], shards)}. Mend "
            "them, give their format with time_format= (--time-format), or name another column "
            'with columns={"time": NAME}. Times must lie between the years 1678 and 2261.'
        )
    if not codes.has_nulls():
        counts = ", ".join(f"{name}: {len(some):,}" for name, some in rows.items() if some)
        advice = f"Check the columns, {shards[0].parts[0].roles}, and correct them with columns="
        raise DataError(f"There are no reviews: every record was set aside ({counts}). {advice}.")
    return codes.is_null(), {name: some for name, some in rows.items() if some}


def _has_own_rows(records: pl.DataFrame) -> bool:
    rows = records["own_row"]
    return not rows.has_nulls() and rows.n_unique() == len(rows) and (rows >= 0).all()


def _duplicate_rows(records: pl.DataFrame) -> pl.Series:
    """The records that have a user and agree in everything with an earlier one."""
    records = records.drop("text", strict=False)
    rows = (_look_alike(records) & records["user"].is_not_null()).arg_true()
    return rows.filter(~records[rows].to_struct().is_first_distinct()).cast(pl.Int64)


def _look_alike(table: pl.DataFrame) -> pl.Series:  # Sorting a hash takes less room than grouping.
    ordered = (hashes := table.hash_rows()).sort()
    return hashes.is_in(ordered.filter(ordered == ordered.shift(1)).unique().implode())


def _place(row: int, shards: Sequence[Shard]) -> str:
    for shard in shards:
        if row < (size := sum(len(part.frame) for part in shard.parts)):
            break
        row -= size
    return f"row {row} (from 0){f' of {shard.source}' if len(shards) > 1 else ''}"
