"""Tables for people: aligned text and HTML."""

from __future__ import annotations

import html
from datetime import datetime

import polars as pl


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def format_cell(value: object) -> str:
    """One value as a reader wants it, with control characters made harmless."""
    if value is None:
        return "-"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int):
        return f"{value:,}"
    if isinstance(value, float):
        return f"{value:.1e}" if 0 < abs(value) < 0.0005 else f"{value:,.3f}"
    if isinstance(value, datetime):
        return value.strftime("%Y-%m-%d %H:%M:%S").removesuffix(" 00:00:00")
    if isinstance(value, list):
        return " | ".join(map(format_cell, value))
    return "".join(char if char.isprintable() else " " for char in str(value))


def text_table(frame: pl.DataFrame) -> str:
    """Every row and column of ``frame``, numbers aligned right."""
    columns = []
    for column in frame.get_columns():
        cells = [format_cell(value) for value in [column.name, *column.to_list()]]
        width = max(map(len, cells))
        align = str.rjust if column.dtype.is_numeric() else str.ljust
        columns.append([align(cell, width) for cell in cells])
    return "\n".join("  ".join(line).rstrip() for line in zip(*columns))


def html_table(frame: pl.DataFrame) -> str:
    """Every row and column of ``frame`` as an HTML table, all text escaped."""
    styles = ["right" if dtype.is_numeric() else "left" for dtype in frame.dtypes]

    def line(tag: str, values: tuple[object, ...]) -> str:
        cells = (
            f'<{tag} style="text-align:{style}">{html.escape(format_cell(value))}</{tag}>'
            for style, value in zip(styles, values)
        )
        return f"<tr>{''.join(cells)}</tr>"

    body = "".join(line("td", values) for values in frame.iter_rows())
    return f"<table><thead>{line('th', tuple(frame.columns))}</thead><tbody>{body}</tbody></table>"
