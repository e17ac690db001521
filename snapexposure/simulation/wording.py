"""Which review uses which term."""

from __future__ import annotations

import numpy as np

from snapexposure.exposure.rule import DEFAULT_RULE
from snapexposure.runtime.compiling import kernel
from snapexposure.simulation.activity import DAY, NO_PARTY, Activity
from snapexposure.simulation.vocabulary import INNOVATIONS
from snapexposure.simulation.world import World

_TRAIT_SHARE_OF_HABIT = 0.5
_PARTY_EFFECT = 1.5
_BATCH_REVIEWS = 5
_FIRST_AND_LAST_INNOVATION = (0.3, 0.75)
_INNOVATION_RAMP = 0.1
_INNOVATION_RATES = (0.02, 0.06)


def draw_influencers(activity: Activity, world: World, rng: np.random.Generator) -> np.ndarray:
    """The codes of the first distinct authors in a shuffle of the reviews."""
    if not world.influencers:
        return np.empty(0, int)
    users, first_drawn = np.unique(rng.permutation(activity.user), return_index=True)
    return np.sort(users[np.argsort(first_drawn)[: world.influencers]])


def plant_conventions(
    activity: Activity, world: World, influencers: np.ndarray, rng: np.random.Generator
) -> dict[str, np.ndarray]:
    """For each convention, whether each review uses it."""
    order = np.argsort(activity.product, kind="stable")
    pages = Activity(*(column[order] for column in activity))
    page_weights = np.exp(-DEFAULT_RULE.product_decay * np.arange(1, DEFAULT_RULE.page_size + 1))
    influence = world.influence * np.isin(pages.user, influencers)
    uses = {}
    for name, rate in world.base_rate.items():
        margin = np.log(rate / (1 - rate)) + _confounders(pages, world, rng)
        margin += rng.logistic(size=len(order))
        uses[name] = np.empty(len(order), bool)
        uses[name][order] = _spread(
            pages.product, pages.seconds, margin, world.contagion[name] + influence, page_weights
        )
    return uses


def innovation_starts(world: World) -> dict[str, int]:
    """The position in the log before which each innovation is never used."""
    shares = np.linspace(*_FIRST_AND_LAST_INNOVATION, world.innovations)
    return {name: int(share * world.n_reviews) for name, share in zip(INNOVATIONS, shares)}


def plant_innovations(
    activity: Activity, world: World, rng: np.random.Generator
) -> dict[str, np.ndarray]:
    """For each innovation, whether each review uses it."""
    position = np.arange(world.n_reviews)
    uses = {}
    for name, start in innovation_starts(world).items():
        ramp = ((position - start) / (_INNOVATION_RAMP * world.n_reviews)).clip(0, 1)
        liking = rng.exponential(size=world.n_users)[activity.user]
        uses[name] = rng.random(world.n_reviews) < rng.uniform(*_INNOVATION_RATES) * ramp * liking
    return uses


def _confounders(pages: Activity, world: World, rng: np.random.Generator) -> np.ndarray:
    """All of a convention's log-odds but its base rate and contagion, in product order."""
    size = len(pages.user)
    own_habit = rng.standard_normal(world.n_users)[pages.user]
    log_odds = world.habit * (
        np.sqrt(_TRAIT_SHARE_OF_HABIT) * pages.trait
        + np.sqrt(1 - _TRAIT_SHARE_OF_HABIT) * own_habit
    )
    log_odds += rng.normal(0, world.product_effect, world.n_products)[pages.product]
    elapsed = (pages.seconds - pages.seconds.min()) / max(np.ptp(pages.seconds), 1)
    log_odds += world.trend * (elapsed - 0.5)
    new_product = np.diff(pages.product, prepend=-1) != 0
    if world.product_drift:
        gap = np.where(new_product, np.inf, np.diff(pages.seconds, prepend=0))
        memory = np.exp(-gap / (world.drift_days * DAY))
        log_odds += world.product_drift * _wander(memory, rng.standard_normal(size))
    if world.batch_effect:
        batch = np.cumsum(new_product | (rng.random(size) < 1 / _BATCH_REVIEWS)) - 1
        log_odds += rng.normal(0, world.batch_effect, size)[batch]
    if world.tasting_parties:
        log_odds += (pages.party != NO_PARTY) * rng.normal(0, _PARTY_EFFECT, size)[pages.party]
    return log_odds


@kernel()
def _wander(memory: np.ndarray, shock: np.ndarray) -> np.ndarray:
    """A standard Ornstein-Uhlenbeck path, where each step keeps ``memory`` of the last."""
    path = np.empty_like(shock)
    value = 0.0
    for step in range(len(shock)):
        value = memory[step] * value + np.sqrt(1 - memory[step] ** 2) * shock[step]
        path[step] = value
    return path


@kernel()
def _spread(
    product: np.ndarray,
    seconds: np.ndarray,
    margin: np.ndarray,
    contagion: np.ndarray,
    page_weights: np.ndarray,
) -> np.ndarray:
    """A review uses the term if its margin plus the page's weighted contagion is positive."""
    uses = np.empty(len(product), np.bool_)
    tie_start = np.empty(len(product), np.int64)
    pull_before = np.empty(len(product) + 1)
    pull_before[0] = 0
    start, exposure = 0, 0.0
    for review in range(len(product)):
        if product[review] != product[start] or seconds[review] != seconds[start]:
            start = end = review
            using = total = 0.0
            while (
                end > 0 and product[end - 1] == product[start] and start - end < len(page_weights)
            ):
                first = tie_start[end - 1]
                using += page_weights[start - end] * (pull_before[end] - pull_before[first])
                total += page_weights[start - end] * (end - first)
                end = first
            exposure = using / total if total else 0.0
        tie_start[review] = start
        uses[review] = margin[review] + exposure > 0
        pull_before[review + 1] = pull_before[review] + uses[review] * contagion[review]
    return uses
