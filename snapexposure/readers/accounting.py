"""Joining shards into one log, in which every record is kept, dropped or set aside."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import polars as pl

from snapexposure.readers import strings, times, values
from snapexposure.readers.audit import Audit
from snapexposure.readers.kept import kept_columns
from snapexposure.readers.scanning import Shard
from snapexposure.runtime.capacity import require_room
from snapexposure.runtime.errors import DataError

ByName = dict[str, pl.Series]  # In a frame, a step on one column can copy all the others.
Loaded = tuple[pl.DataFrame, ByName, pl.DataFrame, Audit]  # Coded reviews, ids, kept columns.


def account(shards: Sequence[Shard], paths: Sequence[Path]) -> Loaded:
    if not (parts := [part for shard in shards for part in shard.parts]):
        raise DataError("There are no reviews: the table has no rows.")
    frames, options = [part.frame for part in parts], shards[0].options
    if len({frame["written"].dtype for frame in frames}) > 1:
        frames = [frame.cast({"written": pl.String}) for frame in frames]
    records, ids = (table := pl.concat(frames, rechunk=False)).to_dict(), {}
    require_room(150 * sum(table.select(pl.approx_n_unique("user", "product") + pl.len()).row(0)))
    records["time"] = times.parse_times(records["written"], options.time_format).rechunk()
    for role in ("user", "product"):  # Each spelling is tidied once, and some then merge.
        codes, spelled = values.number_ids(records[role])
        merged, ids[role] = values.number_ids(strings.composed(spelled))
        records[role] = merged.gather(codes)
    roles = {role: name for role, name in shards[0].wanted.columns.items() if name is not None}
    is_usable, rows_by_reason = _set_aside(records, ids["product"], shards)
    is_void = options.placeholders.is_void(records["user"], ids["user"])
    void = ids["user"].gather(records["user"].filter(is_void & is_usable))
    records["user"] = strings.null_where(records["user"], is_void)
    ratings, scales, own_rows = records["rating"], records.pop("scale"), records.pop("own_row")
    if scales.count() and scales.drop_nulls().n_unique() > 1:  # Among twentieths, 4/5 is 16.
        records["rating"] = (ratings * scales.drop_nulls().mode().max() / scales).fill_null(ratings)
    order, text_hash = is_usable.arg_true(), records.pop("text_hash")
    if "text" in roles or not _are_own(own_rows, order):  # Ours without their text only look alike.
        order = (is_usable & ~_is_duplicate(records | {"text": text_hash})).arg_true()
    order = order[own_rows[order].arg_sort()] if (is_own := _are_own(own_rows, order)) else order
    order = pl.select(pl.lit(order).sort_by(records["time"][order], maintain_order=True))[:, 0]
    # Gathering from several chunks would copy the text.
    reviews = pl.DataFrame({name: column.rechunk()[order] for name, column in records.items()})
    if (time := reviews["time"])[-1] - time[0] >= 2**63:
        ends = (f"{times.as_datetime(time[i]):%F} in {_place(order[i], shards)}" for i in (0, -1))
        advice = "and a log can span at most 292 years. Correct or remove the stray dates"
        raise DataError(f"The times run from {' to '.join(ends)}, {advice}.")
    counts = np.bincount(reviews["user"].drop_nulls().to_numpy(), minlength=len(ids["user"]))
    busiest = str(ids["user"].filter(counts == counts.max()).min()) if counts.any() else None
    if busiest and not is_own:
        guess = "" if "user" in options.columns else roles["user"]
        options.placeholders.check(reviews, ids, busiest, int(counts.max()), guess)
    tied = reviews["product", "time"].filter((time == time.shift(1)) | (time == time.shift(-1)))
    ratings = strings.null_where(reviews["rating"], is_unreadable := reviews["rating"].is_nan())
    audit = Audit(
        records=len(is_usable),
        kept=len(reviews),
        duplicates=int(is_usable.sum()) - len(reviews),
        rows_by_reason=rows_by_reason,
        blank_users=reviews["user"].null_count(),
        unreadable_ratings=int(is_unreadable.sum()),
        escaped_bytes=sum(shard.escaped_bytes for shard in shards),
        first_time=times.as_datetime(time[0]),
        last_time=times.as_datetime(time[-1]),
        tied_share=int(_look_alike(tied).sum()) / len(reviews),
        has_text=any("text" in part.roles for part in parts) and reviews["length"].count() > 0,
        has_rating=ratings.count() > 0,
        columns={**roles, "row": "row"} if is_own else roles,
        paths=tuple(map(str, paths)),
        placeholders=dict(void.value_counts().sort("user").rows()),
        busiest_user=busiest,
        busiest_share=int(counts.max(initial=0)) / len(reviews),
    )
    kept, row = kept_columns([part.batch for part in parts]), own_rows[order] if is_own else order
    reviews = reviews.with_columns(time.cast(pl.Datetime("ns", "UTC")), ratings, row=row.cast(int))
    return reviews, ids, kept[order] if kept.width else kept, audit


def _set_aside(records: ByName, ids: pl.Series, shards: Sequence[Shard]) -> tuple[pl.Series, dict]:
    """Which records are left, and the others' positions by the first reason that applies."""
    lacks, rows = pl.DataFrame({name: column.is_null() for name, column in records.items()}), {}
    # Joining tables with cat leaves their headers among the rows.
    written, names = records.pop("written"), [one.wanted.columns["time"] for one in shards]
    is_header = written.dtype == pl.String and written.is_in(names).fill_null(False)
    is_left = pl.repeat(True, len(written), eager=True)
    for reason, applies in {
        "empty record": lacks["user", "product", "written", "length", "rating"].min_horizontal(),
        "repeated header": lacks["time"] & is_header,
        "no product": lacks["product"],
        "damaged product id": shards[0].options.placeholders.is_void(records["product"], ids),
        "no time": lacks["written"] | times.is_zero(records["time"], written),
        "unreadable time": lacks["time"],
    }.items():
        rows[reason], is_left = tuple((is_left & applies).arg_true()), is_left & ~applies
    if 100 * len(unreadable := rows["unreadable time"]) >= len(written):
        example = written.slice(unreadable[0], 1).cast(pl.String).item()
        raise DataError(
            f"{len(unreadable):,} of {len(written):,} times cannot be read, and only under 1% are "
            f"set aside. The first is {example[:60]!r}, in {_place(unreadable[0], shards)}. Mend "
            "them, give their format with time_format= (--time-format), or name another column "
            'with columns={"time": NAME}. Times must lie between the years 1678 and 2261.'
        )
    if not is_left.any():
        counts = ", ".join(f"{name}: {len(some):,}" for name, some in rows.items() if some)
        advice = f"Check the columns, {shards[0].parts[0].roles}, and correct them with columns="
        raise DataError(f"There are no reviews: every record was set aside ({counts}). {advice}.")
    return is_left, {name: some for name, some in rows.items() if some}


def _are_own(rows: pl.Series, among: pl.Series) -> bool:
    return rows.count() > 0 and (own := rows[among]).filter(own >= 0).n_unique() == len(among)


def _is_duplicate(records: ByName) -> pl.Series:
    """The records that have a user and agree in everything with an earlier one."""
    keys = pl.DataFrame({name: records[name] for name in ("user", "product", "time")})
    at = (is_alike := _look_alike(keys) & keys["user"].is_not_null()).arg_true()
    alike = pl.DataFrame({name: column[at] for name, column in records.items()}).fill_nan(None)
    return is_alike.scatter(at, ~alike.to_struct().is_first_distinct())


def _look_alike(table: pl.DataFrame) -> pl.Series:  # Sorting a hash takes less room than grouping.
    ordered = np.sort((hashes := table.hash_rows()).to_numpy())
    return hashes.is_in(pl.Series(ordered[1:][ordered[1:] == ordered[:-1]]).unique().implode())


def _place(row: int, shards: Sequence[Shard]) -> str:
    starts = np.cumsum([0, *(sum(len(part.frame) for part in shard.parts) for shard in shards)])
    row, shard = row - starts[(at := int(starts.searchsorted(row, "right")) - 1)], shards[at]
    return f"row {row} (from 0){f' of {shard.source}' if len(shards) > 1 else ''}"
