"""Recognising a file's format from its content. Names mislead: UCSD's ``.json`` is not JSON."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any
from zipfile import ZipFile

from snapexposure.readers import blocks, delimited, files, frames, mappings, workbooks
from snapexposure.readers.roles import Batch, Wanted
from snapexposure.readers.text_stream import TextStream
from snapexposure.runtime.errors import DataError

Parsers = Iterable[Callable[[], Batch]]  # The calls are independent, so threads can share them.
_NOT_READ = {
    rb"(?s).{257}ustar": "a tar archive. Unpack it and name the file, or the folder of shards",
    rb"7z\xbc\xaf|Rar!\x1a|\x04\x22\x4d\x18": "a 7z, RAR or LZ4 archive. Unpack it first",
    rb"version https://git-lfs": "a Git LFS pointer, not the data. Fetch it with git lfs pull",
    rb"(?i)(?:\xef\xbb\xbf)?\s*<(?:!doctype html|html)": "an HTML page",
    rb"(?:\xef\xbb\xbf)?\s*<(?:\?xml|!--|\w+[^<>]*>\s*<)|\xff\xfe<\0": "XML",
    rb"\xd0\xcf\x11\xe0": "an old (xls) or encrypted Excel workbook",
    rb"(?s)SQLite format|.{8}DUCK\D\0": "an SQLite or DuckDB database",
    rb"\x80[\x02-\x05]|\x93NUMPY": "a Python pickle or a NumPy array",
    rb"%PDF": "a PDF document",
    rb"Obj\x01|ORC[\x00-\x1f]|\x89HDF|RD[XA][23]\n|X\n\0\0": "a file of Avro, ORC, HDF5 or R",
}


def read_file(path: Path, encoding: str, wanted: Wanted, use: Any, advance: Any) -> tuple[Any, int]:
    """What ``use`` makes of the file's parsers, and the number of stray bytes that were escaped."""

    def read(quoted: bool) -> tuple[Any, int]:
        with files.open_file(path, advance) as stream, ExitStack() as stack:
            if is_sheet := isinstance(stream, ZipFile):
                table = stack.enter_context(TemporaryFile("w+", encoding="utf-8", newline=""))
                workbooks.write_sheet(stream, wanted, table)
                stream = table.buffer
            if (start := stream.peek(512)).startswith((b"PAR1", b"ARROW1", b"\xff\xff\xff\xff")):
                return use(frames.read_arrow(stream, wanted)), 0
            for what in (what for magic, what in _NOT_READ.items() if re.match(magic, start)):
                advice = ", which is not read. Export it as CSV, JSON or Parquet"
                raise DataError(f"This is {what}{'' if '.' in what else advice}.")
            text = TextStream(stream, "utf-8" if is_sheet else encoding)
            return use(_read_text(text, wanted, quoted)), text.escaped_bytes or 0

    try:
        return read(quoted=True)
    except delimited.StrayQuotes:
        return read(quoted=False)


def _read_text(stream: TextStream, wanted: Wanted, quoted: bool) -> Parsers:
    if document := mappings.read_document(stream, wanted):
        return document
    if re.match(rf"{blocks.SNAP_KEY}:\s", head := stream.head.lstrip()):
        return blocks.read_blocks(stream, wanted)
    if not head.startswith("{"):
        table = delimited.find_table(stream.head, wanted, quoted)
        is_table = wanted.score(table.header) == 3
        if not is_table and re.match(rf"(?:{blocks.ANY_KEY}.*(?:\n|$)){{3}}", head):
            return blocks.read_blocks(stream, wanted)
        if is_table or not re.search(r"""(?m)^\{ *u?["'][^"'\n]+["'] *:""", head):
            return table.read(stream)
    stream.step //= 1 if re.match(r'\{\s*"', head) else 4  # Literals take far more memory.
    return (partial(mappings.parse_lines, *c, wanted, stream.valid) for c in stream.chunks(b"\n"))
