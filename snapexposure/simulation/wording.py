"""Which review uses which term, and how it scores."""

from __future__ import annotations

import numpy as np

from snapexposure.simulation.activity import Activity
from snapexposure.simulation.confounders import draw_confounders
from snapexposure.simulation.copying import copied_numbers, copied_uses
from snapexposure.simulation.society import Society, draw_society
from snapexposure.simulation.vocabulary import INNOVATIONS
from snapexposure.simulation.world import World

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
    activity: Activity,
    world: World,
    influencers: np.ndarray,
    rng: np.random.Generator,
    society: Society | None = None,
) -> dict[str, np.ndarray]:
    """For each convention, whether each review uses it."""
    society = society or draw_society(activity, world, rng)
    influence = world.influence * np.isin(activity.user, influencers)
    uses = {}
    for name, rate in world.base_rate.items():
        margin = np.log(rate / (1 - rate)) + _leaning(activity, society, world, rng)
        uses[name] = copied_uses(society, margin, world.contagion[name] + influence)
    return uses


def plant_scores(
    activity: Activity, world: World, rng: np.random.Generator, society: Society | None = None
) -> dict[str, np.ndarray]:
    """For each score, each review's value. It has the causes of a convention, and is not cut."""
    society = society or draw_society(activity, world, rng)
    return {
        name: copied_numbers(society, _leaning(activity, society, world, rng), herding)
        for name, herding in world.scores.items()
    }


def _leaning(
    activity: Activity, society: Society, world: World, rng: np.random.Generator
) -> np.ndarray:
    """How far each review leans toward an outcome before it copies anyone, in log-odds."""
    confounders = draw_confounders(activity, society, world, rng)
    return confounders + society.pages.in_time_order(rng.logistic(size=len(confounders)))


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
