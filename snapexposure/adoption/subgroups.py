"""The subgroups of ``among=`` and ``by=``, as results record and show them."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

import numpy as np
import polars as pl

from snapexposure.data.log import Subgroups
from snapexposure.output.display import format_cell
from snapexposure.runtime.errors import DataError

T = TypeVar("T")


def with_labels(frame: pl.DataFrame, labels: pl.Series | None) -> pl.DataFrame:
    """The column ``group`` as labels in place of their positions, or gone without ``by=``."""
    if labels is None:
        return frame.drop("group")
    return frame.with_columns(group=labels.gather(frame["group"]))


def stacked(frames: Sequence[pl.DataFrame], labels: pl.Series | None) -> pl.DataFrame:
    """A table for each subgroup, as one."""
    numbered = [
        frame.select(pl.repeat(group, len(frame)).alias("group"), pl.all())
        for group, frame in enumerate(frames)
    ]
    return with_labels(pl.concat(numbered), labels)


def keyed(found: Sequence[Mapping[str, T]], labels: pl.Series | None) -> dict[Any, T]:
    """A mapping for each subgroup, as one: with ``by=`` its keys are (label, convention)."""
    if labels is None:
        return dict(found[0])
    return {(label, name): one[name] for label, one in zip(labels, found) for name in one}


def subject(key: str | tuple[Any, str]) -> str:
    """One of those keys in words."""
    return repr(key) if isinstance(key, str) else f"{key[1]!r} in group {shown(key[0])}"


def shown(label: object) -> str:
    if label is None:
        return "(missing)"
    return str(label) if isinstance(label, (int, float)) else format_cell(label)


def plain_label(label: Any) -> Any:
    """A label that JSON has no type for, such as a date, becomes text."""
    return label if label is None or isinstance(label, (str, int, float)) else str(label)


def position_of(label: Any, labels: pl.Series | None) -> int:
    if labels is None:
        raise DataError("This result has no groups. Ask for some with by=.")
    for position, known in enumerate(labels):
        if np.ndim(label) == 0 and known == label:
            return position
    raise DataError(f"There is no group {label!r}; there are: {', '.join(map(shown, labels))}.")


def describe_among(among: object, subgroups: Subgroups) -> str | None:
    if among is None:
        return None
    how = re.sub(r"dyn \w+: ", "", f", where {among}") if isinstance(among, pl.Expr) else ""
    return f"{np.count_nonzero(subgroups.code >= 0):,} of {len(subgroups.code):,} reviews{how}"


def describe_group(label: object, among: str | None) -> str:
    return f"the group {shown(label)}" + ("" if among is None else f" within {among}")


def subgroup_notes(among: str | None) -> list[str]:
    return [] if among is None else [f"Among {among}. Every review counts as exposure."]
