"""The two papers' own experiments."""

from __future__ import annotations

from collections.abc import Iterator

from snapexposure import plots
from snapexposure.adoption import AdoptionScores
from snapexposure.report.analyses import Analyses
from snapexposure.report.blocks import Block, Figures, Finding, Folded, Text, figure, table
from snapexposure.report.missing import Missing
from snapexposure.report.sections.sources import EXPERIENCE_PAPER, PROPAGATION_PAPER

TITLE = "The papers' experiments"
_METRICS = ("accuracy", "precision", "recall")


def findings(analyses: Analyses) -> list[Finding]:
    scores = analyses.paper
    if isinstance(scores, Missing) and isinstance(analyses.schedules, Missing):
        return [Finding.missing("Replication", scores)]
    if isinstance(scores, Missing):
        return [
            Finding("Replication", "Only the experiment on ratings could be run.", scores.reason)
        ]
    accuracy = dict(scores.means().select("model", "accuracy").rows())
    answer = (
        f"Under the protocol of {PROPAGATION_PAPER}, its SVM has a mean accuracy of "
        f"{accuracy['svm']:.1%}, and guessing at each term's frequency {accuracy['frequency']:.1%}."
    )
    evidence = (
        "That protocol uses the future, so it is no forecast. Accuracy also says little for a rare "
        "term, where always saying no scores well."
    )
    return [Finding("Replication", answer, evidence)]


def blocks(analyses: Analyses) -> Iterator[Block]:
    yield from findings(analyses)
    if not isinstance(analyses.paper, Missing):
        yield from _bars("paper", "The SVM's", analyses.paper, _METRICS)
    if isinstance(kernels := analyses.kernels, Missing):
        yield kernels
    else:
        sample = kernels.train_reviews + kernels.test_reviews
        yield Text(f"A linear and a cubic SVM, on the same {sample:,} reviews, split by date.")
        yield from _bars("kernels", "The kernels'", kernels, _METRICS[1:])
    if isinstance(schedules := analyses.schedules, Missing):
        yield schedules
    else:
        yield Text(
            f"The five schedules of {EXPERIENCE_PAPER}, against the static one. They have no "
            "calendar, so a gain here may be a drift of the whole site."
        )
        yield Figures(
            [figure("The schedules' errors.", plots.plot_schedules, schedules, height=2.4)]
        )
        yield Folded(
            "The errors", [table("five-schedules", schedules.to_frame(), schedules.summary())]
        )


def _bars(
    name: str, whose: str, scores: AdoptionScores, metrics: tuple[str, ...]
) -> Iterator[Block]:
    height = 1.4 + 0.32 * scores.to_frame()["convention"].n_unique()
    yield Figures(
        [figure(f"{whose} {m}.", plots.plot_metric, scores, m, height=height) for m in metrics]
    )
    yield Folded("The scores", [table(name, scores.to_frame(), scores.summary())])
