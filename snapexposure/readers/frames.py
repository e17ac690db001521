"""Sources that already have typed columns: polars and pandas frames, Parquet and Arrow."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any

import polars as pl

from snapexposure.readers.mappings import check_nesting, flattened
from snapexposure.readers.roles import Batch, Wanted
from snapexposure.readers.strings import as_text
from snapexposure.readers.text_stream import check_size
from snapexposure.runtime.errors import DataError

FRAME_ROWS, ARROW_ROWS = 100_000, 20_000
_UNIFORM = ("string", "bytes", "boolean", "integer", "floating")
_NOT_PLAIN = (pl.List, pl.Array, pl.Struct, pl.Object, pl.Duration, pl.Time)


def is_frame(source: object) -> bool:
    pandas = sys.modules.get("pandas")  # If it was never imported, no frame is one of its own.
    return isinstance(source, (pl.DataFrame, pl.LazyFrame, pandas.DataFrame if pandas else ()))


def read_frame(frame: Any, wanted: Wanted, advance: Any) -> Iterator[Callable[[], Batch]]:
    """Read a polars or pandas frame. A pandas index that has a name counts as a column."""
    if is_pandas := not isinstance(frame, pl.DataFrame):
        levels = [name for name in frame.index.names if name is not None and name not in frame]
        frame = frame.reset_index(levels) if levels else frame
    picked = wanted.pick(names := list(map(str, frame.columns)))
    for start in range(0, max(len(frame), 1), FRAME_ROWS):
        part = (frame.iloc if is_pandas else frame)[start : start + FRAME_ROWS]
        converted = (_from_pandas(part.iloc[:, names.index(n)]).alias(n) for n in picked)
        yield partial(_batch, len(part), names, list(converted if is_pandas else part), wanted)
        advance(len(part))


def read_arrow(stream: Any, wanted: Wanted) -> Iterator[Callable[[], Batch]]:
    """Read Parquet, an Arrow file or an Arrow stream."""
    import pyarrow as pa
    from pyarrow import parquet

    def parse(part: Any) -> Batch:
        columns = [_from_arrow(part[part.schema.names.index(top)]).alias(top) for top in tops]
        for name, values in flattened(columns):
            if values.dtype in (pl.String, pl.Categorical, pl.Enum):
                sizes = values.cast(pl.String).str.len_bytes().fill_null(0).to_numpy()
                check_size(sizes.max(initial=0), f"A value of {name!r}")
        return _batch(len(part), schema.names, columns, wanted)

    is_parquet, is_file = (stream.peek(4).startswith(magic) for magic in (b"PAR1", b"ARRO"))
    try:
        options = {"buffer_size": 2**20, "pre_buffer": False, "page_checksum_verification": True}
        reader = pa.ipc.open_file if is_file else pa.ipc.open_stream
        file = parquet.ParquetFile(stream, **options) if is_parquet else reader(stream)
        schema = file.schema_arrow if is_parquet else file.schema
        check_nesting((f"({one.type})".translate({60: "(", 62: ")"}) for one in schema), "A column")
        tops = [one.name for one in schema if pa.types.is_struct(one.type)]
        tops, longest = list(dict.fromkeys([*wanted.pick(schema.names), *tops])), 1.0
        for group in map(file.metadata.row_group, range(file.num_row_groups)) if is_parquet else ():
            for column in map(group.column, range(group.num_columns)):
                if (name := column.path_in_schema) in tops:  # The footer gives long values away.
                    longest = max(longest, column.total_uncompressed_size / max(group.num_rows, 1))
                    check_size(longest / 2, f"A value of {name!r}")
        parts = map(file.get_batch, range(file.num_record_batches)) if is_file else file
        rows = int(min(ARROW_ROWS, 2e7 / longest))
        for part in file.iter_batches(rows, None, tops, use_threads=False) if is_parquet else parts:
            part.validate(full=True)
            yield from (partial(parse, part.slice(at, rows)) for at in range(0, len(part), rows))
    except (pa.ArrowException, OSError, UnicodeError) as error:
        if isinstance(error, MemoryError) or "alloc" in str(error).lower():
            raise MemoryError from error
        cause = f"{'Parquet' if is_parquet else 'Arrow'} file is cut short or damaged ({error})"
        raise DataError(f"The {cause}. Copy or download it again.") from error


def _batch(size: int, names: list[str], tops: Iterable[pl.Series], wanted: Wanted) -> Batch:
    found, columns = dict(flattened(tops)), {}
    for name in wanted.pick(names := names + [name for name in found if name not in names]):
        if (values := found.get(name, pl.repeat(None, size, eager=True))).dtype == pl.Binary:
            values = pl.Series(map(as_text, values), dtype=pl.String)
        columns[name] = values.fill_nan(None) if values.dtype.is_float() else values
    nested = frozenset(name for name, values in columns.items() if values.dtype in _NOT_PLAIN)
    return Batch(size, names, columns, nested, typed=frozenset(columns))


def _from_pandas(values: Any) -> pl.Series:
    import pyarrow as pa

    values = values.dt.to_timestamp() if str(values.dtype).startswith("period") else values
    # Arrow would force other Python objects into the type of the first, such as date.
    is_mixed = values.dtype == object and not any(isinstance(c, (list, dict)) for c in values[:99])
    if not is_mixed or sys.modules["pandas"].api.types.infer_dtype(values) in _UNIFORM:
        with suppress(pa.ArrowException, UnicodeError, OverflowError):
            return _from_arrow(pa.array(values, from_pandas=True))
    cells = zip(values, values.isna())
    return pl.Series([None if gap else as_text(cell) for cell, gap in cells], dtype=pl.String)


def _from_arrow(values: Any) -> pl.Series:
    import pyarrow as pa

    has_zone = getattr(values.type, "tz", None)  # polars refuses a zone such as +05:30.
    return pl.Series(values.cast(pa.timestamp(values.type.unit, "UTC")) if has_zone else values)
