"""CSV and TSV. polars parses the cells, once it is known that no stray quote swallows a row."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl

from snapexposure.output.export import unguarded
from snapexposure.readers import quoting
from snapexposure.readers.batches import Batch, Parser
from snapexposure.readers.headers import COLONS, Header
from snapexposure.readers.kept import is_ours
from snapexposure.readers.quoting import Dialect, Rows, StrayQuotes
from snapexposure.readers.roles import Wanted
from snapexposure.readers.text_stream import RECORD_LIMIT, Chunk, TextStream, check_size
from snapexposure.runtime.errors import DataError


class _Piece(NamedTuple):
    """Some whole rows, and maybe the start of another."""

    data: bytes
    starts: np.ndarray  # Each row's first byte; then that of the unfinished one.
    lines: np.ndarray  # The same as lines of the file.
    widths: np.ndarray

    @property
    def unfinished(self) -> bytes:
        return self.data[self.starts[-1] :]

    def row(self, at: int) -> bytes:
        return self.data[self.starts[at] : self.starts[at + 1]]


class TableReader:
    def __init__(self, stream: TextStream, header: Header, wanted: Wanted, is_quoted: bool) -> None:
        self._stream = stream
        self._header = header
        self._wanted = wanted
        self._names = header.names
        self._dialect = Dialect(header.separator, is_quoted and header.separator != COLONS)

    def parsers(self) -> Iterator[Parser]:
        self._stream.skip(self._header.start)
        starts_with_header = self._header.is_written
        for piece in self._pieces():
            if starts_with_header:
                self._names = self._read_header(piece)
            yield partial(self._parse, piece, starts_with_header)
            starts_with_header = False

    def _pieces(self) -> Iterator[_Piece]:
        carried = b""
        line = self._stream.line
        is_last = False
        while not is_last:
            data = self._stream.piece(carried)
            is_last = len(data) == len(carried)
            if is_last and data and not data.endswith(b"\n"):
                data += b"\n"
            piece = self._cut_into_rows(Chunk(data, line))
            self._check_sizes(piece, is_last)
            if is_last:
                self._check_end(piece)
            if len(piece.widths):
                yield piece
            carried = piece.unfinished
            line = piece.lines[-1]

    def _cut_into_rows(self, chunk: Chunk) -> _Piece:
        data = chunk.data
        if self._dialect.separator == COLONS:
            data = data.replace(b"::", COLONS.encode())
        rows = quoting.find_rows(data, self._dialect)
        while rows is None:
            data = self._requoted(Chunk(data, chunk.line))
            rows = quoting.find_rows(data, self._dialect)
        if self._has_paired_strays(data, rows):
            raise StrayQuotes
        return _Piece(data, rows.starts, chunk.line + rows.first_lines, rows.widths)

    def _requoted(self, chunk: Chunk) -> bytes:
        end = chunk.data.rfind(b"\n") + 1
        whole_lines = self._stream.checked(Chunk(chunk.data[:end], chunk.line))
        return quoting.requoted(whole_lines, self._dialect.separator) + chunk.data[end:]

    def _has_paired_strays(self, data: bytes, rows: Rows) -> bool:
        width = len(self._names)
        if self._dialect.separator == "\t" and quoting.swallows_cells(rows, width):
            return True
        times = self._wanted.candidates(self._names).get("time", {})
        time_cells = [self._names.index(name) for name in times]
        return quoting.swallows_rows(data, rows, self._dialect, width, time_cells)

    def _check_sizes(self, piece: _Piece, is_last: bool) -> None:
        unfinished = piece.unfinished
        never_ends = is_last or len(unfinished) > RECORD_LIMIT
        if never_ends and self._dialect == Dialect("\t", is_quoted=True):
            after_last_opening = unfinished.rpartition(b'\t"')[2]
            if b"\t" in after_last_opening:
                raise StrayQuotes
        sizes = np.diff(piece.starts, append=len(piece.data))
        for row in np.flatnonzero(sizes > RECORD_LIMIT):
            check_size(sizes[row], f"The record that starts at line {piece.lines[row]:,}")

    def _check_end(self, piece: _Piece) -> None:
        """The last piece holds only a row that no line end has finished."""
        if piece.unfinished:
            raise _cut_short(piece.lines[-1], "opens a quote that is never closed")
        if piece.data.strip() and piece.widths[-1] < len(self._names):
            raise _cut_short(piece.lines[-1] - 1, "lacks cells")

    def _read_header(self, piece: _Piece) -> list[str]:
        row = self._stream.checked(Chunk(piece.row(0), piece.lines[0]))
        cells = self._cells(row.data, piece.widths[0]).row(0)
        names = [(cell or "").strip() for cell in cells]
        while len(names) > 1 and not names[-1]:
            names.pop()
        return names

    def _parse(self, piece: _Piece, starts_with_header: bool) -> Batch:
        names = self._names
        places = {name: names.index(name) for name in self._wanted.pick(names)}
        whole_rows = memoryview(piece.data)[: piece.starts[-1]]
        try:
            cells = self._cells(whole_rows, len(names), list(places.values()))
        except pl.exceptions.ComputeError:  # polars checks the encoding, but names no line.
            self._stream.checked(Chunk(bytes(whole_rows), piece.lines[0]))
            raise
        is_record = self._find_records(piece, starts_with_header)
        columns = {name: cells[str(at)].rechunk().filter(is_record) for name, at in places.items()}
        if is_ours(names, columns):
            names = unguarded(pl.Series(names)).to_list()
            columns = {names[places[name]]: unguarded(cells) for name, cells in columns.items()}
        return Batch(int(is_record.sum()), names, columns)

    def _find_records(self, piece: _Piece, starts_with_header: bool) -> np.ndarray:
        """Which rows are neither the header nor blank lines."""
        is_record = np.ones(len(piece.widths), bool)
        is_record[0] = not starts_with_header
        for row in np.flatnonzero(is_record & (piece.widths != len(self._names))):
            if piece.widths[row] == 1 and not piece.row(row).strip():
                is_record[row] = False
            else:
                self._check_odd_width(piece, row)
        return is_record

    def _check_odd_width(self, piece: _Piece, row: int) -> None:
        """Where quotes hold the cells together, a row may lack some or have blank ones to spare."""
        spare_count = max(piece.widths[row] - len(self._names), 0)
        spare = piece.row(row).rsplit(self._dialect.separator.encode(), spare_count)[1:]
        if not self._dialect.is_quoted or b"".join(spare).replace(b'""', b"").strip():
            raise DataError(
                f"Line {piece.lines[row]:,} has {piece.widths[row]} cells, and the first row has "
                f"{len(self._names)}. Put quotes around any cell that holds the separator or a "
                "line end, and check that every quote is closed and that the file is not cut short."
            )

    def _cells(
        self, rows: bytes | memoryview, width: int, places: Sequence[int] = ()
    ) -> pl.DataFrame:
        """Columns that are named by their positions: those at ``places``, or all."""
        separator = self._dialect.separator
        positions = separator.join(map(str, range(width))) + "\n"
        return pl.read_csv(
            positions.encode() + rows,
            columns=sorted({0, *places}) if places else None,
            separator=separator,
            quote_char='"' if self._dialect.is_quoted else None,
            infer_schema=False,
            truncate_ragged_lines=True,
        )


def _cut_short(line: int, fault: str) -> DataError:
    cause = f"The file is cut short: the row at line {line:,} {fault}"
    return DataError(f"{cause}. Copy it again, or mend that row.")
