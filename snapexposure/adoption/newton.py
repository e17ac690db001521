"""A head start for liblinear's logistic regression on a long, narrow table.

liblinear is built for wide, sparse tables, so it passes over all rows at each of its conjugate
gradient steps. Two dozen dense columns have a small Hessian, on which those steps cost nothing.
They are cut short where liblinear cuts them, so the weights are those that it reaches alone. It
still has the last word: it goes on from here until its own test is met.
"""

from __future__ import annotations

import numpy as np

from snapexposure.runtime.threads import stop_if_cancelled

_MOST_STEPS, _BLOCK = 30, 2_048


def logistic_start(
    table: np.ndarray, uses: np.ndarray, cost: float, tolerance: float
) -> np.ndarray:
    """Weights for a table of shape (features, reviews), whose last feature is a constant 1."""
    ridge, weights = np.append(np.ones(len(table) - 1), 0), np.zeros(len(table))

    def objective(weights: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
        stop_if_cancelled()
        log_odds = weights @ table
        softplus = np.maximum(log_odds, 0) + np.log1p(np.exp(-np.abs(log_odds)))
        chance = np.exp(log_odds - softplus)
        loss = cost * (softplus.sum() - log_odds @ uses) + ridge @ weights**2 / 2
        return loss, cost * (table @ (chance - uses)) + ridge * weights, chance

    loss, slope, chance = objective(weights)
    flat_enough = tolerance * min(uses.mean(), 1 - uses.mean()) * np.linalg.norm(slope)
    for _ in range(_MOST_STEPS):
        if np.linalg.norm(slope) <= flat_enough:
            break
        step = _rough_step(cost * _curvature(table, chance) + np.diag(ridge), slope)
        while (found := objective(weights + step))[0] > loss + 0.01 * (slope @ step):
            step /= 2
        weights, (loss, slope, chance) = weights + step, found
    return weights


def _curvature(table: np.ndarray, chance: np.ndarray) -> np.ndarray:
    spread, total = np.sqrt(chance * (1 - chance)), np.zeros((len(table), len(table)))
    for start in range(0, len(chance), _BLOCK):
        block = table[:, start : start + _BLOCK] * spread[start : start + _BLOCK]
        total += block @ block.T
    return total


def _rough_step(hessian: np.ndarray, slope: np.ndarray) -> np.ndarray:
    """Preconditioned conjugate gradients, until one more gains little on the mean gain so far."""
    diagonal = 0.99 + 0.01 * hessian.diagonal()
    step, residual, gain = np.zeros(len(slope)), -slope, 0.0
    direction = residual / diagonal
    size = residual @ direction
    little = min(0.5, size**0.25)
    for count in range(1, len(slope) + 1):
        bent = hessian @ direction
        length = size / (direction @ bent)
        step, residual = step + length * direction, residual - length * bent
        before, gain = gain, step @ (residual - slope) / 2
        if count * (gain - before) <= little * gain or not residual.any():
            break
        before, size = size, residual @ (residual / diagonal)
        direction = residual / diagonal + size / before * direction
    return step
