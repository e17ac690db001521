"""Which reviews use each convention, in memory that follows the uses."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl

from snapexposure.runtime.errors import DataError

_POSITION = np.uint32
_BITS_A_POSITION = 32
_REVIEWS_AT_ONCE = 16_384  # A multiple of 8, so that each block packs into whole bytes.


@dataclass(frozen=True, eq=False)
class Marks:
    """For each convention, whichever is smaller: a packed bit a review, or its uses' positions."""

    rows: tuple[np.ndarray, ...]
    n_reviews: int

    @classmethod
    def of_flags(cls, uses: Iterable[np.ndarray], n_reviews: int) -> Marks:
        """From each convention's booleans."""
        rows = []
        for flags in uses:
            if len(flags) != n_reviews:
                raise DataError("A usage needs true or false for each review and convention.")
            rows.append(_row(flags))
        return cls(tuple(rows), n_reviews)

    @classmethod
    def of_bits(cls, bits: np.ndarray, n_reviews: int) -> Marks:
        """From a row of packed bits for each convention."""
        is_rare = _is_rare(np.bitwise_count(bits).sum(axis=1), n_reviews)
        rows = (
            _row(_unpacked(row, n_reviews)) if rare else row.copy()
            for row, rare in zip(bits, is_rare)
        )
        return cls(tuple(rows), n_reviews)

    @classmethod
    def of_lists(cls, used: pl.Series, n_conventions: int) -> Marks:
        """From each review's list of the numbers of the conventions that it uses."""
        blocks = list(_blocks(used))
        counts = np.zeros(n_conventions, np.int64)
        for block in blocks:
            counts += np.bincount(block.convention, minlength=n_conventions)
        is_rare = _is_rare(counts, len(used))
        positions = iter(_positions(blocks, is_rare, counts))
        bits = iter(_bits(blocks, ~is_rare))
        return cls(tuple(next(positions if rare else bits) for rare in is_rare), len(used))

    def flags(self, index: int) -> np.ndarray:
        """Whether each review uses one convention."""
        row = self.rows[index]
        if _is_packed(row):
            return _unpacked(row, self.n_reviews)
        flags = np.zeros(self.n_reviews, bool)
        flags[row] = True
        return flags

    def counts(self) -> np.ndarray:
        counts = (np.bitwise_count(row).sum() if _is_packed(row) else len(row) for row in self.rows)
        return np.fromiter(counts, np.uint64)

    def bits(self) -> np.ndarray:
        """A row of packed bits for each convention."""
        bits = np.empty((len(self.rows), -(-self.n_reviews // 8)), np.uint8)
        for index, row in enumerate(self.rows):
            bits[index] = row if _is_packed(row) else np.packbits(self.flags(index))
        return bits

    def subset(self, keep: np.ndarray) -> Marks:
        """The marks of the reviews that a mask chooses."""
        kept_before = np.cumsum(keep, dtype=_POSITION) - keep
        rows = (
            _row(self.flags(index)[keep]) if _is_packed(row) else kept_before[row[keep[row]]]
            for index, row in enumerate(self.rows)
        )
        return Marks(tuple(rows), int(np.count_nonzero(keep)))


class _UseBlock(NamedTuple):
    """The uses in some consecutive reviews."""

    start: int
    n_uses: np.ndarray  # For each review.
    convention: np.ndarray  # For each use.

    def review(self) -> np.ndarray:
        """For each use, counted from the start of the block."""
        return np.repeat(np.arange(len(self.n_uses), dtype=_POSITION), self.n_uses)


def _blocks(used: pl.Series) -> Iterator[_UseBlock]:
    for start in range(0, len(used), _REVIEWS_AT_ONCE):
        lists = used.slice(start, _REVIEWS_AT_ONCE)
        conventions = pl.Series(lists.to_arrow().flatten())
        yield _UseBlock(start, lists.list.len().to_numpy().astype(np.intp), conventions.to_numpy())


def _positions(blocks: list[_UseBlock], wanted: np.ndarray, counts: np.ndarray) -> list[np.ndarray]:
    """For each wanted convention, the reviews that use it."""
    reviews, conventions = [], []
    for block in blocks:
        uses = np.flatnonzero(wanted.take(block.convention))
        reviews.append(block.review()[uses] + block.start)
        conventions.append(block.convention[uses])
    by_convention = np.argsort(np.concatenate(conventions), kind="stable")
    return np.split(np.concatenate(reviews)[by_convention], np.cumsum(counts[wanted])[:-1])


def _bits(blocks: list[_UseBlock], wanted: np.ndarray) -> np.ndarray:
    """For each wanted convention, a row of packed bits."""
    n_wanted = np.count_nonzero(wanted)
    row_of = np.where(wanted, np.cumsum(wanted) - 1, n_wanted)  # The others share a spare row.
    parts = []
    for block in blocks:
        flags = np.zeros((n_wanted + 1, len(block.n_uses)), bool)
        flags[row_of.take(block.convention), block.review()] = True
        parts.append(np.packbits(flags[:n_wanted], axis=1))
    return np.hstack(parts)


def _is_rare(uses: np.ndarray | int, n_reviews: int) -> np.ndarray:
    return np.asarray(uses) * _BITS_A_POSITION < n_reviews


def _is_packed(row: np.ndarray) -> bool:
    return row.dtype == np.uint8


def _row(flags: np.ndarray) -> np.ndarray:
    if _is_rare(int(np.count_nonzero(flags)), len(flags)):
        return np.flatnonzero(flags).astype(_POSITION)
    return np.packbits(flags)


def _unpacked(bits: np.ndarray, n_reviews: int) -> np.ndarray:
    return np.unpackbits(bits, count=n_reviews).view(bool)
