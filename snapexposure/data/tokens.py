"""Cutting text into tokens, at just the boundaries that the patterns demand.

A token is a run of word characters. In a script without spaces, each character is one.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import polars as pl
import pyarrow as pa

from snapexposure.data.spellings import SPACED_WORD_CHARACTER
from snapexposure.data.timeline import group_bounds

NONCHARACTER = "\ufdd0"  # Unicode keeps it out of text, so it can mark a place.
_BYTES_AT_ONCE = 12_000_000
_SPACED, _UNSPACED = 1, 2
_DOTTED_I = "\N{LATIN CAPITAL LETTER I WITH DOT ABOVE}"


class Pieces(NamedTuple):
    """Some texts, cut before each token. A piece is a token and all that follows it."""

    code: np.ndarray
    distinct: pa.Array
    counts: np.ndarray  # The pieces of each text.


def slices_of(text: pl.Series) -> list[pl.Series]:
    """At least one slice, each small enough to be cut at once."""
    ends = np.cumsum(text.str.len_bytes().fill_null(0).to_numpy() + 1, dtype=np.int64)
    bounds = group_bounds(ends // _BYTES_AT_ONCE).tolist()
    return [text[start:stop] for start, stop in zip(bounds, bounds[1:])] or [text]


def cut(text: pl.Series) -> Pieces:
    """Cut texts, none of them null. Byte masks do it ten times faster than a pattern."""
    array = text.rechunk().to_arrow(compat_level=pl.CompatLevel.oldest())
    _, offsets, data = array.buffers()
    bounds = np.frombuffer(offsets, np.int64)[array.offset : array.offset + len(array) + 1]
    raw = np.frombuffer(data, np.uint8)[bounds[0] : bounds[-1]]
    bounds = bounds - bounds[0]

    kind = _kinds_of_bytes(raw)
    spaced = kind == _SPACED
    opens = np.ones(len(raw) + 1, bool)
    opens[1:-1] = spaced[1:] & ~spaced[:-1]
    opens[:-1] |= (kind == _UNSPACED) & (raw >= 0xC0)
    opens[bounds] = True
    starts = np.flatnonzero(opens).astype(np.int64, copy=False)
    pieces = pa.LargeStringArray.from_buffers(len(starts) - 1, *map(pa.py_buffer, (starts, raw)))
    coded = pieces.dictionary_encode()
    counts = np.diff(np.searchsorted(starts, bounds))
    return Pieces(pl.Series(coded.indices).to_numpy(), coded.dictionary, counts)


def lower_case(text: pl.Series) -> pl.Series:
    """The text in lower case, but for the one letter that its own lower case would not match."""
    lowered = text.str.replace_all(_DOTTED_I, NONCHARACTER, literal=True).str.to_lowercase()
    return lowered.str.replace_all(NONCHARACTER, _DOTTED_I, literal=True)


def _kinds_of_bytes(raw: np.ndarray) -> np.ndarray:
    """For each byte of UTF-8, whether its character is a word character, and of which script."""
    kind = np.frombuffer(bytearray(raw).translate(_ASCII_KINDS), np.uint8)
    wide = np.flatnonzero(raw >= 0x80)
    if len(wide):
        encoded = raw[wide]
        points = np.frombuffer(encoded.tobytes().decode().encode("utf-32-le"), "<u4")
        table = np.bincount(points)
        present = np.flatnonzero(table)
        table[present] = _kinds(present.tolist())
        kind[wide] = table[points][np.cumsum(encoded >= 0xC0) - 1]
    return kind


def _kinds(points: Iterable[int]) -> np.ndarray:
    characters = pl.Series(list(map(chr, points)))
    in_word, spaced = (
        characters.str.contains(p).to_numpy() for p in (r"\w", SPACED_WORD_CHARACTER)
    )
    return np.select([spaced, in_word], [_SPACED, _UNSPACED]).astype(np.uint8)


_ASCII_KINDS = _kinds(range(128)).tobytes().ljust(256, b"\0")
