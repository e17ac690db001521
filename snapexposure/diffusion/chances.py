"""Each review's chance of a use in a redraw, found without redrawing."""

from __future__ import annotations

import numpy as np

from snapexposure.diffusion.margins import Margins, Movable
from snapexposure.runtime.compiling import kernel
from snapexposure.runtime.threads import stop_if_cancelled

_MOST_ROUNDS = 25
_LONGEST_STEP = 1.5  # In log-odds. Newton's step overshoots where a term is rare.
_STRIDE = 1.2  # Longer steps hasten the fit where users and periods go together.
_ROUGH, _CLOSE = 0.05, 0.0001  # The totals' chi-squared, for each use, at which a fit stops.
_TINY = 1e-12


def null_chances(margins: Margins, uses: np.ndarray) -> np.ndarray:
    """A chance for each review, in time order. It is 0 or 1 where the totals leave no choice."""
    movable = margins.movable(uses)
    fit = _Fit(movable)
    odds = fit.improved(_sharpened(fit.improved(fit.even_odds(), _ROUGH), movable.user), _CLOSE)
    chance = uses.astype(float)
    chance[movable.review] = odds / (1 + odds)
    return chance


def additive_odds(movable: Movable) -> np.ndarray:
    """Odds that are a product of one factor for each total."""
    fit = _Fit(movable)
    return fit.improved(fit.even_odds(), _CLOSE)


class _Fit:
    """Moves odds until they give every total. Nothing is shrunk, or the totals would even out."""

    def __init__(self, movable: Movable) -> None:
        using = np.flatnonzero(movable.used)
        self._uses, self._reviews = len(using), len(movable.used)
        self._factors = [movable.user, *movable.bands, movable.page]
        self._totals = [
            np.bincount(codes[using], minlength=int(codes.max(initial=0)) + 1)
            for codes in self._factors
        ]

    def even_odds(self) -> np.ndarray:
        return np.full(self._reviews, (self._uses + 1) / (self._reviews - self._uses + 1))

    def improved(self, odds: np.ndarray, misfit_a_use: float) -> np.ndarray:
        """Newton's steps on one factor at a time, in place."""
        stepped, step = self._factors[-1], np.zeros(len(self._totals[-1]))
        for _ in range(_MOST_ROUNDS):
            stop_if_cancelled()
            misfit = 0.0
            for codes, total in zip(self._factors, self._totals):
                expected, variance = np.zeros((2, len(total)))
                _step_and_add_up(odds, stepped, np.exp(step), codes, expected, variance)
                gap = total - expected
                stepped = codes
                step = (_STRIDE * gap / (variance + _TINY)).clip(-_LONGEST_STEP, _LONGEST_STEP)
                misfit += (gap * step).sum()
            if misfit <= misfit_a_use * self._uses:
                break
        odds *= np.exp(step).take(stepped)
        return odds


def _sharpened(odds: np.ndarray, user: np.ndarray) -> np.ndarray:
    """A user's total is kept exactly, not just on average, which sets their reviews further apart.

    With n reviews that could have a use, differences in log-odds grow by n / (n - 1).
    """
    log_odds = np.log(odds.astype(np.float32).clip(_TINY, 1 / _TINY))
    variance = odds / (1 + odds) ** 2
    total = np.bincount(user, variance) + _TINY
    one_over_n = np.bincount(user, variance**2) / total**2
    growth = 1 / (1 - one_over_n.clip(max=0.5))
    centre = np.bincount(user, variance * log_odds) / total
    log_odds -= centre.astype(np.float32).take(user)
    return odds * np.exp(log_odds * (growth - 1).astype(np.float32).take(user))


@kernel(plain_up_to=300, error_model="numpy")
def _step_and_add_up(
    odds: np.ndarray,
    stepped: np.ndarray,
    ratio: np.ndarray,
    codes: np.ndarray,
    expected: np.ndarray,
    variance: np.ndarray,
) -> None:
    """Take one factor's step, and in the same pass add up the chances by the next one's codes."""
    for review in range(len(odds)):
        odds[review] *= ratio[stepped[review]]
        against = 1 / (1 + odds[review])
        chance = odds[review] * against
        expected[codes[review]] += chance
        variance[codes[review]] += chance * against
