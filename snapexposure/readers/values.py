"""Ids, ratings and yes-or-no flags, from values as they were written."""

from __future__ import annotations

import re
import unicodedata
from math import inf, nan

import polars as pl

from snapexposure.readers.strings import composed, on_distinct, trimmed
from snapexposure.runtime.errors import DataError

_NUMBER, _STARS = r"([0-9]*\.?[0-9]+)", r"[ -]*(?:stars?(?: rating)?|★)?"
_SCALE = rf" *(?:/|out of|of|von|sur|de|su) *{_NUMBER}(?: [^\W\d]+)?"
_RATING = rf"(?:rat(?:ed|ing):? *)?(-?){_NUMBER}{_STARS}(?:{_SCALE})?{_STARS}"
_COUNTS = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"]
_VERDICTS = {"recommended": 1.0, "not recommended": 0.0, "true": 1.0, "false": 0.0}
_FLAGS = dict.fromkeys(["true", "t", "yes", "y", "1", "1.0"], True)
_FLAGS |= dict.fromkeys(["false", "f", "no", "n", "0", "0.0", "na", "nan"], False)
_PAIR = pl.Struct({"rating": pl.Float64, "scale": pl.Float32})


def as_ids(values: pl.Series, role: str) -> pl.Series:
    """Ids as strings. pandas holds integer ids as floats once one is missing: 7.0 is 7."""
    if not values.dtype.is_float():
        text = values.cast(pl.String)
        return composed(text) if text.str.contains("^$|[^!-~]").any() else text
    if (values.abs() >= 2 ** (24 if values.dtype == pl.Float32 else 53)).any():
        raise DataError(f"The {role} ids are floats too large to be exact. Load them as strings.")
    return values.cast(pl.Float64).cast(pl.String).str.strip_suffix(".0")


def as_ratings(values: pl.Series) -> tuple[pl.Series, pl.Series | None]:
    """The ratings, NaN where they are unreadable, and any scales: the 20 of ``13/20``."""
    values = values if values.dtype.is_numeric() else values.cast(pl.String)
    numbers, scales = values.cast(pl.Float64, strict=False), None
    if numbers.null_count() > values.null_count():
        pairs = on_distinct(trimmed(values), lambda v: pl.Series(map(_rating, v), dtype=_PAIR))
        numbers, scales = pairs.struct.unnest()
    return numbers.replace([inf, -inf], nan) if numbers.is_infinite().any() else numbers, scales


def _rating(written: str) -> dict[str, float | None]:
    if re.fullmatch(r"[★⭐*]*½?[☆✩]*", stars := re.sub(r"[\s\ufe0f]", "", written)):
        written = f"{len(re.findall('[★⭐*]', stars))}{'½' * ('½' in stars)}"
    text = unicodedata.normalize("NFKC", written.replace("½", ".5")).lower().replace(",", ".")
    text = re.sub(rf"\b({'|'.join(_COUNTS)})\b", lambda word: str(_COUNTS.index(word[0])), text)
    found = re.fullmatch(_RATING, text.replace(" and a half", ".5"))
    if not found or float(found[3] or 1) == 0:
        return {"rating": _VERDICTS.get(text, nan), "scale": None}
    return {"rating": float(found[1] + found[2]), "scale": float(found[3]) if found[3] else None}


def as_flags(values: pl.Series, name: str) -> pl.Series:
    """True, false, 1, 0, yes or no as booleans. A missing value is false."""
    if values.dtype == pl.Boolean:
        return values.fill_null(False)
    written = trimmed(values).fill_null("0").str.to_lowercase()
    flags = written.replace_strict(_FLAGS, default=None, return_dtype=pl.Boolean)
    for odd in written.filter(flags.is_null()).head(1):
        raise DataError(f"{name!r} must hold true or false, or 1 or 0, and it holds {odd!r:.60}.")
    return flags
