"""A log's ratings, standardised and in an order that owes nothing to the file's."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl

from snapexposure.data.ids import by_first_appearance, with_authors
from snapexposure.data.log import Log
from snapexposure.data.timeline import running_total, stable_order, time_rank
from snapexposure.experience.parameters import Scale


class OwnedRatings(NamedTuple):
    """Ratings grouped by their owner, a user or a product. The other one is the partner."""

    start: np.ndarray
    """Where each owner's ratings begin, and then where the last one's end."""
    position: np.ndarray
    """Each rating's place in time order."""
    partner: np.ndarray
    rating: np.ndarray


@dataclass(frozen=True, eq=False)
class Ratings:
    """Standardised ratings in time order. Every one has a user code and a product code."""

    user: np.ndarray
    product: np.ndarray
    time: np.ndarray
    value: np.ndarray
    n_users: int
    n_products: int

    @classmethod
    def of(cls, log: Log, positions: np.ndarray, scale: Scale) -> Ratings:
        user, product = with_authors(log.user[positions]), log.product[positions]
        value = (log.rating[positions] - scale.mean) / scale.deviation
        counts = int(user.max()) + 1, int(product.max()) + 1
        return cls(user, product, log.time[positions], value, *counts)

    def __len__(self) -> int:
        return len(self.value)

    def filter(self, keep: np.ndarray) -> Ratings:
        """Some of the ratings, under the same codes."""
        columns = self.user[keep], self.product[keep], self.time[keep], self.value[keep]
        return Ratings(*columns, self.n_users, self.n_products)

    @cached_property
    def by_user(self) -> OwnedRatings:
        return self._owned(self.user, self.n_users, self.product)

    @cached_property
    def by_product(self) -> OwnedRatings:
        return self._owned(self.product, self.n_products, self.user)

    def _owned(self, owner: np.ndarray, n_owners: int, partner: np.ndarray) -> OwnedRatings:
        position, start = stable_order(owner), running_total(np.bincount(owner, minlength=n_owners))
        return OwnedRatings(start, position, partner[position], self.value[position])


def recoded(log: Log) -> Log:
    """The same reviews, with the lowest codes for the users and products that have a rating.

    Codes decide the random start, so they must not follow the file's order of simultaneous reviews.
    """
    user_rank, product_rank = (
        np.append(ids.rank().to_numpy(), 0)[codes]
        for ids, codes in [(log.user_ids, log.user), (log.product_ids, log.product)]
    )
    order = _order(np.isnan(log.rating), time_rank(log.time), log.rating, user_rank, product_rank)
    user, user_ids = by_first_appearance(log.user, log.user_ids, order)
    product, product_ids = by_first_appearance(log.product, log.product_ids, order)
    return replace(
        log,
        user=user,
        user_ids=user_ids,
        product=product,
        product_ids=product_ids,
        kept=pl.DataFrame(),
    )


def rated_positions(log: Log) -> np.ndarray:
    """The reviews that have a rating, by time and then by their codes and rating."""
    order = _order(log.time, log.user, log.product, log.rating)
    return order[~np.isnan(log.rating[order])]


def _order(*keys: np.ndarray) -> np.ndarray:
    frame = pl.DataFrame(list(keys), orient="col")
    return frame.select(pl.arg_sort_by(frame.columns)).to_series().to_numpy()
