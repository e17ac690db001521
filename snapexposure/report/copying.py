"""The report's contagion tests, along one kind of edge at a time."""

from __future__ import annotations

from functools import cached_property
from typing import Any, NamedTuple

from snapexposure.data.conventions import Convention
from snapexposure.data.matching import find_usage
from snapexposure.data.usage import Usage
from snapexposure.data.vocabulary import Vocabulary, common_words
from snapexposure.exposure.editable import Editable
from snapexposure.influence import Influence, PooledInfluence, influence_test, placebo_test
from snapexposure.report.missing import Maybe, Missing, attempt
from snapexposure.report.settings import Settings
from snapexposure.report.subject import Subject

PLACEBO_WORDS = 40
_SHUFFLES = 20
# Rarer words add little to a pool's precision, and each costs a pass over the log.
_WORDS, _WORDS_OF_A_LARGE_LOG = 200, 100
_LARGE_FROM = 200_000  # Reviews.


class _Words(NamedTuple):
    """The commonest words, in two parts, so that none is tested twice."""

    ordinary: list[Convention]
    others: list[Convention]


class CopyingTests:
    """Each method gives some fields of ``Analyses``."""

    def __init__(
        self, subject: Subject, usage: Maybe[Usage], settings: Settings, progress: bool
    ) -> None:
        self._subject, self._usage, self._settings = subject, usage, settings
        self._progress = progress

    def of_wording(self, along: str) -> dict[str, Any]:
        options: dict[str, Any] = {"along": along, "progress": self._progress}
        influence = attempt(influence_test, attempt(self._subject.on, self._usage), **options)
        pooled = attempt(Influence.pooled, influence)
        if has_curve(self._subject, along):  # The result keeps it for the figure.
            attempt(PooledInfluence.curve, pooled, progress=self._progress)
        if isinstance(self._words, Missing):
            common = placebo = self._words
        else:
            ordinary, others = self._words
            common = attempt(influence_test, attempt(self._marked, others), **options)
            placebo = attempt(placebo_test, self._subject.network, words=ordinary, **options)
        return {"influence": influence, "pooled": pooled, "common": common, "placebo": placebo}

    def of_ratings(self, along: str) -> dict[str, Any]:
        if isinstance(self._subject.with_ratings, Missing):
            return {"herding": self._subject.with_ratings}
        network = self._subject.network
        options: dict[str, Any] = {"outcome": "rating", "along": along, "progress": self._progress}
        herding = attempt(influence_test, network, **options)
        if isinstance(herding, Missing) or herding.frame["verdict"].item() != "contagion":
            return {"herding": herding}  # Only a claim needs a placebo.
        shuffling = {"shuffles": _SHUFFLES, "rng": self._settings.rng}
        placebo = attempt(placebo_test, network, **shuffling, **options)
        return {"herding": herding, "herding_placebo": placebo}

    @cached_property
    def _words(self) -> Maybe[_Words]:
        vocabulary = attempt(
            common_words,
            self._subject.with_text,
            top=self._settings.common_words or _affordable_words(self._subject),
            exclude=None if isinstance(self._usage, Missing) else self._usage.conventions,
            progress=self._progress,
        )
        return attempt(_parted, vocabulary)

    def _marked(self, words: list[Convention]) -> Editable:
        return self._subject.on(find_usage(self._subject.reviews, words, progress=self._progress))


def has_curve(subject: Subject, along: str) -> bool:
    """Only the rule's own page has positions."""
    return along == "product" and subject.snapshot.follows_rule(along)


def _affordable_words(subject: Subject) -> int:
    return _WORDS if len(subject.reviews) < _LARGE_FROM else _WORDS_OF_A_LARGE_LOG


def _parted(vocabulary: Vocabulary) -> _Words:
    count = min(PLACEBO_WORDS, max(len(vocabulary) // 2, 1))
    ordinary = list(vocabulary[: 2 * count].ordinary(count))
    return _Words(ordinary, [word for word in vocabulary if word not in ordinary])
