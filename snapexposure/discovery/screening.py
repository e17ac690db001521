"""Scoring every term in the corpus, period by period."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import polars as pl

from snapexposure.data.ids import encode_ids
from snapexposure.discovery.corpus import Corpus
from snapexposure.discovery.rise import MIN_RISE, rise_evidence, rise_factor
from snapexposure.discovery.terms import kind_of, terms_of, words_in
from snapexposure.runtime.progress import progress_bar

# With thousands of terms and no real change, the best score is seldom above this.
MIN_SCORE = 12.0
_PERIODS = 20
_FEWEST_USES = 10
_UNITS = ("review", "user", "product")
_NEARLY_ALL = 0.8
_EVERYDAY_WORD = 0.5


class Candidate(NamedTuple):
    term: str
    score: float
    own_words: set[str]
    """The words that seldom appear outside this term."""


def screen_terms(corpus: Corpus, *, progress: bool) -> list[Candidate]:
    """The terms that rose among both users and products, best first."""
    edges = _period_edges(corpus)
    n_opening = int(np.searchsorted(edges, corpus.n_opening))
    terms, counts, sizes = _count(corpus, edges, progress)
    characters = np.add.reduceat(corpus.length, edges[:-1])

    # A user or a product counts once a period, so neither can carry a term alone.
    evidence = np.minimum(
        *(rise_evidence(counts[unit], [sizes[unit], characters]) for unit in ("user", "product"))
    )
    rose = rise_factor(counts["review"], [sizes["review"], characters], n_opening) >= MIN_RISE
    score = (evidence * rose)[:, n_opening:].max(axis=1)

    table = pl.DataFrame({"term": terms, "score": score, "uses": counts["review"].sum(axis=1)})
    risen = table.filter(pl.col("score") >= MIN_SCORE)
    risen = risen.sort(pl.col("score").round(6), "term", descending=[True, False])
    uses = dict(table.select("term", "uses").iter_rows())
    candidates = [
        Candidate(term, score, _own_words(term, uses, len(corpus)))
        for term, score, _ in risen.iter_rows()
    ]
    # A word that nearly always stands in one phrase or label is better named by that.
    fragments = {word for term, _, words in candidates for word in words - {term}}
    return [candidate for candidate in candidates if candidate.term not in fragments]


def _period_edges(corpus: Corpus) -> np.ndarray:
    """Positions that cut the corpus into about equal periods, with tied times on one side."""
    cuts = np.searchsorted(corpus.time, corpus.time[:: -(-len(corpus) // _PERIODS)])
    return np.unique([*cuts, corpus.n_opening, len(corpus)])


def _count(
    corpus: Corpus, edges: np.ndarray, progress: bool
) -> tuple[pl.Series, dict[str, np.ndarray], dict[str, np.ndarray]]:
    """The terms; the reviews, users and products that use each in each period; and all of those."""
    owners = pl.DataFrame(
        {"review": np.arange(len(corpus)), "user": corpus.user, "product": corpus.product}
    )
    distinct = pl.col(*_UNITS).n_unique()
    tallies, sizes = [], []
    with progress_bar("Counting terms", total=len(corpus), progress=progress) as bar:
        for period, (start, end) in enumerate(zip(edges, edges[1:])):
            found = terms_of(corpus.text[start:end])
            found = owners[start:end][found["review"]].with_columns(found["term"])
            tallies.append(found.group_by("term").agg(distinct).with_columns(period=period))
            sizes.append(owners[start:end].select(distinct))
            bar.update(end - start)
    tally = pl.concat(tallies).filter(pl.col("review").sum().over("term") >= _FEWEST_USES)
    line, terms = encode_ids(tally["term"])
    counts = {unit: np.zeros((len(terms), len(tallies)), np.int64) for unit in _UNITS}
    for unit, table in counts.items():
        table[line, tally["period"].to_numpy()] = tally[unit].to_numpy()
    return terms, counts, {unit: pl.concat(sizes)[unit].to_numpy() for unit in _UNITS}


def _own_words(term: str, uses: dict[str, int], n_reviews: int) -> set[str]:
    word_uses = {word: uses.get(word, 0) for word in words_in(term)}
    # An everyday word does not make a phrase: "the wrecker" must not replace "wrecker".
    if kind_of(term) == "phrase" and max(word_uses.values()) >= _EVERYDAY_WORD * n_reviews:
        return set()
    return {word for word, count in word_uses.items() if uses[term] >= _NEARLY_ALL * count}
