"""The contagion test of each convention."""

from __future__ import annotations

from snapexposure.data.selection import Grouping, Selector
from snapexposure.data.usage import Usage, require_usage
from snapexposure.exposure.rule import ExposureRule, checked_rule
from snapexposure.influence.pooled import PooledInfluence
from snapexposure.influence.result import Influence
from snapexposure.influence.study import Study
from snapexposure.runtime.errors import require_between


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
    study = Study.of(usage, checked_rule(rule), usage.subgroups(among, by))
    return Influence.of(study, float(confidence), progress=progress)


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
