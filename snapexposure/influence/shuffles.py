"""Copies of a number that keep everything about it but what could have passed between reviews."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

import numpy as np

from snapexposure.data.ids import with_authors
from snapexposure.data.timeline import stable_order
from snapexposure.influence.study import Study


class Shuffles(Mapping[str, np.ndarray]):
    """Some shuffles of each of a study's numbers, drawn when they are needed.

    A review keeps what its product, period and controls explain, and takes the rest from another
    review by its user. So habits and the order of writers stay as they are.
    """

    def __init__(self, study: Study, count: int, seed: int) -> None:
        self._authors, self._seed = with_authors(study.usage.user), seed
        self._numbers = study.outcomes
        self._expected = {name: _expected(study, name) for name in study.outcomes}
        self._sources = {
            f"{name}, shuffle {draw}": (name, draw)
            for name in study.outcomes
            for draw in range(1, count + 1)
        }

    def __getitem__(self, label: str) -> np.ndarray:
        name, draw = self._sources[label]
        excess = self._numbers[name] - self._expected[name]
        known = np.random.default_rng([self._seed, draw]).permutation(
            np.flatnonzero(~np.isnan(excess))
        )
        excess[known] = excess[known[_next_by_user(self._authors[known])]]
        return self._expected[name] + excess

    def __iter__(self) -> Iterator[str]:
        return iter(self._sources)

    def __len__(self) -> int:
        return len(self._sources)


def _expected(study: Study, name: str) -> np.ndarray:
    numbers = study.outcomes[name]
    return numbers if np.isnan(numbers).all() else study.expected(name)


def _next_by_user(user: np.ndarray) -> np.ndarray:
    """For each entry, its user's next, going round. Users with only one share a round."""
    circle = np.where(np.bincount(user)[user] > 1, user + 1, 0)
    order = stable_order(circle)
    is_first = np.diff(circle[order], prepend=-1) != 0
    is_last = np.roll(is_first, -1)
    following = np.empty_like(order)
    following[order] = np.roll(order, -1)
    following[order[is_last]] = order[is_first]
    return following
