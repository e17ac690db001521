"""Whether taste changes with experience."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from snapexposure import plots
from snapexposure.experience import ExperienceScores, evaluate_experience
from snapexposure.experience.settings import DEFAULT
from snapexposure.report.blocks import (
    Answer,
    Block,
    Figures,
    Finding,
    Folded,
    Gap,
    Text,
    figure,
    table,
)
from snapexposure.report.claims import joined
from snapexposure.report.inquiry import Inquiry
from snapexposure.report.missing import SKIPPED, Maybe, Missing, attempt
from snapexposure.report.nouns import capitalised
from snapexposure.report.section import Section
from snapexposure.report.sections.papers import EXPERIENCE_PAPER


@dataclass(frozen=True, eq=False)
class ExperienceSection(Section):
    name, title = "experience", "Does taste change with experience?"
    experience: Maybe[ExperienceScores] = SKIPPED

    @classmethod
    def run(cls, inquiry: Inquiry) -> ExperienceSection:
        options = {"schedules": DEFAULT, "split": "live", **inquiry.held_out}
        rated = inquiry.subject.with_ratings
        if not isinstance(rated, Missing) and (sample := inquiry.subject.user_sample) is not None:
            rated = rated.subset(sample)
        return cls(inquiry, attempt(evaluate_experience, rated, **options))

    def findings(self) -> list[Answer]:
        if isinstance(scores := self.experience, Missing):
            return [Gap("Taste", scores)]
        row = scores.summary().filter(schedule=DEFAULT).row(0, named=True)
        evidence = ""
        if row["low %"] is not None:
            evidence = (
                f"On the latest {len(scores.predictions):,} ratings, levels of experience change "
                f"the error by {row['difference %']:+.2f}% (95% interval {row['low %']:+.2f}% to "
                f"{row['high %']:+.2f}%)."
            )
        sample = self.inquiry.about_user_sample("experience")
        return [Finding("Taste", scores.verdict, joined(evidence, sample))]

    def blocks(self) -> Iterator[Block]:
        yield from self.findings()
        if isinstance(scores := self.experience, Missing):
            return
        model, nouns = scores.models[DEFAULT], self.nouns
        description = f"The {nouns.products} that gain and lose most, with 95% intervals."
        tastes = figure(description, plots.plot_acquired_tastes, model, height=3.6)
        tastes = tastes.labelled(y=capitalised(nouns.product))
        details: list[Block] = [table("acquired-tastes", model.acquired_tastes(), most_rows=20)]
        if scores.levels_help:
            yield Figures([tastes])
        else:
            description = (
                "The error with levels (calendar-learned), against the calendar alone. Left of "
                "zero is better."
            )
            yield Figures([figure(description, plots.plot_schedules, scores, height=1.7)])
            caution = Text("Levels did not clearly improve prediction here, so these may be noise.")
            details = [caution, Figures([tastes]), *details]
        yield Folded(f"Acquired tastes, {nouns.product} by {nouns.product}", details)
        wording = attempt(model.convention_use, self.inquiry.wording.usage)
        if not isinstance(wording, Missing):
            note = Text(
                f"“Share” is of the {nouns.reviews} at each level, net of the calendar and of who "
                "stays. “Change” is from the first level, and “observed” is the raw share."
            )
            yield Folded("Wording by level", [note, table("wording-by-level", wording)])
        method = Text(
            "Two models predicted each of the latest ratings from all earlier ones. Both let the "
            f"site and each {nouns.product} drift with the calendar. One also lets each user pass "
            f"through levels of experience at their own pace, as in {EXPERIENCE_PAPER}. “Off "
            "uniform” is the share of its levels that a uniform pace would not give."
        )
        errors = table("schedules", scores.to_frame(), scores.summary())
        yield Folded("How this was measured", [method, errors])
