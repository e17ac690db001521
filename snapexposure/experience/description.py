"""What fitted levels say about products and about wording."""

from __future__ import annotations

import numpy as np
import polars as pl

from snapexposure.data.intervals import clustered_mean
from snapexposure.data.usage import Usage, require_usage
from snapexposure.experience.history import History
from snapexposure.experience.kernels import Parameters
from snapexposure.runtime.errors import DataError


def product_gains(parameters: Parameters, history: History) -> np.ndarray:
    """Each product's value to the average reviewer at the last level, less that at the first."""
    offset, users, products = parameters
    weights = np.bincount(history.user[history.rated & (history.user >= 0)], minlength=len(users))
    average = np.tensordot(weights / np.maximum(weights.sum(), 1), users, axes=1)
    affinity = (products[:, :, 1:] * average[:, 1:]).sum(axis=2)
    value = offset + average[:, 0] + products[:, :, 0] + affinity
    return value[:, -1] - value[:, 0]


def acquired_tastes(
    history: History, level: np.ndarray, n_levels: int, gain: np.ndarray, min_ratings: int
) -> pl.DataFrame:
    columns = {"product": history.product_ids[: len(gain)], "gain": gain}
    for name, end in [("beginner", 0), ("experienced", n_levels - 1)]:
        at_end = history.rated & (level == end)
        count = np.bincount(history.product[at_end], minlength=len(gain))
        total = np.bincount(history.product[at_end], history.rating[at_end], len(gain))
        columns |= {f"{name}_mean": total / np.maximum(count, 1), f"{name}_ratings": count}
    enough = pl.min_horizontal("beginner_ratings", "experienced_ratings") >= min_ratings
    return pl.DataFrame(columns).filter(enough).sort("gain", descending=True, maintain_order=True)


def convention_use(history: History, level: np.ndarray, usage: Usage) -> pl.DataFrame:
    require_usage(usage)
    _, ours, theirs = np.intersect1d(history.row, usage.row, return_indices=True)
    if len(ours) == 0 or (history.time[ours] != usage.time[theirs]).any():
        raise DataError(
            "This usage does not hold the reviews that the model was fitted on. "
            "Call find_usage on the same log."
        )
    level, user = level[ours], history.user[ours]
    lines = []
    for name in usage.names:
        uses = usage.uses(name)[theirs].astype(float)
        for value in np.unique(level):
            here = level == value
            lines.append(
                (name, int(value), int(here.sum()), *clustered_mean(uses[here], user[here]))
            )
    schema = {"convention": pl.String, "level": pl.Int32, "reviews": pl.Int64}
    schema |= dict.fromkeys(("share", "low", "high"), pl.Float64)
    return pl.DataFrame(lines, schema, orient="row").with_columns(pl.col("low", "high").clip(0, 1))
