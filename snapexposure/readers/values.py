"""Ids, ratings and yes-or-no flags, from values as they were written."""

from __future__ import annotations

import re
import unicodedata
from math import inf, nan
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from snapexposure.readers.strings import composed, on_distinct, trimmed
from snapexposure.runtime.errors import DataError

MANY_USERS = 20
_PLACEHOLDER = (
    r"(?i)^[\[(<]?((an? )?(deleted|removed|unknown|anonymous|guest)([ _-](user|account|customer|"
    r"reviewer|author|member|coward))?|anon|an[oó]nim[oa]|anonyme?|匿名(用户)?|аноним|a customer|"
    r"(an? )?(amazon|kindle|flipkart|google|tripadvisor|facebook|steam) (customer|user|member)|"
    r"amazon kunde|client d'amazon|cliente (de )?amazon|ein google-nutzer|un utente google|"
    r"un (usuario|utilisateur) de google|um usuário do google)[\])>]?$"
)
_DAMAGED = r"^(-?\d([.,]\d+)?[eE]\+\d+|#([A-Z/0]{3,8}[!?]|N/A|#+)|Err:5\d\d)$"
_ASIN, _AMAZON_USER = "^(B[0-9A-Z]{9}|[0-9]{9}[0-9X])$", "^A[0-9A-Z]{8,}$"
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
        return values.cast(pl.String)
    if (values.abs() >= 2 ** (24 if values.dtype == pl.Float32 else 53)).any():
        raise DataError(f"The {role} ids are floats too large to be exact. Load them as strings.")
    return values.cast(pl.Float64).cast(pl.String).str.strip_suffix(".0")


def number_ids(ids: pl.Series) -> tuple[pl.Series, pl.Series]:
    """Each id's position among the distinct ones, or null; and those, as they first appear."""
    first = pl.when(pl.col("id").is_not_null()).then(pl.col("index").first().over("id"))
    row, firsts = ids.to_frame("id").with_row_index().select("index", first=first)
    return ((is_first := row == firsts).cum_sum() - 1).gather(firsts), ids.filter(is_first)


class Placeholders(NamedTuple):
    """Which ids stand for nobody in particular."""

    named: tuple[str, ...]
    real: tuple[str, ...] | None  # None if every name is taken as written.

    def among(self, users: pl.Series) -> pl.Series:
        named, real = (composed(pl.Series(n or (), dtype=pl.String)).implode() for n in self)
        is_known = users.str.contains(_PLACEHOLDER) & ~users.is_in(real) & (self.real is not None)
        return is_known | users.is_in(named)

    def is_void(self, codes: pl.Series, ids: pl.Series) -> pl.Series:
        """Placeholders, and ids that a spreadsheet damaged. As many as 1% of those are refused."""
        damaged, long = ids.str.contains(_DAMAGED), ids.str.contains("^[1-9][0-9]{16,}$")
        digits = ids.filter(long).str.strip_chars_end("0").str.len_bytes()  # A spreadsheet has 15.
        zeros = ids.filter(long).str.len_bytes() - digits
        damaged |= long & bool(len(digits) > 1 and (digits <= 15).all() and zeros.sum() >= 10)
        damaged &= ~ids.is_in([*self.named, *(self.real or ())])
        if damaged.any() and 100 * (count := damaged.gather(codes).sum()) >= len(codes):
            raise DataError(
                f"{count:,} of {len(codes):,} {ids.name} ids, such as {ids.filter(damaged)[0]!r}, "
                "were rounded or turned into errors by a spreadsheet, so different ones look alike."
                " Export it again with that column as text, or name another (columns=, --column)."
            )
        return (damaged | self.among(ids) & (ids.name == "user")).gather(codes).fill_null(False)

    def check(self, log: pl.DataFrame, ids: Any, name: str, count: int, guess: str) -> None:
        """The busiest account is ``name``. ``guess`` is the users' column, unless it was given."""
        users, products = (ids[r][np.bincount(log[r].drop_nulls()).nonzero()[0]] for r in ids)
        is_real = self.real is None or name in self.real
        if len(users) > MANY_USERS and 2 * count > len(log) and not is_real:
            raise DataError(
                f"One account, {name!r}, wrote {count / len(log):.0%} of the reviews. If the "
                f"site calls many people that, pass placeholder_users=[{name!r}] "
                f"(--placeholder-user). If it is one person, real_users=[{name!r}] (--real-user)."
            )
        advice = 'Name the reviewer\'s column with columns={"user": NAME} (--column)'
        if users.str.contains(_ASIN).all() and products.str.contains(_AMAZON_USER).all():
            raise DataError(f"Amazon's users and products look swapped. {advice}.")
        pairs = guess.lower().startswith("author") and log.n_unique(["product", "user"])
        if pairs and len(users) > 1 and pairs == len(products) < len(log) / 3:
            raise DataError(f"Each product has one {guess!r}, who may have made it. {advice}.")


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
