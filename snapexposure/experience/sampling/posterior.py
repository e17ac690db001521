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
from snapexposure.experience.sampling.paths import Paths
from snapexposure.experience.sampling.regressions import Regressions
from snapexposure.experience.settings import STRONGEST, WEAKEST, Penalties
from snapexposure.runtime.threads import CORES, Threads

FEWEST_SWEEPS, MOST_SWEEPS = 40, 70
_RATINGS_TIMES_SWEEPS = 3e7
_BIAS_SWEEPS, _UNIFORM_SWEEPS, _BURN_IN = 4, 8, 20
_SITE_EVERY, _LEVELS_EVERY = 3, 2  # Once settled, these two need drawing less often.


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


def sweeps_for(n_ratings: int) -> int:
    """A large log pins the shared terms down sooner."""
    return int(np.clip(_RATINGS_TIMES_SWEEPS / n_ratings, FEWEST_SWEEPS, MOST_SWEEPS))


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
    sweeps, learn = sweeps_for(len(ratings)), learn and levels > 1
    totals: dict[str, np.ndarray] = {}
    errors, paths = [], None
    with Threads(CORES) as threads:
        rng = np.random.default_rng(seed)
        chain = Chain(ratings, clocks, levels, factors, penalties, rng, threads)
        for sweep in range(sweeps):
            # A product's drift and a factor for when users joined can together mimic its gain, so
            # factors wait until gains and drifts have been told apart.
            if sweep == _BIAS_SWEEPS:
                chain.start_factors()
            # Levels start uniform, so that the first gains come from change within users alone.
            if learn and sweep == _UNIFORM_SWEEPS:
                paths = Paths(clocks, levels, chain.penalties, chain.noise)
            if levels > 1 and sweep >= _UNIFORM_SWEEPS:
                chain.hand_gains_to_levels()
            if paths and (sweep < _BURN_IN or sweep % _LEVELS_EVERY == 0):
                chain.draw_levels(paths)
            if sweep < _SITE_EVERY or sweep % _SITE_EVERY == 0:
                chain.draw_site()
            chain.draw_users()
            chain.draw_products()
            chain.draw_days()
            chain.weigh_ratings()
            errors.append(chain.noise)
            if sweep >= _BURN_IN:
                if paths:
                    paths.record(chain.level)
                for name, value in _observed(chain, levels).items():
                    totals[name] = totals.setdefault(name, np.zeros(value.shape)) + value
            on_sweep()
    kept = sweeps - _BURN_IN
    means = {name: total / kept for name, total in totals.items()}
    gains = np.zeros((ratings.n_products, 3))
    if levels > 1:
        gain = means["gain"]
        variance = means["drawn gain squared"] - 2 * gain * means["drawn gain"] + gain**2
        _, low, high = t_interval(0, 1, kept - 1)
        gains = gain[:, None] + np.sqrt(variance.clip(0))[:, None] * np.array([0, low, high])
    return Posterior(
        _parameters(chain, means, levels),
        _calendar(chain, means, clocks),
        paths.median() if paths else clocks.uniform_path(levels),
        gains,
        penalties or _as_penalties(chain),
        tuple(errors),
    )


def _observed(chain: Chain, levels: int) -> dict[str, np.ndarray]:
    """The means that terms were drawn around average to the same as the draws, with less noise."""
    observed = {name: getattr(chain, name).mean for name in ("users", "products")}
    observed |= {"site": chain.site.draw[0], "day": chain.day_mean}
    if levels > 1:
        drawn = chain.gains()
        observed |= {
            "gain": chain.gains(drawn=False),
            "drawn gain": drawn,
            "drawn gain squared": drawn**2,
        }
    return observed


def _parameters(chain: Chain, means: dict[str, np.ndarray], levels: int) -> Parameters:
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


def _calendar(chain: Chain, means: dict[str, np.ndarray], clocks: Clocks) -> Calendar:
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
