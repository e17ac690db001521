"""Plots of cascades: the weakly connected components of a convention's adopters."""

from __future__ import annotations

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.dates import date2num
from matplotlib.patches import FancyArrowPatch

from snapexposure.adoption import adopter_statistics, cascades
from snapexposure.data.usage import Usage, require_usage
from snapexposure.exposure.rule import ExposureRule, checked_rule
from snapexposure.exposure.table import exposure_edges
from snapexposure.plots import style
from snapexposure.runtime.errors import DataError, require_count


def plot_cascade(
    usage: Usage,
    convention: str,
    *,
    rule: ExposureRule | None = None,
    max_reviews: int = 25,
    ax: Axes | None = None,
) -> Axes:
    """Draw the largest connected set of uses, as it stood before any grew past ``max_reviews``.

    Each product has a lane along a time axis. Only a review's heaviest in-edges of each kind are
    drawn. :func:`plot_cascade_tree` draws links between users.

    Parameters
    ----------
    usage : Usage
        From :func:`~snapexposure.find_usage`.
    convention : str
        One of its conventions.
    rule : ExposureRule, optional
        Which edges exist.
    max_reviews : int, default 25
        The most reviews to draw.
    ax : matplotlib.axes.Axes, optional
        Where to draw; by default a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> usage = sx.find_usage(sx.example_reviews(), ["cream"])
    >>> sx.plots.plot_cascade(usage, "cream").get_title(loc="left")
    '4 linked uses of “cream”'
    """
    require_usage(usage)
    require_count("max_reviews", max_reviews, minimum=2)
    reviews, edges = _early_cascade(usage, convention, checked_rule(rule), max_reviews)
    title = f"{len(reviews)} linked uses of “{convention}”"
    ax = style.labelled_axes(ax, x="Date", y="Product", title=title)
    series = style.next_series(ax, convention)
    time, lane = reviews["time"].to_numpy(), style.name_rows(ax, reviews["product"], width=14)
    ax.plot(
        time, lane, series.marker, color=series.colour, markersize=4, zorder=3, label=series.label
    )
    place = dict(zip(reviews["row"], zip(date2num(time), lane)))
    for source, target, kind in edges.select("source", "target", "kind").iter_rows():
        arrow = FancyArrowPatch(
            place[source],
            place[target],
            arrowstyle="-|>",
            mutation_scale=8,
            connectionstyle="arc3,rad=-0.12" if kind == "user" else "arc3",
            **style.KIND_STYLES[kind],
        )
        ax.add_patch(arrow)
    for kind, line in () if series.number else style.KIND_STYLES.items():
        ax.plot([], [], label=f"{kind} edge", **line)
    style.date_axis(ax)
    style.legend(ax, columns=3)
    return ax


def plot_cascade_sizes(
    usage: Usage, convention: str, *, rule: ExposureRule | None = None, ax: Axes | None = None
) -> Axes:
    """Draw how many connected sets of uses there are of each size, on logarithmic axes.

    Parameters
    ----------
    usage : Usage
        From :func:`~snapexposure.find_usage`.
    convention : str
        One of its conventions.
    rule : ExposureRule, optional
        Which edges exist.
    ax : matplotlib.axes.Axes, optional
        Where to draw; by default a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> usage = sx.find_usage(sx.example_reviews(), ["cream"])
    >>> sx.plots.plot_cascade_sizes(usage, "cream").lines[0].get_xydata().tolist()
    [[4.0, 1.0]]
    """
    require_usage(usage)
    sizes = (
        cascades(usage, convention, rule=checked_rule(rule)).unique("cascade")["size"].to_numpy()
    )
    if len(sizes) == 0:
        raise DataError(f"No review uses {convention!r}.")
    title = f"Cascades of “{convention}”"
    ax = style.labelled_axes(ax, x="Reviews in the cascade", y="Cascades", title=title)
    size, count = np.unique(sizes, return_counts=True)
    series = style.next_series(ax, convention)
    ax.plot(size, count, series.marker, color=series.colour, label=series.label)
    style.log_axes(ax)
    if series.number:
        style.legend(ax)
    return ax


def _early_cascade(
    usage: Usage, convention: str, rule: ExposureRule, max_reviews: int
) -> tuple[pl.DataFrame, pl.DataFrame]:
    largest = adopter_statistics(usage, convention, rule=rule)["largest_component"].to_numpy()
    if (cascades(usage, convention, rule=rule)["size"] > max_reviews).any():
        # A review's statistics describe the time before it, so its own time may be the step.
        usage = usage.subset(usage.time < usage.time[largest <= max_reviews][-1])
    found = cascades(usage, convention, rule=rule).filter(pl.col("size") > 1)
    if found.is_empty():
        raise DataError(f"{convention!r} has no cascade of 2 to {max_reviews} reviews to draw.")
    rows = found.filter(pl.col("cascade") == pl.col("cascade").get(pl.col("size").arg_max()))["row"]
    edges = exposure_edges(usage, rule=rule, adopters_of=convention).filter(
        pl.col("target").is_in(rows.to_list()),
        pl.col("weight") == pl.col("weight").max().over("target", "kind"),
    )
    return usage.filter(np.isin(usage.row, rows.to_numpy())).review_frame(), edges
