"""The reviews that discovery searches."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from snapexposure.data.conventions import Convention
from snapexposure.data.ids import encode_ids, with_authors

_GOLDEN_RATIO = np.uint64(0x9E3779B97F4A7C15)
_ROWS_AT_ONCE = 20_000


@dataclass(frozen=True)
class Corpus:
    """Reviews with text, in time order."""

    text: pl.Series
    time: np.ndarray
    user: np.ndarray
    """A review with no user has a code of its own."""
    product: np.ndarray
    length: np.ndarray
    opening_end: int
    """The time of the first review after the opening period."""

    @classmethod
    def from_frame(cls, frame: pl.DataFrame, opening_end: int) -> Corpus:
        return cls(
            text=frame["text"],
            time=frame["time"].to_physical().to_numpy(),
            user=with_authors(encode_ids(frame["user"])[0]),
            product=encode_ids(frame["product"])[0],
            length=frame["text"].str.len_chars().to_numpy().astype(np.int64),
            opening_end=opening_end,
        )

    def __len__(self) -> int:
        return len(self.time)

    @property
    def n_opening(self) -> int:
        return int(np.searchsorted(self.time, self.opening_end))

    def sample(self, characters: int) -> Corpus:
        """About that much text, drawn by a hash that depends on neither file order nor ids."""
        share = characters / self.length.sum()
        if share >= 1:
            return self
        mixed = (self.time + self.length).view(np.uint64) * _GOLDEN_RATIO
        mixed = (mixed ^ (mixed >> np.uint64(32))) * _GOLDEN_RATIO
        keep = mixed / 2**64 < share
        return replace(
            self,
            text=self.text.filter(keep),
            time=self.time[keep],
            user=self.user[keep],
            product=self.product[keep],
            length=self.length[keep],
        )

    def matches(self, convention: Convention) -> np.ndarray:
        """The positions of the reviews that use the convention."""
        # Slices give polars one job for each core.
        parts = self.text.to_frame().iter_slices(_ROWS_AT_ONCE)
        uses = pl.first().str.contains(str(convention.pattern))
        found = pl.concat(pl.collect_all([part.lazy().select(uses) for part in parts]))
        return np.flatnonzero(found.to_series().to_numpy())
