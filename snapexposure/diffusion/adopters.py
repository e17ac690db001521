"""When each user first used each convention."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import polars as pl

from snapexposure.data.selection import Selector
from snapexposure.data.usage import Usage
from snapexposure.diffusion.histories import UserTable
from snapexposure.diffusion.null_model.expected_counts import ExpectedAdoptions
from snapexposure.diffusion.scope import Scope, setting_notes
from snapexposure.exposure.rule import ExposureRule
from snapexposure.exposure.studied import Network
from snapexposure.output.result import Result

_SUMMARY = {
    "convention": pl.String,
    "users": pl.Int64,
    "arrivals": pl.Int64,
    "null_arrivals": pl.Float64,
    "conversions": pl.Int64,
    "null_conversions": pl.Float64,
    "null_low": pl.Float64,
    "null_high": pl.Float64,
}


@dataclass(frozen=True, repr=False, eq=False)
class Adoptions(Result):
    """Each user's first use of each convention, from :func:`adoptions`."""

    usage: Usage
    """The reviews that were studied."""
    along: str
    """The kind of edge."""
    edits: tuple[str, ...]
    """The network's edits, in words."""
    is_subgroup: bool
    """Whether ``among=`` was given."""
    _scope: Scope
    _progress: bool

    @cached_property
    def frame(self) -> pl.DataFrame:
        """The table of :meth:`to_frame`. It can be large, so it is made when first asked for."""
        table = UserTable(self._scope)
        parts = self._scope.for_each_convention(table.rows, "Finding first uses", self._progress)
        return pl.concat(parts)

    def to_frame(self) -> pl.DataFrame:
        """A row for each user and convention, never-adopters included.

        Returns
        -------
        polars.DataFrame
            - ``user``, ``convention``.
            - ``time``, ``row``: of the first use; null if there was none.
            - ``adopted``: whether there was one. This is the event of a survival model.
            - ``arrival``: the user adopted with no strictly earlier review.
            - ``conversion``: the user adopted after having written without it.
            - ``first_review``, ``last_review``: the times between which the user was seen.
            - ``days``: from the first review to the adoption, or to the last review.
            - ``reviews``: the user's reviews strictly before the adoption, or all of them.
            - ``exposure``: the share of the adoption's incoming weight that came from uses, which
              diffusion studies call the user's *threshold*; null if there was no adoption.

        Examples
        --------
        >>> found = sx.adoptions(sx.find_usage(sx.example_reviews(), ["A:"]))
        >>> found.to_frame().select("user", "adopted", "days").rows()
        [('ann', False, 2.0), ('bob', True, 0.0), ('cat', True, 0.0)]
        """
        return self.frame

    def rows_of(self, convention: str) -> pl.DataFrame:
        """One convention's part of the table, without making the rest.

        :meta private:
        """
        return UserTable(self._scope).rows(convention)

    def summary(self) -> pl.DataFrame:
        """How many users arrived with each convention, and how many converted to it.

        Returns
        -------
        polars.DataFrame
            Columns ``convention``, ``users``, ``arrivals`` and ``conversions``. Beside each count
            is its ``null_``: the mean if habits were fixed and only the site's fashion moved. 95%
            of the time the conversions would then be between ``null_low`` and ``null_high``.

        Examples
        --------
        >>> found = sx.adoptions(sx.find_usage(sx.example_reviews(), ["cream"]))
        >>> found.summary().select("arrivals", "conversions").row(0)
        (2, 1)
        """
        return self._counts

    @cached_property
    def _counts(self) -> pl.DataFrame:
        table = UserTable(self._scope)
        null = ExpectedAdoptions(self.usage, self._scope.chosen)

        def row(name: str) -> tuple[Any, ...]:
            uses = self.usage.uses(name)
            found, expected = table.counts(uses), null.counts(uses)
            arrivals = (found.arrivals, expected.arrivals)
            conversions = (found.conversions, expected.conversions, expected.low, expected.high)
            return name, found.users, *arrivals, *conversions

        rows = self._scope.for_each_convention(row, "Counting first uses", self._progress)
        return pl.DataFrame(rows, _SUMMARY, orient="row")

    def _title(self) -> str:
        return f"First uses in {len(self.usage):,} reviews"

    def _notes(self) -> list[str]:
        return [
            "An arrival uses the term from their first review. A conversion takes it up later.",
            "null: what fixed habits and the site's fashion give, with the conversions' 95% range.",
            *setting_notes(self.along, self.edits, self.is_subgroup),
        ]

    def _sources(self) -> tuple[str, ...]:
        return self.usage.audit.paths


def adoptions(
    network: Network,
    *,
    along: str = "product",
    among: Selector | None = None,
    rule: ExposureRule | None = None,
    progress: bool = True,
) -> Adoptions:
    """Find when each user first used each convention, as a survival package wants it.

    A first use is an *arrival* if the user has no strictly earlier review, and otherwise a
    *conversion*. Arrivals show who joined, and conversions who changed. A review with no user is
    nobody's adoption.

    Parameters
    ----------
    network : Usage, ExposureView or ExposureNetwork
        Who is exposed to whom. A usage, from :func:`find_usage`, stands for its unedited view.
    along : str, default "product"
        The kind of edge that ``exposure`` is measured on, such as ``"tie"`` or ``"reply"``.
    among : polars.Expr, optional
        The reviews to study. A user counts if one is chosen at or before their first use, and
        adopts if that use is chosen. Every review still counts as exposure and as history.
    rule : ExposureRule, optional
        For a usage. A view or a network has its own.
    progress : bool, default True
        Show a bar on a terminal.

    Returns
    -------
    Adoptions

    Examples
    --------
    >>> usage = sx.find_usage(sx.example_reviews(), ["cream"])
    >>> sx.adoptions(usage).to_frame().select("user", "arrival", "conversion", "reviews").rows()
    [('ann', True, False, 0), ('bob', False, True, 2), ('cat', True, False, 0)]
    """
    scope = Scope(network, None, along=along, among=among, rule=rule)
    return Adoptions(scope.usage, along, scope.edits, scope.is_subgroup, scope, progress)
