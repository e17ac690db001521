"""Recognising a file's format from its content. Names mislead: UCSD's ``.json`` is not JSON."""

from __future__ import annotations

import re
from collections.abc import Mapping

from snapexposure.readers.batches import Records
from snapexposure.readers.blocks import is_snap_dump, read_blocks, starts_with_block
from snapexposure.readers.delimited import read_delimited
from snapexposure.readers.layout import find_layout
from snapexposure.readers.literals import read_literals
from snapexposure.readers.roles import REQUIRED_ROLES
from snapexposure.readers.text_stream import TextStream
from snapexposure.runtime.errors import DataError


def read_text(stream: TextStream, columns: Mapping[str, str | None], *, quoted: bool) -> Records:
    head = stream.head.lstrip()
    if re.match(r"""\[\s*[{\]]|\{ *\n\s*["']""", head):
        raise DataError(
            "This is one JSON document, and JSON lines hold one record on each line. Convert it, "
            "for example with jq -c, or load it with pandas or polars and pass the frame."
        )
    if head.startswith("{"):
        return read_literals(stream)
    if head.startswith("version https://git-lfs"):
        raise DataError("This is a Git LFS pointer, not the data. Fetch it with git lfs pull.")
    if is_snap_dump(head):
        return read_blocks(stream, columns)
    layout = find_layout(stream.head, columns)
    if layout.roles < len(REQUIRED_ROLES):
        if starts_with_block(head):
            return read_blocks(stream, columns)
        if re.search(r"""^\{ *u?["'][^"'\n]+["'] *:""", head, re.MULTILINE):
            return read_literals(stream)  # It will point at the line that is in the way.
    return read_delimited(stream, layout, quoted=quoted)
