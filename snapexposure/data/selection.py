"""What ``filter``, ``among`` and ``by`` mean everywhere."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, Union

import numpy as np
import polars as pl

from snapexposure.data.expressions import columns_read, evaluate
from snapexposure.runtime.errors import DataError

Selector = Union[pl.Expr, pl.Series, np.ndarray, Sequence[bool]]
"""A polars expression, or a true or false value for each review."""
Grouping = Union[str, pl.Expr, pl.Series, np.ndarray]
"""A column's name, a polars expression, or a label for each review."""
Table = Callable[[], pl.DataFrame]
_BY_ROW = (
    'Write an expression, such as pl.col("rating") >= 4; keep= and join bring in your own columns. '
    'For a mask in the order of the source, write pl.col("row").is_in(np.flatnonzero(mask)).'
)


def as_mask(keep: Selector, rows: np.ndarray, table: Table, *, name: str = "filter") -> np.ndarray:
    """A boolean for each of the table's rows. Null is false, and 1 and 0 are true and false."""
    values = _per_review(keep, rows, table, name)
    is_flag = values.dtype.is_numeric() and values.drop_nulls().cast(pl.Float64).is_in([0.0, 1.0])
    if values.dtype not in (pl.Boolean, pl.Null) and (is_flag is False or not is_flag.all()):
        raise DataError(
            f"{name} needs true or false for each review, not positions or other values; "
            f'got {values.dtype}. To choose rows, write pl.col("row").is_in(rows).'
        )
    return values.cast(pl.Boolean).fill_null(False).to_numpy(writable=True)


def as_labels(by: Grouping, rows: np.ndarray, table: Table) -> pl.Series:
    """A label for each of the table's rows, named after its column."""
    labels = _per_review(pl.col(by) if isinstance(by, str) else by, rows, table, "by")
    if labels.dtype.is_nested():
        raise DataError(f"by needs one plain value for each review; got {labels.dtype}.")
    return labels.fill_nan(None) if labels.dtype.is_float() else labels


def refuse_reading(
    outcomes: set[str], given: pl.Expr | str, frame: pl.DataFrame, name: str
) -> None:
    """Reviews that are chosen by their outcome would give the answer away."""
    expression = pl.col(given) if isinstance(given, str) else given
    if read := sorted(outcomes & columns_read(expression, frame)):
        raise DataError(
            f"{name} reads {read[0]!r}, which is being studied, so it would choose reviews by "
            "their outcome. Choose them by what is settled before they are written, such as the "
            "user, product or time."
        )


def _per_review(given: Any, rows: np.ndarray, table: Table, name: str) -> pl.Series:
    if isinstance(given, pl.Expr):
        values = evaluate(given, table(), name)
    elif isinstance(given, pl.Series):
        values = given
    elif np.ndim(given) != 1:
        raise DataError(
            f"{name} takes a polars expression or one value for each review; "
            f"got {type(given).__name__}."
        )
    elif hasattr(given, "iloc"):  # pandas has its own kinds of missing value.
        values = pl.DataFrame(given.to_frame(str(given.name or "group"))).to_series()
    else:
        is_plain = isinstance(given, np.ndarray) and given.dtype != object
        values = pl.Series(given if is_plain else list(given), strict=False, nan_to_null=True)
    if len(values) != len(rows):
        raise DataError(
            f"{name} needs one value for each of the {len(rows):,} reviews; "
            f"got {len(values):,}. {_BY_ROW}"
        )
    if not isinstance(given, pl.Expr) and (np.diff(rows) < 0).any():
        raise DataError(
            f"{name} was given a bare value for each review, which does not say what order it is "
            f"in, and this log's source was not in time order. {_BY_ROW} If your values are in "
            "time order, as usage.to_frame() is, write pl.lit(pl.Series(values))."
        )
    return values
