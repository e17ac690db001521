"""Running the sampler, and averaging its draws into one model."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from snapexposure.data.intervals import t_interval
from snapexposure.experience.calendar import Calendar
from snapexposure.experience.clocks import Clocks
from snapexposure.experience.parameters import Parameters
from snapexposure.experience.ratings import Ratings
from snapexposure.experience.sampling.chain import Chain
from snapexposure.experience.sampling.regressions import Regressions
from snapexposure.experience.settings import STRONGEST, WEAKEST, Penalties
from snapexposure.runtime.threads import CORES, Threads

# Burn-in has stages. Factors start late and levels uniform, so that the first gains come from
# change within users alone, and are told from drift before a factor can mimic either.
_BIAS_SWEEPS, _UNIFORM_SWEEPS, _HANDING_SWEEPS, _RELEASE_SWEEPS = 4, 4, 10, 2
_GAIN_SWEEPS = 16
_FEWEST_KEPT, _MOST_KEPT, _RATINGS_TIMES_KEPT = 20, 50, 2e7


class Posterior(NamedTuple):
    """Means over the sweeps after burn-in."""

    parameters: Parameters
    calendar: Calendar
    path: np.ndarray
    gains: np.ndarray
    """For each product, its gain from the first level to the last, and the 95% bounds."""
    penalties: Penalties
    errors: tuple[float, ...]
    """The mean squared error of each sweep's draw."""


def kept_sweeps(n_ratings: int) -> int:
    """A large log's terms are better known, so fewer draws average out their noise."""
    return int(np.clip(_RATINGS_TIMES_KEPT / n_ratings, _FEWEST_KEPT, _MOST_KEPT))


def sample(
    ratings: Ratings,
    clocks: Clocks,
    *,
    levels: int,
    factors: int,
    learn: bool,
    penalties: Penalties | None,
    seed: int,
    on_sweep: Callable[[], object],
) -> Posterior:
    means, gains, learn = _Means(), _Means(), learn and levels > 1
    with Threads(CORES) as threads:
        rng = np.random.default_rng(seed)
        chain = Chain(ratings, clocks, levels, factors, penalties, rng, threads, on_sweep)
        chain.run(_BIAS_SWEEPS)
        chain.start_factors()
        chain.run(_UNIFORM_SWEEPS, handing=learn)
        if learn:
            chain.start_learning_levels()
        handed = chain.run(_HANDING_SWEEPS, handing=learn)
        # Handing tells gains from their mimics, but costs fit, so predictions are drawn without it.
        for _ in range(_GAIN_SWEEPS if handed else 0):
            chain.run(1, handing=True)
            gains.add(_gains(chain))
        chain.run(_RELEASE_SWEEPS * (1 + handed))
        for _ in range(kept_sweeps(len(ratings))):
            chain.run(1, settled=True)
            means.add(_terms(chain))
            if chain.paths:
                chain.paths.record(chain.level)
            if levels > 1 and not handed:
                gains.add(_gains(chain))
    return Posterior(
        _parameters(chain, means, levels),
        _calendar(chain, means, clocks),
        chain.paths.median() if chain.paths else clocks.uniform_path(levels),
        _with_bounds(gains) if levels > 1 else np.zeros((ratings.n_products, 3)),
        penalties or _as_penalties(chain),
        tuple(chain.errors),
    )


class _Means:
    """Running means of named arrays."""

    def __init__(self) -> None:
        self._totals: dict[str, np.ndarray] = {}
        self.count = 0

    def add(self, arrays: dict[str, np.ndarray]) -> None:
        self.count += 1
        for name, values in arrays.items():
            self._totals.setdefault(name, np.zeros(values.shape))[...] += values

    def __getitem__(self, name: str) -> np.ndarray:
        return self._totals[name] / self.count


def _terms(chain: Chain) -> dict[str, np.ndarray]:
    """The means that terms were drawn around average to the same as the draws, with less noise."""
    owners = {"users": chain.users.mean, "products": chain.products.mean}
    return {**owners, "site": chain.site.draw[0], "day": chain.day_mean}


def _gains(chain: Chain) -> dict[str, np.ndarray]:
    drawn = chain.gains()
    return {"mean": chain.gains(drawn=False), "drawn": drawn, "squared": drawn**2}


def _with_bounds(gains: _Means) -> np.ndarray:
    mean = gains["mean"]
    variance = np.maximum(gains["squared"] - 2 * mean * gains["drawn"] + mean**2, 0)
    return mean[:, None] + np.outer(np.sqrt(variance), np.array(t_interval(0, 1, gains.count - 1)))


def _parameters(chain: Chain, means: _Means, levels: int) -> Parameters:
    """Terms measured from those of a newcomer, so that an unknown user or product adds none."""
    site, width = means["site"], chain.users.width
    offset = site[0] + (site[chain.site.groups["levels"]] if levels > 1 else np.zeros(1))
    sides = [(chain.users, means["users"]), (chain.products, means["products"])]
    new_user, new_product = (
        np.average(mean[:, :width], axis=0, weights=_like_a_newcomer(arrival))
        for (_, mean), arrival in zip(sides, (chain.joined, chain.launch))
    )

    def by_level(
        terms: Regressions, mean: np.ndarray, own: np.ndarray, other: np.ndarray
    ) -> np.ndarray:
        apart = mean[:, :width] - own
        apart[:, 0] += apart[:, 1:] @ other[1:]
        spread = apart[:, None].repeat(levels, axis=1)
        if levels > 1:
            spread[:, :, 0] += mean[:, terms.groups["levels"]]
        return spread

    return Parameters(
        offset + new_user[0] + new_product[0] + new_user[1:] @ new_product[1:],
        by_level(*sides[0], new_user, new_product),
        by_level(*sides[1], new_product, new_user),
    )


def _like_a_newcomer(arrival: np.ndarray) -> np.ndarray:
    """A weight for each user or product, which is greatest for the latest to arrive."""
    order = np.sort(arrival)
    later = len(order) - np.searchsorted(order, arrival, "right")
    return np.exp(-later / (0.1 * len(order) + 20))


def _calendar(chain: Chain, means: _Means, clocks: Clocks) -> Calendar:
    day = np.empty(len(clocks.size))
    day[clocks.tick] = means["day"][chain.days.of_review]
    return Calendar(
        site_knots=chain.site_knots,
        site=means["site"][chain.site.groups["calendar"]],
        product_knots=chain.product_knots,
        product=means["products"][:, chain.products.groups["calendar"]].copy(),
        age_knots=chain.age_knots,
        age=means["site"][chain.site.groups["age"]],
        launch=chain.launch,
        day=day,
    )


def _as_penalties(chain: Chain) -> Penalties:
    """A penalty is the variance of the noise over that of the terms which it holds back."""
    users, products = chain.user_prior, chain.product_prior
    variances = {"user_ridge": users.covariance[0, 0], "product_ridge": products.covariance[0, 0]}
    if chain.users.width > 1:
        affinity = np.sum(users.covariance[1:, 1:] * products.covariance[1:, 1:])
        variances["factor_ridge"] = np.sqrt(affinity / (chain.users.width - 1))
    for name, prior in [("user_smoothing", users), ("product_smoothing", products)]:
        if "levels" in prior.walks:
            gaps, line, wander = prior.walks["levels"]
            variances[name] = (line + wander * (len(gaps) - 1)) / len(gaps) ** 2
    learned = {
        name: np.clip(chain.noise / value, WEAKEST, STRONGEST) for name, value in variances.items()
    }
    return replace(chain.penalties, factor_smoothing=STRONGEST, **learned)
