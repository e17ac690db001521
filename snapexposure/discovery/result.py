"""What discovery found."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime

import polars as pl

from snapexposure.data.conventions import Convention
from snapexposure.output.display import format_cell
from snapexposure.output.result import Result

MANY_REPEATS = 0.25
_VERBS = {"take-off": "took off", "rising": "rose", "falling": "fell"}
_NAMED_APART = 8


@dataclass(frozen=True, repr=False, eq=False)
class Discovery(Result):
    """The terms that :func:`discover_conventions` found, best first.

    Iterating gives each term of the main list as a :class:`Convention`, so the result can be
    passed to :func:`find_usage`. :meth:`newcomer_terms` lists the terms that were set apart.

    Examples
    --------
    >>> found = sx.discover_conventions(sx.simulate_reviews(3_000, innovations=1))
    >>> [convention.name for convention in found]
    ['dank']
    """

    frame: pl.DataFrame
    """The same as :meth:`to_frame`."""
    _apart: pl.DataFrame
    trend: str
    """``"take-off"``, ``"rising"`` or ``"falling"``."""
    n_reviews: int
    """The reviews with text that were searched."""
    repeat_share: float
    """The share of those whose user has an earlier one."""
    before: datetime | None
    top: int
    opening_share: float
    min_users: int
    min_products: int
    reason: str | None
    """Why the main list is empty, if it is."""
    _paths: tuple[str, ...]
    _is_apart: bool = False

    def __iter__(self) -> Iterator[Convention]:
        return (Convention(*row) for row in self.frame.select("convention", "pattern").iter_rows())

    def __len__(self) -> int:
        return len(self.frame)

    @property
    def footing(self) -> str:
        """One sentence on what the ranking rests on: users' own histories, or the whole site."""
        if self._is_apart:
            return "Terms are ranked by their change on the whole site."
        if self.repeat_share >= MANY_REPEATS:
            return "Terms are ranked by how clearly users changed from their own earlier reviews."
        return (
            f"Only {self.repeat_share:.0%} of reviews are by returning users, so terms are ranked "
            "by their change on the whole site, which may be a change in who writes."
        )

    def to_frame(self) -> pl.DataFrame:
        """The main list as a table.

        The *later period* runs from a term's take-off. For a rising or falling term it is the
        closing period, the last ``opening_share`` of the reviews.

        Returns
        -------
        polars.DataFrame
            A row for each term, best first.

            - ``convention``, ``kind`` (word, phrase or label) and ``pattern``.
            - ``take_off``: the time of the likeliest step up; null for a rising or falling term.
            - ``score``: the evidence that ranks the terms.
            - ``rise``: how many times commoner it is in the later period than in the opening.
            - ``uses``, ``users``, ``products``: the reviews that match, and their users and
              products.
            - ``opening_rate``, ``later_rate``: its share of the reviews in each period.
            - ``existing_share``: the part of the change, from 0 to 1, that is users changing
              their own rate. The rest is a change in who writes.
            - ``existing_rate``, ``newcomer_rate``: ``later_rate`` among the users who did and did
              not write before the later period.
            - ``footing``: ``"users"`` if users' own histories clearly show the change, and
              ``"site"`` if they leave it open.
            - ``variants``: the terms that travel with this one. The counts leave them out.
            - ``snippets``: up to three uses in context.

        Examples
        --------
        >>> found = sx.discover_conventions(sx.simulate_reviews(3_000, innovations=1))
        >>> found.to_frame().select("convention", "kind", "footing").rows()
        [('dank', 'word', 'users')]
        """
        return self.frame

    def newcomer_terms(self) -> pl.DataFrame:
        """The terms whose use changed only because other users came or left.

        Returns
        -------
        polars.DataFrame
            The columns of :meth:`to_frame`, for at most ``top`` terms, ranked by their change on
            the whole site. ``footing`` is ``"language"`` if the term's reviews are in another
            language than the opening period's, and otherwise ``"newcomers"``.

        Examples
        --------
        >>> row = np.arange(2_000)
        >>> is_new = (row > 1_000) & (row % 3 == 0)
        >>> log = pl.DataFrame({"user": row % 50 + 50 * is_new, "product": row % 97, "time": row})
        >>> text = pl.Series(np.where(is_new, "skol! good beer", "well, good beer"))
        >>> found = sx.discover_conventions(log.with_columns(text=text))
        >>> len(found), found.newcomer_terms()["convention"].to_list()
        (0, ['skol'])
        """
        return self._apart

    def apart(self) -> Discovery:
        """The list apart as a result of its own, to print, write or pass to :func:`find_usage`.

        Returns
        -------
        Discovery
            Its main list is :meth:`newcomer_terms`.

        Examples
        --------
        >>> len(sx.discover_conventions(sx.example_reviews()).apart())
        0
        """
        reason = None if len(self._apart) else "no term was set apart"
        return replace(self, frame=self._apart, reason=reason, _is_apart=True)

    def summary(self) -> pl.DataFrame:
        """The main list as it is printed.

        Returns
        -------
        polars.DataFrame
            ``convention``; ``take_off`` and ``rise``, or for a rising or falling term
            ``opening_rate`` and ``later_rate``; ``uses``, ``users``, ``products``,
            ``existing_share``, ``footing``, the number of ``variants``, and one ``snippet``.
        """
        change = [pl.col("opening_rate"), pl.col("later_rate")]
        if self.trend == "take-off":
            change = [pl.col("take_off").dt.date(), pl.col("rise").round().cast(pl.Int64)]
        return self.frame.select(
            "convention",
            *change,
            pl.col("uses", "users", "products", "existing_share", "footing"),
            pl.col("variants").list.len(),
            snippet=pl.col("snippets").list.first(),
        )

    @property
    def _moved(self) -> str:
        return "left with their users" if self.trend == "falling" else "arrived with newcomers"

    def _title(self) -> str:
        limit = "" if self.before is None else f" before {format_cell(self.before)}"
        verb = f"only {self._moved}," if self._is_apart else _VERBS[self.trend]
        return f"Terms that {verb} in {self.n_reviews:,} reviews{limit}"

    def _notes(self) -> list[str]:
        names = [] if self._is_apart else self._apart["convention"].to_list()
        listed = ", ".join(names[:_NAMED_APART]) + ", …" * (len(names) > _NAMED_APART)
        apart = [f"Listed apart, as they only {self._moved}: {listed}"] if names else []
        if self.reason is not None:
            return [f"Nothing was found: {self.reason}.", *apart]
        opening, closing = self.opening_share, min(self.opening_share, 1 - self.opening_share)
        return [
            self.footing,
            f"rise: times commoner from take-off than in the first {opening:.0%} of reviews."
            if self.trend == "take-off"
            else f"The rates are of the first {opening:.0%} and the last {closing:.0%} of reviews.",
            "existing_share: the part of the change that is users changing, not who writes.",
            "footing: language if the term's reviews are not in the opening period's."
            if self._is_apart
            else "footing: users if their histories show the change; site if they leave it open.",
            "variants: terms that travel with this one, such as the rest of a template.",
            *apart,
        ]

    def _sources(self) -> tuple[str, ...]:
        return self._paths
