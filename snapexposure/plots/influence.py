"""Plots of the contagion test."""

from __future__ import annotations

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from snapexposure.influence import Influence, PooledInfluence
from snapexposure.output.display import format_cell
from snapexposure.plots import style
from snapexposure.runtime.errors import require_type

_WIDEST_LINEAR = 10


def plot_influence(
    influence: Influence, *, label: str | None = None, ax: Axes | None = None
) -> Axes:
    """Each tested convention's effect by the closeness and by the direction test, with intervals.

    Contagion needs both to stand to the right of zero.

    Parameters
    ----------
    influence : Influence
        From :func:`~snapexposure.influence_test`.
    label : str, optional
        Names this result in the legend, when several share the Axes.
    ax : matplotlib.axes.Axes, optional
        By default, a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> usage = sx.simulate_reviews(5_000, n_conventions=2, text=False).usage()
    >>> ax = sx.plots.plot_influence(sx.influence_test(usage))
    >>> [name.get_text() for name in ax.get_yticklabels()]
    ['A:', 'cream']
    """
    require_type("influence", influence, Influence, way_out="Call influence_test first.")
    ax = style.labelled_axes(ax, x="Log-odds per unit of product exposure", y="Convention")
    frame = influence.to_frame().drop_nulls("effect")
    if "group" in frame.columns:
        pairs = frame.select("convention", "group").iter_rows()
        names = [f"{name}, {format_cell(group)}" for name, group in pairs]
        frame = frame.with_columns(convention=pl.Series(names, dtype=pl.String))
    direction = frame.select(
        "convention", effect="direction_effect", low="direction_low", high="direction_high"
    )
    for test, rows in [("closeness", frame), ("direction", direction.drop_nulls())]:
        name = test if label is None else f"{label}: {test}"
        style.draw_intervals(ax, rows, "convention", "effect", label=name)
    if np.abs(ax.dataLim.intervalx).max() > _WIDEST_LINEAR and len(frame):
        ax.set_xscale("symlog", linthresh=1)  # One hopeless interval would flatten the others.
        ax.xaxis.set_major_formatter("{x:g}")
    return ax


def plot_page_curve(
    pooled: PooledInfluence, *, positions: int = 6, label: str | None = None, ax: Axes | None = None
) -> Axes:
    """What one use adds at each position on the page, beside what the rule's weights would give.

    Parameters
    ----------
    pooled : PooledInfluence
        From :func:`~snapexposure.pooled_influence`. With ``by``, each group gets a curve.
    positions : int, default 6
        How many positions to estimate.
    label : str, optional
        Names this result in the legend, when several share the Axes.
    ax : matplotlib.axes.Axes, optional
        By default, a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> usage = sx.simulate_reviews(5_000, n_conventions=2, text=False).usage()
    >>> sx.plots.plot_page_curve(sx.pooled_influence(usage)).get_ylabel()
    'Log-odds that a use adds'
    """
    require_type("pooled", pooled, PooledInfluence, way_out="Call pooled_influence first.")
    curve = pooled.curve(positions=positions).drop_nulls("effect")
    ax = style.labelled_axes(
        ax, x="Position on the page (1 is the review just before)", y="Log-odds that a use adds"
    )
    ax.axhline(0, color=style.GREY, linewidth=0.8)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    is_grouped = "group" in curve.columns
    for rows in curve.partition_by("group") if is_grouped else [curve]:
        parts = [label, format_cell(rows["group"][0]) if is_grouped else None]
        series = style.next_series(ax, ", ".join(filter(None, parts)) or "estimated")
        x = rows["position"].to_numpy() + series.offset
        effect, low, high, expected = rows.select("effect", "low", "high", "expected").to_numpy().T
        line = {"color": series.colour, "linestyle": series.dashes, "marker": series.marker}
        ax.plot(x, effect, markersize=4, label=series.label, **line)  # type: ignore[arg-type]
        ax.vlines(x, low, high, color=series.colour, linewidth=1)
        name = None if series.number else "the rule's weights"
        ax.plot(x, expected, "x", color=style.GREY, label=name)
    style.legend(ax)
    return ax
