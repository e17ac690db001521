"""How wording differs between levels, for the same users and the same dates."""

from __future__ import annotations

import numpy as np
import polars as pl
from scipy import sparse

from snapexposure.data.intervals import clustered_interval, user_clusters
from snapexposure.data.log import Log
from snapexposure.data.usage import Usage, require_usage
from snapexposure.experience.calendar import between_knots, knots_at
from snapexposure.runtime.errors import DataError

MOST_KNOTS, _REVIEWS_A_KNOT = 20, 200
_ESTIMATES = ("share", "low", "high", "change", "change_low", "change_high")


def convention_use(log: Log, level: np.ndarray, usage: Usage) -> pl.DataFrame:
    require_usage(usage)
    ours, theirs = _shared_reviews(log, usage)
    present, level, reviews = np.unique(level[ours], return_inverse=True, return_counts=True)
    regression = _WithinUsers(user_clusters(log.user[ours]), level, log.time[ours])
    rows = []
    for name in usage.names:
        uses = usage.uses(name)[theirs].astype(float)
        observed = np.bincount(level, uses) / reviews
        for row in zip(present.tolist(), reviews.tolist(), regression.by_level(uses), observed):
            rows.append((name, row[0], row[1], *row[2], row[3]))
    schema = {"convention": pl.String, "level": pl.Int32, "reviews": pl.Int64}
    schema |= dict.fromkeys((*_ESTIMATES, "observed"), pl.Float64)
    frame = pl.DataFrame(rows, schema, orient="row")
    return frame.with_columns(pl.col("share", "low", "high").clip(0, 1))


def _shared_reviews(log: Log, usage: Usage) -> tuple[np.ndarray, np.ndarray]:
    ours, theirs = (
        pl.DataFrame({"row": side.row}).with_row_index(name)
        for name, side in [("ours", log), ("theirs", usage)]
    )
    both = ours.join(theirs, on="row", maintain_order="left")
    here, there = both["ours"].to_numpy(), both["theirs"].to_numpy()
    if len(here) == 0 or (log.time[here] != usage.time[there]).any():
        raise DataError(
            "This usage does not hold the reviews that the model was fitted on. "
            "Call find_usage on the same log."
        )
    return here, there


class _WithinUsers:
    """Least squares on levels and a calendar curve, with a constant for each user."""

    def __init__(self, user: np.ndarray, level: np.ndarray, time: np.ndarray) -> None:
        count, levels = len(user), level.max() + 1
        knots = knots_at(time, min(2 + count // _REVIEWS_A_KNOT, MOST_KNOTS))
        knot, share = between_knots(time, knots)
        loads = np.column_stack([np.ones(count), 1 - share, share])
        columns = np.column_stack([level, levels + knot, levels + knot + 1])
        self._design = sparse.csr_matrix(
            (loads.ravel(), columns.ravel(), 3 * np.arange(count + 1)), (count, levels + len(knots))
        )
        self._user, self._size = user, np.bincount(user)
        sums = self._by_user(np.ones(count))
        gram = (self._design.T @ self._design).toarray() - sums.T @ (sums / self._size[:, None])
        # Levels are measured from their mean over all reviews, and then from the first level.
        unit = np.eye(levels, len(gram))
        self._contrasts = np.vstack([unit - np.bincount(level) / count @ unit, unit - unit[0]])
        strength, directions = np.linalg.eigh(gram)
        known = strength > 1e-9 * count
        self._inverse = directions[:, known] / strength[known] @ directions[:, known].T
        self._separable = np.abs(self._contrasts @ directions[:, ~known]).max(axis=1) < 1e-6

    def by_level(self, values: np.ndarray) -> list[tuple[float | None, ...]]:
        """For each level its mean and its change from the first, each with its bounds."""
        terms = self._inverse @ (self._design.T @ self._centred(values))
        residual = self._centred(values - self._design @ terms)
        influence = self._by_user(residual) @ (self._inverse @ self._contrasts.T)
        estimates, levels = self._contrasts @ terms, len(self._contrasts) // 2
        estimates[:levels] += values.mean()
        influence[:, :levels] += np.bincount(self._user, values - values.mean())[:, None] / len(
            values
        )
        intervals = [
            clustered_interval(float(estimate), moves) if separable else (None, None, None)
            for estimate, moves, separable in zip(estimates, influence.T, self._separable)
        ]
        return [(*mean, *change) for mean, change in zip(intervals[:levels], intervals[levels:])]

    def _centred(self, values: np.ndarray) -> np.ndarray:
        return values - (np.bincount(self._user, values) / self._size)[self._user]

    def _by_user(self, values: np.ndarray) -> np.ndarray:
        """Each user's sum of their rows of the design, times ``values``."""
        design = self._design
        shape = len(self._size), design.shape[1]
        cell = np.repeat(self._user * shape[1], 3) + design.indices
        return np.bincount(cell, design.data * np.repeat(values, 3), shape[0] * shape[1]).reshape(
            shape
        )
