"""When each user first used each convention."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from snapexposure.data.log import TIME
from snapexposure.data.usage import Usage, require_usage
from snapexposure.diffusion.null import with_chances
from snapexposure.output.result import Result

_DAY = 86_400e9


@dataclass(frozen=True, repr=False, eq=False)
class Adoptions(Result):
    """Each user's first use of each convention, from :func:`adoptions`."""

    frame: pl.DataFrame
    """The table of :meth:`to_frame`."""
    usage: Usage
    """The reviews that were studied."""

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

        Examples
        --------
        >>> found = sx.adoptions(sx.find_usage(sx.example_reviews(), ["A:"]))
        >>> found.to_frame().select("user", "adopted", "days").rows()
        [('ann', False, 2.0), ('bob', True, 0.0), ('cat', True, 0.0)]
        """
        return self.frame

    def summary(self) -> pl.DataFrame:
        """How many users arrived with each convention, and how many converted to it.

        Returns
        -------
        polars.DataFrame
            Columns ``convention``, ``users``, ``arrivals`` and ``conversions``. Beside each count
            is its ``null_``: the exact mean over uses redrawn with no contagion.

        Examples
        --------
        >>> found = sx.adoptions(sx.find_usage(sx.example_reviews(), ["cream"]))
        >>> found.summary().select("arrivals", "conversions").row(0)
        (2, 1)
        """
        return self._counts

    @cached_property
    def _counts(self) -> pl.DataFrame:
        usage, groups = self.usage, self.usage.by_user
        named = usage.user >= 0
        opening = groups.of_review == groups.first_of_owner[groups.owner[groups.of_review]]

        def expected(_: np.ndarray, chance: np.ndarray) -> list[float]:
            never = np.log1p(-chance.clip(max=1 - 1e-15))
            sums = (np.bincount(usage.user[at], never[at]) for at in (named, named & opening))
            return [-np.expm1(of_users).sum() for of_users in sums]

        rows, means = [], with_chances(usage, usage.names, expected)
        for name, (adopters, arrivals) in zip(usage.names, means):
            found = self.frame.filter(convention=name)
            counts = found.select(pl.len(), pl.col("arrival", "conversion").sum()).row(0)
            rows.append((name, *counts[:2], arrivals, counts[2], adopters - arrivals))
        schema = {"convention": str, "users": int, "arrivals": int, "null_arrivals": float}
        schema |= {"conversions": int, "null_conversions": float}
        return pl.DataFrame(rows, schema, orient="row")

    def _title(self) -> str:
        return f"First uses in {len(self.usage):,} reviews"

    def _notes(self) -> list[str]:
        return [
            "An arrival uses the term from their first review. A conversion takes it up later.",
            "null: the number expected with no contagion.",
        ]

    def _sources(self) -> tuple[str, ...]:
        return self.usage.audit.paths


def adoptions(usage: Usage) -> Adoptions:
    """Find when each user first used each convention, as a survival package wants it.

    A first use is an *arrival* if the user has no strictly earlier review, and otherwise a
    *conversion*. Arrivals show who joined, and conversions who changed. A review with no user is
    nobody's adoption.

    Parameters
    ----------
    usage : Usage
        From :func:`find_usage`.

    Returns
    -------
    Adoptions

    Examples
    --------
    >>> usage = sx.find_usage(sx.example_reviews(), ["cream"])
    >>> sx.adoptions(usage).to_frame().select("user", "arrival", "conversion", "reviews").rows()
    [('ann', True, False, 0), ('bob', False, True, 2), ('cat', True, False, 0)]
    """
    require_usage(usage)
    groups = usage.by_user
    users = np.flatnonzero(np.bincount(usage.user + 1)[1:])
    users = users[usage.user_ids.gather(users).arg_sort().to_numpy()]
    first, stop = groups.first_of_owner[users], groups.first_of_owner[users + 1]
    parts = []
    for name in usage.names:
        # The end of the log stands in for a user who never adopts.
        using = np.append(np.flatnonzero(usage.uses(name)[groups.members]), len(usage))
        member = using[np.searchsorted(using, groups.reviews_before[first])]
        adopted = member < groups.reviews_before[stop]
        review = groups.members[np.where(adopted, member, groups.reviews_before[stop] - 1)]
        group = groups.of_review[review]
        until = np.where(adopted, group, stop)
        columns = {
            "user": usage.user_ids.gather(users),
            "convention": pl.repeat(name, len(users), dtype=pl.String, eager=True),
            "time": pl.Series(usage.time[review]).cast(TIME),
            "row": usage.row[review],
            "adopted": adopted,
            "arrival": adopted & (group == first),
            "conversion": adopted & (group > first),
            "first_review": pl.Series(groups.time[first]).cast(TIME),
            "last_review": pl.Series(groups.time[stop - 1]).cast(TIME),
            "days": (usage.time[review] - groups.time[first]) / _DAY,
            "reviews": (groups.reviews_before[until] - groups.reviews_before[first]).astype(int),
        }
        parts.append(pl.DataFrame(columns))
    frame = pl.concat(parts).with_columns(pl.when("adopted").then(pl.col("time", "row")))
    return Adoptions(frame, usage)
