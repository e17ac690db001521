"""Which of a source's fields could hold the user, the product, the time, the text or the rating."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from snapexposure.readers.layouts import FILE, known_names, spelling
from snapexposure.runtime.errors import DataError

REQUIRED_ROLES = ("user", "product", "time")
ROLES = (*REQUIRED_ROLES, "text", "rating")
OUR_NAMES = ("row", *ROLES, "length")
OUR_FIRST_NAMES = ("row", *REQUIRED_ROLES)  # Every table that we write starts with these.
_NO_PRODUCT = r"|<file>|unnamed0|review.*|.*(?:helpful|vote|like|language|verified|country).*"

Ranks = dict[str, int]  # Names, best first, each with its row of the layouts.


class Wanted(NamedTuple):
    """What to look for in a source."""

    columns: Mapping[str, str | None]
    flags: tuple[str, ...] = ()
    kept: tuple[str, ...] | None = None  # None is every field.
    has_many_files: bool = False

    @property
    def asked(self) -> list[str]:
        return [name for name in [*self.columns.values(), *self.flags, *(self.kept or ())] if name]

    def candidates(self, names: Sequence[str]) -> dict[str, Ranks]:
        """The names that could fill each role. A role with none is left out."""
        taken = _all_named([*self.columns.values(), *self.flags], names)
        found = {role: self._ranks(role, names, taken) for role in ROLES}
        if self.has_many_files and not found["product"] and "product" not in self.columns:
            others = set(names).difference(taken, self.asked, *found.values())
            if all(re.fullmatch(_NO_PRODUCT, spelling(name)) for name in others):
                found["product"] = {FILE: 0}
        return {role: ranks for role, ranks in found.items() if ranks}

    def score(self, names: Sequence[str]) -> int:
        """How many of the required roles these names could fill."""
        return len(self.candidates(names).keys() & REQUIRED_ROLES)

    def pick(self, names: Sequence[str]) -> list[str]:
        """The fields that may be needed, so that a parser can skip the others."""
        distinct = list(dict.fromkeys(names))
        if self.kept is None or set(OUR_FIRST_NAMES) <= set(names):
            return distinct
        picked = set[str]().union(*self.candidates(names).values())
        for asked in self.asked:
            outermost = asked.split(".")[0]  # A cell may hold a mapping as text.
            picked.update(named(asked, names) or named(outermost, names))
        return [name for name in distinct if name in picked]

    def _ranks(self, role: str, names: Sequence[str], taken: set[str]) -> Ranks:
        if role in self.columns:
            return dict.fromkeys(named(self.columns[role], names), 0)
        known = known_names(tuple(names), role)
        return {name: rank for name, rank in known.items() if name not in taken}


def named(wanted: str | None, names: Sequence[str]) -> list[str]:
    """The names that equal ``wanted`` or, failing that, are spelled like it."""
    exact = [name for name in names if name == wanted]
    return exact or [name for name in names if wanted and spelling(name) == spelling(wanted)]


def only_named(wanted: str, names: Sequence[str]) -> str:
    matches = named(wanted, names)
    if len(matches) != 1:
        raise DataError(f"Exactly one column must be named {wanted!r}. {describe(names)}")
    return matches[0]


def describe(names: Sequence[str]) -> str:
    shown = ", ".join(repr(name[:40]) for name in names[:30] if name != FILE) or "none"
    return f"The columns found are: {shown}{' and more' if len(names) > 30 else ''}."


def _all_named(wanted: Iterable[str | None], names: Sequence[str]) -> set[str]:
    return {match for one in wanted for match in named(one, names)}
