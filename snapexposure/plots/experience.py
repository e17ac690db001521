"""Plots of how taste changes with experience."""

from __future__ import annotations

import numpy as np
import polars as pl
from matplotlib import colormaps
from matplotlib.axes import Axes

from snapexposure.experience import ExperienceModel, ExperienceScores
from snapexposure.plots import style
from snapexposure.runtime.errors import DataError, require_count


def plot_schedules(scores: ExperienceScores, *, ax: Axes | None = None) -> Axes:
    """Each schedule's held-out error minus the static model's, with paired 95% intervals."""
    ax = style.labelled_axes(ax, x="MSE minus static (lower is better)", y="Schedule")
    style.draw_intervals(ax, scores.to_frame(), "schedule", "difference")
    ax.locator_params(axis="x", nbins=4)
    return ax


def plot_paths(model: ExperienceModel, *, top: int = 12, ax: Axes | None = None) -> Axes:
    """The paths of the ``top`` busiest users: how many reviews each wrote at each level."""
    require_count("top", top)
    paths = model.paths()
    totals = paths.group_by("user").agg(pl.col("reviews").sum())
    users = totals.sort("reviews", "user", descending=[True, False]).head(top).select("user")
    if users.is_empty():
        raise DataError("No review has a user, so there are no paths.")
    ax = style.labelled_axes(ax, x="Reviews written", y="User")
    rows, written = style.name_rows(ax, users["user"]), np.zeros(len(users))
    for level, colour in enumerate(colormaps["viridis_r"](np.linspace(0, 1, model.n_levels))):
        here = users.join(paths.filter(level=level), on="user", how="left", maintain_order="left")
        reviews = here["reviews"].fill_null(0).to_numpy()
        ax.barh(rows, reviews, left=written, color=colour, label=f"level {level}")
        written += reviews
    style.legend(ax, columns=3)
    return ax


def plot_acquired_tastes(
    model: ExperienceModel, *, top: int = 6, min_ratings: int = 10, ax: Axes | None = None
) -> Axes:
    """The ``top`` products that gain most from the first level to the last, and that lose most."""
    require_count("top", top)
    tastes = model.acquired_tastes(min_ratings=min_ratings)
    if tastes.is_empty():
        raise DataError(f"No product has {min_ratings} ratings at both the first and last level.")
    if len(tastes) > 2 * top:
        tastes = pl.concat([tastes.head(top), tastes.tail(top)])
    ax = style.labelled_axes(ax, x="Rating gained with experience", y="Product")
    gain = tastes["gain"].to_numpy()
    rows = style.name_rows(ax, tastes["product"])
    ax.barh(rows, gain, color=np.where(gain > 0, style.BLUE, style.ORANGE))
    ax.axvline(0, color=style.GREY, linewidth=0.8)
    ax.locator_params(axis="x", nbins=4)
    return ax
