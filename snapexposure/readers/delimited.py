"""CSV and TSV, as programs write them and as spreadsheets save them.

The fast CSV libraries let a quote that is never closed swallow the rows after it, or reject a
bare quote such as ``12" record``. So cells are cut out here by one regular expression.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain

import numpy as np
import polars as pl

from snapexposure.readers.batches import Batch, Records
from snapexposure.readers.layout import Layout
from snapexposure.readers.strings import change_where, find_all, null_where
from snapexposure.readers.text_stream import TextStream
from snapexposure.runtime.errors import DataError

_OPEN_QUOTE = r' *"(?:[^"]|"")*'
_QUOTED = f'{_OPEN_QUOTE}" *'


class UnpairedQuotes(Exception):
    """A TSV's quotes cannot be quoting. Many have none, so read it again with ``quoted=False``."""


@dataclass(frozen=True)
class _Rows:
    cells: pl.Series
    """Each cell as written, with the separator or line end that follows it."""
    starts: np.ndarray
    """Each row's first cell."""
    widths: np.ndarray
    line: int
    is_unfinished: bool
    """Whether the file ends here with no line end."""

    def line_of(self, row: int) -> int:
        before = self.cells.head(int(self.starts[row]))
        return self.line + int(before.str.count_matches("\n").sum())


@dataclass(frozen=True)
class _RowBatch:
    rows: _Rows
    names: list[str]

    @property
    def size(self) -> int:
        return len(self.rows.starts)

    def column(self, name: str) -> pl.Series:
        position = self.names.index(name)
        cells = pl.Series(self.rows.starts + position)
        cells = null_where(cells, pl.Series(self.rows.widths <= position))
        return _unquote(self.rows.cells.gather(cells))

    def is_nested(self, name: str) -> bool:
        return False


def read_delimited(stream: TextStream, layout: Layout, *, quoted: bool) -> Records:
    stream.skip(layout.start)
    pieces = _whole_rows(stream, layout.separator, quoted)
    first = next(pieces)
    width = int(first.widths[0])
    if layout.has_header:
        header = [name.strip() for name in _unquote(first.cells.head(width))]
        while len(header) > 1 and not header[-1]:
            header.pop()
        first = replace(first, starts=first.starts[1:], widths=first.widths[1:])
    else:
        header = list(map(str, range(width)))
    parsers = (partial(_parse, rows, header, quoted) for rows in chain([first], pieces))
    return Records(parsers, header)


def _cell_pattern(separator: str, quoted: bool) -> str:
    """A cell and what ends it; or all the rest, from a cell that is unfinished or malformed."""
    anything, word = f"[^{separator}\n]", f'[^"{separator}\n]'
    bare = f' *(?:[^" {separator}\n]{anything}*)?'
    # As in: "Best" of the year. Its quotes pair up within the cell, so it hides no separator.
    opens_with_quotation = f' *"{word}*"{word}+(?:"{word}*"{word}*)*'
    cell = f"{_QUOTED}|{bare}|{opens_with_quotation}" if quoted else f"{anything}*"
    return f"(?:{cell})[{separator}\n]|(?s:.+)"


def _whole_rows(stream: TextStream, separator: str, quoted: bool) -> Iterator[_Rows]:
    pattern = _cell_pattern(separator, quoted)
    carried, is_last = b"", False
    while not is_last:
        data = stream.extend(carried)
        is_last = len(data) == len(carried)
        data += b"\n " if is_last else b" "  # The space ensures that there is a rest.
        cells = find_all(pl.Series([data]).cast(pl.String), pattern)[1]
        ends = np.flatnonzero(cells.str.ends_with("\n").to_numpy()) + 1
        first, whole = (int(ends[0]), int(ends[-1])) if len(ends) else (len(cells), 0)
        rest = cells[-1][:-1]
        if "\n" in rest:
            _check_quote(
                rest, stream.line + data.count(b"\n") - rest.count("\n"), separator, is_last
            )
        stream.check_size(_size(cells[:first]))
        end = len(data) - _size(cells[whole:])
        carried = data[end:-1]
        if whole:
            starts = np.concatenate([[0], ends[:-1]])
            widths = ends - starts
            is_row = (widths > 1) | cells.gather(starts).str.contains(r"\S").to_numpy()
            line = stream.take(data, end).line
            yield _Rows(cells, starts[is_row], widths[is_row], line, is_unfinished=is_last)


def _size(cells: pl.Series) -> int:
    return int(cells.str.len_bytes().sum())


def _check_quote(rest: str, line: int, separator: str, is_last: bool) -> None:
    """``rest`` opens a quote and runs over a line end. It may yet close in the next piece."""
    if not pl.Series([rest]).str.contains(f'^{_OPEN_QUOTE}(?:" *)?$').item():
        if separator == "\t":
            raise UnpairedQuotes
        raise DataError(
            f"The quote opened at line {line:,} does not close at the end of a cell: "
            f'{rest[:60]!r}. Close it, and write a quote inside a quoted cell twice ("").'
        )
    if is_last:
        raise DataError(
            f"The file is cut short: the quote opened at line {line:,} is never closed. "
            "Copy or export it again, or close the quote."
        )


def _parse(rows: _Rows, header: list[str], quoted: bool) -> Batch:
    width = len(header)
    is_short = rows.widths < width
    if rows.is_unfinished and is_short.any():
        raise DataError(
            f"The file is cut short: its last row has {rows.widths[-1]} of {width} cells and no "
            "line end. Copy or export it again, or complete the row."
        )
    misfits = _overfull(rows, width) if quoted else np.flatnonzero(rows.widths != width)
    if len(misfits):
        raise DataError(
            f"Line {rows.line_of(misfits[0]):,} has {rows.widths[misfits[0]]} cells, and the "
            f"first row has {width}. Put quotes around any cell that holds the separator or a "
            "line end, and check that every quote is closed."
        )
    return _RowBatch(rows, header)


def _overfull(rows: _Rows, width: int) -> np.ndarray:
    """The rows that have something past the last column."""
    spare = np.maximum(rows.widths - width, 0)
    owners = np.repeat(np.arange(len(spare)), spare)
    cells = (rows.starts + rows.widths - np.cumsum(spare))[owners] + np.arange(len(owners))
    return owners[_unquote(rows.cells.gather(cells)).str.contains(r"\S").to_numpy()]


def _unquote(cells: pl.Series) -> pl.Series:
    def inside(quoted: pl.Series) -> pl.Series:
        inner = quoted.str.strip_chars(" ").str.strip_prefix('"').str.strip_suffix('"')
        return inner.str.replace_all('""', '"', literal=True)

    return change_where(cells.str.head(-1), f"^{_QUOTED}$", inside)
