"""The level step, the parameter step and the objective, against plain restatements."""

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from snapexposure.experience import Penalties
from snapexposure.experience.clocks import Clocks
from snapexposure.experience.descent import alternation, kernels
from snapexposure.experience.parameters import Parameters
from snapexposure.experience.ratings import Ratings

FACTORS = 5
seeds = st.integers(0, 2**32 - 1)


def random_problem(rng, levels, schedule="user-learned", size=40, users=4):
    user, product = rng.integers([[users], [5]], size=(2, size)).astype(np.int32)
    time = np.sort(rng.integers(size // 2, size=size))
    ratings = Ratings(user, product, time, rng.normal(size=size), users, 5)
    clocks = Clocks.of(schedule, user, time)
    return alternation.Problem(ratings, clocks, levels, FACTORS, 0, lambda: None)


def random_parameters(rng, problem):
    shape = problem.levels, 1 + FACTORS
    return Parameters(
        rng.normal(size=problem.levels),
        rng.normal(size=(problem.ratings.n_users, *shape)),
        rng.normal(size=(problem.ratings.n_products, *shape)),
    )


def random_penalties(rng):
    return Penalties(*rng.lognormal(0, 1.5, 8), climb=rng.normal())


def rising_paths(length, levels):
    return itertools.combinations_with_replacement(range(levels), length)


def plain_objective(problem, parameters, level, penalties, schedule):
    offset, users, products = parameters
    ratings = problem.ratings
    u, p = users[ratings.user, level], products[ratings.product, level]
    estimate = offset[level] + u[:, 0] + p[:, 0] + (u[:, 1:] * p[:, 1:]).sum(axis=1)
    total = ((ratings.value - estimate) ** 2).sum()
    total += penalties.offset_smoothing * np.sum(np.diff(offset) ** 2)
    for terms, ridge, smoothing in [
        (users[:, :, 0], penalties.user_ridge, penalties.user_smoothing),
        (products[:, :, 0], penalties.product_ridge, penalties.product_smoothing),
        (
            np.vstack([users, products])[:, :, 1:],
            penalties.factor_ridge,
            penalties.factor_smoothing,
        ),
    ]:
        total += ridge * (terms**2).mean(axis=1).sum()
        total += smoothing * (np.diff(terms, axis=1) ** 2).sum()
    if schedule.endswith("learned"):
        clock = ratings.user if schedule.startswith("user") else np.zeros(len(ratings))
        for code in set(clock):
            time, own = ratings.time[clock == code], level[clock == code]
            uniform = [problem.levels * (time < t).sum() // len(time) for t in time]
            total += penalties.pull * np.mean((own - uniform) ** 2) / len(time)
            total += penalties.climb * (own[-1] - own[0])
    return total


@given(seeds, st.lists(st.integers(1, 7), min_size=1, max_size=4), st.integers(1, 5))
def test_dynamic_programme_matches_exhaustive_search(seed, lengths, levels):
    # Whole-number costs make equally cheap paths common.
    costs = np.random.default_rng(seed).integers(-3, 4, (sum(lengths), levels)).astype(float)
    start = np.cumsum([0, *lengths])
    path = kernels.cheapest_paths(costs.copy(), start)
    for first, end in zip(start, start[1:]):
        best = min(
            rising_paths(end - first, levels), key=lambda p: costs[range(first, end), p].sum()
        )
        assert tuple(path[first:end]) == best


@given(seeds, st.sampled_from(["user-learned", "community-learned"]))
def test_level_step_minimises_the_whole_objective(seed, schedule):
    rng = np.random.default_rng(seed)
    problem = random_problem(rng, 3, schedule, size=7, users=2)
    parameters, penalties, clocks = (
        random_parameters(rng, problem),
        random_penalties(rng),
        problem.clocks,
    )
    start = alternation.State(parameters, clocks.uniform_path(3))
    found = problem.descend(start, penalties, learn=True, sweeps=1).path

    def objective(path):
        return plain_objective(problem, parameters, path[clocks.tick], penalties, schedule)

    candidates = itertools.product(*(rising_paths(n, 3) for n in np.diff(clocks.start)))
    assert objective(found) == pytest.approx(min(objective(np.concatenate(c)) for c in candidates))


@given(seeds, st.integers(1, 5))
def test_parameter_step_matches_a_dense_solve(seed, levels):
    rng = np.random.default_rng(seed)
    problem = random_problem(rng, levels, size=int(rng.choice([3, 40, 400])))
    ratings, (offset, users, products) = problem.ratings, random_parameters(rng, problem)
    level = rng.integers(levels, size=len(ratings)).astype(np.int32)
    ridge, smoothing = rng.lognormal(0, 2, (2, 1 + FACTORS))
    penalties = tuple(ridge.tolist()), tuple(smoothing.tolist())
    kernels.solve_owners(ratings.by_user, level, offset, products, *penalties, users)

    design = np.zeros((len(ratings), *users.shape))
    for r, (u, p, e) in enumerate(zip(ratings.user, ratings.product, level)):
        design[r, u, e] = [1, *products[p, e, 1:]]
    steps = np.kron(np.eye(len(users)), np.diff(np.eye(levels), axis=0))
    matrix = np.vstack(
        [
            design.reshape(len(ratings), -1),
            np.kron(np.eye(len(users) * levels), np.diag(np.sqrt(ridge))),
            np.kron(steps, np.diag(np.sqrt(smoothing))),
        ]
    )
    target = np.zeros(len(matrix))
    target[: len(ratings)] = ratings.value - offset[level] - products[ratings.product, level, 0]
    np.testing.assert_allclose(users.ravel(), np.linalg.lstsq(matrix, target)[0], atol=1e-7)


@given(
    seeds,
    st.integers(1, 4),
    st.sampled_from(["user-learned", "user-uniform", "community-learned", "community-uniform"]),
)
def test_objective_is_the_stated_one_and_never_rises(seed, levels, schedule):
    rng = np.random.default_rng(seed)
    problem, penalties = random_problem(rng, levels, schedule), random_penalties(rng)
    state = alternation.State(random_parameters(rng, problem), problem.clocks.uniform_path(levels))

    def objective():
        level = state.path[problem.clocks.tick]
        return plain_objective(problem, state.parameters, level, penalties, schedule)

    for _ in range(8):
        before = objective()
        state = problem.descend(state, penalties, learn=schedule.endswith("learned"), sweeps=1)
        assert state.objective[-1] == pytest.approx(objective())
        assert objective() <= before + 1e-9


def test_solving_in_chunks_changes_nothing(monkeypatch):
    problem = random_problem(np.random.default_rng(0), 3)
    whole = problem.fit(Penalties(), learn=True)
    monkeypatch.setattr(alternation, "_OPERATIONS_PER_CALL", 1)
    assert problem.fit(Penalties(), learn=True).objective == whole.objective
