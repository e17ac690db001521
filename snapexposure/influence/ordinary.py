"""A log's own ordinary words, in whatever language it is written."""

from __future__ import annotations

from collections.abc import Sequence

import polars as pl

from snapexposure.data.conventions import APOSTROPHE, SPACED_WORD_CHARACTER, Convention, find_uses

_SAMPLE = 10_000
_LONGEST_TEXT = 2_000
_CANDIDATES_A_WORD = 2
_LETTERS = f"{SPACED_WORD_CHARACTER}+"
# In a script without spaces, each character is a word.
_WORD = rf"{_LETTERS}(?:{APOSTROPHE}{_LETTERS})*|\w"


def ordinary_words(frame: pl.DataFrame, count: int, exclude: Sequence[Convention]) -> list[str]:
    """Of the commonest words, those that depend least on the product: mostly function words."""
    sample = frame.select("product", "text").gather_every(max(len(frame) // _SAMPLE, 1))
    text = pl.col("text").str.slice(0, _LONGEST_TEXT).str.to_lowercase()
    words = text.str.replace_all(APOSTROPHE, "'").str.extract_all(_WORD).list.unique()
    uses = sample.select("product", reviews=pl.len().over("product"), word=words)
    uses = uses.filter(pl.col("word").list.len() > 0).explode("word")

    common = uses["word"].value_counts().filter(pl.col("word").str.contains(r"\pL"))
    for convention in (one for one in exclude if one.pattern is not None):
        as_word_or_label = common["word"] + " " + common["word"].str.to_titlecase() + ":"
        common = common.filter(~find_uses(as_word_or_label, [convention])[0])
    common = common.sort("count", "word", descending=[True, False])
    common = common.head(_CANDIDATES_A_WORD * count)

    # Pearson's chi-squared over products, less its chance value, is the variance of relative rates.
    total = pl.col("count").first()
    observed_squares = (pl.col("len").cast(pl.Float64) ** 2 / pl.col("reviews")).sum()
    excess = observed_squares * len(sample) / total - total - sample["product"].n_unique()
    by_product = uses.join(common, on="word").group_by("word", "count", "product", "reviews").len()
    ranked = by_product.group_by("word").agg(total, spread=(excess / total).round(9))
    chosen = ranked.sort("spread", "word").head(count)
    return chosen.sort("count", "word", descending=[True, False])["word"].to_list()
