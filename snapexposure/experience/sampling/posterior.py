"""Running the sampler, and averaging its draws into one model."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from snapexposure.data.timeline import time_rank
from snapexposure.experience.calendar import Calendar
from snapexposure.experience.clocks import Clocks
from snapexposure.experience.parameters import Parameters
from snapexposure.experience.ratings import Ratings
from snapexposure.experience.sampling.chain import Chain
from snapexposure.experience.sampling.gains import Gains, spanning
from snapexposure.experience.sampling.means import Means
from snapexposure.experience.sampling.regressions import Regressions
from snapexposure.experience.settings import STRONGEST, WEAKEST, Penalties
from snapexposure.runtime.threads import CORES, Threads

# Burn-in has stages. Factors start late and levels uniform, so that the first gains come from
# change within users alone, and are told from drift before a factor can mimic either.
_BIAS_SWEEPS, _UNIFORM_SWEEPS, _HANDING_SWEEPS, _RELEASE_SWEEPS = 4, 4, 10, 2
_GAIN_SWEEPS = 16
_FEWEST_KEPT, _MOST_KEPT, _RATINGS_TIMES_KEPT = 20, 50, 2e7
_FEW_PRODUCTS, _IN_STEP = 50, 0.5
_RECENT_USERS, _RECENT_PRODUCTS = 0.3, 0.1
_MOST_SAY = 100  # In ratings. No one product may decide what a new one is like.
_LATEST_QUANTILES = (0.91, 0.93, 0.95, 0.97, 0.99)  # Of the training ratings' times.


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
    learn, means = learn and levels > 1, Means()
    with Threads(CORES) as threads:
        rng = np.random.default_rng(seed)

        def new_chain() -> Chain:
            return Chain(ratings, clocks, levels, factors, penalties, rng, threads, on_sweep)

        chain = new_chain()
        gains = Gains(chain)
        handed = _burn_in(chain, learn)
        # Handing tells gains from their mimics, but costs fit, so predictions are drawn without it.
        for _ in range(_GAIN_SWEEPS if handed else 0):
            chain.run(1, handing=True)
            gains.record()
        chain.run(_RELEASE_SWEEPS * (1 + handed))
        for _ in range(kept_sweeps(len(ratings))):
            chain.run(1, settled=True)
            means.add(_terms(chain))
            if chain.paths:
                chain.paths.record(chain.level)
            if not handed:
                gains.record()
        found = [gains.with_bounds()]
        if _levels_may_pass_for_drift(ratings, clocks, levels):
            found += [_rival_gains(new_chain(), learn, curve) for curve in ("levels", "calendar")]
    parameters = _parameters(chain, means, levels)
    return Posterior(
        parameters,
        _calendar(chain, means, clocks, ratings, parameters),
        chain.paths.median() if chain.paths else clocks.uniform_path(levels),
        spanning(found),
        penalties or _as_penalties(chain),
        tuple(chain.errors),
    )


def _burn_in(chain: Chain, learn: bool, favoured: str | None = None) -> bool:
    """Returns whether the gains were large enough to be handed to the levels at its end."""
    chain.run(_BIAS_SWEEPS, favoured=favoured)
    chain.start_factors()
    chain.run(_UNIFORM_SWEEPS, handing=learn, favoured=favoured)
    if learn:
        chain.start_learning_levels()
    return chain.run(_HANDING_SWEEPS, handing=learn, favoured=favoured)


def _levels_may_pass_for_drift(ratings: Ratings, clocks: Clocks, levels: int) -> bool:
    """Whether there are few products, and users' levels rise in step with the date."""
    if ratings.n_products >= _FEW_PRODUCTS:
        return False
    level, date = clocks.uniform_path(levels)[clocks.tick], time_rank(ratings.time)
    covariance = np.mean((level - level.mean()) * (date - date.mean()))
    return bool(covariance > _IN_STEP * level.std() * date.std())


def _rival_gains(chain: Chain, learn: bool, favoured: str) -> np.ndarray:
    """The gains of a chain in which one of the products' two curves had a head start.

    Where levels and drift can pass for each other, a chain keeps to whichever it found first.
    Its own draws would never show that doubt.
    """
    gains = Gains(chain)
    handed = _burn_in(chain, learn, favoured)
    for _ in range(_GAIN_SWEEPS):
        chain.run(1, handing=handed)
        gains.record()
    return gains.with_bounds()


def _terms(chain: Chain) -> dict[str, np.ndarray]:
    """The means that terms were drawn around average to the same as the draws, with less noise."""
    owners = {"users": chain.users.mean, "products": chain.products.mean}
    return {**owners, "site": chain.site.draw[0], "day": chain.day_mean}


def _parameters(chain: Chain, means: Means, levels: int) -> Parameters:
    """Terms measured from those of a newcomer, so that an unknown user or product adds none."""
    site, width = means["site"], chain.users.width
    offset = site[0] + (site[chain.site.groups["levels"]] if levels > 1 else np.zeros(1))
    new_user = _new_user(chain, means, offset)
    recent = _recency(chain.launch, _RECENT_PRODUCTS)
    new_product = np.average(means["products"][:, :width], axis=0, weights=recent)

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
        by_level(chain.users, means["users"], new_user, new_product),
        by_level(chain.products, means["products"], new_product, new_user),
    )


def _new_user(chain: Chain, means: Means, offset: np.ndarray) -> np.ndarray:
    """The terms behind a typical rating by a recent arrival. Busy users write most of those."""
    users, mean = chain.users, means["users"]
    count, recent = np.diff(users.start), _recency(chain.joined, _RECENT_USERS)
    terms = np.average(mean[:, : users.width], axis=0, weights=recent * count)
    if len(offset) > 1:
        user = np.repeat(np.arange(len(count)), count)
        by_level = mean[:, users.groups["levels"]] + offset - offset[0]
        terms[0] += np.average(by_level[user, chain.level], weights=recent[user])
    return terms


def _recency(arrival: np.ndarray, share: float) -> np.ndarray:
    """A weight for each user or product, which fades over that share of the latest to arrive."""
    order = np.sort(arrival)
    later = len(order) - np.searchsorted(order, arrival, "right")
    return np.exp(-later / (share * len(order) + 20))


def _calendar(
    chain: Chain, means: Means, clocks: Clocks, ratings: Ratings, parameters: Parameters
) -> Calendar:
    day = np.empty(len(clocks.size))
    day[clocks.tick] = means["day"][chain.days.of_review]
    calendar = Calendar(
        site_knots=chain.site_knots,
        site=means["site"][chain.site.groups["calendar"]],
        product_knots=chain.product_knots,
        product=means["products"][:, chain.products.groups["calendar"]].copy(),
        age_knots=chain.age_knots,
        age=means["site"][chain.site.groups["age"]],
        launch=chain.launch,
        day=day,
        ahead=np.empty(0),
    )
    return calendar._replace(ahead=_ahead(calendar, ratings, parameters))


def _ahead(calendar: Calendar, ratings: Ratings, parameters: Parameters) -> np.ndarray:
    """Each product's mean over the latest stretch, since a curve's very end is its noisiest part.

    A new product gets all that recent arrivals get. Date, age and date of launch are one thing
    counted three ways, so their terms mean something only in sums that real products have.
    """
    product = np.arange(ratings.n_products)
    moments = np.quantile(ratings.time, _LATEST_QUANTILES, method="lower")
    lately = [calendar.values(product, np.maximum(moment, calendar.launch)) for moment in moments]
    known = np.mean(lately, axis=0)
    bias = parameters.product[:, :, 0].mean(axis=1)
    count = np.minimum(np.bincount(ratings.product), _MOST_SAY)
    weight = _recency(calendar.launch, _RECENT_PRODUCTS) * count
    return np.append(known, np.average(known + bias, weights=weight))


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
