"""Whether earlier ratings sway later ones."""

from __future__ import annotations

from collections.abc import Iterator

from snapexposure import plots
from snapexposure.influence import Influence, Placebo
from snapexposure.report.analyses import Analyses
from snapexposure.report.blocks import Block, Figures, Finding, Folded, Text, figure, table
from snapexposure.report.missing import Missing
from snapexposure.report.sections import sentences
from snapexposure.report.sections.sentences import design_of, joined

TITLE = "Do ratings herd?"
_SHUFFLED = "shuffles of the ratings"
_EARLIER = {
    "product": "the ratings just before it on the page",
    "tie": "friends' earlier ratings",
    "reply": "the one that it answers",
}


def findings(analyses: Analyses) -> list[Finding]:
    herding, placebo = analyses.herding, analyses.herding_placebo
    if isinstance(herding, Missing):
        return [Finding.missing("Ratings", herding)]
    row, design = herding.frame.row(0, named=True), design_of(herding)
    if row["reason"] is not None:
        return [Finding.missing("Ratings", Missing(f"Herding was not tested: {row['reason']}."))]
    answer = joined(sentences.caution(placebo, _SHUFFLED), _verdict(row["verdict"], herding))
    evidence = joined(
        sentences.effects(row, design),
        sentences.reach(row, design),
        sentences.check(placebo, _SHUFFLED),
    )
    return [Finding("Ratings", answer, evidence)]


def blocks(analyses: Analyses) -> Iterator[Block]:
    herding, placebo = analyses.herding, analyses.herding_placebo
    if isinstance(herding, Missing):
        return
    yield from findings(analyses)
    description = (
        f"{sentences.two_tests(design_of(herding))} Herding needs both above zero. At an effect "
        "of 0.1, earlier ratings one point above the usual add a tenth of a point."
    )
    yield Figures([figure(description, plots.plot_influence, herding, height=1.9)])
    details: list[Block] = [
        sentences.method(design_of(herding)),
        table("herding", herding.to_frame(), herding.summary()),
    ]
    if isinstance(placebo, Placebo):
        details += [
            Text("In the placebo, each user's ratings are shuffled among their own reviews:"),
            table("herding-placebo", placebo.to_frame(), placebo.summary()),
        ]
    yield Folded("How this was tested, and the estimates", details)


def _verdict(verdict: str, herding: Influence) -> str:
    earlier = _EARLIER.get(design_of(herding).origin, "those that it was exposed to")
    return {
        "contagion": f"There is evidence of herding: a rating is swayed by {earlier}.",
        "alike": f"A rating resembles {earlier}, but the log does not show that it is swayed.",
        "none": (
            f"Herding as strong as {herding.small_effect} is ruled out: a rating follows "
            f"{earlier} little, if at all."
        ),
        "inconclusive": f"The log can neither show nor rule out that a rating follows {earlier}.",
    }[verdict]
