"""A text file, read a bounded piece at a time."""

from __future__ import annotations

import codecs
import io
import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from snapexposure.runtime.errors import DataError

RECORD_LIMIT = 8_000_000
"""The most bytes in one record, as UTF-8."""
READ_SIZE = 250_000
"""Characters decoded at a time. The first read is the head, which shows the format."""
PIECE_SIZE = RECORD_LIMIT - 4 * READ_SIZE
"""Bytes after which a piece ends. So a record that lies within one piece is within the limit."""

_CONTROL = re.compile(r"[\x00-\x08\x0e-\x1a]")
_NAME_THE_ENCODING = 'give its encoding, such as encoding="cp1252" or "utf-16" (--encoding)'


class Chunk(NamedTuple):
    """Whole records, and the number of their first line in the file."""

    data: memoryview
    line: int


class TextStream:
    """A file as valid UTF-8 in which every line ends in a line feed.

    The file must be opened with ``errors="surrogateescape"``. Bytes that are not valid are an
    error or, with ``escape`` set, are kept as ``\\xNN`` and counted.
    """

    def __init__(self, file: io.TextIOWrapper) -> None:
        self.escape = False
        self.escaped_bytes = 0
        self._encoding = codecs.lookup(file.encoding).name
        self._file = file
        self.line = 1
        """The line at which the next record starts."""
        self.head = self._unread = self._read().removeprefix("\ufeff")
        self._lines_read = 0
        if not self.head.strip():
            raise DataError("The file is empty.")
        if len(_CONTROL.findall(self.head[:1000])) > len(self.head[:1000]) / 20:
            raise DataError(
                f"This is a binary file, or text that is not {self._encoding.upper()}. Reviews "
                "are read from CSV, TSV, JSON lines, Python literals, blocks and Parquet, plain, "
                f"gzipped or zipped. If it is text, {_NAME_THE_ENCODING}."
            )

    def skip(self, characters: int) -> None:
        """Leave out the start of the head."""
        self.take(self._encode(self.head[:characters]))
        self._unread = self.head[characters:]

    def extend(self, carried: bytes) -> bytes:
        """``carried``, then the next piece of the file, which is cut anywhere."""
        parts, size = [carried], 0
        while size < PIECE_SIZE and (text := self._unread or self._read()):
            self._unread = ""
            parts.append(self._encode(text))
            size += len(parts[-1])
        return b"".join(parts)

    def take(self, data: bytes, end: int | None = None) -> Chunk:
        """``data[:end]``, which holds the next records, as a chunk."""
        chunk = Chunk(memoryview(data)[:end], self.line)
        self.line += _count_lines(chunk.data)
        return chunk

    def chunks(self, record_ends: Callable[[bytes], tuple[int, int]]) -> Iterator[Chunk]:
        """The file, cut between records.

        ``record_ends`` says where the first and the last whole record of some data end, or 0, 0.
        """
        carried = b""
        while len(data := self.extend(carried)) > len(carried):
            first, last = record_ends(data)
            self.check_size(first or len(data))
            if last:
                yield self.take(data, last)
            carried = data[last:]
        if carried:
            yield self.take(carried)

    def check_size(self, size: int) -> None:
        """Refuse the next record if it is too long."""
        if size > RECORD_LIMIT:
            raise DataError(
                f"The record that starts at line {self.line:,} is longer than the limit of "
                f"{RECORD_LIMIT:,} bytes. Look there for a quote that is never closed or "
                "missing line ends, or remove the record."
            )

    def _read(self) -> str:
        try:
            return self._file.read(READ_SIZE)
        except UnicodeError as error:
            raise self._undecodable(str(error)) from None

    def _encode(self, text: str) -> bytes:
        try:
            data = text.encode()
        except UnicodeEncodeError as error:
            if not self.escape:
                line = 1 + self._lines_read + text.count("\n", 0, error.start)
                raise self._undecodable(f"line {line:,}") from None
            escaped = text.encode(errors="surrogateescape").decode(errors="backslashreplace")
            self.escaped_bytes += (len(escaped) - len(text)) // 3
            data = escaped.encode()
        self._lines_read += _count_lines(data)
        return data

    def _undecodable(self, where: str) -> DataError:
        return DataError(
            f"The file is not {self._encoding.upper()} ({where}). "
            f"Save it as UTF-8, or {_NAME_THE_ENCODING}."
        )


def _count_lines(data: bytes | memoryview) -> int:
    return int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord("\n")))
