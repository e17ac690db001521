"""Cutting text into words, two-word phrases and labels."""

from __future__ import annotations

from functools import lru_cache

import polars as pl

from snapexposure.data.conventions import APOSTROPHE, SPACED_WORD_CHARACTER, Convention

# Such as "hoppy", "hop-forward" or "0.33l". In a script without spaces, each character is a word.
_LETTERS = f"{SPACED_WORD_CHARACTER}+"
_WORD = rf"(?:[0-9]+[.,][0-9])?{_LETTERS}(?:(?:{APOSTROPHE}|-){_LETTERS})*|\w"
_TOKEN = rf"(?:{_WORD})\W*"
_LONGEST_WORD = 40


def terms_of(text: pl.Series) -> pl.DataFrame:
    """A row for each occurrence of a term: the position of its ``review``, and the ``term``.

    A label ends in a colon and keeps its case. Words and phrases are in lower case.

    >>> terms_of(pl.Series(["A: Hop bomb, 2012"]))["term"].to_list()
    ['a', 'hop', 'bomb', 'A:', 'hop bomb']
    """
    found = text.str.extract_all(_TOKEN)
    tokens = pl.DataFrame({"token": found}).with_row_index("review").filter(found.list.len() > 0)
    tokens = tokens.explode("token")
    tokens = tokens.join(_parse(tokens["token"].unique()), on="token", maintain_order="left")
    word, label, review = pl.col("word"), pl.col("label"), pl.col("review")
    runs_on = (review == review.shift(-1)) & label.shift(-1).is_null()
    kinds = (word, label, pl.when(runs_on).then(word + pl.col("joint") + word.shift(-1)))
    return pl.concat(tokens.select(review, term=kind).drop_nulls() for kind in kinds)


@lru_cache(maxsize=4096)
def words_in(term: str) -> frozenset[str]:
    return frozenset(pl.Series([term.lower()]).str.extract_all(_WORD).item())


def kind_of(term: str) -> str:
    if term.endswith(":"):
        return "label"
    return "word" if words_in(term) == {term} else "phrase"


def convention_for(term: str) -> Convention:
    return Convention.label(term) if term.endswith(":") else Convention.word(term)


def _parse(tokens: pl.Series) -> pl.DataFrame:
    """Each distinct token's word, its label, and the joint if a phrase can run on from it."""
    written = pl.col("token").str.extract(f"^(?:{_WORD})", 0)
    parts = tokens.to_frame().with_columns(written=written)
    written = pl.col("written")
    tail = pl.col("token").str.strip_prefix(written)
    # Years, prices and scores rise by themselves.
    is_word = written.str.contains(r"\pL") & (written.str.len_chars() <= _LONGEST_WORD)
    # A hyphen after a word in lower case is a dash in a sentence.
    is_label = tail.str.contains("^ ?:") | (
        tail.str.contains("^ ?-") & written.str.contains(r"^\p{Lu}")
    )
    return parts.select(
        "token",
        word=pl.when(is_word).then(written.str.to_lowercase().str.replace_all(APOSTROPHE, "'")),
        label=pl.when(is_word & is_label).then(written + ":"),
        joint=pl.when(tail.is_in(["", " "])).then(tail),
    )
