"""Whether wording is copied: the report's own terms, and the log's common words pooled."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import ClassVar

import polars as pl
from matplotlib.axes import Axes

from snapexposure import plots
from snapexposure.influence import Influence, Placebo, PooledInfluence, influence_test
from snapexposure.plots import style
from snapexposure.plots.influence import draw_estimates
from snapexposure.report.blocks import (
    Answer,
    Block,
    Figure,
    Figures,
    Finding,
    Folded,
    Gap,
    Heading,
    Text,
    figure,
    listed,
    table,
)
from snapexposure.report.claims import LIKE_PLACEBO, VERDICTS, Claim, interval, joined, together
from snapexposure.report.inquiry import Inquiry
from snapexposure.report.missing import NO_TEXT, SKIPPED, Maybe, Missing, attempt
from snapexposure.report.section import Section
from snapexposure.report.sections import method
from snapexposure.report.sections.placebo import verdict_of_pool, verdict_of_term
from snapexposure.report.wording import CommonWords

_MOST_NAMED = 3
_MOST_REFUSALS = 10
_UNIT = "Log-odds of use added by full exposure"


@dataclass(frozen=True, eq=False)
class ContagionSection(Section):
    name, title = "contagion", "Is it contagion?"
    outcomes: ClassVar[str] = "wording"
    influence: Maybe[Influence] = SKIPPED
    pooled: Maybe[PooledInfluence] = SKIPPED
    common: Maybe[Influence] = SKIPPED
    placebo: Maybe[Placebo] = SKIPPED

    @classmethod
    def run(cls, inquiry: Inquiry) -> ContagionSection:
        influence = attempt(influence_test, inquiry.wording.network, **inquiry.following)
        terms = cls(inquiry, influence, attempt(Influence.pooled, influence))
        if (sampled := inquiry.wording.sampled_words(inquiry.settings.along)) is not None:
            section = terms._with_words(sampled)
            # A sample's placebo is less precise, and that alone must not cost a claim.
            if not section._is_held_back():
                return section
        return terms._with_words(inquiry.wording.common_words)

    def _with_words(self, words: Maybe[CommonWords]) -> ContagionSection:
        if isinstance(words, Missing):
            return replace(self, common=words, placebo=words)
        common = attempt(influence_test, words.others, **self.inquiry.following)
        ordinary = attempt(influence_test, words.ordinary, **self.inquiry.following)
        placebo = attempt(Placebo, ordinary, len(self.inquiry.subject.reviews))
        return replace(self, common=common, placebo=placebo)

    def _is_held_back(self) -> bool:
        """Whether anything passes both tests, but not clearly by more than the placebo."""
        claims = [*self._term_claims(), *self._pooled_terms(), *self._pooled_words()]
        return any(claim.verdict == LIKE_PLACEBO for claim in claims)

    def findings(self) -> list[Answer]:
        return [*self._on_terms(), self._on_common_words()]

    def by_outcome(self) -> dict[str, Answer]:
        terms = dict(zip(["terms"], self._on_terms()))
        return {**terms, "words": self._on_common_words()}

    def headlines(self) -> list[Finding]:
        return [] if self.claims() else super().headlines()

    def claims(self) -> list[Claim]:
        """The terms that spread most clearly or, if none does, their pool; then common words."""
        terms = self._term_claims()
        shown = [claim for claim in terms if claim.verdict == "contagion"][:_MOST_NAMED]
        if len(shown) < len(terms):
            shown += self._pooled_terms() or terms
        return [*shown, *self._pooled_words()]

    def blocks(self) -> Iterator[Block]:
        if isinstance(self.influence, Influence):
            yield from self._on_terms()
            yield from self._term_blocks(self.influence)
        if isinstance(self.common, Influence) and self._pooled_words():
            if isinstance(self.influence, Influence):
                yield Heading("The log's common words")
            yield self._on_common_words()
            yield from self._common_blocks(self.common)
        key = Text(
            f"Both are the log-odds of use that is added when every {self.nouns.review} in sight "
            "uses the term. “Detectable” is the effect that would be called contagion four times "
            "in five. “Shrunk” is a term's association, drawn towards the others' by as much as it "
            "is noisy. The tables give the tests' verdicts, before the comparison with the placebo."
        )
        yield Folded("How this was tested", [*method.explanation(self.inquiry), key])

    def _term_claims(self) -> list[Claim]:
        """One for each term that was tested, the clearest first."""
        if isinstance(self.influence, Missing):
            return []
        tested = self.influence.frame.drop_nulls("p_value").sort("p_value", "association_p_value")
        exposure = self.inquiry.exposure
        claims = [
            Claim(f"“{row['convention']}”", exposure, verdict_of_term(row, self.placebo), row)
            for row in tested.iter_rows(named=True)
        ]
        return sorted(claims, key=lambda claim: VERDICTS.index(claim.verdict))

    def _pooled_terms(self) -> list[Claim]:
        if isinstance(self.pooled, Missing) or self.pooled.frame["conventions"].item() < 2:
            return []
        return self._pool(self.pooled, "tested terms")

    def _pooled_words(self) -> list[Claim]:
        if isinstance(self.common, Missing):
            return []
        return self._pool(self.common.pooled(), "common words")

    def _pool(self, pooled: PooledInfluence, what: str) -> list[Claim]:
        row = pooled.frame.row(0, named=True)
        if row["p_value"] is None:
            return []
        outcome = f"{row['conventions']:,} {what} together"
        return [Claim(outcome, self.inquiry.exposure, verdict_of_pool(pooled, self.placebo), row)]

    def _on_terms(self) -> list[Answer]:
        if isinstance(self.inquiry.wording.usage, Missing):
            return []
        if isinstance(self.influence, Missing):
            return [Gap("Contagion", self.influence)]
        pooled = [
            Finding("All terms", claim.sentence, joined(claim.estimates, claim.reach))
            for claim in self._pooled_terms()
        ]
        return [self._on_each_term(self.influence), *pooled]

    def _on_each_term(self, influence: Influence) -> Finding:
        claims, said = self._term_claims(), []
        for verdict in VERDICTS:
            if alike := [claim for claim in claims if claim.verdict == verdict]:
                names = listed((claim.row["convention"] for claim in alike), most=_MOST_NAMED)
                said.append(together(alike, names).sentence)
        if len(untested := influence.frame.filter(pl.col("p_value").is_null())["convention"]):
            said.append(f"There is too little data to test {listed(untested, most=_MOST_NAMED)}.")
        if not claims:
            return Finding("Contagion", joined(*said))
        best = claims[0]
        lead = "comes nearest" if best.verdict in ("none", "inconclusive") else "is clearest"
        evidence = joined(
            f"{best.outcome} {lead}.",
            best.estimates,
            self._lift(best),
            best.reach,
            method.limit(self.inquiry),
        )
        return Finding("Contagion", joined(*said), evidence)

    def _on_common_words(self) -> Answer:
        if isinstance(self.common, Missing):
            return Gap("Wording" if self.common is NO_TEXT else "Common words", self.common)
        if not self._pooled_words():
            too_few = Missing("There is too little data to test the log's common words.")
            return Gap("Common words", too_few)
        (claim,) = self._pooled_words()
        evidence = joined(
            claim.estimates,
            self._lift(claim),
            claim.reach,
            self._about_placebo(),
            self._about_sample(self.common.n_reviews),
        )
        return Finding("Common words", claim.sentence, evidence)

    def _lift(self, claim: Claim) -> str:
        if claim.verdict != "contagion" or claim.row["lift"] is None:
            return ""
        return (
            f"A use in the nearest {self.nouns.review} adds about "
            f"{100 * claim.row['lift']:.2g} percentage points to the chance of use."
        )

    def _about_placebo(self) -> str:
        if isinstance(self.placebo, Missing):
            return self.placebo.reason
        row = self.placebo.influence.pooled().frame.row(0, named=True)
        pooled = []
        if row["low"] is not None:
            pooled.append(f"their effect is {interval(row, 'effect', 'low', 'high')}")
        if row["association_low"] is not None:
            columns = "association", "association_low", "association_high"
            pooled.append(f"their association is {interval(row, *columns)}")
        fooled = (
            "They should show nothing, so either this log misleads the test, or people copy whole "
            "passages."
        )
        return joined(
            method.passes(self.placebo, "ordinary words"),
            f"Pooled, {' and '.join(pooled)}." if pooled else "",
            fooled if self.placebo.holds is False else "",
        )

    def _about_sample(self, size: int) -> str:
        total = len(self.inquiry.subject.reviews)
        if size == total:
            return ""
        is_on_page = self.inquiry.settings.along == "product"
        sample = f"a sample of whole {self.nouns.products}" if is_on_page else "the latest period"
        return (
            f"All this is for {sample}, with {size:,} of the {self.nouns.n_reviews(total)}. "
            "--common-words N tests the whole log, which can show a smaller effect."
        )

    def _term_blocks(self, influence: Influence) -> Iterator[Block]:
        frame, pooled = influence.to_frame(), influence.pooled()
        details: list[Block] = [table("contagion", frame, influence.summary())]
        if self._term_claims():
            drawn = [_each(f"Each term. {method.CAPTION}", influence)]
            details += [Text("All together:"), table("pooled", pooled.frame, pooled.summary())]
            if self._has_curve(pooled):
                curve = pooled.curve(progress=self.inquiry.progress)
                details.append(table("page-curve", curve))
                about = "All terms together: the association, by how far up the page a use stands."
                x = f"Position on the page (1 is the {self.nouns.review} just before)"
                drawn.append(figure(about, plots.plot_page_curve, pooled).labelled(x=x))
            yield Figures(drawn)
        refusals = frame.select("convention", "reason").drop_nulls().head(_MOST_REFUSALS)
        for name, reason in refusals.rows():
            details.append(Missing(f"“{name}” was not tested: {reason}."))
        yield Folded("Every term's estimates", details)

    def _has_curve(self, pooled: PooledInfluence) -> bool:
        """Only a page has positions, and only an association has a shape."""
        is_associated = pooled.frame["verdict"].item() in ("contagion", "alike")
        return is_associated and self.inquiry.settings.along == "product"

    def _common_blocks(self, common: Influence) -> Iterator[Block]:
        pools = {"common words": common.pooled()}
        details: list[Block] = [
            Text("These are the commonest words, less the placebo's and this report's terms."),
            table("common-words", common.to_frame(), common.summary()),
        ]
        if common.is_vocabulary:
            leaders = "The words with the largest associations. Some lead in any log, by chance."
            details.insert(1, Figures([_each(leaders, common)]))
        if isinstance(self.placebo, Placebo) and self.placebo.n_tested:
            pools["placebo"] = self.placebo.influence.pooled()
            details += [
                Text(f"The placebo has the words that depend least on the {self.nouns.product}:"),
                table("placebo", self.placebo.to_frame(), self.placebo.summary()),
            ]
        caption = f"Each set of words, pooled. {method.CAPTION}"
        yield Figures([figure(caption, _plot_pools, pools, height=2.2)])
        yield Folded("Word by word", details)


def _each(description: str, influence: Influence) -> Figure:
    height = max(1.5 + 0.3 * influence.summary()["association"].count(), 2.6)
    drawn = figure(description, plots.plot_influence, influence, height=height)
    return drawn.labelled(x=_UNIT, y="Term")


def _plot_pools(pools: dict[str, PooledInfluence], *, ax: Axes) -> Axes:
    rows = [pool.to_frame().with_columns(name=pl.lit(name)) for name, pool in pools.items()]
    style.labelled_axes(ax, x=_UNIT, y="")
    draw_estimates(ax, pl.concat(rows), None)
    return ax
