"""The reviews' texts, in memory or in a temporary file. Either is read a piece at a time."""

from __future__ import annotations

import io
import tempfile
import threading
import weakref
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl

from snapexposure.data.tokens import slices_of
from snapexposure.runtime.errors import DataError
from snapexposure.runtime.progress import progress_bar
from snapexposure.runtime.threads import map_in_threads


class TextPiece(NamedTuple):
    positions: np.ndarray  # Of its reviews, in time order.
    read: Callable[[], pl.Series]  # Threads can share these calls.


class Texts(ABC):
    """A text for each review."""

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def pieces(self) -> Iterator[TextPiece]:
        """Every text once, in the order that is quickest to read."""

    @abstractmethod
    def gather(self, positions: np.ndarray) -> pl.Series:
        """The texts of some reviews."""

    @abstractmethod
    def subset(self, keep: np.ndarray) -> Texts:
        """Those that a mask chooses."""

    def map(
        self, job: Callable[[pl.Series], pl.DataFrame], *, label: str = "", progress: bool = False
    ) -> pl.DataFrame:
        """The row that ``job`` makes of each text, in time order."""

        def work_on(piece: TextPiece) -> tuple[np.ndarray, pl.DataFrame]:
            return piece.positions, job(piece.read())

        made = []
        place = np.empty(len(self), np.int64)
        done = 0
        with progress_bar(label, total=len(self), progress=progress, unit="review") as bar:
            for positions, rows in map_in_threads(work_on, self.pieces()):
                made.append(rows)
                place[positions] = np.arange(done, done + len(rows))
                done += len(rows)
                bar.update(len(rows))
        if not made:
            return job(pl.Series("text", [], pl.String))
        return pl.concat(made, rechunk=True)[place]


@dataclass(frozen=True, eq=False)
class HeldTexts(Texts):
    text: pl.Series

    def __len__(self) -> int:
        return len(self.text)

    def pieces(self) -> Iterator[TextPiece]:
        start = 0
        for some in slices_of(self.text):
            yield self._piece(start, some)
            start += len(some)

    def gather(self, positions: np.ndarray) -> pl.Series:
        return self.text.gather(positions)

    def subset(self, keep: np.ndarray) -> HeldTexts:
        return HeldTexts(self.text.filter(keep))

    @staticmethod
    def _piece(start: int, some: pl.Series) -> TextPiece:
        # Sorting left the texts scattered in memory. A copy is searched eight times as fast.
        return TextPiece(np.arange(start, start + len(some)), lambda: copied(some))


@dataclass(frozen=True, eq=False)
class StoredTexts(Texts):
    file: TextFile
    number: np.ndarray  # Of each review's text in the file.

    def __len__(self) -> int:
        return len(self.number)

    def pieces(self) -> Iterator[TextPiece]:
        in_file_order = np.argsort(self.number)
        numbers = self.number[in_file_order]
        for block in self.file.blocks:
            start, stop = numbers.searchsorted([block.first, block.stop])
            if start < stop:
                yield self._piece(block, in_file_order[start:stop])

    def gather(self, positions: np.ndarray) -> pl.Series:
        return self.subset(positions).map(lambda text: copied(text).to_frame())["text"]

    def subset(self, keep: np.ndarray) -> StoredTexts:
        return StoredTexts(self.file, self.number[keep])

    def _piece(self, block: _Block, positions: np.ndarray) -> TextPiece:
        in_block = self.number[positions] - block.first
        return TextPiece(positions, lambda: self.file.read(block).gather(in_block))


class _Block(NamedTuple):
    first: int  # The number of its first text.
    stop: int
    offset: int  # In bytes.
    size: int


class TextFile:
    """Blocks of texts. The file has no name, and is gone when nothing uses it."""

    def __init__(self) -> None:
        self.blocks: list[_Block] = []
        self._lock = threading.Lock()
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self._file.close)

    def __getstate__(self) -> tuple[list[_Block], bytes]:
        """Another process, such as a worker, gets a file of its own."""
        with self._lock:
            self._file.seek(0)
            return self.blocks, self._file.read()

    def __setstate__(self, state: tuple[list[_Block], bytes]) -> None:
        TextFile.__init__(self)
        self.blocks, data = state
        self._write(data)

    def append(self, text: pl.Series) -> pl.Series:
        """Store some texts, and give the number of each."""
        data = text.to_frame("text").write_ipc(None).getvalue()
        with self._lock:
            first = self.blocks[-1].stop if self.blocks else 0
            self.blocks.append(_Block(first, first + len(text), self._write(data), len(data)))
        return pl.int_range(first, first + len(text), eager=True)

    def read(self, block: _Block) -> pl.Series:
        with self._lock:
            self._file.seek(block.offset)
            data = self._file.read(block.size)
        return pl.read_ipc(data).to_series()

    def _write(self, data: bytes) -> int:
        start = self._file.seek(0, io.SEEK_END)
        try:
            self._file.write(data)
            self._file.flush()
        except OSError as error:
            raise DataError(
                f"The text cannot be stored in {tempfile.gettempdir()} ({error.strerror}). Free "
                "some space there, or name another folder in the variable TMPDIR."
            ) from error
        return start


def copied(text: pl.Series) -> pl.Series:
    """The same texts, side by side in memory. It lets go of those that they were taken from."""
    return (text + "").alias("text")
