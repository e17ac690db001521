"""The findings in plain sentences, each no stronger than its evidence."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

import polars as pl

from snapexposure.adoption import AdoptionScores
from snapexposure.data.reviews import Reviews
from snapexposure.discovery import Discovery
from snapexposure.influence import Influence
from snapexposure.report.analyses import Analyses, Missing

FALSE_DISCOVERY_RATE = 0.05
_FEWEST_ADOPTERS = 30
_BASELINES = {
    "frequency": "guessing",
    "last_use": "the user's last review",
    "user_rate": "the user's own rate",
    "product_rate": "the product's rate",
}


def findings(analyses: Analyses) -> Iterator[tuple[str, str]]:
    """Each topic, and what can be said about it."""
    yield "The log", _log(analyses.reviews)
    if isinstance(analyses.discovery, Discovery):
        terms = _listed(convention.name for convention in analyses.discovery)
        yield "New terms", f"{terms} took off most clearly in the training period."
    if isinstance(analyses.usage, Missing):
        yield "Wording", analyses.usage.reason
    else:
        if isinstance(scores := analyses.adoption, Missing):
            yield "Who adopts", scores.reason
        else:
            yield "Who adopts", _adoption(scores, "Later uses", ("extended", "svm"))
            first = "Uses by someone who had never used the term"
            yield "First adoptions", _adoption(scores.first_adoptions(), first, ("extended",))
        influence = analyses.influence
        yield (
            "Contagion",
            influence.reason if isinstance(influence, Missing) else _spread(influence),
        )
    experience = analyses.experience
    yield "Taste", experience.reason if isinstance(experience, Missing) else experience.verdict


def _log(reviews: Reviews) -> str:
    frame = reviews.frame
    users, products = frame["user"].drop_nulls().n_unique(), frame["product"].n_unique()
    return (
        f"{len(frame):,} reviews by {users:,} users of {products:,} products, "
        f"from {frame['time'][0]:%Y-%m-%d} to {frame['time'][-1]:%Y-%m-%d}."
    )


def _adoption(scores: AdoptionScores, subject: str, models: tuple[str, ...]) -> str:
    adopters = scores.to_frame().filter(model="extended").drop_nulls("pr_auc")["adopters"].sum()
    if adopters < _FEWEST_ADOPTERS:
        return f"The test period has too few such uses ({adopters}) to compare the models."
    means = dict(scores.means().select("model", "pr_auc").rows())
    best = max(_BASELINES, key=means.__getitem__)
    sentences = [
        f"{subject} were ranked with a mean PR-AUC of {means['extended']:.3f} by the extended "
        f"model, where guessing gets {means['frequency']:.3f} and a perfect ranking 1."
    ]
    for model in models:
        paired = scores.differences(model).filter(pl.col("convention").is_null(), against=best)
        low, high = paired.select("low", "high").row(0)
        if low is None or low <= 0 <= high:
            verdict = "not clearly different from"
        else:
            verdict = "better than" if low > 0 else "worse than"
        sentences.append(
            f"That is {verdict} the best simple rule, {_BASELINES[best]} ({means[best]:.3f})."
            if model == "extended"
            else f"The paper's SVM ({means[model]:.3f}) is {verdict} that rule."
        )
    return " ".join(sentences)


def _spread(influence: Influence) -> str:
    frame, q_value = influence.to_frame(), pl.col("q_value")
    rate = f"{FALSE_DISCOVERY_RATE:.0%}"
    verdicts = [
        (
            q_value <= FALSE_DISCOVERY_RATE,
            f"Neighbours on a product's page share {{}} more than their dates explain (false "
            f"discovery rate {rate}). That fits contagion, but does not prove it.",
        ),
        (
            q_value > FALSE_DISCOVERY_RATE,
            "There is no clear sign of contagion for {}; a weak effect is not ruled out.",
        ),
        (q_value.is_null(), "There is too little data to test {}."),
    ]
    named = [(frame.filter(which)["convention"], sentence) for which, sentence in verdicts]
    return " ".join(sentence.format(_listed(names)) for names, sentence in named if len(names))


def _listed(names: Iterable[str]) -> str:
    *others, last = (f"“{name}”" for name in names)
    return f"{', '.join(others)} and {last}" if others else last
