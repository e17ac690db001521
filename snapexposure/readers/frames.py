"""Sources that already have typed columns: polars and pandas frames, and Parquet files."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa

from snapexposure.readers.batches import Batch, Records
from snapexposure.readers.strings import well_formed
from snapexposure.readers.text_stream import RECORD_LIMIT
from snapexposure.runtime.errors import DataError

FRAME_ROWS = 100_000
PARQUET_ROWS = 20_000
_UNIFORM = ("string", "bytes", "boolean", "integer", "floating")


def is_frame(source: object) -> bool:
    pandas = sys.modules.get("pandas")  # If it was never imported, no frame is one of its own.
    return isinstance(source, (pl.DataFrame, pl.LazyFrame)) or (
        pandas is not None and isinstance(source, pandas.DataFrame)
    )


def read_frame(frame: Any, advance: Callable[[int], object]) -> Records:
    """Read a polars or pandas frame. A pandas index that has a name counts as a column."""
    is_polars = isinstance(frame, pl.DataFrame)
    if not is_polars:
        levels = [name for name in frame.index.names if name is not None and name not in frame]
        frame = frame.reset_index(levels) if levels else frame
    names = [str(name) for name in frame.columns]

    def parsers() -> Iterator[Callable[[], Batch]]:
        for start in range(0, len(frame), FRAME_ROWS):
            rows = slice(start, start + FRAME_ROWS)
            part = frame[rows] if is_polars else frame.iloc[rows]
            column_at = part.to_series if is_polars else partial(_pandas_column, part)
            yield partial(_TypedBatch, len(part), names, column_at)
            advance(len(part))

    return Records(parsers(), names)


def read_parquet(stream: Any, needed: Callable[[list[str]], list[str]]) -> Records:
    """Read only the columns that ``needed`` picks from the file's."""
    from pyarrow import parquet

    def parsers() -> Iterator[Callable[[], Batch]]:
        names = needed(header)
        _check_declared_sizes(file.metadata, names)
        try:
            for part in file.iter_batches(PARQUET_ROWS, columns=names, use_threads=False):
                yield partial(_TypedBatch, len(part), part.schema.names, partial(_measured, part))
        except (pa.ArrowException, OSError) as error:
            raise _damaged(error) from error

    try:
        file = parquet.ParquetFile(stream, buffer_size=2**20, pre_buffer=False)
    except (pa.ArrowException, OSError) as error:
        raise _damaged(error) from error
    header = file.schema_arrow.names
    return Records(parsers(), header)


@dataclass(frozen=True)
class _TypedBatch:
    size: int
    names: list[str]
    column_at: Callable[[int], pl.Series]

    def column(self, name: str) -> pl.Series:
        values = self.column_at(self.names.index(name))
        if values.dtype.is_nested() or values.dtype in (pl.Object, pl.Duration, pl.Time):
            raise DataError(
                f"The column {name!r} holds {values.dtype}, not text, numbers or dates. "
                "Convert it, or name another with columns= (--column)."
            )
        if values.dtype == pl.Binary:
            texts = [(cell or b"").decode(errors="backslashreplace") for cell in values]
            return pl.Series(texts, dtype=pl.String)
        return values.fill_nan(None) if values.dtype.is_float() else values

    def is_nested(self, name: str) -> bool:
        return False  # `column` refuses those itself.


def _pandas_column(frame: Any, position: int) -> pl.Series:
    values = frame.iloc[:, position]
    if str(values.dtype).startswith("period"):
        values = values.dt.to_timestamp()
    # Arrow would force other Python objects into the type of the first, such as date.
    if values.dtype != object or sys.modules["pandas"].api.types.infer_dtype(values) in _UNIFORM:
        with suppress(pa.ArrowException, UnicodeError, OverflowError):
            return _from_arrow(pa.array(values, from_pandas=True))
    cells = zip(values, values.isna())
    return pl.Series([None if gap else _as_text(cell) for cell, gap in cells], dtype=pl.String)


def _as_text(cell: object) -> str:
    if isinstance(cell, (list, dict, np.ndarray)):
        raise DataError(f"A cell holds {cell!r:.60}, not one value. Flatten its column.")
    return str(cell).removesuffix(".0") if isinstance(cell, float) else well_formed(str(cell))


def _from_arrow(values: Any) -> pl.Series:
    if pa.types.is_timestamp(values.type):  # polars refuses a zone such as +05:30.
        values = values.cast(pa.timestamp(values.type.unit))
    return pl.Series(values)


def _check_declared_sizes(metadata: Any, names: list[str]) -> None:
    """Refuse oversized values before they are decompressed, where the footer gives them away."""
    for group in map(metadata.row_group, range(metadata.num_row_groups)):
        for column in map(group.column, range(group.num_columns)):
            too_large = column.total_uncompressed_size > 2 * RECORD_LIMIT * max(group.num_rows, 1)
            if too_large and column.path_in_schema in names:
                raise _too_long(column.path_in_schema)


def _measured(part: Any, position: int) -> pl.Series:
    values = _from_arrow(part.column(position))
    is_text = values.dtype in (pl.String, pl.Categorical, pl.Enum)
    if is_text and (values.cast(pl.String).str.len_bytes() > RECORD_LIMIT).any():
        raise _too_long(part.schema.names[position])
    return values


def _too_long(name: str) -> DataError:
    return DataError(
        f"A value of {name!r} is longer than the limit of {RECORD_LIMIT:,} bytes. "
        "Remove that record."
    )


def _damaged(error: Exception) -> DataError:
    return DataError(
        f"The Parquet file is cut short or damaged ({error}). Copy or download it again."
    )
