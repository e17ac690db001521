"""The report, and the page that it is saved as."""

from __future__ import annotations

import textwrap
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jinja2
import polars as pl

from snapexposure.data.conventions import Conventions, as_conventions
from snapexposure.data.reading import read_reviews
from snapexposure.data.reviews import Reviews
from snapexposure.exposure.rule import ExposureRule, checked_rule
from snapexposure.output.atomic import FilePath, atomic_output, output_path
from snapexposure.output.display import format_cell
from snapexposure.output.result import Result
from snapexposure.readers import Source
from snapexposure.report.analyses import ENGINES, Analyses, Settings, run_analyses
from snapexposure.report.blocks import Finding, Folded, table
from snapexposure.report.provenance import input_digests, provenance
from snapexposure.report.sections import SECTIONS
from snapexposure.runtime.errors import DataError, require_between, require_choice
from snapexposure.runtime.progress import progress_bar
from snapexposure.runtime.randomness import Rng, seed_from
from snapexposure.runtime.threads import Threads
from snapexposure.simulation import SimulatedReviews

FORMAT_VERSION = 1
SECTION_NAMES = (*SECTIONS, "settings")


@dataclass(frozen=True, repr=False, eq=False)
class Report(Result):
    """A whole study, from :func:`make_report`. It prints as its findings."""

    analyses: Analyses
    """The results, as attributes: ``reviews``, ``discovery``, ``usage``, ``features``,
    ``adoption``, ``influence``, ``pooled``, ``placebo``, ``adoptions``, ``trees``, ``spreaders``,
    ``user_graph`` and ``experience``; with ``replication=True`` also ``paper``, ``kernels`` and
    ``schedules``. One that was not done holds only a ``reason``."""
    provenance: pl.DataFrame
    """The settings, versions and digests of the input."""

    def to_frame(self) -> pl.DataFrame:
        """The findings in plain sentences.

        Returns
        -------
        polars.DataFrame
            Columns ``topic``, ``finding`` and ``evidence``.

        Examples
        --------
        >>> sx.make_report(sx.example_reviews(), ["cream"]).to_frame()["finding"][0]
        '6 reviews by 3 users of 2 products, from 2020-01-01 to 2020-01-06.'
        """
        rows = [finding for _, finding in self._findings()]
        return pl.DataFrame(
            rows, dict.fromkeys(["topic", "finding", "evidence"], str), orient="row"
        )

    def save(self, path: FilePath, *, progress: bool = True) -> None:
        """Write one HTML page that needs no other file and runs no script.

        Parameters
        ----------
        path : str or path
            The page. It may not be one of the log's files.
        progress : bool, default True
            Show a bar on a terminal.

        Examples
        --------
        >>> sx.make_report(sx.example_reviews(), ["cream"]).save("report.html")
        """
        output_path(path, sources=self._sources())
        sections, chosen = {}, self.analyses.settings.sections
        with progress_bar("Drawing", total=len(chosen), progress=progress) as bar:
            for name in chosen:
                if name in SECTIONS and SECTIONS[name].findings(self.analyses):
                    sections[name] = (SECTIONS[name].TITLE, [*SECTIONS[name].blocks(self.analyses)])
                bar.update()
        if "settings" in chosen:
            settings = table("settings", self.provenance, most_rows=None)
            sections["settings"] = ("How to repeat this", [Folded("Every setting", [settings])])
        templates = jinja2.Environment(
            loader=jinja2.PackageLoader(__package__),
            autoescape=True,
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        templates.filters["kind"] = lambda block: type(block).__name__
        page = templates.get_template("report.html").render(
            title=self._title(),
            simulation=self._notes(),
            findings=self._findings(),
            sections=sections,
            format_version=FORMAT_VERSION,
        )
        with atomic_output(path) as draft:
            draft.write_text(page, encoding="utf-8")

    def _findings(self) -> list[tuple[str, Finding]]:
        """Each finding and its section, with what the log is in front."""
        chosen = [name for name in self.analyses.settings.sections if name in SECTIONS]
        chosen.sort(key=lambda name: name != "log")
        return [
            (name, found) for name in chosen for found in SECTIONS[name].findings(self.analyses)
        ]

    def _sources(self) -> tuple[str, ...]:
        return self.analyses.reviews.audit.paths

    def _title(self) -> str:
        reviews = self.analyses.reviews
        names = [Path(path).name for path in reviews.audit.paths]
        if isinstance(reviews, SimulatedReviews):
            names = ["a simulated log"]
        more = f" and {len(names) - 1:,} more" if len(names) > 1 else ""
        return f"Wording and taste in {names[0] if names else 'a review log'}{more}"

    def _notes(self) -> list[str]:
        if not isinstance(reviews := self.analyses.reviews, SimulatedReviews):
            return []
        planted = [name for name, effect in reviews.settings.contagion.items() if effect]
        names = ", ".join(f"“{name}”" for name in planted) or "no convention"
        return [f"These reviews are simulated. Contagion was planted in {names}."]

    def __repr__(self) -> str:
        found = ("- {}: {} {}".format(*row) for row in self.to_frame().rows())
        lines = [self._title(), *self._notes(), *found]
        return "\n".join(
            textwrap.fill(format_cell(line), 100, subsequent_indent="  ") for line in lines
        )


def make_report(
    source: Reviews | Source,
    conventions: Conventions | None = None,
    *,
    rule: ExposureRule | None = None,
    skip: str | Iterable[str] = (),
    replication: bool = False,
    engine: str = "sweep",
    test_share: float = 0.3,
    rng: Rng = 0,
    progress: bool = True,
    **reading: Any,
) -> Report:
    """Run the whole study. An analysis that the data cannot support is left out, with its reason.

    Parameters
    ----------
    source : Reviews, path or frame
        The log, or anything that :func:`read_reviews` reads.
    conventions : list of str or Convention, optional
        By default they are discovered, in the training period only.
    rule : ExposureRule, optional
        Which edges exist, and their weights.
    skip : str or list of str, optional
        Sections to leave out, with their work: ``"conventions"``, ``"adoption"``, ``"contagion"``,
        ``"diffusion"``, ``"experience"``, ``"replication"``, ``"log"`` or ``"settings"``.
    replication : bool, default False
        Also run the two papers' own experiments.
    engine : {"sweep", "network"}, default "sweep"
        Where the features come from; ``"network"`` traverses a SNAP graph.
    test_share : float, default 0.3
        The latest share of the reviews, on which predictions are scored.
    rng : int or numpy.random.Generator, default 0
        For everything that is drawn at random.
    progress : bool, default True
        Show bars on a terminal.
    **reading
        Options for :func:`read_reviews`, which the report records.

    Returns
    -------
    Report
        It prints as its findings, and :meth:`Report.save` writes the page.

    Examples
    --------
    >>> report = sx.make_report(sx.example_reviews(), ["cream"], skip=["adoption", "experience"])
    >>> report.to_frame()["topic"].to_list()
    ['The log', 'Terms', 'Contagion', 'First uses', 'Cascades', 'Sources']
    """
    require_choice("engine", engine, ENGINES)
    require_between("test_share", test_share, 0.001, 0.999)
    wanted = None if conventions is None else as_conventions(conventions)
    sections = chosen_sections(skip, replication)
    settings = Settings(checked_rule(rule), engine, test_share, seed_from(rng), sections)
    if not isinstance(source, Reviews):
        source = read_reviews(source, progress=progress, **reading)
    elif reading:
        raise DataError("These reviews are already read. Give reading options to read_reviews.")
    source.require("time", "A report")
    with Threads(1) as beside:
        digests = beside.start(input_digests, source)
        analyses = run_analyses(source, wanted, settings, progress)
        return Report(analyses, provenance(analyses, reading, digests.result()))


def chosen_sections(skip: str | Iterable[str], replication: bool) -> tuple[str, ...]:
    is_one = isinstance(skip, str) or not isinstance(skip, Iterable)
    skipped = [name for name in ([skip] if is_one else skip) if name is not None]
    for name in skipped:
        require_choice("skip", name, SECTION_NAMES)
    return tuple(
        name
        for name in SECTION_NAMES
        if name not in skipped and (replication or name != "replication")
    )
