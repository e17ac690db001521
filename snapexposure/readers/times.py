"""The time column, read as a whole so that its unit and its date order are decided once."""

from __future__ import annotations

import re
from datetime import datetime, timedelta, timezone
from functools import partial

import polars as pl

from snapexposure.readers.dates import ORDERS, from_dates
from snapexposure.readers.epochs import NANOSECONDS_IN, SPREADSHEET, from_numbers, split_numbers
from snapexposure.readers.strings import null_where, on_distinct, trimmed
from snapexposure.runtime.errors import DataError

UNITS = (*NANOSECONDS_IN, SPREADSHEET)
_NO_TIME = r"^(?:-[0-9]+(?:[.,][0-9]*)?|NA|NaN|nan|NaT|None|NULL|null|\\N)$"
_EPOCH = datetime(1970, 1, 1, tzinfo=timezone.utc)
_TICK = {"ms": 10**6, "us": 10**3, "ns": 1}


def check_time_format(time_format: object) -> None:
    if time_format in (*UNITS, *ORDERS):
        return
    if isinstance(time_format, str) and re.search("%[YyGcx]", time_format):
        try:
            datetime.strptime(_EPOCH.strftime(time_format), time_format)
        except (ValueError, re.error):
            pass
        else:
            return
    raise DataError(
        f"time_format must be one of {', '.join((*UNITS, *ORDERS))}, or a strptime format with "
        f'a year, such as "%d/%m/%Y %H:%M"; got {time_format!r}.'
    )


def written_times(values: pl.Series) -> pl.Series:
    """One batch's times as datetimes in UTC, integers or strings; null where there is none."""
    if values.dtype == pl.Date:
        values = values.cast(pl.Datetime("ms"))
    if isinstance(values.dtype, pl.Datetime):
        unit = values.dtype.time_unit
        furthest = min(10**21 // _TICK[unit], 2**63 - 1)  # polars cannot print every year it holds.
        return values.to_physical().clip(-furthest, furthest).cast(pl.Datetime(unit))
    if values.dtype.is_numeric():
        whole = values.cast(pl.Int64, strict=False)
        if whole.null_count() == values.null_count() and (whole == values).all():
            return null_where(whole, whole < 0)
    text = trimmed(values)
    return null_where(text, text.str.contains(_NO_TIME))


def parse_times(written: pl.Series, time_format: str | None) -> pl.Series:
    """Nanoseconds since 1970 in UTC; null where a time is missing or unreadable."""
    if isinstance(written.dtype, pl.Datetime):
        ticks, size = written.to_physical(), _TICK[written.dtype.time_unit]
        return null_where(ticks, ticks.abs() > (2**63 - 1) // size) * size
    if time_format is not None and "%" in time_format:
        return on_distinct(written.cast(pl.String), partial(_with_format, time_format=time_format))
    numbers = split_numbers(written)
    unit = time_format if time_format in UNITS else None
    rest = (numbers["whole"].is_null() & written.is_not_null()).arg_true()
    if rest.is_empty():
        return from_numbers(numbers, unit)
    dates = from_dates(written.gather(rest), time_format if time_format in ORDERS else None)
    if unit is None and dates.count():
        # Among dates, a small number is a stray value and not a moment of early 1970.
        numbers = numbers.with_columns(pl.when(pl.col("whole") >= 10**7).then("whole"))
    return from_numbers(numbers, unit).scatter(rest, dates)


def as_datetime(nanoseconds: int) -> datetime:
    return _EPOCH + timedelta(microseconds=nanoseconds // 1000)


def _with_format(written: pl.Series, time_format: str) -> pl.Series:
    def parse(text: str) -> int | None:
        try:
            moment = datetime.strptime(text, time_format)
        except ValueError:
            return None
        elapsed = moment.replace(tzinfo=moment.tzinfo or timezone.utc) - _EPOCH
        nanoseconds = elapsed // timedelta(microseconds=1) * 1000
        return nanoseconds if abs(nanoseconds) < 2**63 else None

    return pl.Series(list(map(parse, written)), dtype=pl.Int64)
