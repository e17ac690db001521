"""Every token of a corpus, with what joins it to the next."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import polars as pl
import pyarrow as pa

from snapexposure.data.spellings import APOSTROPHE
from snapexposure.data.tokens import Pieces, lower_case

# What can stand between two tokens of one term. Code 0 is for anything else.
JOINTS = ("|", " ", "", "'", "-", ".", ",")
NO_JOINT, SPACE, ADJACENT, FIRST_GLUE = range(4)  # Glue makes one word of two tokens.
MATCHES_LABEL, IS_LABEL = 1, 2
_PARSED_AT_ONCE = 200_000


class Tokens(NamedTuple):
    """Every token of the corpus, in order. In a script without spaces, each character is one."""

    spelling: np.ndarray  # Each token's position in spellings.
    joint: np.ndarray  # What joins it to the next, as a position in JOINTS.
    label: np.ndarray  # IS_LABEL, or MATCHES_LABEL if only a label's pattern would say so, or 0.
    first: np.ndarray  # Each review's first token; then the total.
    spellings: pl.Series
    word_of: np.ndarray  # Each spelling's position in words.
    words: pl.Series  # In lower case. What precedes a text's first token has the word "".


def join_pieces(pieces: Iterable[Pieces]) -> Tokens:
    """The tokens of consecutive slices of a corpus."""
    parts = list(pieces)
    piece, distinct = _encoded(pa.concat_arrays([part.distinct for part in parts]))
    parsed = pl.concat(map(_parse, distinct.to_frame("piece").iter_slices(_PARSED_AT_ONCE)))
    spelling, spellings = _encoded(parsed["spelling"].to_arrow())
    word_of, words = _encoded(lower_case(spellings).to_arrow())

    first = np.r_[0, np.concatenate([part.counts for part in parts]).cumsum()]
    tables = [spelling, parsed["joint"].to_numpy(), parsed["label"].to_numpy()]
    streams = [np.empty(first[-1], table.dtype) for table in tables]
    done = seen = 0
    for part in parts:
        own, code = piece[seen : seen + len(part.distinct)], part.code.astype(np.intp)
        for stream, table in zip(streams, tables):
            stream[done : done + len(code)] = table[own][code]
        done, seen = done + len(code), seen + len(own)
    streams[1][first[1:] - 1] = NO_JOINT
    return Tokens(streams[0], streams[1], streams[2], first, spellings, word_of, words)


def _encoded(strings: pa.Array) -> tuple[np.ndarray, pl.Series]:
    coded = strings.dictionary_encode()
    return pl.Series(coded.indices).to_numpy(), pl.Series(coded.dictionary)


def _parse(pieces: pl.DataFrame) -> pl.DataFrame:
    spelling, tail = pl.col("spelling"), pl.col("tail")
    parts = pieces.with_columns(spelling=pl.col("piece").str.extract(r"^\w*", 0))
    parts = parts.with_columns(tail=pl.col("piece").str.strip_prefix(spelling))
    is_decimal = tail.is_in([".", ","]) & spelling.str.contains("^[0-9]+$")
    joint = (
        pl.when(spelling == "")
        .then(NO_JOINT)
        .when(tail.str.contains(r"^\s+$"))
        .then(SPACE)
        .when(tail.str.contains(f"^{APOSTROPHE}$"))
        .then(FIRST_GLUE)
        .when(tail.is_in(["", "-"]) | is_decimal)
        .then(tail.replace_strict(JOINTS, range(len(JOINTS)), default=NO_JOINT))
        .otherwise(NO_JOINT)
    )
    # A hyphen inside a compound, or after a word in lower case, seldom marks a label.
    is_dash = tail.str.contains("^ ?-")
    label = (
        pl.when(spelling == "")
        .then(0)
        .when(
            tail.str.contains("^ ?:") | is_dash & (tail != "-") & spelling.str.contains(r"^\p{Lu}")
        )
        .then(IS_LABEL)
        .when(is_dash)
        .then(MATCHES_LABEL)
        .otherwise(0)
    )
    return parts.select(spelling, joint=joint.cast(pl.UInt8), label=label.cast(pl.UInt8))
