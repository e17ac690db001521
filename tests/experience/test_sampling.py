"""The sampler's draws, against dense algebra and against counting every path."""

import itertools

import numpy as np
import pytest

from snapexposure.experience import Penalties
from snapexposure.experience.clocks import Clocks
from snapexposure.experience.sampling.kernels import Errors, LevelTerms, Normal
from snapexposure.experience.sampling.paths import Paths
from snapexposure.experience.sampling.priors import Walk
from snapexposure.experience.sampling.regressions import Columns, Regressions
from snapexposure.runtime.threads import Threads


@pytest.fixture(scope="module")
def threads():
    with Threads(2) as pool:
        yield pool


def test_terms_are_drawn_from_their_exact_distribution(threads):
    rng = np.random.default_rng(0)
    copies, size = 6000, 7  # Owners with the same ratings, so that each is one more draw.
    partner, level = rng.integers(4, size=size), rng.integers(2, size=size)
    when, weight, rating = rng.random(size), rng.lognormal(size=size), rng.normal(size=size)
    factors, knots = np.c_[np.ones(4), rng.normal(size=(4, 2))], np.array([0, 0.3, 1])
    hats = np.column_stack([np.interp(when, knots, unit) for unit in np.eye(3)])
    design = np.c_[factors[partner], hats, np.eye(2)[level]]
    root = rng.normal(size=(8, 8))
    precision, score = root @ root.T + np.eye(8), rng.normal(size=8)

    groups = {"calendar": Columns.curve(np.tile(when, copies), knots), "levels": Columns.levels(2)}
    start = np.arange(copies + 1, dtype=np.int32) * size
    terms = Regressions(start, np.tile(partner, copies), 3, groups)
    terms.set_levels(np.tile(level, copies))
    residual, prior = np.tile(rating, copies), Normal(precision, np.tile(score, (copies, 1)))
    for _ in range(2):  # The second time, the first draw has to be taken out again.
        terms.redraw(factors, Errors(np.tile(weight, copies), residual), prior, rng, threads)

    covariance = np.linalg.inv(precision + design.T @ (design * weight[:, None]))
    mean = covariance @ (score + design.T @ (weight * rating))
    np.testing.assert_allclose(terms.mean[[0, -1]], [mean, mean], atol=1e-6)
    np.testing.assert_allclose(np.cov(terms.draw.T), covariance, atol=0.06 * covariance.max())
    np.testing.assert_allclose(residual, (rating - terms.draw @ design.T).ravel(), atol=1e-6)
    for part, used in zip(terms.parts, [slice(1, 3), slice(3, 6), slice(6, 8)]):
        np.testing.assert_allclose(
            part, (terms.draw[:, used] @ design[:, used].T).ravel(), atol=1e-6
        )


def test_paths_are_drawn_from_their_exact_distribution(threads):
    rng = np.random.default_rng(1)
    copies, levels, tick = 20_000, 3, np.array([0, 1, 1, 2, 3])
    own, by_product = rng.normal(0, 0.5, levels), rng.normal(0, 0.7, (5, levels))
    rating, weight = rng.normal(size=5), rng.lognormal(size=5)
    uniform, step, share = (0, 0, 1, 2), 3 / 4, np.bincount(tick) / 25

    def likelihood(path):
        level = np.array(path)[tick]
        return np.exp(-weight @ (rating - own[level] - by_product[range(5), level]) ** 2 / 2)

    def prior(path):
        costs = 2 * share @ np.subtract(path, uniform) ** 2 + 1.5 * path[0]
        return np.exp(-costs - step * np.sum(np.less(path, 2))) * step ** (path[-1] - path[0])

    rising = list(itertools.combinations_with_replacement(range(levels), 4))
    expected = np.array([prior(path) for path in rising])
    expected = expected / expected.sum() + [path == uniform for path in rising]
    expected *= [likelihood(path) for path in rising]

    user = np.tile(np.arange(copies, dtype=np.int32), 5)
    clocks = Clocks.of("calendar-learned", user, np.repeat(tick, copies))
    paths = Paths(clocks, levels, Penalties(pull=2, climb=0), noise=0.5)
    level, product = np.zeros(5 * copies, np.uint8), np.tile(np.arange(5, dtype=np.uint32), copies)
    residual = np.tile(rating - own[0] - by_product[:, 0], copies)
    terms = LevelTerms(np.tile(own, (copies, 1)), by_product, product)
    paths.redraw(level, terms, Errors(np.tile(weight, copies), residual), rng, threads)

    drawn = level.reshape(copies, 5)
    found = [(drawn == np.array(path)[tick]).all(axis=1).mean() for path in rising]
    assert sum(found) == pytest.approx(1)
    np.testing.assert_allclose(found, expected / expected.sum(), atol=0.012)
    np.testing.assert_allclose(
        residual, np.tile(rating, copies) - own[level] - by_product[product, level]
    )


def test_a_walk_learns_its_line_and_its_wandering_apart():
    rng = np.random.default_rng(0)
    walk = Walk(np.array([0.5, 0.2, 0.3]), line=4.0, wander=0.1)
    curves = rng.multivariate_normal(np.zeros(4), np.linalg.inv(walk.precision()), 5000)
    assert np.var(curves[:, -1] - curves[:, 0]) == pytest.approx(4, rel=0.1)
    assert walk.redrawn(curves, rng)[1:] == pytest.approx((4, 0.1), rel=0.1)
