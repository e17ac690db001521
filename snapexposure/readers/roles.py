"""Which of a source's fields holds the user, the product, the time, the text and the rating.

In ``layouts.csv`` an earlier row is better, and the names in one cell are equally good.
"""

from __future__ import annotations

import csv
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import polars as pl

from snapexposure.runtime.errors import DataError

ROLES = ("user", "product", "time", "text", "rating")
REQUIRED_ROLES, OUR_NAMES = ROLES[:3], ("row", *ROLES, "length")
FILE = "<file>"  # A field of every file, which holds its name.
LAYOUTS = list(csv.DictReader(Path(__file__).with_name("layouts.csv").read_text().splitlines()))
_NO_PRODUCT = r"|<file>|unnamed0|review.*|.*(?:helpful|vote|like|language|verified|country).*"
_FULL_ENOUGH = 0.8  # Of the values that the fullest of a role's fields has.


class Batch(NamedTuple):
    """Some consecutive records, as every format is read."""

    size: int
    names: list[str]
    columns: dict[str, pl.Series]  # Only the fields that were picked.
    nested: frozenset[str] = frozenset()  # The fields that hold lists or mappings.
    is_table: bool = True  # Whether every batch of the source has the same names.
    typed: frozenset[str] = frozenset()  # In any other field, numbers arrive as strings.


class Wanted(NamedTuple):
    """What to look for in a source."""

    columns: Mapping[str, str | None]
    flags: tuple[str, ...] = ()
    kept: tuple[str, ...] | None = None  # None is every field.
    has_many_files: bool = False

    @property
    def asked(self) -> list[str]:
        return [name for name in [*self.columns.values(), *self.flags, *(self.kept or ())] if name]

    def candidates(self, names: Sequence[str]) -> dict[str, dict[str, int]]:
        """The names that could fill each role, best first, each with its row of the layouts."""
        given = {role: named(name, names) for role, name in self.columns.items()}
        taken = {n for one in [*self.columns.values(), *self.flags] for n in named(one, names)}
        found = {r: {n: at for at, n in _known(tuple(names), r) if n not in taken} for r in ROLES}
        found |= {role: dict.fromkeys(matches, 0) for role, matches in given.items()}
        if self.has_many_files and not found["product"] and "product" not in given:
            others = set(names).difference(taken, self.asked, *found.values())
            if all(re.fullmatch(_NO_PRODUCT, spelling(name)) for name in others):
                found["product"] = {FILE: 0}
        return {role: ranks for role, ranks in found.items() if ranks}

    def score(self, names: Sequence[str]) -> int:
        return len(self.candidates(names).keys() & REQUIRED_ROLES)

    def pick(self, names: Sequence[str]) -> list[str]:
        """The fields that may be needed, so that a parser can skip the others."""
        picked = {n for a in self.asked for n in named(a, names) or named(a.split(".")[0], names)}
        picked = picked.union(*self.candidates(names).values())
        is_all = self.kept is None or set(OUR_NAMES[:4]) <= set(names)
        return [name for name in dict.fromkeys(names) if is_all or name in picked]

    def choose(self, batch: Batch, filled: Counter[str], *, strict: bool) -> dict[str, str]:
        """The best name for each role, unless a lesser one has many more values."""
        found, names = {}, batch.names
        for role, ranks in self.candidates(names).items():
            most = max(filled[name] - filled[f"void {name}"] for name in ranks)
            full = [name for name in ranks if filled[name] >= _FULL_ENOUGH * most]
            found[role] = [name for name in names if name in full and ranks[name] == ranks[full[0]]]
        for name in [*self.flags, *(self.kept or ())] if strict else ():
            only_named(name, names)
        for role in ROLES if strict else ():
            best, advice = found.get(role, []), f'columns={{"{role}": NAME}} (--column {role}=NAME)'
            if len(best) > 1:
                cause = f"The {role} could be in {' or '.join(map(repr, best[:5]))}"
                advice += ". Rename one of them first" * (len(set(best)) == 1)
            elif best and best[0] in batch.nested and role != "rating":
                cause = f"The field {best[0]!r} holds a list or a mapping, not one value"
            elif not best and (given := self.columns.get(role)):
                cause = f"There is no column {given!r} for the {role}"
            elif not best and role in REQUIRED_ROLES:
                cause = f"No {role} column was recognised"
                advice += ". With no header row, give each role's position from 0" * (not found)
                advice += f'. If each file is one product, NAME is "{FILE}"' * (role == "product")
            else:
                continue
            raise DataError(f"{cause}. {_describe(names)} Choose with {advice}.")
        return {role: found[role][0] for role in ROLES if role in found}


@lru_cache(maxsize=4096)
def spelling(name: str) -> str:
    """A name without its case, spaces, punctuation and RecBole's type."""
    plain = re.sub(r":(?:token|float)(?:_seq)?$|[\W_]", "", name.casefold())
    return name.strip() if name == FILE or not plain else plain


def named(wanted: str | None, names: Sequence[str]) -> list[str]:
    """The names that equal ``wanted`` or, failing that, are spelled like it."""
    exact = [name for name in names if name == wanted]
    return exact or [name for name in names if wanted and spelling(name) == spelling(wanted)]


def only_named(wanted: str, names: Sequence[str]) -> str:
    if len(matches := named(wanted, names)) != 1:
        raise DataError(f"Exactly one column must be named {wanted!r}. {_describe(names)}")
    return matches[0]


def zero_is_unrated(names: Sequence[str], rating: str | None) -> bool:
    return any(">0" in LAYOUTS[r]["rating"] for r, n in _known((*names,), "rating") if n == rating)


@lru_cache(maxsize=256)
def _known(names: tuple[str, ...], role: str) -> list[tuple[int, str]]:
    present, ranks = set(map(spelling, names)), dict[str, int]()
    for rank, row in enumerate(LAYOUTS):
        if all(present & {*map(spelling, one.split("|"))} for one in row["Recognised by"].split()):
            for name in re.sub(">0|`", "", row[role]).split():
                ranks.setdefault(spelling(name), -1 if name.startswith("-") else rank)
    return sorted((rank, name) for name in names if (rank := ranks.get(spelling(name), -1)) >= 0)


def _describe(names: Sequence[str]) -> str:
    shown = ", ".join(repr(name[:40]) for name in names[:30] if name != FILE) or "none"
    return f"The columns found are: {shown}{' and more' if len(names) > 30 else ''}."
