"""The time column, read as a whole so that its unit and its date order are decided once."""

from __future__ import annotations

import re
from contextlib import suppress
from datetime import datetime, timedelta, timezone
from functools import partial

import polars as pl

from snapexposure.readers.dates import ORDERS, from_dates
from snapexposure.readers.strings import null_where, on_distinct, trimmed
from snapexposure.runtime.errors import DataError

NANOSECONDS_IN = {"seconds": 10**9, "milliseconds": 10**6, "microseconds": 10**3, "nanoseconds": 1}
UNITS = (*NANOSECONDS_IN, "spreadsheet")
_LARGEST, _HOUR = 2**63 - 1, 3600 * 10**9
_COMPACT_DATES = {8: "%Y%m%d", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}
_WHOLE, _BILLIONTHS = pl.col("whole"), pl.col("billionths")
_ISO = r"^(?:19|20)[0-9]{2}-[0-9-]{5}(?:[T ][0-9:]{8}(?:\.[0-9]+)?(?:Z|\+00:?00)?)?$"
_NO_TIME = r"^(?:-[0-9]+(?:[.,][0-9]*)?|NA|NaN|nan|NaT|None|NULL|null|\\N|0000-00-00[ 0:]*)$"
_EPOCH = datetime(1970, 1, 1, tzinfo=timezone.utc)
_TICK = {"ms": 10**6, "us": 10**3, "ns": 1}


def check_time_format(time_format: str | None) -> str | None:
    with suppress(TypeError, ValueError, re.error):
        if time_format is None or time_format in (*UNITS, *ORDERS):
            return time_format
        if re.search("%[YyGcx]", time_format):
            datetime.strptime(_EPOCH.strftime(time_format), time_format)
            return time_format
    raise DataError(
        f"time_format must be one of {', '.join((*UNITS, *ORDERS))}, or a strptime format with "
        f'a year, such as "%d/%m/%Y %H:%M"; got {time_format!r}.'
    )


def written_times(values: pl.Series, time_format: str | None) -> pl.Series:
    """One batch's times as datetimes in UTC, integers or strings; null where there is none."""
    values = values.cast(pl.Datetime("ms")) if values.dtype == pl.Date else values
    if isinstance(values.dtype, pl.Datetime):
        limit = min(10**21 // _TICK[values.dtype.time_unit], _LARGEST)  # Beyond, none is printable.
        return values.to_physical().clip(-limit, limit).cast(pl.Datetime(values.dtype.time_unit))
    if values.dtype.is_numeric() or (values.dtype == pl.String and not time_format):
        whole = values.cast(pl.Int64, strict=False)
        is_exact = values.dtype == pl.String or (whole == values).all()
        if is_exact and whole.null_count() == values.null_count():
            return null_where(whole, whole < 0)
    if (text := trimmed(values)).str.contains(_ISO).all() and not time_format:
        last = str(text.max())
        iso = text.str.strip_suffix(zone[0]) if (zone := re.search("[Z+].*", last)) else text
        layout = f"%Y-%m-%d{last[10]}%H:%M:%S%.f" if last[10:] else "%Y-%m-%d"
        times = iso.str.to_datetime(layout, time_unit="ns", strict=False, cache=False)
        if times.null_count() == text.null_count():  # The commonest spelling, read the quick way.
            return times
    return null_where(text, text.str.contains(_NO_TIME))


def parse_times(written: pl.Series, time_format: str | None) -> pl.Series:
    """Nanoseconds since 1970 in UTC; null where a time is missing or unreadable."""
    if isinstance(written.dtype, pl.Datetime):
        ticks, size = written.to_physical(), _TICK[written.dtype.time_unit]
        return null_where(ticks, ticks.abs() > _LARGEST // size) * size
    if time_format is not None and "%" in time_format:
        return on_distinct(written.cast(pl.String), partial(_with_format, time_format))
    numbers, unit = _split_numbers(written), time_format if time_format in UNITS else None
    rest = (numbers["whole"].is_null() & written.is_not_null()).arg_true()
    if rest.is_empty():
        return _from_numbers(numbers, unit)
    dates = from_dates(written.gather(rest), time_format if time_format in ORDERS else None)
    if unit is None and dates.count():
        # Among dates, a small number is a stray value and not a moment of early 1970.
        numbers = numbers.with_columns(pl.when(pl.col("whole") >= 10**7).then("whole"))
    return _from_numbers(numbers, unit).scatter(rest, dates)


def is_zero(times: pl.Series, written: pl.Series) -> pl.Series:
    """Time 0, in any zone, stands for no time where no other time is within a year of it."""
    zero = times.is_between(-14 * _HOUR, 14 * _HOUR) & (times % (_HOUR // 2) == 0)
    zero = zero.fill_null(written.cast(pl.String) == "0") if times.has_nulls() else zero
    is_near = times.is_between(-365 * 24 * _HOUR, 365 * 24 * _HOUR).filter(~zero)
    return zero.fill_null(False) & bool(is_near.count() and not is_near.any())


def as_datetime(nanoseconds: int) -> datetime:
    return _EPOCH + timedelta(microseconds=nanoseconds // 1000)


def _with_format(time_format: str, written: pl.Series) -> pl.Series:
    def parse(text: str) -> int | None:
        with suppress(ValueError):
            time = datetime.strptime(text, time_format)
            elapsed = time.replace(tzinfo=time.tzinfo or timezone.utc) - _EPOCH
            return elapsed // timedelta(microseconds=1) * 1000
        return None

    return pl.Series(list(map(parse, written)), dtype=pl.Int64, strict=False)


def _split_numbers(written: pl.Series) -> pl.DataFrame:
    """Columns ``whole``, null for what is not a number, and ``billionths``. No digit is lost."""
    whole, text = written.cast(pl.Int64, strict=False), pl.col("text")
    if whole.null_count() == written.null_count():
        return pl.DataFrame({"whole": whole}).with_columns(billionths=0)
    # A spreadsheet's 1.26334E+09 has lost its last digits, so a short mantissa is not taken.
    is_exponent = text.str.contains(r"^[0-9]\.[0-9]{9,}[eE]\+?[0-9]+$")
    expanded = pl.when(is_exponent).then(text).cast(pl.Float64).cast(pl.String)
    plain = written.to_frame("text").select(text=pl.coalesce(expanded, text))
    decimals = plain.select(pl.when(text.str.contains(r"^\+?[0-9]+(?:[.,][0-9]*)?$")).then(text))
    parts = text.str.replace(",", ".", literal=True).str.splitn(".", 2).struct
    return decimals.select(
        whole=parts[0].cast(pl.Int64, strict=False),
        billionths=parts[1].str.head(9).str.pad_end(9, "0").cast(pl.Int64).fill_null(0),
    )


def _from_numbers(numbers: pl.DataFrame, unit: str | None) -> pl.Series:
    """Nanoseconds since 1970, or null. Without ``unit`` the whole column must point to one."""
    if size := NANOSECONDS_IN.get(unit := unit or _find_unit(numbers["whole"].drop_nulls())):
        time = pl.when(_LARGEST // size > _WHOLE).then(_WHOLE) * size
        return numbers.select(time + _BILLIONTHS // (10**9 // size)).to_series()
    if unit == "spreadsheet":
        days = pl.when(_WHOLE < 100_000).then(_WHOLE - 25_569)  # The number of 1970-01-01.
        seconds = days * 86_400 + (_BILLIONTHS / 1e9 * 86_400).round().cast(pl.Int64)
        return numbers.select(seconds * 10**9).to_series()
    return _compact_dates(numbers["whole"], unit)


def _find_unit(whole: pl.Series) -> str:
    """Each unit owns the numbers that it puts between 1973 and 2262; seconds also the smaller."""
    examples = {}
    for meaning, time_format, fits in [  # As seconds, these would all be in the first days of 1970.
        ("years", "%Y", whole.is_between(1900, 2100)),
        ("a spreadsheet's day numbers", "spreadsheet", whole.is_between(30_000, 55_000)),
        ("months", "%Y%m", whole.is_between(190_001, 210_012) & (whole % 100).is_between(1, 12)),
    ]:
        if len(whole) and fits.sum() >= 0.99 * len(whole):
            raise DataError(
                f"Times such as {whole.filter(fits)[0]} could be {meaning} or seconds since 1970. "
                f'Choose with time_format="{time_format}" or "seconds" (--time-format).'
            )
    for digits, layout in _COMPACT_DATES.items():
        alike = whole.filter(is_that_long := whole.is_between(10 ** (digits - 1), 10**digits - 1))
        if 2 * _compact_dates(alike, layout).count() > len(alike):
            examples[layout] = alike[0]
            whole = whole.filter(~is_that_long & (whole >= 10**8))
    for unit, size in NANOSECONDS_IN.items():
        owned = whole.is_between(1 if unit == "seconds" else 10**17 // size, _LARGEST // size)
        if owned.any():
            examples[unit] = whole[int(owned.arg_max() or 0)]
    if len(examples) > 1:
        mixture = " mixed with ".join(f"{unit} ({value})" for unit, value in examples.items())
        raise DataError(
            f"The times look like {mixture}. Convert them to one unit or, if they are all in "
            f'one, name it: time_format="{next(iter(examples))}" (--time-format).'
        )
    return next(iter(examples), "seconds")


def _compact_dates(whole: pl.Series, layout: str) -> pl.Series:
    digits = whole.cast(pl.String)  # A directive is as long as its digits, but for the century.
    is_plausible = digits.str.contains(rf"^(?:19|20|21)[0-9]{{{len(layout)}}}$")
    padded = null_where(digits, ~is_plausible).str.pad_end(14, "0")
    return padded.str.to_datetime(_COMPACT_DATES[14], time_unit="ns", strict=False).to_physical()
