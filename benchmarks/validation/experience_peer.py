"""The recommender's peer: myfm, a Bayesian factorisation machine, with inputs for time."""

from __future__ import annotations

import time

import myfm
import numpy as np
import polars as pl
from scipy import sparse

import snapexposure as sx

RANK, ITERATIONS, BURN_IN = 8, 150, 10
INPUTS = {
    "plain": ("user", "product"),
    "calendar": ("user", "product", "calendar"),
    "count": ("user", "product", "count"),
    "calendar, count": ("user", "product", "calendar", "count"),
    "all": ("user", "product", "calendar", "count", "day"),
}


def one_hot(keys: pl.Series, n_train: int) -> sparse.csr_matrix:
    """A column for each key among the training rows, which come first."""
    known = keys[:n_train].drop_nulls().unique(maintain_order=True)
    column = keys.replace_strict(known, range(len(known)), default=-1).to_numpy()
    rows = np.flatnonzero(column >= 0)
    return sparse.csr_matrix((np.ones(len(rows)), (rows, column[rows])), (len(keys), len(known)))


def hats(values: np.ndarray, n_train: int, count: int) -> sparse.csr_matrix:
    """Linear interpolation between knots at the training rows' quantiles."""
    knots = np.unique(np.quantile(values[:n_train], np.linspace(0, 1, count)))
    columns = [np.interp(values, knots, unit) for unit in np.eye(len(knots))]
    return sparse.csr_matrix(np.column_stack(columns))


def peer_predictions(
    train: sx.Reviews, test: sx.Reviews, inputs: tuple[str, ...]
) -> tuple[np.ndarray, float]:
    """A prediction for each test rating, and the CPU-seconds of the fit alone."""
    both, n = pl.concat([train.frame, test.frame]), len(train)
    count = both.select(pl.col("time").rank("min").over("user")).to_series().to_numpy()
    day = both["user"] + both["time"].dt.date().cast(pl.String)
    blocks = {
        "user": one_hot(both["user"], n),
        "product": one_hot(both["product"], n),
        "calendar": hats(both["time"].to_physical().to_numpy().astype(float), n, 10),
        "count": hats(np.log(count), n, 5),
        "day": one_hot(day, n),
    }
    design = sparse.hstack([blocks[name] for name in inputs], format="csr")
    rating = train.frame["rating"].to_numpy()
    started = time.process_time()
    machine = myfm.MyFMRegressor(rank=RANK, random_seed=0).fit(
        design[:n],
        rating,
        n_iter=ITERATIONS,
        n_kept_samples=ITERATIONS - BURN_IN,
        group_shapes=[blocks[name].shape[1] for name in inputs],
    )
    seconds = time.process_time() - started
    return machine.predict(design[n:]).clip(rating.min(), rating.max()), seconds
