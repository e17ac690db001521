"""The report, and the page that it is saved as."""

from __future__ import annotations

import textwrap
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jinja2
import polars as pl

from snapexposure.data.conventions import Conventions, as_conventions
from snapexposure.data.reading import read_reviews
from snapexposure.data.reviews import Reviews
from snapexposure.exposure.rule import DEFAULT_RULE, ExposureRule
from snapexposure.output.atomic import FilePath, atomic_output
from snapexposure.output.display import format_cell
from snapexposure.output.result import Result
from snapexposure.readers import Source
from snapexposure.report.analyses import ENGINES, Analyses, Settings, run_analyses
from snapexposure.report.blocks import table
from snapexposure.report.findings import findings
from snapexposure.report.provenance import provenance
from snapexposure.report.sections import SECTIONS
from snapexposure.runtime.errors import require_between, require_choice
from snapexposure.runtime.progress import progress_bar
from snapexposure.runtime.randomness import Rng, seed_from
from snapexposure.simulation import SimulatedReviews

FORMAT_VERSION = 1


@dataclass(frozen=True, repr=False, eq=False)
class Report(Result):
    """A whole study, from :func:`make_report`. It prints as its findings."""

    analyses: Analyses
    """The results: ``reviews, discovery, usage, features, adoption, kernels, influence`` and
    ``experience``. One that the data cannot support holds only a ``reason``."""
    provenance: pl.DataFrame
    """The settings, versions and digests of the input."""

    def to_frame(self) -> pl.DataFrame:
        """Columns ``topic, finding``."""
        return pl.DataFrame(list(findings(self.analyses)), ["topic", "finding"], orient="row")

    def save(self, path: FilePath, *, progress: bool = True) -> None:
        """Write one HTML page that needs no other file and runs no script."""
        sections = {}
        with progress_bar("Drawing", total=len(SECTIONS), progress=progress) as bar:
            for title, section in SECTIONS.items():
                sections[title] = list(section(self.analyses))
                bar.update()
        sections["How to repeat this"] = [table("settings", self.provenance, most_rows=None)]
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
            findings=self.to_frame().rows(),
            sections=sections,
            format_version=FORMAT_VERSION,
        )
        with atomic_output(path) as draft:
            draft.write_text(page, encoding="utf-8")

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
        lines = [self._title(), *self._notes(), *(f"- {t}: {f}" for t, f in self.to_frame().rows())]
        return "\n".join(
            textwrap.fill(format_cell(line), 100, subsequent_indent="  ") for line in lines
        )


def make_report(
    source: Reviews | Source,
    conventions: Conventions | None = None,
    *,
    rule: ExposureRule = DEFAULT_RULE,
    engine: str = "sweep",
    test_share: float = 0.3,
    rng: Rng = 0,
    progress: bool = True,
    **reading: Any,
) -> Report:
    """Run the whole study. An analysis that the data cannot support is left out, with its reason.

    Args:
        source: :class:`Reviews`, or anything that :func:`read_reviews` reads.
        conventions: By default they are discovered, in the training period only.
        rule: Which edges exist, and their weights.
        engine: ``"sweep"``, or ``"network"`` to traverse a SNAP graph.
        test_share: The latest share of the reviews, on which predictions are scored.
        rng: Seed or generator.
        progress: Show bars on a terminal.
        **reading: Options for :func:`read_reviews`, which the report records.
    """
    require_choice("engine", engine, ENGINES)
    require_between("test_share", test_share, 0.001, 0.999)
    wanted = None if conventions is None else as_conventions(conventions)
    settings = Settings(rule, engine, test_share, seed_from(rng))
    if isinstance(source, Reviews) and not reading:
        reviews = source
    else:
        reviews = read_reviews(source, progress=progress, **reading)
    analyses = run_analyses(reviews, wanted, settings, progress)
    return Report(analyses, provenance(analyses, reading))
