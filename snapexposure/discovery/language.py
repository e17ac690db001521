"""Telling another language from new wording, with no list of words."""

from __future__ import annotations

import numpy as np

from snapexposure.discovery.corpus import Corpus
from snapexposure.discovery.tokens import Tokens

_CORE_SHARE = 2 / 3
_LEAST_CORE_SHARE = 1 / 4
_REVIEWS_READ = 300
_OPENING_REVIEWS_READ = 20_000
_TOKENS_READ = 200
_FORMULA_SHARE = 0.5
_LEAST_FREE_SHARE = 0.25


class Language:
    """The opening period's core words: the commonest, which make up two thirds of its reviews.

    New wording stands among them. Another language replaces them.
    """

    def __init__(self, corpus: Corpus, tokens: Tokens) -> None:
        self._time, self._tokens = corpus.log.time, tokens
        self._is_word = tokens.words.str.contains(r"\pL").to_numpy()
        review, word = self._read(np.arange(corpus.n_opening), _OPENING_REVIEWS_READ)
        weight = np.bincount(word, _equal_reviews(review), minlength=1).round(6)
        ranked = np.sort(weight)[::-1]
        rarest = ranked[np.searchsorted(ranked.cumsum(), _CORE_SHARE * ranked.sum())]
        self._core = np.flatnonzero((weight >= rarest) & (weight > 0))

    def is_other(self, used: np.ndarray) -> bool:
        """Whether these reviews have few core words."""
        review, word = self._read(used, _REVIEWS_READ)
        # The words that most of them share are a formula, as in a template, and say nothing.
        distinct = np.unique(review << 32 | word).astype(np.int32)
        words, n_reviews = np.unique(distinct, return_counts=True)
        free = ~np.isin(word, words[n_reviews > _FORMULA_SHARE * len(np.unique(review))])
        if len(self._core) == 0 or free.sum() <= _LEAST_FREE_SHARE * len(free):
            return False
        is_core = np.isin(word[free], self._core)
        return bool(np.average(is_core, weights=_equal_reviews(review[free])) < _LEAST_CORE_SHARE)

    def _read(self, reviews: np.ndarray, about: int) -> tuple[np.ndarray, np.ndarray]:
        """The review and word of the first tokens of an even sample, which splits no time."""
        time = self._time[reviews]
        reviews = reviews[np.isin(time, time[:: 1 + len(reviews) // about])].astype(np.int64)
        first = self._tokens.first
        sizes = np.minimum(first[reviews + 1] - first[reviews], _TOKENS_READ)
        at = np.arange(sizes.sum()) + np.repeat(first[reviews] - (sizes.cumsum() - sizes), sizes)
        word = self._tokens.word_of[self._tokens.spelling[at]]
        return np.repeat(reviews, sizes)[self._is_word[word]], word[self._is_word[word]]


def _equal_reviews(review: np.ndarray) -> np.ndarray:
    """Weights for tokens, so that each review counts once."""
    return 1 / np.bincount(review)[review]
