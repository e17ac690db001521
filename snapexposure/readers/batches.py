"""The one form in which every format hands over its records."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import polars as pl


class RecordBatch(NamedTuple):
    """Some consecutive records."""

    size: int
    names: list[str]
    columns: dict[str, pl.Series]  # Only the fields that were picked.
    nested: frozenset[str] = frozenset()  # The fields that hold lists or mappings.
    is_table: bool = True  # Whether every batch of the source has the same names.
    typed: frozenset[str] = frozenset()  # In any other field, numbers arrive as strings.


Parser = Callable[[], RecordBatch]  # The calls are independent, so threads can share them.
Progress = Callable[[int], object]  # Hears how many more bytes or rows were read.


def no_progress(_: int) -> None:
    pass


def all_names(batches: Iterable[RecordBatch]) -> list[str]:
    return list(dict.fromkeys(name for batch in batches for name in batch.names))


def constant(value: str | None, size: int) -> pl.Series:
    return pl.Series([value], dtype=pl.String).new_from_index(0, size)


def flattened(columns: Iterable[pl.Series], above: str = "") -> Iterator[tuple[str, pl.Series]]:
    """Each column and each field inside it, by its dotted name."""
    for values in columns:
        yield above + values.name, values
        if values.dtype == pl.Struct:
            yield from flattened(values.struct.unnest(), f"{above}{values.name}.")
