"""Clocks: the sequences of ratings along which levels may only rise."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from snapexposure.data.timeline import Groups, simultaneous_groups
from snapexposure.experience.settings import Penalties, clock_of


@dataclass(frozen=True, eq=False)
class Clocks:
    """The timeline of each user, or of the whole site. A *tick* is its ratings at one time.

    A tick has one level, and a *path* is an array of every tick's level.
    """

    per_user: bool
    ticks: Groups

    @classmethod
    def of(cls, schedule: str, user: np.ndarray, time: np.ndarray) -> Clocks:
        """The clocks of ratings that are in time order."""
        per_user = clock_of(schedule) == "user"
        return cls(per_user, simultaneous_groups(user if per_user else np.zeros_like(user), time))

    @property
    def tick(self) -> np.ndarray:
        """Each rating's tick."""
        return self.ticks.of_review

    @cached_property
    def size(self) -> np.ndarray:
        """The ratings in each tick."""
        return np.diff(self.ticks.reviews_before).astype(np.int64)

    @cached_property
    def start(self) -> np.ndarray:
        """The first tick of each clock that has one, and then the number of ticks."""
        return np.unique(self.ticks.first_of_owner).astype(np.int64)

    def length(self) -> np.ndarray:
        """For each tick, the number of ratings on its clock."""
        return np.repeat(np.add.reduceat(self.size, self.start[:-1]), np.diff(self.start))

    def earlier(self) -> np.ndarray:
        """For each tick, the number of strictly earlier ratings on its clock."""
        before = self.ticks.reviews_before.astype(np.int64)
        return before[:-1] - before[self.ticks.first_of_owner[self.ticks.owner]]

    def uniform_path(self, levels: int) -> np.ndarray:
        """Equal shares: with ``k`` of ``n`` ratings strictly earlier, ``levels * k // n``."""
        return (levels * self.earlier() // self.length()).astype(np.int32)

    def prior_costs(self, levels: int, penalties: Penalties) -> np.ndarray:
        """What ``pull`` and ``climb`` charge each tick for each level."""
        level = np.arange(levels)
        weight = penalties.pull * self.size / self.length() ** 2
        costs = weight[:, None] * (level - self.uniform_path(levels)[:, None]) ** 2
        # Levels never fall, so those gained are the last tick's less the first one's.
        costs[self.start[1:] - 1] += penalties.climb * level
        costs[self.start[:-1]] -= penalties.climb * level
        return costs

    def latest_tick(self, user: np.ndarray, time: np.ndarray) -> np.ndarray:
        """The last tick at or before each time on that user's clock, or -1 if there is none."""
        clock = user if self.per_user else np.zeros_like(user)
        first = self.ticks.first_of_owner
        known = (clock >= 0) & (clock < len(first) - 1)
        earliest, stop = (
            np.where(known, first.take(clock + end, mode="clip"), 0) for end in (0, 1)
        )
        start = earliest
        while (searching := start < stop).any():  # A binary search of every clock at once.
            middle = start + (stop - start) // 2
            passed = searching & (self.ticks.time.take(middle, mode="clip") <= time)
            start, stop = np.where(passed, middle + 1, start), np.where(passed, stop, middle)
        return np.where(start > earliest, start - 1, -1)


def levels_at(path: np.ndarray, tick: np.ndarray) -> np.ndarray:
    """The level of each tick, and the first level for -1."""
    return np.where(tick < 0, np.int32(0), path[tick])
