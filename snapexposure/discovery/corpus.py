"""The reviews that discovery searches."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

import numpy as np
import polars as pl

from snapexposure.data.conventions import Convention, find_uses
from snapexposure.data.ids import with_authors
from snapexposure.data.log import Log
from snapexposure.data.sampling import drawn_by_key
from snapexposure.data.tokens import cut
from snapexposure.discovery.tokens import Tokens, join_pieces
from snapexposure.runtime.progress import progress_bar
from snapexposure.runtime.threads import map_in_threads

T = TypeVar("T")
_CUT_AT_ONCE = 2_000_000  # Characters.
_MATCHED_AT_ONCE = 300_000_000  # Characters times terms.
_LARGEST_WHOLE_USER = 0.001  # Of the sample.


@dataclass(frozen=True, eq=False)
class Corpus:
    """A log in which every review has text, and that text."""

    log: Log
    text: pl.Series
    opening_end: int
    """The time of the first review after the opening period."""
    closing_start: int
    """The time of the first review of the closing period."""

    def __len__(self) -> int:
        return len(self.log)

    @cached_property
    def author(self) -> np.ndarray:
        """User codes, with one of its own for each review that has no user."""
        return with_authors(self.log.user)

    @cached_property
    def characters_before(self) -> np.ndarray:
        """The characters before each review; then the total."""
        return np.r_[0, self.log.length.cumsum(dtype=np.int64)]

    @property
    def n_opening(self) -> int:
        return int(np.searchsorted(self.log.time, self.opening_end))

    @property
    def first_closing(self) -> int:
        return int(np.searchsorted(self.log.time, self.closing_start))

    def repeat_share(self) -> float:
        """The share of reviews whose user has an earlier one."""
        return float(np.mean(self.log.time > self.joined))

    def tokens(self, progress: bool) -> Tokens:
        return join_pieces(self._read(cut, _CUT_AT_ONCE, "Reading words", progress))

    def matches(self, conventions: list[Convention], progress: bool) -> list[np.ndarray]:
        """For each convention, the positions of the reviews that use it."""
        any_term = "|".join(convention.bare_pattern for convention in conventions)

        def match(text: pl.Series) -> tuple[np.ndarray, np.ndarray]:
            # One pass sets aside the many reviews that hold none of the terms.
            holds = text.str.contains(any_term).fill_null(False)
            return holds.to_numpy(), find_uses(text.filter(holds), conventions)

        parts = self._read(match, _MATCHED_AT_ONCE // len(conventions), "Counting uses", progress)
        holds, uses = zip(*parts)
        holding = np.flatnonzero(np.concatenate(holds))
        return [holding[np.concatenate(used)] for used in zip(*uses)]

    def sample(self, characters: int) -> Corpus:
        """About that much text, drawn by a hash that depends on neither file order nor ids.

        Users are drawn whole, to keep their histories, but for the few who would swamp the sample.
        """
        share = characters / self.characters_before[-1]
        if share >= 1:
            return self
        written = np.bincount(self.author, self.log.length).astype(np.int64)[self.author]
        is_whole = written <= _LARGEST_WHOLE_USER * characters
        key = np.where(is_whole, self.joined + written, self.log.time + self.log.length)
        keep = drawn_by_key(key, share)
        return Corpus(
            self.log.subset(keep), self.text.filter(keep), self.opening_end, self.closing_start
        )

    @cached_property
    def joined(self) -> np.ndarray:
        """For each review, the time of its user's first."""
        first = np.full(self.author.max() + 1, self.log.time[-1])
        np.minimum.at(first, self.author, self.log.time)
        return first[self.author]

    def _read(
        self, job: Callable[[pl.Series], T], characters: int, label: str, progress: bool
    ) -> Iterator[T]:
        """A job's results on slices of the text, which are small enough to heed Ctrl-C."""
        marks = np.arange(0, self.characters_before[-1], characters)
        edges = np.unique(np.r_[np.searchsorted(self.characters_before, marks), len(self)]).tolist()
        slices = [self.text[start:stop] for start, stop in zip(edges, edges[1:])]
        with progress_bar(label, total=len(self), progress=progress, unit="review") as bar:
            for result, text in zip(map_in_threads(job, slices), slices):
                yield result
                bar.update(len(text))
