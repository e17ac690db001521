"""Whether taste changes with experience."""

from __future__ import annotations

from collections.abc import Iterator

from snapexposure import plots
from snapexposure.report.analyses import OUR_SCHEDULE, Analyses
from snapexposure.report.blocks import Block, Figures, Finding, Folded, Text, figure, table
from snapexposure.report.missing import Missing, attempt
from snapexposure.report.sections.sources import EXPERIENCE_PAPER

TITLE = "Does taste change with experience?"


def findings(analyses: Analyses) -> list[Finding]:
    if isinstance(scores := analyses.experience, Missing):
        return [Finding.missing("Taste", scores)]
    row = scores.summary().filter(schedule=OUR_SCHEDULE).row(0, named=True)
    evidence = ""
    if row["low %"] is not None:
        evidence = (
            f"On the latest {len(scores.predictions):,} ratings, levels of experience change the "
            f"error by {row['difference %']:+.1f}% (95% interval {row['low %']:+.1f}% to "
            f"{row['high %']:+.1f}%)."
        )
    return [Finding("Taste", scores.verdict, evidence)]


def blocks(analyses: Analyses) -> Iterator[Block]:
    yield from findings(analyses)
    if isinstance(scores := analyses.experience, Missing):
        return
    model = scores.models[OUR_SCHEDULE]
    description = "The products that gain and lose most with experience, with 95% intervals."
    tastes = figure(description, plots.plot_acquired_tastes, model, height=3.6)
    details: list[Block] = [table("acquired-tastes", model.acquired_tastes(), most_rows=20)]
    if scores.levels_help:
        yield Figures([tastes])
    else:
        description = (
            "The error with levels (calendar-learned), against the calendar alone. Left of zero "
            "is better."
        )
        yield Figures([figure(description, plots.plot_schedules, scores, height=1.7)])
        caution = Text("Levels did not clearly improve prediction here, so these may be noise.")
        details = [caution, Figures([tastes]), *details]
    yield Folded("Acquired tastes, product by product", details)
    if not isinstance(wording := attempt(model.convention_use, analyses.usage), Missing):
        note = Text(
            "“Share” is of the reviews at each level, net of the calendar and of who stays. "
            "“Change” is from the first level, and “observed” is the raw share."
        )
        yield Folded("Wording by level", [note, table("wording-by-level", wording)])
    method = Text(
        "Two models predicted each of the latest ratings from all earlier ones. Both let the site "
        "and each product drift with the calendar. One also lets each user pass through levels of "
        f"experience at their own pace, as in {EXPERIENCE_PAPER}. “Off uniform” is the share of "
        "its levels that a uniform pace would not give."
    )
    errors = table("schedules", scores.to_frame(), scores.summary())
    yield Folded("How this was measured", [method, errors])
