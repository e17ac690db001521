"""Ids that would merge many people, or many products, into one."""

from __future__ import annotations

from typing import NamedTuple

import polars as pl

from snapexposure.readers.strings import composed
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


class Placeholders(NamedTuple):
    """Which ids stand for nobody in particular."""

    named: tuple[str, ...]
    real: tuple[str, ...] | None  # None if every name is taken as written.

    def among(self, users: pl.Series) -> pl.Series:
        named, real = (composed(pl.Series(n or (), dtype=pl.String)).implode() for n in self)
        is_known = users.str.contains(_PLACEHOLDER) & ~users.is_in(real) & (self.real is not None)
        return is_known | users.is_in(named)

    def is_void(self, ids: pl.Series) -> pl.Series:
        """Placeholders, and ids that a spreadsheet damaged. As many as 1% of those are refused."""
        distinct = ids.drop_nulls().unique()
        void = distinct.filter(self.among(distinct) & (ids.name == "user"))
        damaged = distinct.filter(distinct.str.contains(_DAMAGED))
        long = distinct.filter(distinct.str.contains("^[1-9][0-9]{16,}$"))
        digits = long.str.strip_chars_end("0").str.len_bytes()  # A spreadsheet keeps 15.
        if len(long) > 1 and (digits <= 15).all() and (long.str.len_bytes() - digits).sum() >= 10:
            damaged.append(long)
        damaged = damaged.filter(~damaged.is_in([*self.named, *(self.real or ())]))
        if len(damaged) and 100 * (count := ids.is_in(damaged.implode()).sum()) >= len(ids):
            raise DataError(
                f"{count:,} of {len(ids):,} {ids.name} ids, such as {damaged.min()!r}, were "
                "rounded or turned into errors by a spreadsheet, so different ones look alike. "
                "Export it again with that column as text, or name another (columns=, --column)."
            )
        return ids.is_in(void.append(damaged).implode()).fill_null(False)

    def check(self, log: pl.DataFrame, users: pl.Series, name: str, count: int, guess: str) -> None:
        """The busiest account is ``name``. ``guess`` is the users' column, unless it was given."""
        is_real, products = self.real is None or name in self.real, log["product"]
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
        if pairs and len(users) > 1 and pairs == products.n_unique() < len(log) / 3:
            raise DataError(f"Each product has one {guess!r}, who may have made it. {advice}.")
