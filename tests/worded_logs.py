"""Logs of filler text, with terms put in chosen reviews."""

import numpy as np
import polars as pl

import snapexposure as sx

SIZE = 3_000
ROW = np.arange(SIZE)
LATE = ROW >= SIZE // 2
FILLER = np.array([first + second for first in "bcdfghjklm" for second in ("ao", "eu", "iy", "oa")])


def chance(rate, seed=1):
    return np.random.default_rng(seed).random(SIZE) < rate


def log_with(additions, *, user=None, product=None, n_words=8):
    """Filler reviews, an hour apart, with each addition put in the marked ones."""
    rng = np.random.default_rng(0)
    filler = rng.choice(FILLER, (SIZE, np.max(n_words))).tolist()
    texts = [words[:count] for words, count in zip(filler, np.broadcast_to(n_words, SIZE))]
    for addition, marked in additions.items():
        for row in np.flatnonzero(marked):
            texts[row].insert(4, addition)
    return pl.DataFrame(
        {
            "user": rng.integers(200, size=SIZE) if user is None else user,
            "product": rng.integers(100, size=SIZE) if product is None else product,
            "time": 10**9 + 3_600 * ROW,
            "text": [" ".join(words) for words in texts],
        }
    )


def users(newcomer):
    """A hundred old users, and a hundred others who write the marked reviews."""
    return np.random.default_rng(3).integers(100, size=SIZE) + 100 * newcomer


def names(source, **options):
    return [convention.name for convention in sx.discover_conventions(source, **options)]
