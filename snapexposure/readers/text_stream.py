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
PIECE_SIZE = 15_000_000  # Smaller pieces take longer, and larger ones more memory.
HEAD_SIZE = 250_000  # What the format is recognised from.
_BLOCK = 2**18  # Bytes that fit the processor's cache, with what is made of them.


class TextStream:
    """A file as UTF-8 in which every line ends in a line feed."""

    def __init__(self, file: Any, encoding: str) -> None:
        self.escaped_bytes: int | None = None  # If it is a count, stray bytes are kept as \xNN.
        self.line, self._encoding = 1, codecs.lookup(encoding).name.upper().removesuffix("-SIG")
        if self._encoding != "UTF-8":
            file = io.TextIOWrapper(file, encoding, errors="surrogateescape", newline="")
        self._file, self._was_return, self.step = file, False, PIECE_SIZE
        reuse_freed_memory()
        first = self._read(file.read, HEAD_SIZE).removeprefix(codecs.BOM_UTF8)
        # In a table that we wrote, a carriage return is part of someone's text.
        self._is_exact = re.match(rb"row,user,product,time\b[^\r\n]*\n[^\n]*\+0000", first)
        self._unread = self._with_line_feeds(first)
        self.head = self._unread.decode(errors="surrogateescape")
        if not self.head.strip():
            raise DataError("The file is empty.")
        if len(re.findall(r"[\x00-\x08\x0e-\x1a]", self.head[:1000])) > len(self.head[:1000]) / 20:
            raise self._undecodable("it looks binary, and is of no format that is read")

    def skip(self, characters: int) -> None:
        self.valid(skipped := self.head[:characters].encode(errors="surrogateescape"), 1)
        self._unread, self.line = self._unread[len(skipped) :], 1 + skipped.count(b"\n")

    def piece(self, carried: bytes) -> bytes:
        """``carried`` and the next bytes, if there are any. They end a line, unless it is long."""
        if self._unread:
            data, self._unread = self._unread, b""
            return carried + data
        raws = self._read(self._file.read, self.step), self._read(self._file.readline, HEAD_SIZE)
        return b"".join([carried, *map(self._with_line_feeds, raws)])

    def valid(self, data: bytes, line: int) -> bytes:
        try:
            pl.Series([data]).cast(pl.String)
            return data
        except pl.exceptions.PolarsError:
            text = data.decode(errors="surrogateescape")
        if self.escaped_bytes is None:
            line += re.split("[\udc80-\udcff]", text, maxsplit=1)[0].count("\n")
            raise self._undecodable(f"line {line:,}")
        self.escaped_bytes += len(re.findall("[\udc80-\udcff]", text))
        return data.decode(errors="backslashreplace").encode()

    def chunks(self, ending: bytes) -> Iterator[tuple[bytes, int]]:
        """Each piece, cut where ``ending`` last matches, with the number of its first line."""
        carried, up_to_last = b"", re.compile(b"(?s:.*)" + ending)
        while len(data := self.piece(carried)) > len(carried):
            end = 0
            while last := up_to_last.match(data, end, end + RECORD_LIMIT):
                end = last.end()
            yield from [(data[:end], self.line)] if end else []
            blocks = np.array_split(np.frombuffer(data, np.uint8, end), 1 + end // _BLOCK)
            self.line += sum(int(np.count_nonzero(block == ord("\n"))) for block in blocks)
            check_size(len(carried := data[end:]), f"The record that starts at line {self.line:,}")
        yield from [(carried + b"\n", self.line)] if carried else []

    def _read(self, read: Callable[[int], Any], size: int) -> bytes:
        try:
            data = read(size if self._encoding == "UTF-8" else -(-size // 4))
            return data.encode(errors="surrogateescape") if isinstance(data, str) else data
        except UnicodeError as error:
            raise self._undecodable(str(error)) from None

    def _with_line_feeds(self, raw: bytes) -> bytes:
        data = raw.removeprefix(b"\n") if self._was_return else raw
        self._was_return = raw.endswith(b"\r") and not self._is_exact
        if self._is_exact or b"\r" not in data:
            return data
        codes = np.frombuffer(copy := bytearray(data), np.uint8)  # Replacing two bytes is slow.
        at = positions(codes, lambda c: c == ord("\r"))
        codes[at[codes.take(at + 1, mode="clip") != ord("\n")]] = ord("\n")
        return bytes(copy.replace(b"\r", b""))

    def _undecodable(self, where: str) -> DataError:
        example = 'encoding="cp1252" or "utf-16" (--encoding)'
        advice = f"If it is text, save it as UTF-8 or give its encoding, such as {example}"
        return DataError(f"The file is not {self._encoding} ({where}). {advice}.")


def check_size(size: float, what: str) -> None:
    if size > RECORD_LIMIT:
        advice = "Remove it, or look there for a quote that is never closed or missing line ends"
        raise DataError(f"{what} is longer than the limit of {RECORD_LIMIT:,} bytes. {advice}.")


def positions(codes: np.ndarray, test: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    starts = range(0, len(codes) + 1, _BLOCK)
    eights = np.concatenate([np.packbits(test(codes[at : at + _BLOCK])) for at in starts])
    some = np.flatnonzero(eights > 0)  # Most are empty, and are skipped eight at a time.
    within = np.flatnonzero(np.unpackbits(eights.take(some)).view(bool))
    return 8 * some.take(within >> 3) + (within & 7)
