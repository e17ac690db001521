"""Uncertainty: intervals that treat a user's reviews as one cluster, and q-values."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from snapexposure.data.ids import with_authors


class Interval(NamedTuple):
    """An estimate and its bounds, which are None with fewer than two clusters."""

    estimate: float
    low: float | None
    high: float | None


def user_clusters(user: np.ndarray) -> np.ndarray:
    """Cluster numbers 0, 1, ... for user codes. Each review with no user (-1) is its own."""
    return np.unique(with_authors(user), return_inverse=True)[1]


def clustered_mean(values: np.ndarray, user: np.ndarray) -> Interval:
    """The mean of ``values``, with a cluster-robust t interval."""
    mean = float(np.mean(values))
    return clustered_interval(mean, np.bincount(user_clusters(user), values - mean) / len(values))


def clustered_interval(estimate: float, influence: np.ndarray) -> Interval:
    """A t interval, from how far each cluster moves the estimate (they sum to zero)."""
    clusters = len(influence)
    if clusters < 2:
        return Interval(estimate, None, None)
    error = np.sqrt(clusters / (clusters - 1) * np.sum(influence**2))
    return t_interval(estimate, float(error), clusters - 1)


def t_interval(estimate: float, error: float, freedom: float, confidence: float = 0.95) -> Interval:
    """The two-sided interval of an estimate with that standard error and degrees of freedom."""
    margin = float(stdtrit(freedom, (1 + confidence) / 2) * error)
    return Interval(estimate, estimate - margin, estimate + margin)


def q_values(p_values: np.ndarray) -> np.ndarray:
    """Benjamini and Hochberg's adjustment. SciPy's would cost a second to import."""
    order = np.argsort(p_values)[::-1]
    adjusted = np.empty(len(order))
    ranks = np.arange(len(order), 0, -1)
    adjusted[order] = np.minimum.accumulate(p_values[order] * len(order) / ranks)
    return adjusted
