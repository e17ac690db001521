"""The result of the contagion test, with a row for each outcome."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import polars as pl

from snapexposure.exposure.rule import ExposureRule
from snapexposure.influence import verdicts
from snapexposure.influence.pooled import Pool, PooledInfluence
from snapexposure.influence.study import Measure, Study
from snapexposure.output.result import Result


@dataclass(frozen=True, repr=False, eq=False)
class Influence(Result):
    """Evidence of contagion for each convention, from :func:`influence_test`.

    Examples
    --------
    >>> influence = sx.influence_test(sx.find_usage(sx.example_reviews(), ["cream"]))
    >>> influence.n_reviews, influence.rule.page_size
    (6, 25)
    """

    frame: pl.DataFrame
    """The table that :meth:`to_frame` describes."""
    n_reviews: int
    """The reviews in the log, all of which count as exposure."""
    confidence: float
    """The coverage of the intervals."""
    rule: ExposureRule
    """Who was taken to be exposed to whom."""
    n_copies: int
    """The listings that were not counted, because they copy a review on another product."""
    _study: Study
    _pools: tuple[Pool, ...]

    @classmethod
    def of(cls, study: Study, confidence: float, *, progress: bool) -> Influence:
        """Run a study, and judge each of its outcomes in each subgroup.

        :meta private:
        """
        rows, pools = [], [Pool()] * len(study.subgroups)
        for measures, name in zip(study.measures(progress=progress), study.outcomes):
            for group, measure in enumerate(measures):
                rows.append({"group": group, "convention": name, **_row(measure, confidence)})
                pools[group] = pools[group].including(name, measure)
        rows.sort(key=lambda row: row["group"])
        frame = verdicts.judged(rows, first={"convention": pl.String}, extra={"lift": pl.Float64})
        frame, n_reviews = study.labelled(frame), len(study.usage)
        return cls(frame, n_reviews, confidence, study.rule, study.n_copies, study, tuple(pools))

    def to_frame(self) -> pl.DataFrame:
        """The estimates and verdicts.

        Returns
        -------
        polars.DataFrame
            A row for each convention; with ``by``, for each ``group`` and convention.

            - ``convention``: its name.
            - ``effect``, ``low``, ``high``: the log-odds of use per unit of ``product_exposure``
              by the closeness test, and its interval.
            - ``p_value``: the larger of the two tests' one-sided p-values.
            - ``q_value``: the same, adjusted over all rows that were tested.
            - ``lift``: the probability that a use in the review just before adds, on average.
            - ``uses``, ``effective_products``: how much evidence there is.
            - ``reason``: null, or why the convention was not tested; its estimates are then null.
            - ``verdict``: ``"contagion"``, ``"alike"``, ``"none"`` or ``"inconclusive"``.
            - ``closeness_p_value``, ``closeness_q_value``: the closeness test alone.
            - ``direction_effect``, ``direction_low``, ``direction_high``, ``direction_p_value``:
              the direction test alone. Where users show no habits, the first three are null and
              the p-value is 1.

        Examples
        --------
        >>> influence = sx.influence_test(sx.find_usage(sx.example_reviews(), ["cream"]))
        >>> influence.to_frame().select("verdict", "reason").row(0)
        ('inconclusive', 'too few reviews use it (4; the test needs 100)')
        """
        return self.frame

    def pooled(self) -> PooledInfluence:
        """The estimate over all tested conventions, from the work that is already done.

        Returns
        -------
        PooledInfluence
            What :func:`pooled_influence` gives for the same arguments.

        Examples
        --------
        >>> influence = sx.influence_test(sx.find_usage(sx.example_reviews(), ["cream"]))
        >>> influence.pooled().to_frame().select("conventions", "verdict").row(0)
        (0, 'inconclusive')
        """
        return PooledInfluence.of(self._study, self._pools, self.confidence)

    def summary(self) -> pl.DataFrame:
        """The table as it prints.

        Returns
        -------
        polars.DataFrame
            The main columns of :meth:`to_frame`. The direction test's effect and interval are
            ``direction``, ``from`` and ``to``.
        """
        return verdicts.printed(self.frame, "convention")

    def _title(self) -> str:
        return f"Contagion along product pages in {verdicts.scope(self._study)}"

    def _notes(self) -> list[str]:
        refused = verdicts.refusals(self.frame)
        return refused + verdicts.key(self.frame, self._study, self.confidence)

    def _sources(self) -> tuple[str, ...]:
        return self._study.usage.audit.paths


def _row(measure: Measure, confidence: float) -> dict[str, Any]:
    row: dict[str, Any] = {"uses": measure.uses, "reason": measure.reason}
    if measure.closeness and measure.direction:
        row["effective_products"] = measure.closeness.products
        if measure.reason is None:
            row |= verdicts.estimates(measure.closeness, measure.direction, confidence)
            row["lift"] = row["effect"] * measure.unit_lift
    return row
