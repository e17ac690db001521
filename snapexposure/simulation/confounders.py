"""Every cause of an outcome but copying."""

from __future__ import annotations

import numpy as np

from snapexposure.runtime.compiling import kernel
from snapexposure.simulation.activity import DAY, NO_PARTY, Activity
from snapexposure.simulation.circles import circle_of
from snapexposure.simulation.society import Society
from snapexposure.simulation.world import World

_TRAIT_SHARE_OF_HABIT = 0.5
_PARTY_EFFECT = 1.5
_BATCH_REVIEWS = 5
_SHOCK_DAYS = 30


def draw_confounders(
    activity: Activity, society: Society, world: World, rng: np.random.Generator
) -> np.ndarray:
    """What they add to each review's log-odds, for one outcome."""
    by_page = Activity(*(column[society.pages.review] for column in activity))
    log_odds = society.pages.in_time_order(_on_pages(by_page, world, rng))
    if world.circle_shocks:
        circle = circle_of(activity.user, world)
        order = np.argsort(circle, kind="stable")
        shocks = _wandering(circle[order], activity.seconds[order], _SHOCK_DAYS, rng)
        log_odds[order] += world.circle_shocks * shocks
    if society.threads is not None:
        log_odds += world.topic_effect * society.threads.topic
        log_odds += world.role_effect * (society.threads.is_answer - 0.5)
    return log_odds


def _on_pages(by_page: Activity, world: World, rng: np.random.Generator) -> np.ndarray:
    """The part that needs no ties or replies, for reviews in the order of their pages."""
    size = len(by_page.user)
    own_habit = rng.standard_normal(world.n_users)[by_page.user]
    log_odds = world.habit * (
        np.sqrt(_TRAIT_SHARE_OF_HABIT) * by_page.trait
        + np.sqrt(1 - _TRAIT_SHARE_OF_HABIT) * own_habit
    )
    log_odds += rng.normal(0, world.product_effect, world.n_products)[by_page.product]
    elapsed = (by_page.seconds - by_page.seconds.min()) / max(np.ptp(by_page.seconds), 1)
    log_odds += world.trend * (elapsed - 0.5)
    if world.product_drift:
        drift = _wandering(by_page.product, by_page.seconds, world.drift_days, rng)
        log_odds += world.product_drift * drift
    if world.batch_effect:
        new_product = np.diff(by_page.product, prepend=-1) != 0
        batch = np.cumsum(new_product | (rng.random(size) < 1 / _BATCH_REVIEWS)) - 1
        log_odds += rng.normal(0, world.batch_effect, size)[batch]
    if world.tasting_parties:
        attends = by_page.party != NO_PARTY
        log_odds += attends * rng.normal(0, _PARTY_EFFECT, size)[by_page.party]
    return log_odds


def _wandering(
    owner: np.ndarray, seconds: np.ndarray, days: float, rng: np.random.Generator
) -> np.ndarray:
    """A standard Ornstein-Uhlenbeck path for each owner, at reviews sorted by owner and time."""
    new_owner = np.diff(owner, prepend=-1) != 0
    gap = np.where(new_owner, np.inf, np.diff(seconds, prepend=0))
    return _wander(np.exp(-gap / (days * DAY)), rng.standard_normal(len(owner)))


@kernel()
def _wander(memory: np.ndarray, shock: np.ndarray) -> np.ndarray:
    """Each step keeps ``memory`` of the last."""
    path = np.empty_like(shock)
    value = 0.0
    for step in range(len(shock)):
        value = memory[step] * value + np.sqrt(1 - memory[step] ** 2) * shock[step]
        path[step] = value
    return path
