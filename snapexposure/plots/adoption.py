"""Plots of adoption scores and of what the models learned."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import polars as pl
from matplotlib.axes import Axes

from snapexposure.adoption import AdoptionModel, AdoptionScores
from snapexposure.adoption.metrics import METRICS
from snapexposure.plots import style
from snapexposure.runtime.errors import DataError, require_choice

_MODEL_STYLES = {
    "frequency": (style.GREY, ":"),
    "last_use": (style.PINK, "-."),
    "user_rate": (style.ORANGE, "--"),
    "product_rate": (style.SKY, "--"),
    "svm": (style.BLUE, "-"),
    "extended": (style.RED, "-"),
    "linear": (style.BLUE, "-"),
    "cubic": (style.ORANGE, "--"),
}
_METRIC_LABELS = {"f1": "F1", "pr_auc": "PR-AUC", "roc_auc": "ROC-AUC", "log_loss": "Log loss"}


def plot_metric(
    scores: AdoptionScores,
    metric: str,
    *,
    models: Sequence[str] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Bars of one metric by convention and model, with 95% intervals: the paper's figures."""
    require_choice("metric", metric, METRICS)
    frame = scores.to_frame()
    scored = frame["model"].unique(maintain_order=True).to_list()
    models = scored if models is None else models
    frame = frame.drop_nulls(metric)
    label = _METRIC_LABELS.get(metric, metric.capitalize())
    ax = style.labelled_axes(ax, x=label, y="Convention")
    rows = style.name_rows(ax, frame["convention"].unique(maintain_order=True))
    height = 0.8 / len(models)
    for nth, model in enumerate(models):
        require_choice("models", model, scored)
        columns = frame.filter(model=model).select(metric, f"{metric}_low", f"{metric}_high")
        value, low, high = columns.to_numpy().T
        y = rows - 0.4 + (nth + 0.5) * height
        ax.barh(y, value, height, color=_MODEL_STYLES[model][0], label=model)
        ax.hlines(y, low, high, color="black", linewidth=0.8)
    style.legend(ax, columns=3)
    return ax


def plot_precision_recall(
    scores: AdoptionScores, convention: str, *, ax: Axes | None = None
) -> Axes:
    """Every model's precision-recall curve for one convention."""
    curves = _of_convention(scores.curves(), convention)
    ax = style.labelled_axes(ax, x="Recall", y="Precision", title=convention)
    for (model,), curve in curves.group_by("model", maintain_order=True):
        colour, dashes = _MODEL_STYLES[str(model)]
        recall, precision = curve.select("recall", "precision").to_numpy().T
        ax.plot(recall, precision, color=colour, linestyle=dashes, linewidth=1.4, label=model)
    ax.set_xlim(0, 1)
    ax.set_ylim(bottom=0)
    style.legend(ax, columns=3)
    return ax


def plot_weights(model: AdoptionModel, convention: str, *, ax: Axes | None = None) -> Axes:
    """One convention's feature weights."""
    weights = _of_convention(model.to_frame(), convention)
    ax = style.labelled_axes(ax, x="Weight per standard deviation", y="Feature", title=convention)
    weight = weights["weight"].to_numpy()
    rows = style.name_rows(ax, weights["feature"])
    ax.barh(rows, weight, color=np.where(weight > 0, style.BLUE, style.ORANGE))
    ax.axvline(0, color=style.GREY, linewidth=0.8)
    ax.locator_params(axis="x", nbins=4)
    return ax


def plot_edge_weights(
    model: AdoptionModel, convention: str, *, axis: str = "ranks", ax: Axes | None = None
) -> Axes:
    """The edge weights that the extended model learned, against ``"ranks"`` or ``"days"``."""
    labels = {"ranks": "Reviews back", "days": "Days back"}
    require_choice("axis", axis, labels)
    curves = _of_convention(model.edge_weights(), convention).filter(axis=axis)
    ax = style.labelled_axes(ax, x=labels[axis], y="Log-odds added by a use", title=convention)
    ax.axhline(0, color=style.GREY, linewidth=0.8)
    for kind, line in style.KIND_STYLES.items():
        distance, log_odds = curves.filter(kind=kind).select("distance", "log_odds").to_numpy().T
        ax.plot(distance, log_odds, label=f"same {kind}", **line)
    ax.set_xscale("log")
    ax.xaxis.set_major_formatter("{x:g}")
    style.legend(ax)
    return ax


def _of_convention(frame: pl.DataFrame, convention: str) -> pl.DataFrame:
    found = frame.filter(pl.col("convention") == convention)
    if found.is_empty():
        raise DataError(f"There is nothing to draw for {convention!r}: it was not scored.")
    return found
