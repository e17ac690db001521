"""Plots of how taste and wording change with experience."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import polars as pl
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from snapexposure.data.conventions import Convention
from snapexposure.data.usage import Usage, convention_index, require_usage
from snapexposure.experience import ExperienceModel, ExperienceScores
from snapexposure.plots import style
from snapexposure.runtime.errors import DataError, require_count, require_type


def plot_schedules(scores: ExperienceScores, *, ax: Axes | None = None) -> Axes:
    """Each schedule's held-out error against the same model without levels, with 95% intervals.

    Parameters
    ----------
    scores : ExperienceScores
        From :func:`~snapexposure.evaluate_experience`.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default there is a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes drawn on.

    Examples
    --------
    >>> reviews = sx.simulate_reviews(1000, text=False)
    >>> scores = sx.evaluate_experience(reviews, schedules="calendar-learned")
    >>> sx.plots.plot_schedules(scores).get_ylabel()
    'Schedule'
    """
    require_type("scores", scores, ExperienceScores, way_out="Call evaluate_experience first.")
    ax = style.labelled_axes(ax, x="MSE, less that without levels", y="Schedule")
    style.draw_intervals(ax, scores.to_frame(), "schedule", "difference", label=scores.split)
    ax.locator_params(axis="x", nbins=4)
    return ax


def plot_paths(model: ExperienceModel, *, top: int = 12, ax: Axes | None = None) -> Axes:
    """The busiest users' paths: the level at which each wrote their first, second... review.

    Parameters
    ----------
    model : ExperienceModel
        From :func:`~snapexposure.fit_experience`.
    top : int, default 12
        How many users.
    ax : matplotlib.axes.Axes, optional
        Where to draw. A second model's users get rows of their own.

    Returns
    -------
    matplotlib.axes.Axes
        The axes drawn on.

    Examples
    --------
    >>> sx.plots.plot_paths(sx.fit_experience(sx.example_reviews())).get_xlabel()
    'Reviews written'
    """
    _require_model(model)
    require_count("top", top)
    paths = model.paths()
    totals = paths.group_by("user").agg(pl.col("reviews").sum())
    users = totals.sort("reviews", "user", descending=[True, False]).head(top).select("user")
    if users.is_empty():
        raise DataError("No review has a user, so there are no paths.")
    ax = style.labelled_axes(ax, x="Reviews written", y="User")
    series = style.next_series(ax, model.schedule)
    names = users["user"] + (f", {series.label}" if series.number else "")
    rows, written = style.name_rows(ax, names, width=36), np.zeros(len(users))
    labelled = ax.get_legend_handles_labels()[1]
    for level, colour in enumerate(colormaps["viridis_r"](np.linspace(0, 1, model.n_levels))):
        here = users.join(paths.filter(level=level), on="user", how="left", maintain_order="left")
        reviews = here["reviews"].fill_null(0).to_numpy()
        label = f"level {level} (of {model.n_levels})"
        ax.barh(
            rows, reviews, left=written, color=colour, label=None if label in labelled else label
        )
        written += reviews
    style.legend(ax, columns=3)
    return ax


def plot_acquired_tastes(
    model: ExperienceModel, *, top: int = 6, min_ratings: int = 10, ax: Axes | None = None
) -> Axes:
    """The products that gain most with experience, and that lose most, with 95% intervals.

    Parameters
    ----------
    model : ExperienceModel
        From :func:`~snapexposure.fit_experience`.
    top : int, default 6
        How many products at each end.
    min_ratings : int, default 10
        The ratings that a product needs at the first level, and at the last.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default there is a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes drawn on.

    Examples
    --------
    >>> model = sx.fit_experience(sx.simulate_reviews(2000, n_products=20, text=False))
    >>> len(sx.plots.plot_acquired_tastes(model, top=2).get_yticks())
    4
    """
    _require_model(model)
    require_count("top", top)
    tastes = model.acquired_tastes(min_ratings=min_ratings)
    if tastes.is_empty():
        raise DataError(f"No product has {min_ratings} ratings at both the first and last level.")
    if len(tastes) > 2 * top:
        tastes = pl.concat([tastes.head(top), tastes.tail(top)])
    ax = style.labelled_axes(ax, x="Rating gained with experience", y="Product")
    style.draw_intervals(ax, tastes, "product", "gain", label=model.schedule)
    ax.locator_params(axis="x", nbins=4)
    return ax


def plot_convention_use(
    model: ExperienceModel, usage: Usage, convention: str | Convention, *, ax: Axes | None = None
) -> Axes:
    """A convention's share at each level, net of the calendar and of who stays, with 95% intervals.

    Parameters
    ----------
    model : ExperienceModel
        From :func:`~snapexposure.fit_experience`.
    usage : Usage
        From :func:`~snapexposure.find_usage`, on the log that the model was fitted to.
    convention : str or Convention
        Which to draw.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default there is a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes drawn on.

    Examples
    --------
    >>> reviews = sx.simulate_reviews(1000, text=False)
    >>> ax = sx.plots.plot_convention_use(sx.fit_experience(reviews), reviews.usage(), "cream")
    >>> ax.get_xlabel()
    'Level of experience'
    """
    _require_model(model)
    require_usage(usage)
    index = convention_index(usage.names, convention)
    only = replace(
        usage, conventions=usage.conventions[index : index + 1], bits=usage.bits[[index]]
    )
    shares = model.convention_use(only).drop_nulls("share")
    if shares.is_empty():
        raise DataError("This log cannot tell its levels from the calendar or from its users.")
    ax = style.labelled_axes(ax, x="Level of experience", y="Share of reviews")
    series = style.next_series(ax, usage.names[index])
    level, share, low, high = (
        shares[name].to_numpy() for name in ("level", "share", "low", "high")
    )
    ax.fill_between(level, low, high, color=series.colour, alpha=0.15, linewidth=0)
    looks = series.marker + series.dashes
    ax.plot(level, share, looks, color=series.colour, markersize=4, label=series.label)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.yaxis.set_major_formatter(style.PERCENT)
    style.from_zero(ax)
    style.legend(ax, columns=3)
    return ax


def _require_model(model: object) -> None:
    require_type("model", model, ExperienceModel, way_out="Call fit_experience first.")
