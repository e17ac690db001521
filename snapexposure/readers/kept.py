"""The researcher's own columns, and the tables that we wrote ourselves."""

from __future__ import annotations

from collections.abc import Sequence

import polars as pl

from snapexposure.readers.strings import null_where, on_distinct

OUR_NAMES = ("row", "user", "product", "time", "text", "length", "rating")
_GAP = r"^(?:NA|N/A|n/a|#N/A|NaN|nan|None|NULL|null|\\N)$"
_WHOLE = "[+-]?(?:0|[1-9][0-9]{0,%d})"  # 007 is an id, and so is a number too long to hold.
_DAY = "[0-9]{4}-[0-9]{2}-[0-9]{2}"
UTC_TIME = rf"^{_DAY}[T ][0-9:.]+\+00:?00$"
_READINGS = {
    _WHOLE % 18: lambda text: text.cast(pl.Int64),
    rf"(?:{_WHOLE % 14}|-?)(?:\.[0-9]+)?(?:[eE][+-][0-9]+|e-?[0-9]\b)?|-?inf": (
        lambda text: text.cast(pl.Float64)
    ),
    rf"{_WHOLE % 14}(?:,(?:[0-9]{{1,2}}|[0-9]{{4,}}))?": (  # 1,234 could be a thousand.
        lambda text: text.str.replace(",", ".").cast(pl.Float64)
    ),
    "(?i:true|false)": lambda text: text.str.to_lowercase() == "true",
    _DAY: lambda text: text.str.to_date("%F"),
    UTC_TIME: lambda text: text.str.replace(" ", "T").str.to_datetime("%FT%T%.f%z", time_unit="ns"),
}


def typed(text: pl.Series) -> pl.Series:
    """A column of a text file as numbers, booleans or dates, if every value is one."""
    distinct = text.drop_nulls().unique()
    values = distinct.filter(~distinct.str.contains(_GAP))
    for pattern, convert in _READINGS.items():
        if len(values) and values.str.contains(f"^(?:{pattern})$").all():
            try:
                return on_distinct(null_where(text, text.str.contains(_GAP)), convert)
            except pl.exceptions.PolarsError:
                break
    return text


def is_ours(names: Sequence[str], time: pl.Series) -> bool:
    """Whether a table has our names, and times that are marked as UTC like ours."""
    if not set(OUR_NAMES[:4]) <= set(names):
        return False
    if time.dtype == pl.String:
        return bool(time.head(1).str.contains(UTC_TIME).any())
    is_in_order = time.dtype.is_temporal() and tuple(names[:4]) == OUR_NAMES[:4]
    return is_in_order or getattr(time.dtype, "time_zone", None) == "UTC"
