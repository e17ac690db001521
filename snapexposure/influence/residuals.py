"""What is left of a convention's use once user, product and period are accounted for."""

from __future__ import annotations

import numpy as np
from scipy.special import expit, logit

from snapexposure.data.ids import with_authors
from snapexposure.data.usage import Usage

_PERIODS = 20
_ROUNDS = 5
_RIDGE = 1.0  # A standard normal prior on every effect.
_LONGEST_STEP = 1.5  # Newton's step overshoots where a convention is rare.


def expected_use(usage: Usage, uses: np.ndarray) -> np.ndarray:
    """Each review's chance of use in an additive logistic model of period, product and user.

    The user's effect comes from their other reviews. Some reviews must use it and some must not.
    """
    period = np.searchsorted(usage.time, usage.time) * _PERIODS // len(usage)
    user = with_authors(usage.user).astype(np.intp)
    factors = [period, usage.product.astype(np.intp), user]
    effects = [np.zeros(codes.max() + 1) for codes in factors]
    log_odds = np.full(len(usage), logit(uses.mean()))
    for _ in range(_ROUNDS):
        for codes, effect in zip(factors, effects):
            chance = expit(log_odds)
            slope = np.bincount(codes, uses - chance) - _RIDGE * effect
            curvature = np.bincount(codes, chance * (1 - chance)) + _RIDGE
            step = (slope / curvature).clip(-_LONGEST_STEP, _LONGEST_STEP)
            effect += step
            log_odds += step[codes]
    chance = expit(log_odds)
    variance = chance * (1 - chance)
    # One Newton step takes the review itself back out of its user's effect.
    return expit(
        log_odds - (uses - chance) / (np.bincount(user, variance)[user] - variance + _RIDGE)
    )
