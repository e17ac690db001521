"""Writing tables for other programs."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path

import polars as pl

from snapexposure.output.atomic import FilePath, atomic_output, output_path
from snapexposure.runtime.errors import DataError

TABLE_SUFFIXES = (".csv", ".json", ".parquet")
PARQUET_METADATA = {"snapexposure_format_version": "1"}
# Text that has apostrophes there already gets one more, so that the guard can be taken off again.
_FORMULA_START = r"('*(?:\s*[=+\-@]|[\t\r]))"


def table_suffix(path: FilePath, allowed: tuple[str, ...] = TABLE_SUFFIXES) -> str:
    """The format that ``path`` names. Call it before long work, to fail early."""
    output_path(path, folder=True)
    suffix = Path(path).suffix.lower()
    if suffix not in allowed:
        raise DataError(f"Cannot write {path}: its name must end in {' or '.join(allowed)}.")
    return suffix


def write_table(frame: pl.DataFrame, path: FilePath, *, sources: Iterable[FilePath] = ()) -> None:
    """Write a frame atomically as CSV, JSON or Parquet, according to the name's ending."""
    suffix = table_suffix(path)
    with atomic_output(path, sources=sources) as draft:
        if suffix == ".json":
            frame.write_json(draft)
        else:
            STREAM_WRITERS[suffix]([frame], draft)


def _write_csv(frames: Iterable[pl.DataFrame], path: Path) -> None:
    with path.open("wb") as file:
        for index, part in enumerate(_slices(frames)):
            spreadsheet_safe(part).write_csv(file, include_header=index == 0)


def _write_parquet(frames: Iterable[pl.DataFrame], path: Path) -> None:
    from pyarrow import parquet

    with path.open("wb") as file, ExitStack() as stack:
        for index, part in enumerate(_slices(frames)):
            table = part.to_arrow()
            if index == 0:
                schema = table.schema.with_metadata(PARQUET_METADATA)
                # Trying a dictionary on columns of floats would double the time.
                text = [name for name, dtype in part.schema.items() if dtype == pl.String]
                writer = parquet.ParquetWriter(
                    file, schema, use_dictionary=text, write_page_checksum=True
                )
                stack.enter_context(writer)
            writer.write_table(table)
            if index % 8 == 7 and hasattr(os, "posix_fadvise"):
                # Gigabytes that are not read again would only crowd the system's file cache.
                os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def _slices(frames: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    """Pieces that are quick to write, so that Ctrl-C is heard. An empty frame keeps its header."""
    for frame in frames:
        yield from frame.iter_slices(500_000) if len(frame) else [frame]


STREAM_WRITERS = {".parquet": _write_parquet, ".csv": _write_csv}


def spreadsheet_safe(frame: pl.DataFrame) -> pl.DataFrame:
    """Flatten lists, and put an apostrophe before any text that would run as a formula."""
    columns = []
    for column in frame.get_columns():
        if column.dtype == pl.List:
            column = column.cast(pl.List(pl.String)).list.join(" | ")
        if column.dtype in (pl.String, pl.Categorical, pl.Enum):
            column = _as_text(column.cast(pl.String))
        columns.append(column)
    names = _as_text(pl.Series(frame.columns, dtype=pl.String))
    return pl.DataFrame(dict(zip(names, columns)))


def _as_text(cells: pl.Series) -> pl.Series:
    return cells.str.replace(f"^{_FORMULA_START}", "'${1}")


def unguarded(cells: pl.Series) -> pl.Series:
    """Text as it was before :func:`spreadsheet_safe`."""
    return cells.str.replace(f"^'{_FORMULA_START}", "${1}")
