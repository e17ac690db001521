"""Sums over each owner's strictly earlier reviews, fading with time or with rank."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from snapexposure.runtime.compiling import kernel

DAY = 86_400 * 10**9


class Decay(NamedTuple):
    """An earlier review weighs ``exp(-gap / days - reviews between / ranks)``."""

    days: float = np.inf
    ranks: float = np.inf


NO_DECAY = Decay()
LATEST_ONLY = Decay(ranks=1e-9)


def earlier_sums(
    owner: np.ndarray,
    time: np.ndarray,
    values: Sequence[np.ndarray],
    decays: Sequence[Decay],
    wanted: np.ndarray,
) -> np.ndarray:
    """Weighted sums of shape (1 + values, decays, wanted reviews). The first sums the weights.

    Reviews are in time order. One whose owner is negative has no history.
    """
    days, ranks = np.array(decays, float).T
    columns = np.stack([np.ones(len(time)), *values], axis=1, dtype=float)
    out = np.zeros((columns.shape[1], len(decays), np.count_nonzero(wanted)))
    _earlier_sums(owner, time, columns, 1 / (days * DAY), np.exp(-1 / ranks), wanted, out)
    return out


@kernel()
def _earlier_sums(
    owner: np.ndarray,
    time: np.ndarray,
    values: np.ndarray,
    time_rate: np.ndarray,
    rank_factor: np.ndarray,
    wanted: np.ndarray,
    out: np.ndarray,
) -> None:
    columns, decays = values.shape[1], len(time_rate)
    owners = 1
    for who in owner:
        owners = max(owners, who + 1)
    sums = np.zeros((owners, decays, columns))
    updated = np.full(owners, time[0] if len(time) else 0)
    start = line = 0
    while start < len(time):
        stop = start + 1
        while stop < len(time) and time[stop] == time[start]:
            stop += 1
        # All the tied reviews read before any of them is counted.
        for review in range(start, stop):
            who = owner[review]
            if who >= 0:
                gap, updated[who] = time[review] - updated[who], time[review]
                for decay in range(decays):
                    fading = np.exp(-gap * time_rate[decay]) if time_rate[decay] else 1.0
                    for column in range(columns):
                        sums[who, decay, column] *= fading
                        if wanted[review]:
                            out[column, decay, line] = sums[who, decay, column]
            line += wanted[review]
        for review in range(start, stop):
            for decay in range(decays if owner[review] >= 0 else 0):
                for column in range(columns):
                    sums[owner[review], decay, column] *= rank_factor[decay]
        for review in range(start, stop):
            for decay in range(decays if owner[review] >= 0 else 0):
                for column in range(columns):
                    sums[owner[review], decay, column] += values[review, column]
        start = stop
