"""Whether earlier ratings sway later ones: the latest few, or their running average."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

from matplotlib.axes import Axes

from snapexposure import plots
from snapexposure.exposure.rule import ExposureRule
from snapexposure.influence import (
    Exposure,
    Influence,
    PeerEffects,
    Placebo,
    influence_test,
    peer_effects,
    placebo_test,
)
from snapexposure.influence.inference.verdicts import SMALL_SHARE
from snapexposure.plots import style
from snapexposure.plots.influence import draw_estimates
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
from snapexposure.report.claims import Claim, Row, interval, joined, page_of
from snapexposure.report.inquiry import Inquiry
from snapexposure.report.missing import SKIPPED, Maybe, Missing, attempt
from snapexposure.report.section import Section
from snapexposure.report.sections import method
from snapexposure.report.sections.placebo import verdict_of_term

_SHUFFLES = 20
_AVERAGE = ExposureRule(page_size=None, product_decay=0)
_SCALE = "At 0.1, earlier ratings one point above the usual add a tenth of a point."
_UNIT = "Rating points per point of exposure"


@dataclass(frozen=True, eq=False)
class HerdingSection(Section):
    name, title = "herding", "Do ratings herd?"
    outcomes: ClassVar[str] = "ratings"
    herding: Maybe[Influence] = SKIPPED
    herding_placebo: Maybe[Placebo] = SKIPPED
    peer_effects: Maybe[PeerEffects] = SKIPPED

    @classmethod
    def run(cls, inquiry: Inquiry) -> HerdingSection:
        if isinstance(unrated := inquiry.subject.with_ratings, Missing):
            return cls(inquiry, unrated, unrated, unrated)
        herding = attempt(influence_test, inquiry.network, outcome="rating", **inquiry.following)
        return cls(inquiry, herding, _shuffles(inquiry, herding), _beside_average(inquiry))

    def findings(self) -> list[Answer]:
        return [self._on_own_edges(), *map(self._on_average, self._average_claims())]

    def by_outcome(self) -> dict[str, Answer]:
        return {"ratings": self._on_own_edges()}

    def headlines(self) -> list[Finding]:
        return []

    def claims(self) -> list[Claim]:
        return [*self._own_claims(), *self._average_claims()]

    def blocks(self) -> Iterator[Block]:
        yield from self.findings()
        details: list[Block] = [*method.explanation(self.inquiry)]
        if isinstance(self.herding, Influence):
            details.append(table("herding", self.herding.to_frame(), self.herding.summary()))
        if isinstance(fit := self.peer_effects, PeerEffects) and self._average_claims():
            caption = (
                f"The two effects in one regression, with 95% intervals. {_SCALE} One whose "
                "instrument is weak is left out."
            )
            drawn = figure(caption, _plot_effects, fit, height=1.7)
            details += [
                Text("The recent ratings and the running average, in one regression:"),
                table("peer-effects", fit.to_frame(), fit.summary()),
            ]
        else:
            caption = f"{_SCALE} {method.CAPTION}"
            drawn = figure(caption, plots.plot_influence, self.herding, height=1.9)
        yield Figures([drawn.labelled(x=_UNIT)])
        if isinstance(placebo := self.herding_placebo, Placebo):
            shuffled = f"each user's ratings are shuffled among their own {self.nouns.reviews}"
            details += [
                Text(f"In the placebo, {shuffled}:"),
                table("herding-placebo", placebo.to_frame(), placebo.summary()),
            ]
        yield Folded("How this was tested, and the estimates", details)

    def _own_claims(self) -> list[Claim]:
        if isinstance(self.herding, Missing) or self.herding.frame["reason"].item() is not None:
            return []
        row = self.herding.frame.row(0, named=True)
        verdict = verdict_of_term(row, self.herding_placebo)
        return [Claim("Ratings", self.inquiry.exposure, verdict, row, of_ratings=True)]

    def _average_claims(self) -> list[Claim]:
        if isinstance(self.peer_effects, Missing) or not self._own_claims():
            return []
        row = self.peer_effects.frame.filter(exposure="average").row(0, named=True)
        # An average is tied to its product's mean, so its association says nothing.
        row |= dict.fromkeys(["association", "association_low", "association_high"])
        exposure = page_of(_AVERAGE, self.nouns)
        return [Claim("Ratings", exposure, _verdict_by_interval(row), row, of_ratings=True)]

    def _on_own_edges(self) -> Answer:
        if isinstance(self.herding, Missing):
            return Gap("Ratings", self.herding)
        if not self._own_claims():
            reason = self.herding.frame["reason"].item()
            return Gap("Ratings", Missing(f"Herding was not tested: {reason}."))
        (claim,) = self._own_claims()
        evidence = joined(
            claim.estimates,
            claim.reach,
            method.limit(self.inquiry),
            method.passes(self.herding_placebo, "shuffles of the ratings"),
            "" if self._average_claims() else "This says nothing of any other exposure.",
        )
        return Finding("Ratings", claim.sentence, evidence)

    def _on_average(self, claim: Claim) -> Finding:
        assert isinstance(self.peer_effects, PeerEffects)
        if not claim.effect:
            why = f"No effect is given: {claim.row['reason']}."
            return Finding("Average rating", claim.sentence, why)
        recent = self.peer_effects.frame.filter(exposure="recent").row(0, named=True)
        beside = ""
        if recent["low"] is not None:
            effect = interval(recent, "effect", "low", "high")
            beside = f"In the same regression, the recent ratings' effect is {effect}."
        return Finding("Average rating", claim.sentence, joined(claim.estimates, beside))


def _plot_effects(fit: PeerEffects, *, ax: Axes) -> Axes:
    style.labelled_axes(ax, x=_UNIT, y="")
    draw_estimates(ax, fit.frame.rename({"exposure": "name"}), None, with_association=False)
    return ax


def _shuffles(inquiry: Inquiry, herding: Maybe[Influence]) -> Maybe[Placebo]:
    if isinstance(herding, Missing) or herding.frame["verdict"].item() != "contagion":
        return Missing("Only a claim of herding is checked on shuffles.")
    options = {"shuffles": _SHUFFLES, "rng": inquiry.settings.rng, **inquiry.following}
    return attempt(placebo_test, inquiry.network, outcome="rating", **options)


def _beside_average(inquiry: Inquiry) -> Maybe[PeerEffects]:
    graph = inquiry.subject.graph
    if inquiry.settings.along != "product" or not graph.follows_rule("product"):
        return Missing("The running average is tested only beside the unedited page.")
    if graph.rule.page_size is None and not graph.rule.product_decay:
        return Missing("The page already is the running average.")
    return attempt(
        peer_effects,
        inquiry.network,
        outcome="rating",
        exposures={"recent": Exposure(), "average": Exposure(_AVERAGE)},
        progress=inquiry.progress,
    )


def _verdict_by_interval(row: Row) -> str:
    if row["low"] is None:
        return "inconclusive"
    if row["low"] > 0:
        return "contagion"
    return "none" if 0 <= row["high"] < SMALL_SHARE else "inconclusive"
