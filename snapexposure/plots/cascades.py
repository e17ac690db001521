"""Plots of cascades: the weakly connected components of a convention's adopters."""

from __future__ import annotations

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.dates import date2num
from matplotlib.patches import FancyArrowPatch

from snapexposure.adoption import adopter_statistics, cascades
from snapexposure.data.usage import Usage
from snapexposure.exposure.edges import exposure_edges
from snapexposure.exposure.rule import DEFAULT_RULE, ExposureRule
from snapexposure.plots import style
from snapexposure.runtime.errors import DataError, require_count


def plot_cascade(
    usage: Usage,
    convention: str,
    *,
    rule: ExposureRule = DEFAULT_RULE,
    max_reviews: int = 25,
    ax: Axes | None = None,
) -> Axes:
    """The largest cascade along a time axis, as it stood before any grew past ``max_reviews``.

    Each product has a lane. Only a review's heaviest in-edges of each kind are drawn.
    """
    require_count("max_reviews", max_reviews, minimum=2)
    reviews, edges = _early_cascade(usage, convention, rule, max_reviews)
    title = f"{len(reviews)} linked uses of “{convention}”"
    ax = style.labelled_axes(ax, x="Date", y="Product", title=title)
    products = reviews["product"].unique(maintain_order=True).to_list()
    style.name_rows(ax, products, width=14)
    time, lane = reviews["time"].to_numpy(), [products.index(p) for p in reviews["product"]]
    ax.plot(time, lane, "o", color="black", markersize=4, zorder=3)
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
    for kind, line in style.KIND_STYLES.items():
        ax.plot([], [], label=f"{kind} edge", **line)
    style.date_axis(ax)
    style.legend(ax)
    return ax


def plot_cascade_sizes(
    usage: Usage, convention: str, *, rule: ExposureRule = DEFAULT_RULE, ax: Axes | None = None
) -> Axes:
    """How many cascades there are of each size, on logarithmic axes."""
    sizes = cascades(usage, convention, rule=rule).unique("cascade")["size"].to_numpy()
    if len(sizes) == 0:
        raise DataError(f"No review uses {convention!r}.")
    title = f"Cascades of “{convention}”"
    ax = style.labelled_axes(ax, x="Reviews in the cascade", y="Cascades", title=title)
    size, count = np.unique(sizes, return_counts=True)
    ax.loglog(size, count, "o", color=style.BLUE)
    ax.set(xlim=(0.7, max(size.max() * 2, 12)), ylim=(0.7, max(count.max() * 2, 12)))
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_formatter("{x:,.0f}")
        axis.set_minor_formatter("")
    return ax


def _early_cascade(
    usage: Usage, convention: str, rule: ExposureRule, max_reviews: int
) -> tuple[pl.DataFrame, pl.DataFrame]:
    largest = adopter_statistics(usage, convention, rule=rule)["largest_component"].to_numpy()
    if (cascades(usage, convention, rule=rule)["size"] > max_reviews).any():
        # A review's statistics describe the time before it, so its own moment may be the step.
        usage = usage.filter(usage.time < usage.time[largest <= max_reviews][-1])
    found = cascades(usage, convention, rule=rule).filter(pl.col("size") > 1)
    if found.is_empty():
        raise DataError(f"{convention!r} has no cascade of 2 to {max_reviews} reviews to draw.")
    rows = found.filter(pl.col("cascade") == pl.col("cascade").get(pl.col("size").arg_max()))["row"]
    edges = exposure_edges(usage, rule=rule, adopters_of=convention).filter(
        pl.col("target").is_in(rows.to_list()),
        pl.col("weight") == pl.col("weight").max().over("target", "kind"),
    )
    return usage.filter(np.isin(usage.row, rows.to_numpy())).review_frame(), edges
