"""Putting reviews that are not yet written at the end of a log, to score them like any other."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Union

import numpy as np
import polars as pl

from snapexposure.data.ids import codes_of
from snapexposure.data.usage import Usage
from snapexposure.runtime.errors import DataError

Ids = Union[str, None, Sequence[Union[str, None]], pl.Series]


def unwritten_frame(user: Ids, product: Ids) -> pl.DataFrame:
    """Columns ``user, product``; a single id is repeated beside a list."""
    users, products = _as_series(user), _as_series(product)
    if len(users) != len(products) and 1 not in (len(users), len(products)):
        raise DataError(f"There are {len(users)} users for {len(products)} products.")
    if len(users) == len(products):
        return pl.DataFrame({"user": users, "product": products})
    return users.to_frame("user").join(products.to_frame("product"), how="cross")


def _as_series(ids: Any) -> pl.Series:
    return pl.Series(ids if np.ndim(ids) else [ids], strict=False).cast(pl.String)


def with_unwritten(history: Usage, reviews: pl.DataFrame, time: int) -> Usage:
    """The reviews before ``time``, then ``reviews`` at it, where the tie keeps them apart."""
    past = history.filter(history.time < time)
    product = codes_of(reviews["product"], past.product_ids)
    blank = np.zeros(len(reviews), np.int32)
    return replace(
        past,
        row=np.append(past.row, blank - 1),
        user=np.append(past.user, codes_of(reviews["user"], past.user_ids)),
        product=np.append(past.product, np.where(product < 0, len(past.product_ids), product)),
        time=np.append(past.time, np.full(len(reviews), time)),
        length=np.append(past.length, blank),
        rating=np.append(past.rating, np.full(len(reviews), np.nan)),
        kept=pl.concat([past.kept, past.kept.clear(len(reviews))])
        if past.kept.width
        else past.kept,
        product_ids=past.product_ids.extend_constant(None, 1),
        bits=np.stack([np.packbits(np.append(past.uses(name), blank > 0)) for name in past.names]),
    )
