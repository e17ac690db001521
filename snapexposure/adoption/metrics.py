"""Scores of a prediction, each with how far every user moves it.

That influence is the score's derivative with respect to the weight of a user's reviews. It gives
the interval that resampling users would, in one pass, and differences of it give paired intervals.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from snapexposure.data.intervals import Interval, clustered_interval

METRICS = ("accuracy", "precision", "recall", "f1", "pr_auc", "roc_auc", "log_loss")
_CURVE_RECALLS = np.linspace(0.01, 1, 100)


class Estimate(NamedTuple):
    value: float
    influence: np.ndarray  # An entry for each cluster.


class Ranking(NamedTuple):
    """The distinct scores from high to low, and the reviews that score at least each."""

    level: np.ndarray  # Of each review.
    score: np.ndarray
    reviews: np.ndarray
    adopters: np.ndarray


def rank(score: np.ndarray, uses: np.ndarray) -> Ranking:
    negated, level = np.unique(-score, return_inverse=True)
    return Ranking(level, -negated, np.bincount(level).cumsum(), np.bincount(level, uses).cumsum())


def best_threshold(score: np.ndarray, uses: np.ndarray) -> float:
    """The lowest score to call an adoption, so that F1 is highest."""
    ranking = rank(score, uses)
    return float(ranking.score[np.argmax(ranking.adopters / (ranking.reviews + uses.sum()))])


def estimate_metrics(
    uses: np.ndarray, ranking: Ranking, yes: np.ndarray, chance: np.ndarray, cluster: np.ndarray
) -> dict[str, Estimate]:
    """Those metrics that are defined. A fractional ``yes`` is a guess made with that chance."""

    def by_cluster(values: np.ndarray) -> np.ndarray:
        return np.bincount(cluster, values)

    reviews, adopters = np.bincount(cluster), by_cluster(uses)
    called, hits = by_cluster(yes), by_cluster(yes * uses)
    surprise = -np.log(np.maximum(np.where(uses, chance, 1 - chance), 1e-15))
    found = {
        "accuracy": _ratio(reviews - called - adopters + 2 * hits, reviews),
        "precision": _ratio(hits, called),
        "log_loss": _ratio(by_cluster(surprise), reviews),
    }
    if uses.any():
        found |= {"recall": _ratio(hits, adopters), "f1": _ratio(2 * hits, called + adopters)}
    if uses.any() and not uses.all():
        for name, area in [("pr_auc", _average_precision), ("roc_auc", _roc_area)]:
            value, if_adopter, if_other = area(ranking)
            influence = np.where(uses, if_adopter[ranking.level], if_other[ranking.level])
            found[name] = Estimate(value, by_cluster(influence))
    return found


def interval(metric: str, estimate: Estimate) -> Interval:
    """A share's interval is made on the log-odds scale, which keeps it between 0 and 1."""
    value, influence = estimate
    if metric == "log_loss" or not 0 < value < 1:
        return clustered_interval(value, influence)
    _, *bounds = clustered_interval(logit(value), influence / (value * (1 - value)))
    return Interval(value, *(None if end is None else float(expit(end)) for end in bounds))


def precision_recall_points(ranking: Ranking) -> list[tuple[float, float]]:
    """The precision at which each hundredth of the recall is first reached."""
    level = np.searchsorted(ranking.adopters / ranking.adopters[-1], _CURVE_RECALLS)
    return list(zip(_CURVE_RECALLS, (ranking.adopters / ranking.reviews)[level]))


def _ratio(part: np.ndarray, whole: np.ndarray) -> Estimate:
    total = whole.sum() or 1
    value = float(part.sum() / total)
    return Estimate(value, (part - value * whole) / total)


def _average_precision(ranking: Ranking) -> tuple[float, np.ndarray, np.ndarray]:
    """The area, and at each level the influence of one adopter and of one other review."""
    total, new = ranking.adopters[-1], np.diff(ranking.adopters, prepend=0)
    precision = ranking.adopters / ranking.reviews
    value = float(np.sum(new * precision) / total)
    # A review enters the precision at its own level and at every lower one.
    raised = (new / ranking.reviews)[::-1].cumsum()[::-1]
    diluted = (new * precision / ranking.reviews)[::-1].cumsum()[::-1]
    return value, (precision - value + raised - diluted) / total, -diluted / total


def _roc_area(ranking: Ranking) -> tuple[float, np.ndarray, np.ndarray]:
    adopters, others = ranking.adopters, ranking.reviews - ranking.adopters
    new = np.diff(adopters, prepend=0)
    others_below = 1 - (others - np.diff(others, prepend=0) / 2) / others[-1]
    adopters_above = (adopters - new / 2) / adopters[-1]
    value = float(np.sum(new * others_below) / adopters[-1])
    return value, (others_below - value) / adopters[-1], (adopters_above - value) / others[-1]
