"""Excel workbooks. The sheet of reviews is written out as CSV, and read like any other table."""

from __future__ import annotations

import csv
import warnings
from typing import IO, Any

from snapexposure.readers.roles import Wanted
from snapexposure.readers.text_stream import RECORD_LIMIT, check_size
from snapexposure.runtime.capacity import require_memory
from snapexposure.runtime.errors import DataError


def write_sheet(archive: Any, wanted: Wanted, table: IO[str]) -> None:
    import openpyxl

    def spelled(cell: Any) -> Any:
        if isinstance(cell, str):
            return openpyxl.utils.escape.unescape(cell).replace("\0", "")
        # Excel keeps 15 digits, so a longer number is written the way that it was rounded.
        return f"{cell:.15E}" if isinstance(cell, (int, float)) and abs(cell) >= 1e15 else cell

    def score(sheet: Any) -> int:
        sheet.reset_dimensions()  # Some programs state them wrongly.
        rows = sheet.iter_rows(max_row=100, values_only=True)
        return max((wanted.score([*map(str, row)]) for row in rows), default=-1)

    parts = [part for part in archive.infolist() if part.filename.endswith(".xml")]
    for xml in map(archive.open, parts):
        while piece := xml.read(RECORD_LIMIT + 1):
            check_size(len(piece) * (b"<" not in piece), "A cell of the workbook")
    held = sum(part.file_size for part in parts if "worksheets/" not in part.filename)
    require_memory(5 * held, what="A workbook of this size", way_out="Save the sheet as CSV.")
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", UserWarning)  # About styles and charts.
            sheets = openpyxl.load_workbook(archive.fp, read_only=True, data_only=True).worksheets
            top = max(scores := list(map(score, sheets)))
            if len(best := [s for s, n in zip(sheets, scores) if n == top]) > 1 and top > 1:
                raise ValueError(f"both {best[0].title!r} and {best[1].title!r} hold reviews")
            rows = ([*map(spelled, row)] for row in best[0].values if {*row} - {None})
            csv.writer(table).writerows(rows)
    except (LookupError, SyntaxError, TypeError, ValueError) as error:
        raise DataError(f"The workbook cannot be read: {error}. Save the sheet as CSV.") from error
    table.seek(0)
