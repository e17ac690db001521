"""Plots of who passed a convention to whom."""

from __future__ import annotations

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.dates import date2num

from snapexposure.data.ids import given_ids
from snapexposure.data.usage import convention_index
from snapexposure.diffusion import Adoptions, CascadeTrees, Spreaders
from snapexposure.plots import style
from snapexposure.runtime.errors import DataError, require_count, require_type

_MOST_STEPS = 300
_NAMED_USERS = 30


def plot_adoptions(
    adoptions: Adoptions, convention: str, *, label: str | None = None, ax: Axes | None = None
) -> Axes:
    """Draw how many users had converted to a convention by each date, and how many had arrived.

    Parameters
    ----------
    adoptions : Adoptions
        From :func:`~snapexposure.adoptions`.
    convention : str
        One of its conventions.
    label : str, optional
        The name in the legend; by default the convention.
    ax : matplotlib.axes.Axes, optional
        Where to draw; by default a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> found = sx.adoptions(sx.find_usage(sx.example_reviews(), ["cream"]))
    >>> [line.get_label() for line in sx.plots.plot_adoptions(found, "cream").lines]
    ['cream (conversions)', 'cream (arrivals)']
    """
    require_type("adoptions", adoptions, Adoptions, way_out="Call sx.adoptions first.")
    usage = adoptions.usage
    name = usage.names[convention_index(usage.names, convention)]
    frame = adoptions.rows_of(name)
    ax = style.labelled_axes(ax, x="Date", y="Users so far", title=name)
    series = style.next_series(ax, label or name)
    dates = np.unique(
        usage.time[np.linspace(0, len(usage) - 1, min(len(usage), _MOST_STEPS), dtype=int)]
    )
    for kind, dashes in [("conversion", "-"), ("arrival", "--")]:
        times = frame.filter(kind)["time"].to_physical().sort().to_numpy()
        ax.step(
            dates.astype("datetime64[ns]"),
            np.searchsorted(times, dates, "right"),
            where="post",
            color=series.colour,
            linestyle=dashes,
            label=f"{series.label} ({kind}s)",
        )
    style.from_zero(ax)
    ax.locator_params(axis="y", integer=True)
    style.date_axis(ax)
    style.legend(ax)
    return ax


def plot_cascade_tree(
    trees: CascadeTrees, *, tree: str | None = None, max_users: int = 60, ax: Axes | None = None
) -> Axes:
    """Draw one cascade tree along a time axis, with a row for each user.

    Parameters
    ----------
    trees : CascadeTrees
        From :func:`~snapexposure.cascade_trees`.
    tree : str, optional
        The id of the tree's seed; by default that of the largest tree.
    max_users : int, default 60
        Draw only this many of its earliest adopters. Up to 30 are named.
    ax : matplotlib.axes.Axes, optional
        Where to draw; by default a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> trees = sx.cascade_trees(sx.find_usage(sx.example_reviews(), ["cream"]), "cream")
    >>> [name.get_text() for name in sx.plots.plot_cascade_tree(trees).get_yticklabels()]
    ['ann', 'cat', 'bob']
    """
    require_type("trees", trees, CascadeTrees, way_out="Call cascade_trees first.")
    require_count("max_users", max_users)
    seeds = trees.trees()["tree"]
    if seeds.is_empty():
        raise DataError(f"No user adopted {trees.convention!r}.")
    seed = seeds[0] if tree is None else given_ids(tree, "user")[0]
    whole = trees.forest.filter(pl.col("tree") == pl.lit(seed, pl.String))
    if whole.is_empty():
        raise DataError(f"{tree!r} is the seed of no tree. trees() lists the seeds.")
    shown = whole.head(max_users)
    size = (
        f"{len(whole):,}" if len(shown) == len(whole) else f"first {len(shown)} of {len(whole):,}"
    )
    title = f"“{style.shortened(trees.convention, 16)}”: {size} users"
    ax = style.labelled_axes(ax, x="Date of first use", y="User", title=title)
    series = style.next_series(ax, trees.convention)
    users = _depth_first(shown)
    row = dict(zip(users, style.name_rows(ax, users, width=14)))
    if len(users) > _NAMED_USERS:
        ax.set_yticks([])
    time = dict(zip(shown["user"], date2num(shown["time"].to_numpy())))
    elbows = [
        [(time[parent], row[parent]), (time[parent], row[user]), (time[user], row[user])]
        for user, parent in shown.select("user", "parent").drop_nulls().rows()
    ]
    ax.add_collection(LineCollection(elbows, colors=style.GREY, linewidths=0.8), autolim=False)
    rows, dates = [row[user] for user in shown["user"]], shown["time"].to_numpy()
    ax.plot(dates, rows, series.marker, color=series.colour, markersize=4, label=series.label)
    style.date_axis(ax)
    if series.number:
        style.legend(ax)
    return ax


def plot_tree_sizes(
    trees: CascadeTrees, *, label: str | None = None, ax: Axes | None = None
) -> Axes:
    """Draw how many trees reach each size, beside the mean with no contagion.

    Parameters
    ----------
    trees : CascadeTrees
        From :func:`~snapexposure.cascade_trees`.
    label : str, optional
        The name in the legend; by default the convention.
    ax : matplotlib.axes.Axes, optional
        Where to draw; by default a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> trees = sx.cascade_trees(sx.find_usage(sx.example_reviews(), ["cream"]), "cream")
    >>> [line.get_label() for line in sx.plots.plot_tree_sizes(trees).lines]
    ['cream', 'cream (no contagion)']
    """
    require_type("trees", trees, CascadeTrees, way_out="Call cascade_trees first.")
    observed = trees.trees().group_by("size").len("trees").sort("size")
    if observed.is_empty():
        raise DataError(f"No user adopted {trees.convention!r}.")
    ax = style.labelled_axes(
        ax, x="Users in the tree", y="Trees at least that large", title=trees.convention
    )
    series = style.next_series(ax, label or trees.convention)
    for sizes, look, suffix in [
        (observed, {"marker": series.marker, "markersize": 3}, ""),
        (trees.null_sizes, {"linestyle": "--", "alpha": 0.6}, " (no contagion)"),
    ]:
        if len(sizes):
            reaching = sizes["trees"].cum_sum(reverse=True).to_numpy()
            options: dict = {"color": series.colour, "label": series.label + suffix, **look}
            ax.plot(sizes["size"].to_numpy(), reaching, drawstyle="steps-pre", **options)
    style.log_axes(ax)
    style.legend(ax)
    return ax


def plot_spreaders(
    spreaders: Spreaders, *, top: int = 10, label: str = "spread", ax: Axes | None = None
) -> Axes:
    """Draw the spread of the users with the strongest evidence, beside what chance reaches.

    A bar reaches as far as the spread that this user needs to stand out among so many, so a dot is
    past its bar exactly when the user's q-value is at most 0.05.

    Parameters
    ----------
    spreaders : Spreaders
        From :func:`~snapexposure.spreaders`.
    top : int, default 10
        How many users.
    label : str, default "spread"
        The name in the legend.
    ax : matplotlib.axes.Axes, optional
        Where to draw; by default a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> found = sx.spreaders(sx.find_usage(sx.example_reviews(), ["cream"]))
    >>> len(sx.plots.plot_spreaders(found, top=2).get_yticklabels())
    2
    """
    require_type("spreaders", spreaders, Spreaders, way_out="Call sx.spreaders first.")
    require_count("top", top)
    frame = spreaders.to_frame().head(top)
    ax = style.labelled_axes(ax, x="Later uses beyond those expected", y="User")
    series = style.next_series(ax, label)
    rows = style.name_rows(ax, frame["user"], width=18) + series.offset
    chance = "" if series.number else f"chance, among {len(spreaders.to_frame()):,} users"
    ax.hlines(rows, 0, frame["needed"].to_numpy(), color="#cccccc", linewidth=6, label=chance)
    ax.plot(
        frame["spread"].to_numpy(), rows, series.marker, color=series.colour, label=series.label
    )
    style.legend(ax)
    return ax


def _depth_first(tree: pl.DataFrame) -> list[str]:
    """Later children stand nearer their parent, so that no line crosses another."""
    children: dict[str | None, list[str]] = {}
    for user, parent in tree.select("user", "parent").rows():
        children.setdefault(parent, []).append(user)
    order, waiting = [], children[None]
    while waiting:
        order.append(waiting.pop())
        waiting += children.get(order[-1], [])
    return order
