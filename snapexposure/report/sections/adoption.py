"""Whether the next use can be predicted."""

from __future__ import annotations

from collections.abc import Iterator

import polars as pl

from snapexposure import plots
from snapexposure.adoption import AdoptionScores
from snapexposure.report.analyses import Analyses
from snapexposure.report.blocks import Block, Figures, Finding, Folded, Text, figure, listed, table
from snapexposure.report.missing import Missing
from snapexposure.report.sections.sources import PROPAGATION_PAPER

TITLE = "Who takes a term up next?"
_FEWEST_ADOPTERS = 30
_MOST_DRAWN = 25  # Terms. The tables have the others.
_BASELINES = {
    "frequency": "guessing",
    "last_use": "the user's last review",
    "user_rate": "the user's own rate",
    "product_rate": "the product's rate",
}


def findings(analyses: Analyses) -> list[Finding]:
    if isinstance(analyses.usage, Missing):
        return []
    if isinstance(scores := analyses.adoption, Missing):
        return [Finding.missing("Who adopts", scores)]
    return [
        _finding("Who converts", scores.conversions(), "a returning user's first use of a term"),
        _finding("Who adopts", scores, "any later use"),
    ]


def blocks(analyses: Analyses) -> Iterator[Block]:
    scores = analyses.adoption
    if isinstance(scores, Missing):
        return
    views = {"conversions": scores.conversions(), "all uses": scores}
    drawn = []
    for finding, (name, view) in zip(findings(analyses), views.items()):
        yield finding
        if _adopters(view) >= _FEWEST_ADOPTERS:
            models = [*dict.fromkeys(["frequency", _best_baseline(view), "extended"])]
            terms = len(view.to_frame().filter(model="extended").drop_nulls("pr_auc"))
            if terms > _MOST_DRAWN:
                continue
            height = 1.5 + 0.36 * terms
            description = (
                f"Predicting {name} by guessing (frequency), by the best simple rule and by the "
                "model (extended). A perfect ranking scores 1. Thin lines are 95% intervals."
            )
            drawn.append(
                figure(description, plots.plot_metric, view, "pr_auc", models=models, height=height)
            )
    yield Figures(drawn)
    unscored = scores.unscored()
    for note in dict.fromkeys(unscored.values()):
        names = [name for name in unscored if unscored[name] == note]
        yield Missing(f"There is no score for {listed(names)}: {note}.")
    yield Folded("How this was measured, and every score", list(_details(scores)))
    yield Folded("What the models learned", list(_weights(scores)))


def _weights(scores: AdoptionScores) -> Iterator[Block]:
    yield Text("Features overlap, so a weight describes the fit and is not a cause.")
    for name, model in scores.fitted.items():
        weights = model.to_frame()
        named = weights.with_columns(term=pl.format("“{}”", "convention"))
        by_term = named.pivot("term", index="feature", values="weight")
        yield Text(f"The {name} model's weights:")
        yield table(f"{name}-weights", weights, by_term[:, : 1 + _MOST_DRAWN])


def _details(scores: AdoptionScores) -> Iterator[Block]:
    yield Text(
        f"Models learned from the earliest {scores.train_reviews:,} reviews and were scored on the "
        f"next {scores.test_reviews:,}. Every feature reads earlier reviews only. PR-AUC is the "
        "area under the precision-recall curve: guessing gets the share of reviews that use the "
        "term, and a perfect ranking 1. Intervals are clustered by user."
    )
    yield Text(
        "The simple rules guess (frequency), repeat the user's last review (last_use), or go by "
        "the user's or the product's earlier rate. The extended model combines both rates with "
        "recency, review length and related terms. The svm has the nine features of "
        f"{PROPAGATION_PAPER}. First adoptions are conversions together with newcomers' first "
        "reviews."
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


def _finding(topic: str, scores: AdoptionScores, subject: str) -> Finding:
    if (adopters := _adopters(scores)) < _FEWEST_ADOPTERS:
        return Finding(
            topic, f"There are too few cases of {subject} ({adopters}) to compare models."
        )
    means, best = _means(scores), _best_baseline(scores)
    answer = (
        f"At predicting {subject}, the model is {_compared(scores, 'extended', best)} the best "
        f"simple rule, {_BASELINES[best]}."
    )
    evidence = (
        f"Mean PR-AUC is {means['extended']:.3f} for the extended model, {means[best]:.3f} for "
        f"that rule and {means['frequency']:.3f} by guessing, over {adopters:,} uses. An SVM "
        f"on the nine exposure features ({means['svm']:.3f}) is {_compared(scores, 'svm', best)} "
        "that rule."
    )
    return Finding(topic, answer, evidence)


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
