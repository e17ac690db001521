"""Ids, ratings and yes-or-no flags, from values as they were written."""

from __future__ import annotations

import polars as pl

from snapexposure.readers.strings import on_distinct, trimmed
from snapexposure.runtime.errors import DataError

_NUMBER = r"[0-9]+(?:[.,][0-9]+)?"
_FRACTION = rf"(?i)^({_NUMBER}) *(?:(?:/|out of|of) *({_NUMBER}))? *(?:stars?)?$"
_FLAGS = {
    **dict.fromkeys(["true", "t", "yes", "y", "1", "1.0"], True),
    **dict.fromkeys(["false", "f", "no", "n", "0", "0.0", "na", "nan"], False),
}


def as_ids(values: pl.Series, role: str) -> pl.Series:
    """Ids as strings. pandas holds integer ids as floats once one is missing: 7.0 is 7."""
    if values.dtype.is_float():
        if (values.abs() >= 2 ** (24 if values.dtype == pl.Float32 else 53)).any():
            raise DataError(
                f"The {role} ids are floats too large to have kept all their digits. "
                "Load that column as strings."
            )
        return values.cast(pl.Float64).cast(pl.String).str.strip_suffix(".0")
    return trimmed(values)


def as_ratings(values: pl.Series) -> pl.DataFrame:
    """Columns ``rating``, NaN if it is unreadable, and ``scale``: the 20 of ``13/20``."""
    if values.dtype.is_numeric() or values.dtype == pl.Boolean:
        ratings = pl.DataFrame({"rating": values.cast(pl.Float64)}).with_columns(scale=None)
    else:
        written = trimmed(values)
        numbers = written.cast(pl.Float64, strict=False)
        if numbers.null_count() == written.null_count():
            return as_ratings(numbers)
        ratings = on_distinct(written, _parse_ratings).struct.unnest()
    rating = pl.col("rating")
    return ratings.select(
        pl.when(rating.is_infinite()).then(float("nan")).otherwise(rating).alias("rating"),
        pl.col("scale").cast(pl.Float32),
    )


def _parse_ratings(written: pl.Series) -> pl.Series:
    def number(text: pl.Expr) -> pl.Expr:
        return text.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)

    text = pl.col("text")
    top, scale = (number(text.str.extract(_FRACTION, group)) for group in (1, 2))
    rating = pl.when(scale.ne_missing(0)).then(pl.coalesce(number(text), top))
    parts = pl.struct(rating=rating.fill_null(float("nan")), scale=pl.when(scale > 0).then(scale))
    return written.str.normalize("NFKC").to_frame("text").select(parts).to_series()


def on_one_scale(ratings: pl.Series, scales: pl.Series) -> pl.Series:
    """Fractions restated on the commonest scale: among twentieths, ``4/5`` is 16."""
    if scales.drop_nulls().n_unique() < 2:
        return ratings
    commonest = scales.drop_nulls().mode().max()
    return (ratings * commonest / scales).fill_null(ratings)


def as_flags(values: pl.Series, name: str) -> pl.Series:
    """True, false, 1, 0, yes or no as booleans. A missing value is false."""
    if values.dtype == pl.Boolean:
        return values.fill_null(False)
    flags = on_distinct(values, lambda distinct: _parse_flags(distinct, name))
    return flags.fill_null(False)


def _parse_flags(values: pl.Series, name: str) -> pl.Series:
    written = trimmed(values).fill_null("0").str.to_lowercase()
    flags = written.replace_strict(_FLAGS, default=None, return_dtype=pl.Boolean)
    if flags.has_nulls():
        raise DataError(
            f"The column {name!r} must hold true or false, or 1 or 0, and it holds "
            f"{written.filter(flags.is_null()).sort()[0][:60]!r}. Convert it first."
        )
    return flags
