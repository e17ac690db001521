"""The behaviour that all results share."""

from __future__ import annotations

import html
from abc import ABC, abstractmethod

import polars as pl

from snapexposure.output.atomic import FilePath, output_path
from snapexposure.output.display import format_cell, html_table, text_table
from snapexposure.output.export import table_suffix, write_table

PREVIEW_ROWS = 8


class Result(ABC):
    """A result prints as a table, in a terminal and in Jupyter, and can be exported."""

    @abstractmethod
    def to_frame(self) -> pl.DataFrame:
        """The whole result as a table.

        Returns
        -------
        polars.DataFrame
            Each result lists its own columns.
        """

    def write(self, path: FilePath) -> None:
        """Write :meth:`to_frame` to a file, which appears whole or not at all.

        Parameters
        ----------
        path : str or path
            Ends in ``.csv``, ``.json`` or ``.parquet``. It may not be a file that this result was
            read from. A file that it replaces hands on its permissions.

        Examples
        --------
        >>> sx.example_reviews().write("reviews.csv")
        >>> len(sx.read_reviews("reviews.csv"))
        6
        """
        table_suffix(path)
        output_path(path, sources=self._sources())
        write_table(self.to_frame(), path, sources=self._sources())

    @abstractmethod
    def _title(self) -> str:
        """One line above the table: what this is, and its main settings."""

    def summary(self) -> pl.DataFrame:
        """The rows and columns that the result prints.

        Returns
        -------
        polars.DataFrame
            :meth:`to_frame`, or its most telling part.
        """
        return self.to_frame()

    def _sources(self) -> tuple[str, ...]:
        """The files that this came from, which it must never replace."""
        return ()

    def _notes(self) -> list[str]:
        """Lines below the table."""
        return []

    def __repr__(self) -> str:
        notes = map(format_cell, self._notes())
        return "\n".join([format_cell(self._title()), text_table(self.summary()), *notes])

    def _repr_html_(self) -> str:
        title, *notes = (f"<p>{html.escape(line)}</p>" for line in [self._title(), *self._notes()])
        # These classes stop Jupyter from typesetting text between dollar signs.
        opening = '<div class="tex2jax_ignore mathjax_ignore">'
        return f"{opening}{title}{html_table(self.summary())}{''.join(notes)}</div>"
