"""A text file, read a bounded piece at a time."""

from __future__ import annotations

import codecs
import io
import re
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import polars as pl

from snapexposure.runtime.allocators import reuse_freed_memory
from snapexposure.runtime.errors import DataError

RECORD_LIMIT = 8_000_000  # Bytes, as UTF-8.
PIECE_SIZE = 16_000_000  # Smaller pieces take longer, and larger ones more memory.
HEAD_SIZE = 250_000  # What the format is recognised from.
Chunk = tuple[bytes, int]  # Whole records, and the number of their first line.


class TextStream:
    """A file as UTF-8 in which every line ends in a line feed."""

    def __init__(self, file: Any, encoding: str) -> None:
        self.escaped_bytes: int | None = None  # If it is a count, stray bytes are kept as \xNN.
        self.line, self._encoding = 1, codecs.lookup(encoding).name.upper().removesuffix("-SIG")
        if self._encoding != "UTF-8":
            file = io.TextIOWrapper(file, encoding, errors="surrogateescape", newline="")
        self._file, self._was_return = file, False
        reuse_freed_memory()
        first = self._read(HEAD_SIZE).removeprefix(codecs.BOM_UTF8)
        # In a table that we wrote, a carriage return is part of someone's text.
        self._is_exact = re.match(rb"row,user,product,time\b[^\r\n]*\n[^\n]*\+0000", first)
        self._unread = self._with_line_feeds(first)
        self.head = self._unread.decode(errors="surrogateescape")
        if not self.head.strip():
            raise DataError("The file is empty.")
        if len(re.findall(r"[\x00-\x08\x0e-\x1a]", self.head[:1000])) > len(self.head[:1000]) / 20:
            raise self._undecodable("it looks binary, and is of no format that is read")

    def skip(self, characters: int) -> None:
        self.take(skipped := self.head[:characters].encode(errors="surrogateescape"))
        self._unread = self._unread[len(skipped) :]

    def piece(self) -> bytes:
        """The next bytes, cut anywhere; none at the end."""
        data, self._unread = self._unread, b""
        while not data and (raw := self._read(PIECE_SIZE)):
            data = self._with_line_feeds(raw)
        return data

    def take(self, data: bytes) -> Chunk:
        chunk = self.valid(data), self.line
        self.line += int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord("\n")))
        return chunk

    def valid(self, data: bytes) -> bytes:
        try:
            pl.Series([data]).cast(pl.String)
            return data
        except pl.exceptions.PolarsError:
            text = data.decode(errors="surrogateescape")
        if self.escaped_bytes is None:
            line = self.line + re.split("[\udc80-\udcff]", text, maxsplit=1)[0].count("\n")
            raise self._undecodable(f"line {line:,}")
        self.escaped_bytes += len(re.findall("[\udc80-\udcff]", text))
        return data.decode(errors="backslashreplace").encode()

    def chunks(self, ending: bytes) -> Iterator[Chunk]:
        """The file, cut where the pattern ``ending`` last matches in each piece."""
        carried, up_to_last = b"", re.compile(b"(?s:.*)" + ending)
        while piece := self.piece():
            data, end = carried + piece, 0
            while last := up_to_last.match(data, end, end + RECORD_LIMIT):
                end = last.end()
            yield from [self.take(data[:end])] if end else []
            self.check_size(len(carried := data[end:]))
        yield from [self.take(carried + b"\n")] if carried else []

    def check_size(self, size: int, skipped: bytes = b"") -> None:
        line = self.line + skipped.count(b"\n")
        check_size(size, f"The record that starts at line {line:,}")

    def _read(self, size: int) -> bytes:
        try:
            data = self._file.read(size if self._encoding == "UTF-8" else -(-size // 4))
            return data.encode(errors="surrogateescape") if isinstance(data, str) else data
        except UnicodeError as error:
            raise self._undecodable(str(error)) from None

    def _with_line_feeds(self, raw: bytes) -> bytes:
        if self._is_exact:
            return raw
        data = raw.removeprefix(b"\n") if self._was_return else raw
        self._was_return = raw.endswith(b"\r")
        return data.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in data else data

    def _undecodable(self, where: str) -> DataError:
        return DataError(
            f"The file is not {self._encoding} ({where}). If it is text, save it as UTF-8 or give "
            'its encoding, such as encoding="cp1252" or "utf-16" (--encoding).'
        )


def check_size(size: float, what: str) -> None:
    if size > RECORD_LIMIT:
        advice = "Remove it, or look there for a quote that is never closed or missing line ends"
        raise DataError(f"{what} is longer than the limit of {RECORD_LIMIT:,} bytes. {advice}.")


def positions(codes: np.ndarray, test: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    """Where ``test`` is true. It sees blocks that fit the processor's cache."""
    starts = range(0, len(codes) + 1, 2**18)
    return np.concatenate([at + np.flatnonzero(test(codes[at : at + 2**18])) for at in starts])
