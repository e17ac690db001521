"""Example matches of a convention, each with the words around it."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from snapexposure.data.conventions import Convention
from snapexposure.data.reviews import Reviews

_CONTEXT = 50


class Snippet(NamedTuple):
    before: str
    match: str
    after: str


def snippets(reviews: Reviews, convention: Convention, uses: np.ndarray) -> list[Snippet]:
    """From the first, the middle and the last review that uses it."""
    positions = np.flatnonzero(uses)
    chosen = np.unique(positions[[0, len(positions) // 2, -1]]) if len(positions) else positions
    texts, pattern = reviews.frame["text"].gather(chosen), str(convention.pattern)
    found = []
    for text, offset, match in zip(texts, texts.str.find(pattern), texts.str.extract(pattern, 0)):
        before = text.encode()[:offset].decode()  # The offset counts bytes.
        after = text[len(before) + len(match) :]
        if len(before) > _CONTEXT:
            before = "… " + before[-_CONTEXT:].split(" ", 1)[-1]
        if len(after) > _CONTEXT:
            after = after[:_CONTEXT].rsplit(" ", 1)[0] + " …"
        found.append(Snippet(before, match[: 2 * _CONTEXT], after))
    return found
