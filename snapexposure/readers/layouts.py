"""The names that well-known sources give their fields.

In ``layouts.csv`` an earlier row is better, and the names in one cell are equally good.
"""

from __future__ import annotations

import csv
import re
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

FILE = "<file>"  # A field of every file, which holds its name.
_LAYOUTS = list(csv.DictReader(Path(__file__).with_name("layouts.csv").read_text().splitlines()))
_BARRED = -1


@lru_cache(maxsize=4096)
def spelling(name: str) -> str:
    """A name without its case, spaces, punctuation and RecBole's type."""
    plain = re.sub(r":(?:token|float)(?:_seq)?$|[\W_]", "", name.casefold())
    return name.strip() if name == FILE or not plain else plain


@lru_cache(maxsize=1024)
def known_names(names: tuple[str, ...], role: str) -> dict[str, int]:
    """Those of a source's names that could fill a role, best first, each with its row."""
    ranks = _ranks_by_spelling(names, role)
    ranked = sorted((ranks.get(spelling(name), _BARRED), name) for name in names)
    return {name: rank for rank, name in ranked if rank != _BARRED}


def zero_is_unrated(names: Sequence[str], rating: str) -> bool:
    rank = known_names(tuple(names), "rating").get(rating)
    return rank is not None and ">0" in _LAYOUTS[rank]["rating"]


def _ranks_by_spelling(names: tuple[str, ...], role: str) -> dict[str, int]:
    present = set(map(spelling, names))
    ranks: dict[str, int] = {}
    for rank, layout in enumerate(_LAYOUTS):
        if not _is_recognised(layout, present):
            continue
        for name in re.sub(">0|`", "", layout[role]).split():
            ranks.setdefault(spelling(name), _BARRED if name.startswith("-") else rank)
    return ranks


def _is_recognised(layout: dict[str, str], present: set[str]) -> bool:
    marks = (mark.split("|") for mark in layout["Recognised by"].split())
    return all(present.intersection(map(spelling, either)) for either in marks)
