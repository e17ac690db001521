"""Joining shards into one log, in which every record is kept, dropped or set aside."""

from __future__ import annotations

from collections.abc import Sequence

import polars as pl

from snapexposure.readers.audit import Audit
from snapexposure.readers.kept import typed
from snapexposure.readers.scanning import Shard
from snapexposure.readers.times import as_datetime, parse_times
from snapexposure.readers.values import on_one_scale
from snapexposure.runtime.errors import DataError

UNREADABLE_PERCENT = 1
_UNREADABLE = "unreadable time"
_TIME, _WRITTEN = pl.col("time"), pl.col("written")
_IS_EMPTY = pl.all_horizontal(pl.col("user", "product", "written", "length", "rating").is_null())
_REASONS = {  # The first that applies is given.
    "empty record": _IS_EMPTY,
    "repeated header": pl.col("is_header"),
    "no product": pl.col("product").is_null(),
    "no time": _WRITTEN.is_null(),
    _UNREADABLE: _TIME.is_null(),
}
_IS_UNUSABLE = pl.any_horizontal(_REASONS.values())


def account(shards: Sequence[Shard], time_format: str | None) -> tuple[pl.DataFrame, Audit]:
    """The reviews in time order, and the audit."""
    try:
        records = _join(shards)
        records = records.with_columns(time=parse_times(records["written"], time_format))
        rows_by_reason = _set_aside(records, shards)
        # Only positions are filtered and sorted, so that the whole table is copied once.
        usable = records.select("time", "row").filter(~records.select(_IS_UNUSABLE).to_series())
        _check_span(usable, shards)
    except DataError as error:
        raise DataError(f"{_name(shards)}{error}") from None
    ratings = on_one_scale(records["rating"], records["scale"])
    records = records.drop("written", "is_header", "scale")
    records = records.with_columns(rating=ratings.fill_nan(None))
    originals = usable.filter(~pl.col("row").is_in(_duplicate_rows(records).implode()))
    order = originals.sort("time", maintain_order=True)["row"]
    kept = pl.DataFrame([column.gather(order) for column in records.drop("text_hash")])
    kept = pl.DataFrame(
        [typed(c).alias(c.name) if c.name.startswith("text ") else c for c in kept]
    ).rename(lambda name: name[5:] if name.startswith(("text ", "kept ")) else name)
    time = kept["time"]
    is_tied = (time == time.shift(1)).fill_null(False) | (time == time.shift(-1)).fill_null(False)
    audit = Audit(
        records=len(records),
        kept=len(kept),
        duplicates=len(usable) - len(kept),
        rows_by_reason=rows_by_reason,
        blank_users=kept["user"].null_count(),
        unreadable_ratings=int(ratings.is_nan().gather(order).sum()),
        escaped_bytes=sum(shard.escaped_bytes for shard in shards),
        first_time=as_datetime(time[0]),
        last_time=as_datetime(time[-1]),
        tied_share=int(is_tied.sum()) / len(kept),
        has_text=kept["length"].count() > 0,
        has_rating=kept["rating"].count() > 0,
        columns=shards[0].roles,
        paths=tuple(str(shard.path) for shard in shards if shard.path is not None),
    )
    return kept.with_columns(_TIME.cast(pl.Datetime("ns", "UTC"))), audit


def _join(shards: Sequence[Shard]) -> pl.DataFrame:
    parts = [part for shard in shards for part in shard.parts if len(part)]
    if not parts:
        raise DataError("There are no reviews: the table has no rows.")
    if len({part["time"].dtype for part in parts}) > 1:
        parts = [part.with_columns(_TIME.cast(pl.String)) for part in parts]
    records = pl.concat(parts, rechunk=False).rename({"time": "written"})
    return records.with_columns(row=pl.int_range(pl.len(), dtype=pl.Int64))


def _set_aside(records: pl.DataFrame, shards: Sequence[Shard]) -> dict[str, tuple[int, ...]]:
    reason = pl.coalesce(pl.when(test).then(pl.lit(name)) for name, test in _REASONS.items())
    aside = records.filter(_IS_UNUSABLE).select("row", "written", reason=reason)
    groups = {name: aside.filter(reason=name) for name in _REASONS}
    unreadable = groups[_UNREADABLE]
    if 100 * len(unreadable) >= UNREADABLE_PERCENT * len(records):
        first = unreadable["written"].cast(pl.String)[0]
        raise DataError(
            f"{len(unreadable):,} of {len(records):,} times cannot be read, and only under "
            f"{UNREADABLE_PERCENT}% are set aside. The first is {first[:60]!r}, in "
            f"{_place(unreadable['row'][0], shards)}. Correct them, give their format with "
            'time_format= (--time-format), or name another column with columns={"time": NAME}. '
            "Times must lie between the years 1678 and 2261."
        )
    rows_by_reason = {name: tuple(rows["row"]) for name, rows in groups.items() if len(rows)}
    if len(aside) == len(records):
        counts = ", ".join(f"{name}: {len(rows):,}" for name, rows in rows_by_reason.items())
        raise DataError(
            f"There are no reviews: every record was set aside ({counts}). "
            f"Check the columns that were used, {shards[0].roles}, and correct them with columns=."
        )
    return rows_by_reason


def _check_span(reviews: pl.DataFrame, shards: Sequence[Shard]) -> None:
    ends = reviews.select(pl.col("time", "row").gather(_TIME.arg_min().append(_TIME.arg_max())))
    if ends["time"][1] - ends["time"][0] >= 2**63:
        first, last = (
            f"{as_datetime(time):%Y-%m-%d} in {_place(row, shards)}" for time, row in ends.rows()
        )
        raise DataError(
            f"The times run from {first} to {last}, and a log can span at most 292 years. "
            "Correct or remove the stray dates."
        )


def _duplicate_rows(records: pl.DataFrame) -> pl.Series:
    """The records that have a user and agree in everything with an earlier one."""
    identity = [name for name in records.columns if name.split()[0] not in ("row", "text", "kept")]
    # Sorting one hash finds the few candidates with far less memory than grouping every review.
    hashes = records.select(identity).hash_rows()
    ordered = hashes.sort()
    repeated = ordered.filter(ordered == ordered.shift(1)).unique()
    suspects = records.filter(hashes.is_in(repeated.implode()) & records["user"].is_not_null())
    return suspects.filter(~pl.struct(identity).is_first_distinct())["row"]


def _name(shards: Sequence[Shard]) -> str:
    others = f" and {len(shards) - 1:,} more" if len(shards) > 1 else ""
    return "" if shards[0].path is None else f"{shards[0].path}{others}: "


def _place(row: int, shards: Sequence[Shard]) -> str:
    for shard in shards:
        size = sum(map(len, shard.parts))
        if row < size:
            break
        row -= size
    return f"row {row} (from 0){f' of {shard.path}' if len(shards) > 1 else ''}"
