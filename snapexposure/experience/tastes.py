"""Which products gain with experience."""

from __future__ import annotations

import numpy as np
import polars as pl

from snapexposure.data.log import Log


def acquired_tastes(
    log: Log,
    level: np.ndarray,
    n_levels: int,
    gains: np.ndarray,
    drift: np.ndarray,
    min_ratings: int,
) -> pl.DataFrame:
    size, rated = len(gains), ~np.isnan(log.rating)
    columns = {"product": log.product_ids[:size], **dict(zip(("gain", "low", "high"), gains.T))}
    columns["drift"] = drift
    for name, end in [("beginner", 0), ("experienced", n_levels - 1)]:
        at_end = rated & (level == end)
        count = np.bincount(log.product[at_end], minlength=size)
        total = np.bincount(log.product[at_end], log.rating[at_end], size)
        columns |= {f"{name}_mean": total / np.maximum(count, 1), f"{name}_ratings": count}
    enough = pl.min_horizontal("beginner_ratings", "experienced_ratings") >= min_ratings
    return pl.DataFrame(columns).filter(enough).sort("gain", descending=True, maintain_order=True)
