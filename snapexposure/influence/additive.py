"""The no-contagion model of a number: additive in its own units."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from snapexposure.influence.factors import Factor
from snapexposure.influence.layout import ROUNDS, Layout, UserSums
from snapexposure.influence.residuals import Residuals
from snapexposure.runtime.compiling import kernel

_USER_RIDGE = 3.0  # In reviews: users' habits are taken to have a third of the noise's variance.
_VARIANCE_PRIOR = 20  # In reviews, for the noise on one page.


class NumberFit:
    """A :class:`~snapexposure.influence.residuals.Fit` of a number, of which NaN is missing.

    All but ``stranger`` are in standard deviations of the residuals, so numbers can be pooled.
    """

    def __init__(self, layout: Layout, controls: Sequence[Factor], numbers: np.ndarray) -> None:
        self._layout = layout
        self._is_known = ~np.isnan(numbers)
        self._weight = self._is_known.take(layout.listing)
        user = layout.user._replace(ridge=_USER_RIDGE)
        self._factors = [*controls, layout.period, layout.product, user]
        self._counts = [
            _totals(self._weight, self._weight, one.codes, one.size) for one in self._factors
        ]

        mean = np.mean(numbers, where=self._is_known)
        centred = np.where(self._is_known, numbers - mean, 0)
        stranger, own_effect, users, pull = self._fitted(centred)
        revisits = UserSums(pull[layout.revisits], self._weight[layout.revisits])
        habit = own_effect.copy()
        habit[layout.revisit_listings] = layout.effects_elsewhere(users, revisits)

        self.stranger = mean + stranger
        excess = centred - stranger
        residual = (excess - own_effect) * self._is_known
        noise = np.sqrt(residual @ residual / np.count_nonzero(self._is_known))
        scale = self._is_known / (noise or 1)
        self.residual = residual * scale
        self.excess = excess * scale
        self.habit = habit * scale
        self.variance = self._variance_by_place()

    def residuals(self, at: np.ndarray | slice) -> Residuals:
        if isinstance(at, slice):
            return Residuals(self.residual, self.variance)
        variance = self.variance[at]
        residual = _centred(self.residual[at], variance > 0)
        return Residuals(residual, variance * (residual @ residual / variance.sum()))

    def absorbing(self, exposure: np.ndarray) -> np.ndarray:
        centred = _centred(exposure, self._is_known)
        fit = self._fitted(centred)
        return centred - fit.stranger - fit.own_effect

    def push(self, exposure: np.ndarray, counted: Residuals) -> np.ndarray:
        return _centred(exposure, counted.variance > 0)

    def _fitted(self, values: np.ndarray) -> _Additive:
        """Penalised least squares, one factor at a time. The last is the user."""
        layout, weight = self._layout, self._weight
        given = values.take(layout.listing)
        left = given.copy()
        effects = [np.zeros(factor.size) for factor in self._factors]
        moved, change = self._factors[0].codes, np.zeros(self._factors[0].size)
        for _ in range(ROUNDS):
            for factor, count, effect in zip(self._factors, self._counts, effects):
                surplus = _move_and_total(left, weight, (moved, change), factor.codes, factor.size)
                moved, change = factor.codes, factor.step(effect, surplus, count)
                effect += change
        # The users' last step was never applied, so this undoes only the ones before it.
        left += (effect - change).take(factor.codes)
        pull = left * weight
        users = UserSums(_totals(left, weight, factor.codes, factor.size), count + factor.ridge)
        own_effect = _leave_out(layout.fitted_as, factor.codes, users, UserSums(pull, weight))
        return _Additive((given - left).take(layout.fitted_as), own_effect, users, pull)

    def _variance_by_place(self) -> np.ndarray:
        """People agree far more about some products than about others."""
        place = self._layout.place
        size = int(place[-1]) + 1
        squares = _totals(self.residual**2, self._is_known, place, size)
        counts = _totals(self._is_known, self._is_known, place, size)
        variance = (squares + _VARIANCE_PRIOR) / (counts + _VARIANCE_PRIOR)
        return variance.take(place) * self._is_known


class _Additive(NamedTuple):
    stranger: np.ndarray
    """For each listing, the fit with no user effect."""
    own_effect: np.ndarray
    """For each listing, its user's effect without that review."""
    users: UserSums
    pull: np.ndarray
    """Each fitted review's part of its user's sum."""


def _centred(values: np.ndarray, is_known: np.ndarray) -> np.ndarray:
    return (values - np.mean(values, where=is_known)) * is_known


@kernel()
def _totals(values: np.ndarray, weight: np.ndarray, codes: np.ndarray, size: int) -> np.ndarray:
    totals = np.zeros(size)
    for review in range(len(values)):
        totals[codes[review]] += values[review] * weight[review]
    return totals


@kernel()
def _move_and_total(
    left: np.ndarray,
    weight: np.ndarray,
    step: tuple[np.ndarray, np.ndarray],
    codes: np.ndarray,
    size: int,
) -> np.ndarray:
    """Take one factor's step off what is left, and total that by the next factor's codes."""
    moved, change = step
    totals = np.zeros(size)
    for review in range(len(left)):
        left[review] -= change[moved[review]]
        totals[codes[review]] += left[review] * weight[review]
    return totals


@kernel(error_model="numpy")
def _leave_out(
    fitted_as: np.ndarray, user: np.ndarray, users: UserSums, reviews: UserSums
) -> np.ndarray:
    own_effect = np.empty(len(fitted_as))
    for listing in range(len(fitted_as)):
        review = fitted_as[listing]
        pull = users.pull[user[review]] - reviews.pull[review]
        own_effect[listing] = pull / (users.weight[user[review]] - reviews.weight[review])
    return own_effect
