"""The contagion test of each convention."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import polars as pl

from snapexposure.data.selection import Grouping, Selector
from snapexposure.data.usage import Usage, require_usage
from snapexposure.exposure.rule import ExposureRule, checked_rule
from snapexposure.influence import verdicts
from snapexposure.influence.pooled import Pool, PooledInfluence
from snapexposure.influence.study import Measure, Study
from snapexposure.output.result import Result
from snapexposure.runtime.errors import require_between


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


def influence_test(
    usage: Usage,
    *,
    rule: ExposureRule | None = None,
    among: Selector | None = None,
    by: Grouping | None = None,
    confidence: float = 0.95,
    progress: bool = True,
) -> Influence:
    """Test whether each convention spreads from review to review along a product's page.

    Both of two tests must pass, after allowing for user, product, period and length.
    *Closeness*: among pairs of reviews that are equally far apart in time, those closer on the
    page are more alike. *Direction*: use follows the habits of whoever wrote just before, and not
    of whoever writes just after. A review that is listed under several products counts once.

    Parameters
    ----------
    usage : Usage
        From :func:`find_usage`.
    rule : ExposureRule, optional
        Its page size and product decay define the exposure whose effect is estimated.
    among : polars.Expr or array of bool, optional
        The reviews whose wording is studied. Every review still counts as exposure.
    by : str, polars.Expr or array, optional
        Give a result for each value of this column.
    confidence : float, default 0.95
        The coverage of the two-sided intervals.
    progress : bool, default True
        Show a progress bar on a terminal.

    Returns
    -------
    Influence
        Each convention's effects and verdict. One with too few uses, or whose evidence comes from
        too few products, gets a reason and no p-value.

    Examples
    --------
    >>> reviews = sx.simulate_reviews(20_000, n_conventions=2, contagion={"A:": 2}, text=False)
    >>> table = sx.influence_test(reviews.usage()).to_frame()
    >>> table.filter(verdict="contagion")["convention"].to_list()
    ['A:']
    """
    require_usage(usage)
    require_between("confidence", confidence, 0.5, 0.9999)
    confidence, rule = float(confidence), checked_rule(rule)
    study = Study.of(usage, rule, usage.subgroups(among, by))
    rows, pools = [], [Pool()] * len(study.subgroups)
    for measures, name in zip(study.measures(progress=progress), usage.names):
        for group, measure in enumerate(measures):
            rows.append({"group": group, "convention": name, **_row(measure, confidence)})
            pools[group] = pools[group].including(name, measure)
    rows.sort(key=lambda row: row["group"])
    frame = verdicts.judged(rows, first={"convention": pl.String}, extra={"lift": pl.Float64})
    return Influence(
        study.labelled(frame), len(usage), confidence, rule, study.n_copies, study, tuple(pools)
    )


def pooled_influence(
    usage: Usage,
    *,
    rule: ExposureRule | None = None,
    among: Selector | None = None,
    by: Grouping | None = None,
    confidence: float = 0.95,
    progress: bool = True,
) -> PooledInfluence:
    """Test whether wording spreads at all, by one estimate over all the conventions.

    Each convention that :func:`influence_test` can test counts by its precision. Errors are
    clustered by product across conventions, so those that go together are not counted twice.
    To have both results for the work of one, call :meth:`Influence.pooled`.

    Parameters
    ----------
    usage : Usage
        From :func:`find_usage`.
    rule : ExposureRule, optional
        Defines product exposure.
    among : polars.Expr or array of bool, optional
        Pool only these reviews' wording. Every review still counts as exposure.
    by : str, polars.Expr or array, optional
        Pool separately for each value of this column.
    confidence : float, default 0.95
        The coverage of the intervals, the curve's too.
    progress : bool, default True
        Show a progress bar on a terminal.

    Returns
    -------
    PooledInfluence
        The pooled effects and verdict, and the curve by page position.

    Examples
    --------
    >>> usage = sx.simulate_reviews(20_000, contagion=0.8, text=False).usage()
    >>> sx.pooled_influence(usage).to_frame().select("conventions", "verdict").row(0)
    (6, 'contagion')
    """
    return influence_test(
        usage, rule=rule, among=among, by=by, confidence=confidence, progress=progress
    ).pooled()


def _row(measure: Measure, confidence: float) -> dict[str, Any]:
    row: dict[str, Any] = {"uses": measure.uses, "reason": measure.reason}
    if measure.closeness and measure.direction:
        row["effective_products"] = measure.closeness.products
        if measure.reason is None:
            row |= verdicts.estimates(measure.closeness, measure.direction, confidence)
            row["lift"] = row["effect"] * measure.unit_lift
    return row
