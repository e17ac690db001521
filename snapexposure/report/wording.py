"""The terms that a report follows, and the log's common words. Several sections share each."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl

from snapexposure.data.conventions import Convention
from snapexposure.data.reviews import Reviews
from snapexposure.data.usage import Usage
from snapexposure.data.usage_reader import find_usage
from snapexposure.data.vocabulary import Vocabulary, common_words
from snapexposure.discovery import Discovery, discover_conventions
from snapexposure.exposure.editable import Editable
from snapexposure.report import samples
from snapexposure.report.missing import SKIPPED, Maybe, Missing, attempt
from snapexposure.report.settings import Settings
from snapexposure.report.subject import Subject, with_only
from snapexposure.runtime.errors import DataError

_DISCOVERED_TERMS = 8
_PLACEBO_WORDS = 40
# Rarer words add little to a pool's precision, and each costs a pass over the log.
_WORDS, _WORDS_OF_A_LARGE_LOG = 200, 80
_MOST_TOPICAL = 2.5  # Function words stay under about 1.
_REVIEWS_COUNTED = 30_000  # Enough to tell which words are common.
_SECTIONS_ON_TERMS = {"conventions", "adoption", "contagion", "diffusion", "replication"}
_NO_PLACEBO = Missing(
    "There is no placebo, since even the commonest words differ greatly from page to page."
)


class CommonWords(NamedTuple):
    """The network, marked with each of two parts of the commonest words."""

    ordinary: Maybe[Editable]  # The placebo.
    others: Editable


@dataclass(frozen=True, eq=False)
class Wording:
    """Each part is found when a section first asks for it."""

    subject: Subject
    given: tuple[Convention, ...] | None
    settings: Settings
    progress: bool

    @cached_property
    def discovery(self) -> Maybe[Discovery] | None:
        """None if no terms had to be discovered."""
        if not self._is_studied or self.subject.graph.conventions or self.given is not None:
            return None
        return attempt(self._discover, self.subject.with_text)

    @cached_property
    def usage(self) -> Maybe[Usage]:
        if not self._is_studied:
            return SKIPPED
        if self.subject.graph.conventions:
            return self.subject.own_usage(self.given)
        if isinstance(self.discovery, Discovery) and len(self.discovery) == 0:
            cause = f"No convention was discovered: {self.discovery.reason}."
            return Missing(cause, "Name some with -c or --preset paper.")
        terms = self.discovery if self.given is None else self.given
        return attempt(find_usage, self.subject.with_text, terms, progress=self.progress)

    @cached_property
    def network(self) -> Maybe[Editable]:
        """The report's edges, between reviews that are marked with its terms."""
        return attempt(self.subject.on, self.usage)

    def sampled_words(self, along: str) -> Maybe[CommonWords] | None:
        """The common words in a sample that suits those edges; None if the log needs none."""
        if self.settings.common_words is not None:
            return None
        draw = samples.whole_products if along == "product" else samples.latest_reviews
        sample = draw(self.subject.reviews.log)
        if sample is None:
            return None
        return attempt(self._find_common_words, self.subject.with_text, sample)

    @cached_property
    def common_words(self) -> Maybe[CommonWords]:
        """In the whole log."""
        return attempt(self._find_common_words, self.subject.with_text, None)

    @property
    def _is_studied(self) -> bool:
        return not _SECTIONS_ON_TERMS.isdisjoint(self.settings.sections)

    def _discover(self, reviews: Reviews) -> Discovery:
        before = self.subject.first_tested(self.settings.test_share)
        for trend in ("take-off", "rising"):
            found = discover_conventions(
                reviews, trend=trend, before=before, top=_DISCOVERED_TERMS, progress=self.progress
            )
            if len(found):
                break
        return found

    def _find_common_words(self, reviews: Reviews, sample: np.ndarray | None) -> CommonWords:
        usual = _WORDS_OF_A_LARGE_LOG if len(reviews) > samples.FEWEST_FOR_WORDS else _WORDS
        if sample is not None:
            reviews = reviews.subset(sample)
        vocabulary = common_words(
            reviews,
            top=self.settings.common_words or usual,
            exclude=None if isinstance(self.usage, Missing) else self.usage.conventions,
            max_reviews=_REVIEWS_COUNTED,
            progress=self.progress,
        )
        if len(vocabulary) < 2:
            raise DataError("A pool of common words and its placebo need at least two words.")
        ordinary = _ordinary(vocabulary)
        others = [name for name in vocabulary.names if name not in ordinary]
        usage = find_usage(reviews, vocabulary, progress=self.progress)  # One pass serves both.
        return CommonWords(
            ordinary=self.subject.on(with_only(usage, ordinary)) if ordinary else _NO_PLACEBO,
            others=self.subject.on(with_only(usage, others)),
        )


def _ordinary(vocabulary: Vocabulary) -> list[str]:
    """Among the commonest words, those that are used alike about every product."""
    count = min(_PLACEBO_WORDS, len(vocabulary) // 2)
    least_topical = vocabulary[: 2 * count].ordinary(count).to_frame()
    return least_topical.filter(pl.col("topicality") < _MOST_TOPICAL)["convention"].to_list()
