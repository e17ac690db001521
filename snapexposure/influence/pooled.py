"""One estimate over many conventions."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import polars as pl

from snapexposure.exposure.rule import ExposureRule
from snapexposure.influence import verdicts
from snapexposure.influence.curve import MAX_POSITIONS, position_curve
from snapexposure.influence.estimate import Evidence
from snapexposure.influence.study import Measure, Study
from snapexposure.output.result import Result
from snapexposure.runtime.errors import require_between, require_count


class Pool(NamedTuple):
    """The summed evidence of the conventions that were tested in one subgroup."""

    names: tuple[str, ...] = ()
    uses: int = 0
    closeness: Evidence | None = None
    direction: Evidence | None = None

    def including(self, name: str, measure: Measure) -> Pool:
        if measure.reason or not (measure.closeness and measure.direction):
            return self
        return Pool(
            (*self.names, name),
            self.uses + measure.uses,
            measure.closeness.plus(self.closeness),
            measure.direction.plus(self.direction),
        )

    def row(self, confidence: float) -> dict[str, Any]:
        row = {"conventions": len(self.names), "uses": self.uses}
        if not (self.closeness and self.direction):
            return {**row, "reason": "no convention has enough uses on enough products"}
        estimates = verdicts.estimates(self.closeness, self.direction, confidence)
        return {**row, **estimates, "effective_products": self.closeness.products}


@dataclass(frozen=True, repr=False, eq=False)
class PooledInfluence(Result):
    """Evidence that wording spreads at all, from :func:`pooled_influence`.

    Examples
    --------
    >>> pooled = sx.pooled_influence(sx.find_usage(sx.example_reviews(), ["cream"]))
    >>> pooled.n_reviews, pooled.confidence
    (6, 0.95)
    """

    frame: pl.DataFrame
    """The table that :meth:`to_frame` describes."""
    n_reviews: int
    """The reviews in the log, all of which count as exposure."""
    confidence: float
    """The coverage of the intervals."""
    rule: ExposureRule
    """Who was taken to be exposed to whom."""
    _study: Study
    _pools: Sequence[Pool]
    _curves: dict[int, pl.DataFrame] = field(default_factory=dict)

    @classmethod
    def of(cls, study: Study, pools: Sequence[Pool], confidence: float) -> PooledInfluence:
        """Judge each subgroup's pool.

        :meta private:
        """
        rows = [{"group": at, **pool.row(confidence)} for at, pool in enumerate(pools)]
        frame = verdicts.judged(rows, first={"conventions": pl.Int64}, extra={})
        return cls(study.labelled(frame), len(study.usage), confidence, study.rule, study, pools)

    def to_frame(self) -> pl.DataFrame:
        """The pooled estimates and verdict.

        Returns
        -------
        polars.DataFrame
            One row; with ``by``, one for each ``group``. ``conventions`` is how many were pooled,
            and ``uses`` is their total. ``effect``, ``low``, ``high``, ``p_value``, ``q_value``,
            ``effective_products``, ``reason``, ``verdict``, ``closeness_p_value``,
            ``closeness_q_value``, ``direction_effect``, ``direction_low``, ``direction_high`` and
            ``direction_p_value`` are as in :meth:`Influence.to_frame`.

        Examples
        --------
        >>> pooled = sx.pooled_influence(sx.find_usage(sx.example_reviews(), ["cream"]))
        >>> pooled.to_frame().select("conventions", "verdict").row(0)
        (0, 'inconclusive')
        """
        return self.frame

    def curve(self, *, positions: int = 6, progress: bool = True) -> pl.DataFrame:
        """The effect of one use at each position on the page: the edge weights that the log shows.

        Each position is estimated freely by the closeness test, against reviews further down the
        page that are as far back in time. The first call does about as much work as the test.

        Parameters
        ----------
        positions : int, default 6
            How many to estimate, up to 25. Position 1 is the review just before.
        progress : bool, default True
            Show a progress bar on a terminal.

        Returns
        -------
        polars.DataFrame
            A row for each ``position``; with ``by``, for each ``group`` and position. ``effect``,
            ``low`` and ``high`` are the log-odds that a use there adds, and its interval.
            ``expected`` is what the rule's weights give for the pooled effect. They are null where
            there is too little data.

        Examples
        --------
        >>> usage = sx.simulate_reviews(20_000, n_conventions=2, contagion=2, text=False).usage()
        >>> first, second = sx.pooled_influence(usage).curve(positions=2)["effect"]
        >>> first > second > 0
        True
        """
        require_count("positions", positions)
        require_between("positions", positions, 1, MAX_POSITIONS)
        if positions not in self._curves:
            pools = [(pool.names, pool.closeness) for pool in self._pools]
            curve = position_curve(self._study, pools, int(positions), self.confidence, progress)
            self._curves[positions] = self._study.labelled(curve)
        return self._curves[positions]

    def summary(self) -> pl.DataFrame:
        """The table as it prints.

        Returns
        -------
        polars.DataFrame
            The main columns of :meth:`to_frame`, named as in :meth:`Influence.summary`.
        """
        return verdicts.printed(self.frame, "conventions")

    def _title(self) -> str:
        return f"Contagion pooled over conventions in {verdicts.scope(self._study)}"

    def _notes(self) -> list[str]:
        refused = verdicts.refusals(self.frame)
        return refused + verdicts.key(self.frame, self._study, self.confidence)

    def _sources(self) -> tuple[str, ...]:
        return self._study.usage.audit.paths
