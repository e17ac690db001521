"""Choosing, among the terms that rose, those that spread widely and are not each other's echo."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np
from scipy.stats import entropy

from snapexposure.discovery.corpus import Corpus
from snapexposure.discovery.rise import MIN_RISE
from snapexposure.discovery.screening import Candidate
from snapexposure.discovery.takeoff import find_take_off
from snapexposure.discovery.terms import convention_for, kind_of, words_in
from snapexposure.runtime.progress import progress_bar

_REWORDING_SHARE = 0.5
_COMPANION_SHARE = 1 / 3
_COMPANION_LIFT = 5
_ERAS = 50


@dataclass
class Choice:
    term: str
    score: float
    used: np.ndarray
    """The positions of the reviews that use it or a variant."""
    variants: list[str] = field(default_factory=list)


def choose_terms(
    corpus: Corpus,
    candidates: list[Candidate],
    *,
    top: int,
    min_users: int,
    min_products: int,
    progress: bool,
) -> list[Choice]:
    era = np.searchsorted(corpus.time, corpus.time) * _ERAS // len(corpus)
    chosen: list[Choice] = []
    listed_words: set[str] = set()
    with progress_bar("Checking terms", total=top, progress=progress) as bar:
        for term, score, own_words in candidates:
            # A new word makes a new phrase with every word it stands beside.
            if kind_of(term) == "phrase" and words_in(term) & listed_words:
                continue
            used = corpus.matches(convention_for(term))
            if not (
                _breadth(corpus.user[used]) >= min_users
                and _breadth(corpus.product[used]) >= min_products
            ):
                continue
            original = next((other for other in chosen if _echoes(term, used, other, era)), None)
            if original is not None:
                original.variants.append(term)
                original.used = np.union1d(original.used, used)
                listed_words |= own_words
            elif find_take_off(corpus, used).rise >= MIN_RISE:
                chosen.append(Choice(term, score, used))
                listed_words |= own_words
                bar.update()
                if len(chosen) == top:
                    break
    return chosen


def _breadth(owners: np.ndarray) -> float:
    """How many equally active owners would spread the uses as widely."""
    counts = np.unique(owners, return_counts=True)[1]
    return round(float(np.exp(entropy(counts))), 9) if len(counts) else 0.0


def _echoes(term: str, used: np.ndarray, other: Choice, era: np.ndarray) -> bool:
    """Whether the term rewords a chosen one, or travels with it as a language's words do."""
    shared = len(np.intersect1d(used, other.used, assume_unique=True))
    if _have_a_word_in_common(term, other.term):
        return shared >= _REWORDING_SHARE * min(len(used), len(other.used))
    # Labels travel in sets, such as A:, S: and T:, and yet each is a convention.
    if kind_of(term) == "label":
        return False
    rate = np.bincount(era[other.used], minlength=_ERAS) / np.bincount(era, minlength=_ERAS).clip(1)
    by_chance = rate[era[used]].sum()
    return shared >= max(_COMPANION_SHARE * len(used), _COMPANION_LIFT * by_chance)


def _have_a_word_in_common(term: str, other: str) -> bool:
    words, other_words = words_in(term), words_in(other)
    if "label" in (kind_of(term), kind_of(other)):
        return words == other_words  # The A of "A:" is not the article.
    return not words.isdisjoint(other_words)
