"""The training reviews, as a model keeps them."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import polars as pl

from snapexposure.data.ids import codes_of, ids_of


@dataclass(frozen=True, eq=False)
class History:
    """Reviews as arrays in time order. Users and products that have a rating get the low codes."""

    COLUMNS: ClassVar = ("row", "user", "product", "time", "rating")

    row: np.ndarray
    user: np.ndarray
    """Position in ``user_ids``, or -1 for a review with no user."""
    product: np.ndarray
    time: np.ndarray
    rating: np.ndarray
    """NaN where there is none."""
    user_ids: pl.Series
    product_ids: pl.Series

    @classmethod
    def of(cls, frame: pl.DataFrame) -> History:
        # Codes decide the random start, so they must not follow the file's order within a tie.
        settled = frame.select("user", "product", "time", "rating").sort(
            pl.col("rating").is_null(), "time", "rating", "user", "product"
        )
        user_ids, product_ids = (
            settled[name].cast(pl.String).drop_nulls().unique(maintain_order=True)
            for name in ("user", "product")
        )
        return cls(
            row=frame["row"].to_numpy(writable=True),
            user=codes_of(frame["user"], user_ids),
            product=codes_of(frame["product"], product_ids),
            time=frame["time"].to_physical().to_numpy(writable=True),
            rating=frame["rating"].to_numpy(writable=True),
            user_ids=user_ids,
            product_ids=product_ids,
        )

    @property
    def rated(self) -> np.ndarray:
        return ~np.isnan(self.rating)

    def rated_positions(self) -> np.ndarray:
        """The reviews that have a rating, in a time order that owes nothing to the file's."""
        order = np.lexsort((self.rating, self.product, self.user, self.time))
        return order[self.rated[order]]

    def to_frame(self) -> pl.DataFrame:
        return pl.DataFrame(
            {
                "row": self.row,
                "user": ids_of(self.user, self.user_ids),
                "product": ids_of(self.product, self.product_ids),
                "time": pl.Series(self.time).cast(pl.Datetime("ns", "UTC")),
                "rating": pl.Series(self.rating, nan_to_null=True),
            }
        )
