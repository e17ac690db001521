"""Times written as numbers."""

from __future__ import annotations

import polars as pl

from snapexposure.readers.strings import null_where
from snapexposure.runtime.errors import DataError

NANOSECONDS_IN = {
    "seconds": 10**9,
    "milliseconds": 10**6,
    "microseconds": 10**3,
    "nanoseconds": 1,
}
SPREADSHEET = "spreadsheet"
_LARGEST = 2**63 - 1
_SPREADSHEET_EPOCH = 25_569  # The day number of 1970-01-01.
_COMPACT_DATES = {8: "%Y%m%d", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}
_WHOLE, _BILLIONTHS = pl.col("whole"), pl.col("billionths")


def split_numbers(written: pl.Series) -> pl.DataFrame:
    """Columns ``whole``, null for what is not a number, and ``billionths``. No digit is lost."""
    whole = written.cast(pl.Int64, strict=False)
    if whole.null_count() == written.null_count():
        return pl.DataFrame({"whole": whole}).with_columns(billionths=0)
    text = pl.col("text")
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


def from_numbers(numbers: pl.DataFrame, unit: str | None) -> pl.Series:
    """Nanoseconds since 1970, or null. Without ``unit`` the whole column must point to one."""
    if unit is None:
        _refuse_small_dates(numbers)
        unit = _find_unit(numbers["whole"])
    if unit in NANOSECONDS_IN:
        size = NANOSECONDS_IN[unit]
        time = pl.when(_LARGEST // size > _WHOLE).then(_WHOLE) * size
        return numbers.select(time + _BILLIONTHS // (10**9 // size)).to_series()
    if unit == SPREADSHEET:
        days = pl.when(_WHOLE < 100_000).then(_WHOLE - _SPREADSHEET_EPOCH)
        seconds = days * 86_400 + (_BILLIONTHS / 1e9 * 86_400).round().cast(pl.Int64)
        return numbers.select(seconds * 10**9).to_series()
    return _compact_dates(numbers["whole"], unit)


def _find_unit(whole: pl.Series) -> str:
    """Each unit owns the numbers that it puts between 1973 and 2262; seconds also the smaller."""
    examples = {}
    for digits, layout in _COMPACT_DATES.items():
        is_that_long = whole.is_between(10 ** (digits - 1), 10**digits - 1)
        alike = whole.filter(is_that_long)
        if 2 * _compact_dates(alike, layout).count() > len(alike):
            examples[layout] = alike[0]
            whole = whole.filter(~is_that_long & (whole >= 10**8))
    for unit, size in NANOSECONDS_IN.items():
        smallest = 1 if unit == "seconds" else 10**17 // size
        owned = whole.is_between(smallest, _LARGEST // size)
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
    digits = whole.cast(pl.String)
    after_century = len(layout)  # Each directive is as long as its digits, but for the century.
    is_plausible = digits.str.contains(rf"^(?:19|20|21)[0-9]{{{after_century}}}$")
    padded = null_where(digits, ~is_plausible).str.pad_end(14, "0")
    return padded.str.to_datetime(_COMPACT_DATES[14], time_unit="ns", strict=False).to_physical()


def _refuse_small_dates(numbers: pl.DataFrame) -> None:
    """Numbers that as seconds would all fall in the first days of 1970, but are dates too."""
    whole = numbers["whole"].drop_nulls()
    readings = [
        ("years", "%Y", whole.is_between(1900, 2100)),
        ("a spreadsheet's day numbers", SPREADSHEET, whole.is_between(30_000, 55_000)),
        ("months", "%Y%m", whole.is_between(190_001, 210_012) & (whole % 100).is_between(1, 12)),
    ]
    for meaning, time_format, fits in readings:
        if len(whole) and fits.sum() >= 0.99 * len(whole):
            raise DataError(
                f"Times such as {whole.filter(fits)[0]} could be {meaning} or seconds since 1970. "
                f'Choose with time_format="{time_format}" or "seconds" (--time-format).'
            )
