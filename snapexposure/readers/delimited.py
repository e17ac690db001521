"""CSV and TSV. polars parses the cells, once it is known that no stray quote swallows a row."""

from __future__ import annotations

import csv
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice

import numpy as np
import polars as pl

from snapexposure.output.export import unguarded
from snapexposure.readers.kept import is_ours
from snapexposure.readers.roles import Batch, Wanted
from snapexposure.readers.strings import change_where, find_all
from snapexposure.readers.text_stream import RECORD_LIMIT, TextStream, check_size, positions
from snapexposure.runtime.errors import DataError

_OPEN_QUOTE = r' *"(?:[^"]|"")*'
_COLONS = "\x1f"  # Stands in for "::", since polars takes a separator of one byte.
_DATE = rb"\s*(?:[0-9]{8}|[0-9]+([-/.])[0-9]+\1[0-9]{2}|[\w ,.-]{5,20}\b[12][0-9]{3}\b)"


class StrayQuotes(Exception):
    """The file's quotes cannot be quoting, so it is read again as having none."""


def find_table(head: str, wanted: Wanted, quoted: bool) -> Table:
    """The first line and separator that name the most roles, or else the first full row."""
    tables = []
    for line in islice(re.finditer(r"(?m)^.*\S.*", head), 100):
        text = re.sub("[\0\r]", "", line[0][: csv.field_size_limit()]).replace("::", _COLONS)
        for mark in sorted(f",\t;|{_COLONS}", key=text.count, reverse=True):
            cells = next(csv.reader([text], delimiter=mark, skipinitialspace=True), [""])
            row = [cell.strip() for cell in cells]
            tables.append(Table(wanted, mark, quoted and mark != _COLONS, line.start(), row))
            if wanted.score(row) == 3 and not "".join(row).isdigit():
                return tables[-1]
    first = next((one for one in tables if sum(map(bool, one.header)) > 2), tables[0])
    if all((wanted.columns.get(role) or "").isdigit() for role in ("user", "time")):
        positions = list(map(str, range(len(first.header))))  # pandas writes these as a header.
        return replace(first, header=positions, has_header=first.header == positions)
    best = max(tables, key=lambda table: wanted.score(table.header))
    return best if wanted.score(best.header) > 1 else first


@dataclass
class Table:
    wanted: Wanted
    separator: str
    quoted: bool
    start: int  # Of the first row, in characters.
    header: list[str]
    has_header: bool = True

    def read(self, stream: TextStream) -> Iterator[Callable[[], Batch]]:
        stream.skip(self.start)
        carried, is_last, skipped = b"", False, int(self.has_header)
        while not is_last:
            is_last, line = len(data := stream.piece(carried)) == len(carried), stream.line
            data += b"\n" * (is_last and data[-1:] not in b"\n")
            data = data.replace(b"::", _COLONS.encode()) if self.separator == _COLONS else data
            while (shape := self._shape(data, line)) is None:
                end = data.rfind(b"\n") + 1
                data = self._requoted(stream.valid(data[:end], line), line) + data[end:]
            bounds, lines, widths = shape
            carried, stream.line = data[bounds[-1] :], lines[-1]
            is_stuck = self.quoted and (is_last or len(carried) > RECORD_LIMIT)
            if is_stuck and self.separator == "\t" and b"\t" in carried.rpartition(b'\t"')[2]:
                raise StrayQuotes
            for at in np.flatnonzero((sizes := np.diff(bounds, append=len(data))) > RECORD_LIMIT):
                check_size(sizes[at], f"The record that starts at line {lines[at]:,}")
            if is_last and (carried or (data.strip() and widths[-1] < len(self.header))):
                cause = "opens a quote that is never closed" if carried else "lacks cells"
                cause = f"the row at line {stream.line - (not carried):,} {cause}"
                raise DataError(f"The file is cut short: {cause}. Copy it again, or mend that row.")
            if len(widths) and skipped:
                cells = self._cells(stream.valid(data[: bounds[1]], line), widths[0]).row(0)
                self.header = [(cell or "").strip() for cell in cells]
                while self.header[1:] and not self.header[-1]:
                    self.header.pop()
            if len(widths):
                yield partial(self._parse, stream, data, shape, skipped)
                skipped = 0

    def _shape(self, data: bytes, line: int) -> tuple[np.ndarray, ...] | None:
        """The rows' bounds in bytes and in lines, and their widths. None if a quote is astray."""
        codes, mark = np.frombuffer(data, np.uint8, data.rfind(b"\n") + 1), self.separator.encode()
        edges = mark + (b'\n"' if self.quoted else b"\n\n")
        marks = positions(codes, lambda c: (c == edges[0]) | (c == edges[1]) | (c == edges[2]))
        is_quote = (kinds := codes.take(marks)) == ord('"')
        quotes, lines = marks.compress(is_quote), np.flatnonzero(kinds == ord("\n"))
        if codes.take(np.append(quotes[::2] - 1, quotes[1::2] + 1)).tobytes().strip(edges):
            return None
        is_outside = ~(np.logical_xor.accumulate(is_quote) | is_quote)
        starts, last = np.append(0, marks[lines] + 1), np.flatnonzero(is_outside[lines])
        first = (rows := np.append(0, last + 1))[:-1]  # A row runs from its first line to its last.
        widths = np.diff(np.cumsum(is_outside, dtype="i4")[lines[last]], prepend=0)
        # Two stray quotes can pair up. What they enclose then looks like cells or rows of its own.
        is_full = np.diff(np.cumsum(~is_quote, dtype="i4")[lines], prepend=0) == len(self.header)
        if mark == b"\t" and (is_full[first] & (first == last) & (widths < len(self.header))).any():
            raise StrayQuotes
        for time in map(self.header.index, self.wanted.candidates(self.header).get("time", ())):
            for pair in np.c_[first, last][is_full[first] & is_full[last] & (first < last)]:
                cells = (data[starts[at] : starts[at + 1]].split(mark)[time] for at in pair)
                if all(re.match(_DATE, cell) for cell in cells):
                    raise StrayQuotes
        return starts[rows], line + rows, widths

    def _requoted(self, data: bytes, line: int) -> bytes:
        """Standard quoting for cells such as ``12" record`` and ``"Best" of the year``."""
        ends = f"{self.separator}\n"
        bare, quotation = f' *(?:[^" {ends}][^{ends}]*)?', f'"[^"{ends}]*"[^"{ends}]'
        cell = f'(?:{_OPEN_QUOTE}" *|{bare}| *{quotation}+(?:{quotation}*)*)[{ends}]'
        cells = find_all(pl.Series([data + b" "]).cast(pl.String), f"{cell}|(?s:.+)")
        cells, rest = cells[:-1], cells[-1][:-1].lstrip(" ")  # The space ensured a rest.
        if rest and not pl.Series([rest]).str.contains(f"^{_OPEN_QUOTE}$").item():
            if self.separator == "\t":
                raise StrayQuotes
            line += data.count(b"\n") - rest.count("\n")
            raise DataError(
                f"The quote opened at line {line:,} does not close at the end of a cell: "
                f'{rest[:60]!r}. Close it, and write a quote inside a quoted cell twice ("").'
            )

        def standard(some: pl.Series) -> pl.Series:
            text = some.str.head(-1).str.strip_chars(" ")
            quoted = '"' + text.str.replace_all('"', '""') + '"'
            return text.zip_with(text.str.contains(f'^{_OPEN_QUOTE}"$'), quoted) + some.str.tail(1)

        return (change_where(cells, '"', standard).str.join("").item() + rest).encode()

    def _cells(self, data: bytes | memoryview, width: int, at: Sequence[int] = ()) -> pl.DataFrame:
        data = f"{self.separator.join(map(str, range(width)))}\n".encode() + data
        read = partial(pl.read_csv, data, infer_schema=False, truncate_ragged_lines=True)
        quote, columns = '"' if self.quoted else None, sorted({0, *at}) if at else None
        return read(columns=columns, separator=self.separator, quote_char=quote)

    def _parse(self, stream: TextStream, data: bytes, shape: tuple, skipped: int) -> Batch:
        (bounds, lines, widths), header = shape, self.header
        at = {name: header.index(name) for name in self.wanted.pick(header)}
        try:
            cells = self._cells(memoryview(data)[: bounds[-1]], len(header), [*at.values()])
        except pl.exceptions.ComputeError:  # polars checks the encoding, but names no line.
            stream.valid(data[: bounds[-1]], lines[0])
            raise
        is_row = np.arange(len(widths)) >= skipped
        for row in np.flatnonzero(is_row & (widths != len(header))):
            text = data[bounds[row] : bounds[row + 1]]
            is_row[row] = widths[row] > 1 or bool(text.strip())
            spare = text.rsplit(self.separator.encode(), max(widths[row] - len(header), 0))[1:]
            if is_row[row] and (not self.quoted or b"".join(spare).replace(b'""', b"").strip()):
                raise DataError(
                    f"Line {lines[row]:,} has {widths[row]} cells, and the first row has "
                    f"{len(header)}. Put quotes around any cell that holds the separator or a line "
                    "end, and check that every quote is closed and that the file is not cut short."
                )
        columns = {name: cells[str(n)].rechunk().filter(is_row) for name, n in at.items()}
        if is_ours(header, columns):
            header = unguarded(pl.Series(header)).to_list()
            columns = {header[at[name]]: unguarded(values) for name, values in columns.items()}
        return Batch(int(is_row.sum()), header, columns)
