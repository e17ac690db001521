"""Terms that follow the date, whoever is rating."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

DAY = 86_400 * 10**9


class Calendar(NamedTuple):
    """Curves that run straight between their knots, and stay level beyond the outer ones."""

    site_knots: np.ndarray
    site: np.ndarray
    """The whole site's term at each of its knots."""
    product_knots: np.ndarray
    product: np.ndarray
    """Products by knots."""
    age_knots: np.ndarray
    age: np.ndarray
    """The term that all products share, by :func:`ages`."""
    launch: np.ndarray
    """The time of each product's first rating."""
    day: np.ndarray
    """For each tick of the users' clocks, the term that the user's ratings of that day share."""
    ahead: np.ndarray
    """What stands for all the curves after the last training rating: for each product, and then
    for a new one."""

    def values(self, product: np.ndarray, time: np.ndarray) -> np.ndarray:
        """The site's and the product's terms. An unknown product, -1, is a new one."""
        known = product >= 0
        knot, share = between_knots(time, self.product_knots)
        own = self.product[product, knot] * (1 - share) + self.product[product, knot + 1] * share
        age = np.interp(known * ages(time, self.launch[product]), self.age_knots, self.age)
        return np.interp(time, self.site_knots, self.site) + age + known * own


def ages(time: np.ndarray, launch: np.ndarray) -> np.ndarray:
    """The logarithm of 1 plus the days since a product's first rating."""
    return np.log1p(np.maximum(time / DAY - launch / DAY, 0))


def knots_at(values: np.ndarray, count: int) -> np.ndarray:
    """From 2 to ``count`` knots, with about equal numbers of values between them."""
    knots = np.unique(np.quantile(values.astype(float), np.linspace(0, 1, count)))
    return knots if len(knots) > 1 else np.append(knots, knots + 1 + np.abs(knots))


def between_knots(values: np.ndarray, knots: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The knot before each value, and the share of the way from it to the next."""
    place = np.interp(values, knots, np.arange(len(knots)))
    knot = np.minimum(place.astype(np.int32), len(knots) - 2)
    return knot, place - knot
