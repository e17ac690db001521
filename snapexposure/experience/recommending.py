"""Ranking the products that a user has not reviewed."""

from __future__ import annotations

import numpy as np
import polars as pl

from snapexposure.data.ids import NO_CODE
from snapexposure.data.log import Log
from snapexposure.experience.parameters import Parameters


class Recommender:
    """What every recommendation needs, worked out once."""

    def __init__(self, log: Log, parameters: Parameters, today: np.ndarray) -> None:
        """``today`` is what the calendar adds to each product at the end of the log."""
        self._log, self._parameters, self._today = log, parameters, today
        self._timeline = log.by_user
        self._codes = {user: code for code, user in enumerate(log.user_ids)}
        self._products_at: dict[int, np.ndarray] = {}

    def codes(self, users: pl.Series) -> np.ndarray:
        return np.array([self._codes.get(user, NO_CODE) for user in users], np.int32)

    def best(self, user: int, level: int, top: int) -> tuple[np.ndarray, np.ndarray]:
        """The codes of the best unseen products, and their standardised ratings."""
        offset, users, products = self._parameters
        if level not in self._products_at:
            self._products_at[level] = products[:, level].T.copy()
        terms = self._products_at[level]
        values = offset[level] + terms[0] + self._today
        if 0 <= user < len(users):
            values += users[user, level, 0] + np.einsum("f,fp", users[user, level, 1:], terms[1:])
        seen = self._reviewed_by(user)
        values[seen[seen < len(values)]] = -np.inf
        lowest = np.partition(values, -top)[-top] if top < len(values) else -np.inf
        chosen = np.flatnonzero((values >= lowest) & (values > -np.inf))
        chosen = chosen[np.argsort(-values[chosen], kind="stable")[:top]]
        return chosen, values[chosen]

    def _reviewed_by(self, user: int) -> np.ndarray:
        if user == NO_CODE:
            return np.empty(0, np.int32)
        timeline = self._timeline
        first, stop = timeline.reviews_before[timeline.first_of_owner[user : user + 2]]
        return self._log.product[timeline.members[first:stop]]
