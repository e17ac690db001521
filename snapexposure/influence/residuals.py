"""The no-contagion model: a review's chance of use, given its user, product, period and length."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from snapexposure.data.ids import with_authors
from snapexposure.data.log import Log
from snapexposure.data.timeline import periods
from snapexposure.influence.copies import Copies, find_copies
from snapexposure.influence.visits import repeat_visits
from snapexposure.runtime.compiling import kernel

_PERIODS = 20
_LENGTH_BAND = 0.1  # In the logarithm, so each band is about a tenth longer than the last.
_ROUNDS = 4
_RIDGE = 1.0  # A standard normal prior on the effect of each user, product and period.
_SMOOTHING = 25.0  # Neighbouring bands of length differ by about 0.2.
_LONGEST_STEP = 1.5  # Newton's step overshoots where a convention is rare.


class Residuals(NamedTuple):
    """The first four fields of a :class:`Fit`, which follow from the uses and their chances."""

    uses: np.ndarray
    chance: np.ndarray
    residual: np.ndarray
    variance: np.ndarray

    @classmethod
    def of(cls, uses: np.ndarray, chance: np.ndarray) -> Residuals:
        return cls(uses, chance, uses - chance, chance * (1 - chance))


class Fit(NamedTuple):
    """An entry a review, page by page, as in ``log.by_product.members``."""

    uses: np.ndarray
    chance: np.ndarray
    """With the user's effect fitted on their other reviews."""
    residual: np.ndarray
    variance: np.ndarray
    stranger: np.ndarray
    """The chance with no user effect."""
    habit: np.ndarray
    """What the user's effect, fitted on other products only, adds to that."""
    doubt: np.ndarray
    """The variance, in log-odds, of what the other reviews leave unknown of the user's effect."""


class NoContagionModel:
    """Additive log-odds for length, period, product and user. It serves every convention."""

    def __init__(self, log: Log, copies: Copies | None = None) -> None:
        copies = copies or find_copies(log)
        is_original = copies.once(np.ones(len(log), bool))
        self._members = members = log.by_product.members.astype(np.intp)
        self._reviews = members[is_original[members]]
        position = np.empty(len(log), np.intp)
        position[self._reviews] = np.arange(len(self._reviews))
        position[copies.listing] = position[copies.original]
        self._fitted_as = slice(None) if is_original.all() else position[members]

        period = np.zeros(len(log), np.int32)
        period[is_original] = periods(log.time[is_original], _PERIODS)
        band = (np.log1p(log.length) / _LENGTH_BAND).astype(np.int32)
        factors = band - band.min(), period, log.product, with_authors(log.user)
        # Unsigned codes spare the kernel a check for negative positions.
        self._factors = [codes[self._reviews].astype(np.uint32) for codes in factors]
        self._sizes = [int(codes.max()) + 1 for codes in self._factors]
        self._repeat_visits = repeat_visits(self._factors[3], self._factors[2])
        differences = np.diff(np.eye(self._sizes[0]), axis=0)
        self._roughness = _SMOOTHING * differences.T @ differences

    def fit(self, uses: np.ndarray) -> Fit:
        """Fit one convention, from whether each review, in time order, uses it."""
        chance, *of_user = (
            values[self._fitted_as] for values in self._chances(uses[self._reviews])
        )
        return Fit(*Residuals.of(uses[self._members], chance), *of_user)

    def _chances(self, used: np.ndarray) -> tuple[np.ndarray, ...]:
        if used.all() or not used.any():
            return used.astype(float), used.astype(float), *np.zeros((2, len(used)))
        odds, effect, total_pull, total_variance = self._fitted(used)
        user, (again, visit) = self._factors[-1], self._repeat_visits
        fitted, at = odds[again] / (1 + odds[again]), user[again]
        variance = fitted * (1 - fitted)
        pull = used[again] - fitted + variance * effect[at]
        effect_elsewhere = (total_pull[at] - np.bincount(visit, pull)[visit]) / (
            total_variance[at] - np.bincount(visit, variance)[visit]
        )

        # Exponentials are many times faster in 32 bits, and precise enough.
        own_effect, doubt = np.empty(len(used), np.float32), np.empty(len(used))
        by_user = np.c_[effect, np.exp(-effect), total_pull, total_variance]
        _leave_out(odds, used, user, by_user, own_effect, doubt)
        elsewhere = _as_chance(odds[again] * np.exp(effect_elsewhere))
        chance = _as_chance(odds * np.exp(own_effect, out=own_effect))
        stranger = _as_chance(odds)
        habit = chance - stranger
        habit[again] = elsewhere - stranger[again]
        # Where past habits foretell less than the prior says, users differ less than it says.
        doubt *= np.clip(habit @ (used - stranger) / (habit @ habit + _RIDGE), 0, 1)
        return levelled(chance, int(np.count_nonzero(used))), stranger, habit, doubt

    def _fitted(self, used: np.ndarray) -> tuple[np.ndarray, ...]:
        """Each review's odds and each user's effect, by Newton steps on one factor at a time.

        Near the fit, a user's effect is the ratio of two sums over their reviews, of pull and of
        variance. These come last, so that reviews can be taken out of them.
        """
        at = np.flatnonzero(used)
        counts = [np.bincount(c[at], minlength=n) for c, n in zip(self._factors, self._sizes)]
        effects = [np.zeros(size) for size in self._sizes]
        odds = np.full(len(used), len(at) / (len(used) - len(at)))
        moved, change = self._factors[0], np.ones(self._sizes[0])
        for _ in range(_ROUNDS):
            for codes, count, effect in zip(self._factors, counts, effects):
                expected, curvature = np.zeros((2, len(effect)))
                _move_and_total(odds, moved, change, codes, expected, curvature)
                if effect is effects[0]:
                    slope = count - expected - self._roughness @ effect
                    step = np.linalg.solve(np.diag(curvature) + self._roughness, slope)
                else:
                    step = (count - expected - _RIDGE * effect) / (curvature + _RIDGE)
                effect += step.clip(-_LONGEST_STEP, _LONGEST_STEP, out=step)
                moved, change = codes, np.exp(step)
        expected, variance = np.zeros((2, len(effect)))
        _move_and_total(odds, moved, change, codes, expected, variance)
        return odds, effect, count - expected + variance * effect, variance + _RIDGE


def levelled(chance: np.ndarray, count: float) -> np.ndarray:
    """The chances, with their log-odds moved by one amount until they add up to about ``count``."""
    for _ in range(2 * _ROUNDS):
        step = (count - chance.sum()) / (chance @ (1 - chance))
        if abs(step) < 0.01:
            break
        raised = chance * np.exp(np.clip(step, -_LONGEST_STEP, _LONGEST_STEP))
        chance = raised / (raised + 1 - chance)
    return chance


def _as_chance(odds: np.ndarray) -> np.ndarray:
    odds /= 1 + odds
    return odds


@kernel(error_model="numpy")
def _move_and_total(
    odds: np.ndarray,
    moved: np.ndarray,
    change: np.ndarray,
    codes: np.ndarray,
    expected: np.ndarray,
    curvature: np.ndarray,
) -> None:
    """Apply one factor's step, and total chance and variance by the next factor's codes."""
    for review in range(len(odds)):
        now = odds[review] * change[moved[review]]
        odds[review] = now
        against = 1 / (1 + now)
        expected[codes[review]] += now * against
        curvature[codes[review]] += now * against * against


@kernel(error_model="numpy")
def _leave_out(
    odds: np.ndarray,
    used: np.ndarray,
    user: np.ndarray,
    by_user: np.ndarray,
    own_effect: np.ndarray,
    doubt: np.ndarray,
) -> None:
    """Take the user's effect out of the odds, and work it out again without the review."""
    for review in range(len(odds)):
        at, against = user[review], 1 / (1 + odds[review])
        variance = against * (1 - against)
        pull = (against if used[review] else against - 1) + variance * by_user[at, 0]
        odds[review] *= by_user[at, 1]
        doubt[review] = 1 / (by_user[at, 3] - variance)
        own_effect[review] = (by_user[at, 2] - pull) * doubt[review]
