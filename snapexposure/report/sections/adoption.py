"""Whether the next use can be predicted."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import polars as pl

from snapexposure import plots
from snapexposure.adoption import AdoptionScores, evaluate_adoption
from snapexposure.exposure.editable import Editable
from snapexposure.report.blocks import (
    Answer,
    Block,
    Figures,
    Finding,
    Folded,
    Gap,
    Text,
    figure,
    listed,
    table,
)
from snapexposure.report.claims import joined
from snapexposure.report.inquiry import Inquiry
from snapexposure.report.missing import SKIPPED, Maybe, Missing, attempt
from snapexposure.report.nouns import Nouns
from snapexposure.report.section import Section
from snapexposure.report.sections.papers import PROPAGATION_PAPER

_FEWEST_ADOPTERS = 30
_CONVERSION = "a returning user's first use of a term"
_MOST_DRAWN = 25  # Terms. The tables have the others.
_BASELINES = ("frequency", "last_use", "user_rate", "product_rate")


@dataclass(frozen=True, eq=False)
class AdoptionSection(Section):
    name, title = "adoption", "Who takes a term up next?"
    adoption: Maybe[AdoptionScores] = SKIPPED

    @classmethod
    def run(cls, inquiry: Inquiry) -> AdoptionSection:
        options = {"features": inquiry.traversed_features(), **inquiry.held_out}
        log = inquiry.subject.reviews.log
        if (sample := inquiry.subject.user_sample) is not None:
            options["among"] = pl.col("row").is_in(pl.Series(log.row[sample]).implode())
            # The sample's own cut could fall within the period in which terms were discovered.
            options["cuts"] = attempt(inquiry.subject.first_tested, inquiry.settings.test_share)
        return cls(inquiry, scored(evaluate_adoption, inquiry.wording.network, **options))

    def findings(self) -> list[Answer]:
        return self._findings

    @cached_property
    def _findings(self) -> list[Answer]:
        if isinstance(self.inquiry.wording.usage, Missing):
            return []
        if isinstance(scores := self.adoption, Missing):
            return [Gap("Who adopts", scores)]
        return [
            self._finding("Who converts", scores.conversions(), _CONVERSION),
            self._finding("Who adopts", scores, "any later use"),
        ]

    def blocks(self) -> Iterator[Block]:
        scores = self.adoption
        if isinstance(scores, Missing):
            return
        views = {"conversions": scores.conversions(), "all uses": scores}
        drawn = []
        for finding, (name, view) in zip(self.findings(), views.items()):
            yield finding
            if _adopters(view) >= _FEWEST_ADOPTERS:
                models = [*dict.fromkeys(["frequency", _best_baseline(view), "extended"])]
                terms = len(view.to_frame().filter(model="extended").drop_nulls("pr_auc"))
                if terms > _MOST_DRAWN:
                    continue
                description = (
                    f"Predicting {name} by guessing (frequency), by the best simple rule and by "
                    "the model (extended). A perfect ranking scores 1. Thin lines are 95% "
                    "intervals."
                )
                options: dict[str, Any] = {"models": models, "height": 1.5 + 0.36 * terms}
                drawn.append(figure(description, plots.plot_metric, view, "pr_auc", **options))
        yield Figures(drawn)
        unscored = scores.unscored()
        for note in dict.fromkeys(unscored.values()):
            names = [name for name in unscored if unscored[name] == note]
            yield Missing(f"There is no score for {listed(names)}: {note}.")
        yield Folded("How this was measured, and every score", list(self._details(scores)))
        yield Folded("What the models learned", list(_weights(scores)))

    def _details(self, scores: AdoptionScores) -> Iterator[Block]:
        nouns = self.nouns
        yield Text(
            f"Models learned from the earliest {nouns.n_reviews(scores.train_reviews)} and were "
            f"scored on the next {scores.test_reviews:,}. Every feature reads earlier "
            f"{nouns.reviews} only. PR-AUC is the area under the precision-recall curve: guessing "
            f"gets the share of {nouns.reviews} that use the term, and a perfect ranking 1. "
            "Intervals are clustered by user."
        )
        yield Text(
            f"The simple rules guess (frequency), repeat the user's last {nouns.review} "
            f"(last_use), or go by the user's or the {nouns.product}'s earlier rate. The extended "
            "model combines both rates with recency, length and related terms. The svm has the "
            f"nine features of {PROPAGATION_PAPER}. First adoptions are conversions together "
            f"with newcomers' first {nouns.reviews}."
        )
        views = {"conversions": scores.conversions(), "first": scores.first_adoptions()}
        means = scores.means().select("model", all_uses="pr_auc")
        for name, view in zip(("conversions", "first_adoptions"), views.values()):
            other = view.means().select("model", pl.col("pr_auc").alias(name))
            means = means.join(other, on="model", how="left", maintain_order="left")
        yield Text("Mean PR-AUC over the terms:")
        yield table("means", means)
        titles = ("Conversions:", "First adoptions:", "All uses:")
        for title, (name, view) in zip(titles, {**views, "adoption": scores}.items()):
            yield Text(title)
            yield table(name, view.to_frame(), view.summary())

    def _finding(self, topic: str, scores: AdoptionScores, subject: str) -> Finding:
        if (adopters := _adopters(scores)) < _FEWEST_ADOPTERS:
            return Finding(
                topic, f"There are too few cases of {subject} ({adopters}) to compare models."
            )
        means, best = _means(scores), _best_baseline(scores)
        answer = (
            f"At predicting {subject}, the model is {_compared(scores, 'extended', best)} the "
            f"best simple rule, {_rule(best, self.nouns)}."
        )
        evidence = (
            f"Mean PR-AUC is {means['extended']:.3f} for the extended model, {means[best]:.3f} for "
            f"that rule and {means['frequency']:.3f} by guessing, over {adopters:,} uses. An SVM "
            f"on the nine exposure features ({means['svm']:.3f}) is "
            f"{_compared(scores, 'svm', best)} that rule."
        )
        sample = self.inquiry.about_user_sample("adoption")
        return Finding(topic, answer, joined(evidence, sample))


def _weights(scores: AdoptionScores) -> Iterator[Block]:
    yield Text("Features overlap, so a weight describes the fit and is not a cause.")
    for name, model in scores.fitted.items():
        weights = model.to_frame()
        named = weights.with_columns(term=pl.format("“{}”", "convention"))
        by_term = named.pivot("term", index="feature", values="weight")
        yield Text(f"The {name} model's weights:")
        shown = by_term[:, : 1 + _MOST_DRAWN]
        yield table(f"{name}-weights", weights, shown)._replace(has_our_headings=False)


def scored(
    evaluate: Callable[..., AdoptionScores], network: Maybe[Editable], **options: Any
) -> Maybe[AdoptionScores]:
    scores = attempt(evaluate, network, **options)
    if isinstance(scores, AdoptionScores) and scores.means().is_empty():
        return Missing("No term has both uses and non-uses in training and in testing.")
    return scores


def _rule(baseline: str, nouns: Nouns) -> str:
    return {
        "frequency": "guessing",
        "last_use": f"the user's last {nouns.review}",
        "user_rate": "the user's own rate",
        "product_rate": f"the {nouns.product}'s rate",
    }[baseline]


def _compared(scores: AdoptionScores, model: str, baseline: str) -> str:
    paired = scores.differences(model).filter(pl.col("convention").is_null(), against=baseline)
    low, high = paired.select("low", "high").row(0)
    if low is None or low <= 0 <= high:
        return "not clearly different from"
    return "better than" if low > 0 else "worse than"


def _adopters(scores: AdoptionScores) -> int:
    return int(scores.to_frame().filter(model="extended").drop_nulls("pr_auc")["adopters"].sum())


def _means(scores: AdoptionScores) -> dict[str, float]:
    return dict(scores.means().select("model", "pr_auc").rows())


def _best_baseline(scores: AdoptionScores) -> str:
    return max(_BASELINES, key=_means(scores).__getitem__)
