"""Working out a researcher's expression for each edge, and whether it looked at the future."""

from __future__ import annotations

import re
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from snapexposure.data.selection import evaluate
from snapexposure.exposure.edges import edge_frame
from snapexposure.exposure.past import KNOWN_BEFOREHAND
from snapexposure.network.attributes import mask_attributes, plain
from snapexposure.network.contents import Contents
from snapexposure.runtime.errors import DataError


class PerEdge(NamedTuple):
    values: pl.Series
    described: str
    foresight: str | None  # Why features from the edited network would see the future.


def edge_table(contents: Contents) -> pl.DataFrame:
    """The edge table, and then any edge attribute that was added by hand."""
    frame = edge_frame(contents.nodes, contents.edges)
    ours = {*frame.columns, *mask_attributes(len(contents.nodes.names))}
    columns = contents.tables.edge_columns
    return frame.with_columns(
        plain(values).alias(name) for name, values in columns.items() if name not in ours
    )


def per_edge(given: Any, contents: Contents, method: str) -> PerEdge:
    """The value of an expression, or a value for each edge, as a series."""
    count = len(contents.edges.source)
    given = pl.lit(given) if isinstance(given, (int, float)) else given
    if not isinstance(given, pl.Expr):
        if np.ndim(given) != 1 or len(given) != count:
            raise DataError(
                f"{method} takes a polars expression, or a value for each of the {count:,} rows "
                f"of to_frame(); got {type(given).__name__}."
            )
        is_typed = isinstance(given, (np.ndarray, pl.Series)) and given.dtype != object
        values = pl.Series(given if is_typed else list(given), strict=False)
        return PerEdge(values, f"{method}(a value for each edge)", None)

    table, unwritten = _expression_table(given, contents)
    values = evaluate(given, table, method)
    if len(values) != count:
        raise DataError(f"{method} needs a value for each of {count:,} edges; got {len(values):,}.")
    words = re.sub(r"dyn \w+: ", "", str(given)).split()  # Polars prints 4 as "dyn int: 4".
    described = f"{method}({' '.join(words)})"
    if not _is_same(given, table.drop(unwritten), values):
        reason = (
            "depends on what an edge's target goes on to write. Use the source's columns, and of "
            "the target's only target_user, target_product and target_time"
        )
    elif not all(_is_same(given, table[:cut], values) for cut in _cuts(contents.edges.target)):
        reason = (
            'gives an edge a value that depends on later edges. Summarise only .over("target"), '
            "or work the summary out first and write the number into the expression"
        )
    else:
        return PerEdge(values, described, None)
    return PerEdge(values, described, f"{described} {reason}")


def _expression_table(expression: pl.Expr, contents: Contents) -> tuple[pl.DataFrame, list[str]]:
    """The edge table with the ends' columns that are asked for; and those not known in time."""
    table, asked = edge_table(contents), set(expression.meta.root_names())
    unwritten = [f"passes {name}" for name in contents.nodes.names]
    if wanted := sorted(asked - set(table.columns)):
        reviews = contents.nodes.review_frame().with_columns(
            pl.Series(f"uses {name}", contents.nodes.uses(name)) for name in contents.nodes.names
        )
        for name in wanted:
            end, _, column = name.partition("_")
            if end not in ("source", "target") or column not in reviews.columns:
                raise DataError(
                    f"The edges have no column {name!r}. They have {', '.join(table.columns)}; "
                    f"and source_ or target_ before any of {', '.join(reviews.columns[1:])}."
                )
            values = reviews[column].gather(getattr(contents.edges, end))
            table = table.with_columns(values.alias(name))
            if end == "target" and column not in ("row", *KNOWN_BEFOREHAND):
                unwritten.append(name)
    if "gap" in asked and _holds_duration(expression):  # Polars would compare their raw numbers.
        gap = (pl.col("gap") * 1e6).round().cast(pl.Int64).cast(pl.Duration("us"))
        table = table.with_columns(gap)
    return table, unwritten


def _holds_duration(expression: pl.Expr) -> bool:
    if expression.meta.root_names():
        return any(map(_holds_duration, expression.meta.pop()))
    try:
        return pl.select(expression).dtypes == [pl.Duration]
    except pl.exceptions.PolarsError:
        return False


def _cuts(target: np.ndarray) -> set[int]:
    """Lengths of the table that end between two targets, dense at both ends."""
    steps = [len(target) >> halvings for halvings in range(1, len(target).bit_length())]
    near = [*steps, *(len(target) - step for step in steps[1:2] + steps[-1:])]
    return set(np.searchsorted(target, target[near]).tolist()) - {0}


def _is_same(expression: pl.Expr, part: pl.DataFrame, whole: pl.Series) -> bool:
    """Whether part of the table is enough to give its own rows' values."""
    try:
        found, expected = evaluate(expression, part, "An edit"), whole[: len(part)]
    except DataError:
        return False
    if not (len(found) == len(expected) and found.dtype.is_float()):
        return found.equals(expected)
    return np.allclose(found.to_numpy(), expected.to_numpy(), rtol=1e-9, atol=0, equal_nan=True)
