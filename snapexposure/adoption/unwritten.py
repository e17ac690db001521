"""Putting reviews that are not yet written at the end of a log, to score them like any other."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Union

import numpy as np
import polars as pl

from snapexposure.data.ids import NO_CODE, codes_of, given_ids
from snapexposure.data.usage import Usage, packed
from snapexposure.runtime.errors import DataError

Id = Union[str, int, float, None]
Ids = Union[Id, Sequence[Id], pl.Series, np.ndarray]


def unwritten_frame(user: Ids, product: Ids) -> pl.DataFrame:
    """Columns ``user, product``; a single id is repeated beside a list."""
    users, products = given_ids(user, "user"), given_ids(product, "product")
    if len(users) == len(products):
        return pl.DataFrame([users, products])
    if 1 not in (len(users), len(products)):
        raise DataError(
            f"There are {len(users)} users for {len(products)} products. Give as many of each, or "
            "a single one of either."
        )
    return users.to_frame().join(products.to_frame(), how="cross")


def with_unwritten(history: Usage, reviews: pl.DataFrame, time: int) -> Usage:
    """The reviews before ``time``, then ``reviews`` at it, where none of them sees another."""
    past, count = history.subset(history.time < time), len(reviews)
    new_product = "a new product"
    while new_product in past.product_ids:
        new_product += "!"
    user, user_ids = _coded(reviews["user"], past.user_ids)
    product, product_ids = _coded(reviews["product"].fill_null(new_product), past.product_ids)
    return replace(
        past,
        row=np.append(past.row, history.row.max(initial=-1) + 1 + np.arange(count)),
        user=np.append(past.user, user),
        product=np.append(past.product, product),
        time=np.append(past.time, np.full(count, time)),
        length=np.pad(past.length, (0, count)),
        rating=np.append(past.rating, np.full(count, np.nan)),
        kept=pl.concat([past.kept, past.kept.clear(count)]) if past.kept.width else past.kept,
        user_ids=user_ids,
        product_ids=product_ids,
        bits=packed(np.pad(past.uses(name), (0, count)) for name in past.names),
    )


def unknown_flags(usage: Usage, first: int) -> dict[str, np.ndarray]:
    """Whether the user, and the product, of each review from ``first`` on has none before it."""
    return {
        f"unknown_{kind}": (codes[first:] == NO_CODE) | ~np.isin(codes[first:], codes[:first])
        for kind, codes in [("user", usage.user), ("product", usage.product)]
    }


def _coded(ids: pl.Series, known: pl.Series) -> tuple[np.ndarray, pl.Series]:
    """The ids' codes, and the known ids with any new ones at their end."""
    new = ids.filter(codes_of(ids, known) == NO_CODE).drop_nulls().unique(maintain_order=True)
    known = pl.concat([known, new])
    return codes_of(ids, known), known
