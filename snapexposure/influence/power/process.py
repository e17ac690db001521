"""Outcomes like a log's own, drawn afresh with a known effect along its own edges."""

from __future__ import annotations

import numpy as np
from scipy.special import logit, softmax

from snapexposure.data.canonical_order import canonical_order, numbered_in_order
from snapexposure.data.ids import with_authors
from snapexposure.data.log import Log
from snapexposure.influence.power.transmission import Draws, pass_on
from snapexposure.influence.shuffles import UserShuffle
from snapexposure.influence.study import Study
from snapexposure.runtime.errors import DataError

# The habits that a user may have, in log-odds. They are closest together around zero.
_HABITS = 0.4 * np.sinh(np.linspace(-3.5, 3.5, 25))
_ROUNDS = 100
_SURE = 1e-9


class DataProcess:
    """One outcome with its products, periods and users' habits as they are, and nothing copied."""

    def __init__(self, study: Study, name: str) -> None:
        self._frozen_graph = study.graph
        self._real = study.outcomes[name]
        if np.isnan(self._real).all():
            raise DataError(
                f"No review has a value of {name!r}, so no effect can be planted in it."
            )
        self._expected = study.expected(name)
        self._leanings: _Habits | _Excesses = (
            _Excesses(study.usage, self._real - self._expected)
            if study.settings.of_numbers
            else _Habits(study.usage, self._real, self._expected)
        )

    def planted(self, effects: np.ndarray, rng: np.random.Generator) -> list[np.ndarray]:
        """An outcome for each effect. All are passed on together, so any edges are listed once."""
        draws = Draws(
            values=np.empty((len(self._real), len(effects)), np.float32),
            effects=effects.astype(np.float32),
            is_known=~np.isnan(self._real),
            are_uses=self._real.dtype == bool,
        )
        for column in draws.values.T:
            column[:] = self._leanings.draw(rng)
        if draws.are_uses:
            # Less the average effect, so that the term stays about as common as it is.
            draws.values[:] -= draws.effects * self._real.mean()
        pass_on(self._frozen_graph, draws)
        if draws.are_uses:
            return [column > 0 for column in draws.values.T]
        expected = np.where(draws.is_known, self._expected, np.nan)
        return [expected + excess for excess in draws.values.T]


class _Habits:
    """Draws of a convention's log-odds, with noise, in which users are as unequal as they are.

    Fitted habits are shrunk, and would leave the instrument less to go on than the log does.
    So each user's is drawn from what their reviews allow, given how all users' habits are spread.
    """

    def __init__(self, log: Log, uses: np.ndarray, chance: np.ndarray) -> None:
        self._order = canonical_order(log)
        author = numbered_in_order(with_authors(log.user), self._order)
        self._log_odds, self._author = logit(chance.clip(_SURE, 1 - _SURE)), author
        log_likelihood = np.outer(np.bincount(author, uses), _HABITS)
        for column, habit in zip(log_likelihood.T, _HABITS):
            column -= np.bincount(author, np.logaddexp(0, self._log_odds + habit))
        likelihood = softmax(log_likelihood, axis=1)
        shares = softmax(-(_HABITS**2) / 2) * np.gradient(_HABITS)
        for _ in range(_ROUNDS):
            shares = shares * (likelihood.T @ (1 / (likelihood @ shares))) / len(likelihood)
        self._up_to = np.cumsum(likelihood * shares, axis=1)

    def draw(self, rng: np.random.Generator) -> np.ndarray:
        lot = rng.random(len(self._up_to)) * self._up_to[:, -1]
        habit = _HABITS[np.sum(self._up_to < lot[:, None], axis=1)]
        noise = np.empty(len(self._order))
        noise[self._order] = rng.logistic(size=len(noise))
        return self._log_odds + habit[self._author] + noise


class _Excesses:
    """Draws of a number's excess, each user's own dealt out again among their reviews."""

    def __init__(self, log: Log, excess: np.ndarray) -> None:
        self._shuffle, self._excess = UserShuffle(log, ~np.isnan(excess)), np.nan_to_num(excess)

    def draw(self, rng: np.random.Generator) -> np.ndarray:
        return self._excess[self._shuffle.sources(rng)]
