"""Conditions typed on the command line, as polars expressions."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from snapexposure.runtime.errors import DataError

if TYPE_CHECKING:
    import polars as pl

_QUOTED = r"""'[^']*'|"[^"]*\""""
# Only a subquery can open a file. The signs could hide one, by moving where a quote ends.
_NOT_A_CONDITION = r"(?i)\b(?:select|table|values)\b|\bread_\w+\s*\(|--|/\*|[$`;#\[]"
_COMPARED_DATE = r"([<>=]|\bbetween|\band) *'([0-9]{4}-[0-9]{2}-[0-9]{2})(?:[T ]([0-9:]{5,8}))?'"


def condition(sql: str, option: str) -> pl.Expr:
    """The expression for an SQL condition, which can see the reviews' columns and nothing else."""
    import polars as pl

    example = "such as \"language = 'english' AND rating >= 4\""
    if re.search(_NOT_A_CONDITION, re.sub(_QUOTED, " ", sql)) or re.search(r"""\\['"]|'''""", sql):
        raise DataError(
            f"{option} takes one condition, {example}, with no subquery or comment; got {sql!r}. "
            "Put double quotes around a column's name if it has signs in it."
        )
    spelled = re.sub(rf"(?i){_COMPARED_DATE}|{_QUOTED}|\buser\b", _as_polars_needs_it, sql)
    try:
        return pl.sql_expr(f"({spelled})")
    except pl.exceptions.PolarsError as error:
        cause = str(error).splitlines()[0]
        raise DataError(f"{option} takes an SQL condition, {example}: {cause}") from error


def _as_polars_needs_it(found: re.Match[str]) -> str:
    """polars compares no time with a string, and takes ``user`` for a function."""
    if found[2]:
        return f"{found[1]} TIMESTAMP '{found[2]} {((found[3] or '00:00') + ':00')[:8]}'"
    return '"user"' if found[0].lower() == "user" else found[0]
