"""Who reviews what, and when."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from snapexposure.simulation.circles import circle_of
from snapexposure.simulation.world import World

DAY = 86_400
NO_PARTY = -1
_START = 1_009_843_200  # 2002-01-01
_SPAN = 3_652 * DAY
_PARTY_SIZE = 4
_PARTY_SECONDS = 2 * DAY


class Activity(NamedTuple):
    """An entry a review, in time order."""

    user: np.ndarray
    product: np.ndarray
    seconds: np.ndarray
    trait: np.ndarray
    """The user's standard normal trait, which shapes both their habits and what they review."""
    party: np.ndarray


def draw_activity(world: World, rng: np.random.Generator) -> Activity:
    product = _heavy_tailed(world.n_products, world.product_spread, world.n_reviews, rng)
    # Half of the products are there from the start, and the others are launched along the way.
    launch = rng.uniform(-0.7, 0.7, world.n_products).clip(0)[product]
    progress = rng.uniform(launch, 1)
    seconds, party = _dates(product, progress, world, rng)

    # Users, lined up by trait, take the reviews lined up by how much they attract that trait.
    trait = np.sort(rng.standard_normal(world.n_users))
    attraction = (
        world.homophily * rng.standard_normal(world.n_products)[product]
        + world.cohort_turnover * np.sqrt(12) * progress
        + rng.standard_normal(world.n_reviews)
    )
    if world.novices_ask:
        attraction[_first_on_page(product, progress)] -= world.novices_ask
    user = np.empty_like(product)
    user[np.argsort(attraction)] = _heavy_tailed(
        world.n_users, world.user_spread, world.n_reviews, rng
    )
    if world.active_share < 1:
        joined = rng.uniform(0, 1 - world.active_share, world.n_users)
        cohort = circle_of(user, world) if world.circles_join else user
        seconds, party = _dates(product, joined[cohort] + world.active_share * progress, world, rng)

    tick = DAY if world.daily else 1
    seconds = tick * _without_repeats(seconds // tick, user * world.n_products + product)
    order = np.argsort(seconds, kind="stable")
    user = user[order]
    return Activity(user, product[order], seconds[order], trait[user], party[order])


def _dates(
    product: np.ndarray, progress: np.ndarray, world: World, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Each review's time in seconds, and its party."""
    seconds = _START + (_SPAN * _calendar_share(progress, world.growth)).astype(np.int64)
    return seconds, _hold_parties(product, seconds, world.tasting_parties, rng)


def _first_on_page(product: np.ndarray, progress: np.ndarray) -> np.ndarray:
    """The position of each product's earliest review."""
    order = np.argsort(progress)
    return order[np.unique(product[order], return_index=True)[1]]


def _heavy_tailed(n_ids: int, spread: float, size: int, rng: np.random.Generator) -> np.ndarray:
    """Sorted ids, each as frequent as its log-normal weight."""
    weight = rng.lognormal(0, spread, n_ids)
    return np.repeat(np.arange(n_ids), rng.multinomial(size, weight / weight.sum()))


def _calendar_share(progress: np.ndarray, growth: float) -> np.ndarray:
    """Warp even arrivals into arrivals whose rate is multiplied by exp(growth) over the log."""
    return np.log1p(progress * np.expm1(growth)) / growth if growth else progress


def _hold_parties(
    product: np.ndarray, seconds: np.ndarray, share: float, rng: np.random.Generator
) -> np.ndarray:
    """Move guests' ``seconds`` next to their host's, and return each review's party."""
    position = np.arange(len(product))
    host = position - (position - np.searchsorted(product, product)) % _PARTY_SIZE
    attends = rng.random(len(product))[host] < share
    seconds[attends] = seconds[host[attends]] + rng.integers(_PARTY_SECONDS, size=attends.sum())
    return np.where(attends, host, NO_PARTY)


def _without_repeats(ticks: np.ndarray, pair: np.ndarray) -> np.ndarray:
    """Delay a user's second review of a product in one tick, which would read as a duplicate."""
    order = np.argsort(pair)
    same = np.diff(pair[order]) == 0
    repeated = order[np.r_[same, False] | np.r_[False, same]]
    repeated = repeated[np.lexsort((repeated, ticks[repeated], pair[repeated]))]
    group = np.unique(pair[repeated], return_inverse=True)[1]
    # A running maximum of tick minus position, with the groups lifted clear of one another.
    offset = group * (np.ptp(ticks) + len(ticks) + 1) - np.arange(len(repeated))
    spaced = ticks.copy()
    spaced[repeated] = np.maximum.accumulate(ticks[repeated] + offset) - offset
    return spaced
