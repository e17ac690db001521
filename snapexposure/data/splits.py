"""Choosing which reviews to hold out."""

from __future__ import annotations

import numpy as np

from snapexposure.data.timeline import group_bounds
from snapexposure.runtime.errors import DataError, require_between, require_choice
from snapexposure.runtime.randomness import Rng, seed_from

SPLITS = ("time", "user-latest", "random")


def held_out(
    time: np.ndarray, user: np.ndarray, *, split: str, test_share: float, rng: Rng
) -> np.ndarray:
    """Mark the test rows among reviews in time order. ``user`` is a code, -1 for none."""
    require_choice("split", split, SPLITS)
    require_between("test_share", test_share, 0, 1)
    generator = np.random.default_rng(seed_from(rng))
    if split == "time":
        test = np.arange(len(time)) >= time_cut(time, test_share)
    elif split == "random":
        test = generator.permutation(len(time)) < round(test_share * len(time))
    else:
        test = _latest_of_each_user(time, user, test_share, generator)
    if test.all() or not test.any():
        raise DataError(
            f"The {split} split with test_share={test_share:g} leaves one side empty "
            f"(reviews: {len(time):,}, distinct times: {len(np.unique(time)):,})."
        )
    return test


def time_cut(time: np.ndarray, test_share: float) -> int:
    """The first test position: the change of time nearest to the wanted share.

    Each time falls on one side. If all times are equal there is no cut, and all rows train.
    """
    changes = group_bounds(time)[1:-1]
    if len(changes) == 0 or test_share == 0:
        return len(time)
    if test_share == 1:
        return 0
    return int(changes[np.abs(changes - (1 - test_share) * len(time)).argmin()])


def _latest_of_each_user(
    time: np.ndarray, user: np.ndarray, test_share: float, generator: np.random.Generator
) -> np.ndarray:
    order = np.lexsort((generator.random(len(time)), time, user))
    sizes = np.bincount(user + 1)
    sizes_held_out = np.floor(sizes * test_share + 1e-9)
    sizes_held_out[:1] = 0  # A review with no user is its author's only one.
    later_reviews = np.repeat(np.cumsum(sizes), sizes) - 1 - np.arange(len(time))
    test = np.empty(len(time), bool)
    test[order] = later_reviews < np.repeat(sizes_held_out, sizes)
    return test
