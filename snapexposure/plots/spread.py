"""Plots of how much a convention is used, and whether exposure has to do with it."""

from __future__ import annotations

import numpy as np
from matplotlib.axes import Axes

from snapexposure.data.intervals import clustered_mean
from snapexposure.data.usage import Usage
from snapexposure.exposure.features import Features
from snapexposure.influence import Influence
from snapexposure.plots import style

_EXPOSURE_CUTS = (1e-12, 0.2, 0.4, 0.6, 0.8)
_FEWEST_REVIEWS = 20


def plot_usage(usage: Usage, convention: str, *, ax: Axes | None = None) -> Axes:
    """The share of reviews that use a convention, in periods of about equally many reviews."""
    uses = usage.uses(convention)
    ax = style.labelled_axes(ax, x="Date", y="Reviews that use it", title=convention)
    periods = int(np.clip(len(usage) // 150, 1, 40))
    starts = np.unique(usage.time[np.arange(periods) * len(usage) // periods])
    period = np.searchsorted(starts, usage.time, side="right") - 1
    share = np.bincount(period, uses) / np.bincount(period)
    edges = np.append(starts, usage.time[-1]).astype("datetime64[ns]")
    ax.step(edges, np.append(share, share[-1]), where="post", color=style.BLUE)
    ax.set_ylim(bottom=0)
    ax.yaxis.set_major_formatter(style.PERCENT)
    style.date_axis(ax)
    return ax


def plot_exposure(features: Features, convention: str, *, ax: Axes | None = None) -> Axes:
    """The share of reviews that adopt, by user and product exposure, with 95% intervals.

    Bands of exposure with fewer than 20 reviews are left out.
    """
    uses, user = features.usage.uses(convention), features.usage.user
    exposures = features.matrix(convention).T[:2]
    ax = style.labelled_axes(ax, x="Exposure", y="Reviews that adopt", title=convention)
    for (kind, line), exposure in zip(style.KIND_STYLES.items(), exposures):
        band = np.digitize(exposure, _EXPOSURE_CUTS)
        bands = [band == number for number in np.flatnonzero(np.bincount(band) >= _FEWEST_REVIEWS)]
        points = [(exposure[at].mean(), *clustered_mean(uses[at], user[at])) for at in bands]
        x, rate, low, high = np.array(points, float).reshape(-1, 4).T
        ax.plot(x, rate, marker="o", markersize=4, label=f"{kind} exposure", **line)
        ax.vlines(x, low.clip(0), high.clip(max=1), color=line["color"], linewidth=1)
    ax.set_xlim(-0.04, 1.04)
    ax.set_ylim(bottom=0)
    ax.yaxis.set_major_formatter(style.PERCENT)
    style.legend(ax)
    return ax


def plot_influence(influence: Influence, *, ax: Axes | None = None) -> Axes:
    """Each tested convention's contagion effect, with its interval."""
    ax = style.labelled_axes(ax, x="Log-odds per unit of product exposure", y="Convention")
    style.draw_intervals(ax, influence.to_frame().drop_nulls("effect"), "convention", "effect")
    return ax
