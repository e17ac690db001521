"""Ratings by users whose taste changes with experience."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

_MEAN_RATING = 3.2
_NOISE = 0.3
_FACTORS = 2


class PlantedRatings(NamedTuple):
    """A rating and a true level for each review, and a gain and a slope for each product."""

    rating: np.ndarray
    level: np.ndarray
    gain: np.ndarray
    slope: np.ndarray


def plant_ratings(
    user: np.ndarray,
    product: np.ndarray,
    *,
    levels: int = 5,
    taste_change: float,
    drift: np.ndarray | float = 0.0,
    sway: Callable[[np.ndarray], np.ndarray] | None = None,
    rng: np.random.Generator,
) -> PlantedRatings:
    """Draw each review's rating, from 1 to 5, and its true level, from 0 to ``levels - 1``.

    A rating adds a user's bias, a product's bias, their affinity and noise. Each product also
    gains or loses in the eyes of users as their level rises. Users start at different points and
    move at different speeds, so some never leave the first level and some reach the last early.

    ``user`` and ``product`` are codes in time order. ``taste_change`` is the standard deviation,
    over products, of the rating gained from the first level to the last. Each product has its own
    standard normal slope on ``drift``, which is a number for each review. ``sway`` turns the
    ratings' excess over the usual into their excess after other causes, such as herding.
    """
    n_users, n_products = int(user.max(initial=-1)) + 1, int(product.max(initial=-1)) + 1

    start = rng.beta(0.5, 3, n_users)
    speed = rng.lognormal(-0.2, 0.8, n_users)
    progress = start[user] + speed[user] * _share_of_history(user)
    level = np.minimum(progress * levels, levels - 1).astype(np.int64)

    user_taste = rng.normal(0, 0.4, (n_users, _FACTORS))
    product_taste = rng.normal(0, 0.4, (n_products, _FACTORS))
    gain = rng.normal(0, taste_change, n_products)
    rating = (
        _MEAN_RATING
        + rng.normal(0, 0.3, n_users)[user]
        + rng.normal(0, 0.35, n_products)[product]
        + (user_taste[user] * product_taste[product]).sum(axis=1)
        + gain[product] * (level - (levels - 1) / 2) / max(levels - 1, 1)
        + rng.normal(0, _NOISE, len(user))
    )
    slope = rng.standard_normal(n_products)
    rating += slope[product] * drift
    if sway is not None:
        rating = _MEAN_RATING + sway(rating - _MEAN_RATING)
    return PlantedRatings(rating.clip(1, 5).round(1), level, gain * (levels > 1), slope)


def _share_of_history(user: np.ndarray) -> np.ndarray:
    """How far each review lies through its user's reviews, from 0 to 1."""
    sizes = np.bincount(user)
    position = np.empty(len(user))
    position[np.argsort(user, kind="stable")] = np.arange(len(user))
    return (position - (np.cumsum(sizes) - sizes)[user] + 0.5) / sizes[user]
