"""The no-contagion model of a convention: additive log-odds of use."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from snapexposure.influence.factors import RIDGE, Factor
from snapexposure.influence.layout import ROUNDS, Layout, UserSums
from snapexposure.influence.residuals import REAL, Residuals
from snapexposure.runtime.compiling import kernel

_LONGEST_STEP = 1.5  # Newton's step overshoots where a convention is rare.
_MOST_FLATTENING = 1.5
_ROUNDING = 1e-12
_ONE = REAL(1)  # A bare 1 would make a kernel divide in 64 bits.


class ChanceFit(NamedTuple):
    """A :class:`~snapexposure.influence.residuals.Fit` of a convention."""

    uses: np.ndarray
    chance: np.ndarray
    residual: np.ndarray
    variance: np.ndarray
    excess: np.ndarray
    habit: np.ndarray
    doubt: np.ndarray
    """The variance, in log-odds, of what the other reviews leave unknown of the user's effect."""

    @property
    def stranger(self) -> np.ndarray:
        return self.uses - self.excess

    def residuals(self, at: np.ndarray | slice) -> Residuals:
        if isinstance(at, slice):
            return Residuals(self.residual, self.variance)
        uses = self.uses[at]
        return _residuals(uses, _levelled(self.chance[at], uses))

    def absorbing(self, exposure: np.ndarray) -> np.ndarray:
        return exposure

    def push(self, exposure: np.ndarray, counted: Residuals) -> np.ndarray:
        return counted.variance * exposure

    def flattening(self, at: np.ndarray | slice, counted: Residuals, drift: float) -> float:
        """How much less than their variance says reviews respond, as their true chances vary.

        They vary by what is unknown of the user, and by drift.
        """
        variance = counted.variance
        unknown = (variance * variance) @ (self.doubt[at] + float(drift))
        return min(1 + float(unknown / variance.sum()), _MOST_FLATTENING)


class _Users(NamedTuple):
    """An entry for each user."""

    effect: np.ndarray
    undo: np.ndarray
    """What takes the effect out of a review's odds."""
    pull: np.ndarray
    weight: np.ndarray


class _Fitted(NamedTuple):
    """An entry for each fitted review."""

    used: np.ndarray
    odds: np.ndarray
    user: np.ndarray


def fit_chances(layout: Layout, controls: Sequence[Factor], uses: np.ndarray) -> ChanceFit:
    """Fit whether each listing uses a convention."""
    used = uses.take(layout.listing)
    if used.all() or not used.any():
        return ChanceFit(uses, uses.astype(REAL), *np.zeros((5, len(uses)), REAL))
    odds, users = _fitted(used, [*controls, layout.period, layout.product, layout.user])
    fitted = _Fitted(used, odds, layout.user.codes)

    stranger_odds, own_effect, doubt = _leave_out(layout.fitted_as, fitted, users)
    again = layout.revisit_listings
    effect_elsewhere = _effects_elsewhere(layout, fitted, users)
    chance, excess, habit = _chances(uses, stranger_odds, np.exp(own_effect, out=own_effect))
    _, _, habit[again] = _chances(uses[again], stranger_odds[again], np.exp(effect_elsewhere))

    # Where past habits foretell less than the prior says, users differ less than it says.
    doubt *= np.clip(habit @ excess / (habit @ habit + RIDGE), 0, 1)
    chance = _levelled(chance, uses)
    return ChanceFit(uses, chance, *_residuals(uses, chance), excess, habit, doubt)


def _fitted(used: np.ndarray, factors: Sequence[Factor]) -> tuple[np.ndarray, _Users]:
    """Each review's odds, by Newton steps on one factor at a time. The last is the user."""
    at = np.flatnonzero(used)
    counts = [np.bincount(factor.codes[at], minlength=factor.size) for factor in factors]
    effects = [np.zeros(factor.size) for factor in factors]
    odds = np.full(len(used), len(at) / (len(used) - len(at)), REAL)
    moved, change = factors[0].codes, np.ones(factors[0].size, REAL)
    for _ in range(ROUNDS):
        for factor, count, effect in zip(factors, counts, effects):
            expected, variance = _move_and_total(odds, moved, change, factor.codes, factor.size)
            step = factor.step(effect, count - expected, variance)
            effect += step.clip(-_LONGEST_STEP, _LONGEST_STEP, out=step)
            moved, change = factor.codes, np.exp(step, dtype=REAL)
    expected, variance = _move_and_total(odds, moved, change, factor.codes, factor.size)
    pull = count - expected + variance * effect
    by_user = np.array([effect, np.exp(-effect), pull, variance + RIDGE], REAL)
    return odds, _Users(*by_user)


def _effects_elsewhere(layout: Layout, fitted: _Fitted, users: _Users) -> np.ndarray:
    used, odds, user = (column[layout.revisits] for column in fitted)
    residual, variance = _residuals(used, odds / (1 + odds))
    revisits = UserSums(residual + variance * users.effect[user], variance)
    effects = layout.effects_elsewhere(UserSums(users.pull, users.weight), revisits)
    return effects.astype(REAL)


def _residuals(uses: np.ndarray, chance: np.ndarray) -> Residuals:
    variance = 1 - chance
    variance *= chance
    return Residuals(uses - chance, variance)


def _levelled(chance: np.ndarray, uses: np.ndarray) -> np.ndarray:
    """Move all the log-odds alike, in place, until the chances about add up to the uses."""
    count = np.count_nonzero(uses)
    for _ in range(2 * ROUNDS):
        total = float(chance.sum())
        step = (count - total) / max(total - float(chance @ chance), _ROUNDING)
        if abs(step) < 0.01:
            break
        _multiply_odds(chance, REAL(np.exp(np.clip(step, -_LONGEST_STEP, _LONGEST_STEP))))
    return chance


@kernel(error_model="numpy")
def _multiply_odds(chance: np.ndarray, ratio: float) -> None:
    for review in range(len(chance)):
        raised = chance[review] * ratio
        chance[review] = raised / (raised + _ONE - chance[review])


@kernel(error_model="numpy")
def _move_and_total(
    odds: np.ndarray, moved: np.ndarray, change: np.ndarray, codes: np.ndarray, size: int
) -> tuple[np.ndarray, np.ndarray]:
    """Apply one factor's step, and total chance and variance by the next factor's codes."""
    totals = np.zeros((size, 2))
    for review in range(len(odds)):
        now = odds[review] * change[moved[review]]
        odds[review] = now
        against = _ONE / (_ONE + now)
        totals[codes[review], 0] += now * against
        totals[codes[review], 1] += now * against * against
    return totals[:, 0], totals[:, 1]


@kernel(error_model="numpy")
def _leave_out(
    fitted_as: np.ndarray, fitted: _Fitted, users: _Users
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each listing's odds with no user effect, that effect without the review, and its variance."""
    stranger_odds = np.empty(len(fitted_as), REAL)
    own_effect = np.empty(len(fitted_as), REAL)
    doubt = np.empty(len(fitted_as), REAL)
    used, odds, user_of = fitted
    effect, undo, total_pull, total_weight = users
    for listing in range(len(fitted_as)):
        review = fitted_as[listing]
        user = user_of[review]
        chance = odds[review] / (_ONE + odds[review])
        variance = chance * (_ONE - chance)
        pull = REAL(used[review]) - chance + variance * effect[user]
        stranger_odds[listing] = odds[review] * undo[user]
        doubt[listing] = _ONE / (total_weight[user] - variance)
        own_effect[listing] = (total_pull[user] - pull) * doubt[listing]
    return stranger_odds, own_effect, doubt


@kernel(error_model="numpy")
def _chances(
    uses: np.ndarray, stranger_odds: np.ndarray, user_ratio: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each listing's chance, and how far its use and that chance are above a stranger's."""
    chance = np.empty_like(stranger_odds)
    excess = np.empty_like(stranger_odds)
    habit = np.empty_like(stranger_odds)
    for listing in range(len(uses)):
        stranger = stranger_odds[listing] / (_ONE + stranger_odds[listing])
        odds = stranger_odds[listing] * user_ratio[listing]
        chance[listing] = odds / (_ONE + odds)
        excess[listing] = REAL(uses[listing]) - stranger
        habit[listing] = chance[listing] - stranger
    return chance, excess, habit
