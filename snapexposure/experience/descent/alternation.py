"""Minimising the objective, by exact steps that alternate between parameters and levels."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from snapexposure.experience.clocks import Clocks
from snapexposure.experience.descent import kernels
from snapexposure.experience.parameters import Parameters, estimate
from snapexposure.experience.ratings import OwnedRatings, Ratings
from snapexposure.experience.settings import Penalties
from snapexposure.runtime.threads import stop_if_cancelled

TOLERANCE = 2e-4
MAX_SWEEPS = 60
WARM_UP_SWEEPS = 10
_OPERATIONS_PER_CALL = 2e8  # Compiled code does not hear Ctrl-C, so each call is kept short.


class State(NamedTuple):
    """A point that the descent has reached."""

    parameters: Parameters
    path: np.ndarray
    objective: tuple[float, ...] = ()
    """After each sweep of the latest descent."""


@dataclass(frozen=True, eq=False)
class Problem:
    """Ratings on their clocks, and the shape of the model to fit to them."""

    ratings: Ratings
    clocks: Clocks
    levels: int
    factors: int
    seed: int
    on_sweep: Callable[[], object]

    def static_fit(self, penalties: Penalties) -> State:
        """One level, part of the way from a random start."""
        start = self._random_start()
        # Small factors sit near a saddle, where slow progress is no sign of convergence.
        return self.descend(start, penalties, sweeps=WARM_UP_SWEEPS, tolerance=-np.inf)

    def spread(self, static: State) -> State:
        """A one-level fit copied to every level, on the uniform path."""
        offset, users, products = static.parameters
        products = products.repeat(self.levels, axis=1)
        # A factor that one level had no use for has shrunk to zero, and could never grow again.
        products[:, :, 1:] += self._random_factors(0.02)
        spread = Parameters(offset.repeat(self.levels), users.repeat(self.levels, axis=1), products)
        return State(spread, self.clocks.uniform_path(self.levels))

    def fit(self, penalties: Penalties, *, learn: bool) -> State:
        """From a random start to convergence: one level, and then all of them."""
        start = self.spread(self.static_fit(penalties))
        if learn:
            # A factor can pass for a user's level and hold them at the wrong one for good, so
            # the first levels are learned from biases alone.
            start = self._settle(start._replace(path=self._path_from_biases(penalties)), penalties)
        return self.descend(start, penalties, learn=learn)

    def descend(
        self,
        start: State,
        penalties: Penalties,
        *,
        learn: bool = False,
        sweeps: int = MAX_SWEEPS,
        tolerance: float = TOLERANCE,
    ) -> State:
        """Sweep until the objective falls by less than ``tolerance`` of itself."""
        parameters, path = Parameters(*(terms.copy() for terms in start.parameters)), start.path
        prior = self.clocks.prior_costs(self.levels, penalties) if learn else None
        objective: list[float] = []
        while len(objective) < sweeps and not has_converged(objective, tolerance):
            path_cost = 0.0
            if prior is not None:
                path = self._best_path(parameters, prior)
                path_cost = float(np.take_along_axis(prior, path[:, None], axis=1).sum())
            level = path[self.clocks.tick]
            objective.append(
                path_cost + update_parameters(parameters, self.ratings, level, penalties)
            )
            self.on_sweep()
        return State(parameters, path, tuple(objective))

    def _settle(self, start: State, penalties: Penalties) -> State:
        """Fit the parameters to the starting levels, before those are let move."""
        return self.descend(start, penalties, sweeps=3)

    def _path_from_biases(self, penalties: Penalties) -> np.ndarray:
        biases = replace(self, factors=0)
        start = biases._settle(biases.spread(biases._random_start()), penalties)
        return biases.descend(start, replace(penalties, climb=0), learn=True, sweeps=6).path

    def _random_start(self) -> State:
        users = np.zeros((self.ratings.n_users, 1, 1 + self.factors))
        products = np.zeros((self.ratings.n_products, 1, 1 + self.factors))
        products[:, :, 1:] = self._random_factors(0.1)
        return State(Parameters(np.zeros(1), users, products), self.clocks.uniform_path(1))

    def _best_path(self, parameters: Parameters, prior: np.ndarray) -> np.ndarray:
        costs = prior.copy()
        kernels.add_errors_by_level(parameters, self.ratings.by_user, self.clocks.tick, costs)
        return kernels.cheapest_paths(costs, self.clocks.start)

    def _random_factors(self, size: float) -> np.ndarray:
        shape = self.ratings.n_products, 1, self.factors
        return np.random.default_rng(self.seed).normal(0, size, shape)


def has_converged(objective: list[float] | tuple[float, ...], tolerance: float = TOLERANCE) -> bool:
    return len(objective) > 1 and objective[-2] - objective[-1] <= tolerance * objective[-1]


def update_parameters(
    parameters: Parameters, ratings: Ratings, level: np.ndarray, penalties: Penalties
) -> float:
    """Solve for users, products and offsets in turn. Returns squared error plus their penalties."""
    offset, users, products = parameters
    levels, factors = len(offset), users.shape[2] - 1
    steps = np.diff(np.eye(levels), axis=0)
    roughness = steps.T @ steps
    offset_penalty = penalties.offset_smoothing * roughness

    total = 0.0
    for owned, owners, partners, bias_ridge, bias_smoothing in [
        (ratings.by_user, users, products, penalties.user_ridge, penalties.user_smoothing),
        (ratings.by_product, products, users, penalties.product_ridge, penalties.product_smoothing),
    ]:
        ridge = (bias_ridge / levels, *[penalties.factor_ridge / levels] * factors)
        smoothing = (bias_smoothing, *[penalties.factor_smoothing] * factors)
        _solve_in_chunks(owned, level, offset, partners, ridge, smoothing, owners)
        bias_penalty = ridge[0] * np.eye(levels) + smoothing[0] * roughness
        _centre(owners[:, :, 0], bias_penalty, offset, offset_penalty)
        total += kernels.penalty(owners, ridge, smoothing)

    # The errors that the offsets are to explain.
    left = ratings.value - estimate(parameters, ratings.user, ratings.product, level)
    left += offset[level]
    counts = np.diag(np.bincount(level, minlength=levels))
    offset[:] = np.linalg.solve(counts + offset_penalty, np.bincount(level, left, levels))
    return float(total + np.sum((left - offset[level]) ** 2) + offset @ offset_penalty @ offset)


def _solve_in_chunks(
    owned: OwnedRatings,
    level: np.ndarray,
    offset: np.ndarray,
    partners: np.ndarray,
    ridge: tuple[float, ...],
    smoothing: tuple[float, ...],
    owners: np.ndarray,
) -> None:
    size = max(1, int(_OPERATIONS_PER_CALL / (len(offset) * len(ridge) ** 3)))
    for first in range(0, len(owners), size):
        stop_if_cancelled()
        chunk = owned._replace(start=owned.start[first : first + size + 1])
        solved = owners[first : first + size]
        kernels.solve_owners(chunk, level, offset, partners, ridge, smoothing, solved)


def _centre(
    biases: np.ndarray, bias_penalty: np.ndarray, offset: np.ndarray, offset_penalty: np.ndarray
) -> None:
    """Move what all biases share into the offsets, as far as that lowers the penalties.

    No estimate changes. Alternation alone would take hundreds of sweeps to make this move.
    """
    shift = np.linalg.solve(
        len(biases) * bias_penalty + offset_penalty,
        bias_penalty @ biases.sum(axis=0) - offset_penalty @ offset,
    )
    biases -= shift
    offset += shift
