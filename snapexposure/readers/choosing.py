"""Choosing one field for each role, by its name and by how full it is."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import polars as pl

from snapexposure.readers.batches import Batch
from snapexposure.readers.layouts import FILE
from snapexposure.readers.placeholders import Placeholders
from snapexposure.readers.roles import REQUIRED_ROLES, ROLES, Ranks, Wanted, describe, only_named
from snapexposure.runtime.errors import DataError

_FULL_ENOUGH = 0.8  # Of the values that the fullest of a role's fields has.


class Census(NamedTuple):
    """What is in the fields that could fill a role."""

    filled: Counter[str]  # How many values each has.
    void: Counter[str]  # How many of those are placeholders.


def take_census(batch: Batch, wanted: Wanted, placeholders: Placeholders) -> Census:
    census = Census(Counter(), Counter())
    for role, ranks in wanted.candidates(batch.names).items():
        for name in ranks.keys() & batch.columns.keys() - batch.nested:
            cells = batch.columns[name]
            is_text = cells.dtype == pl.String
            census.filled[name] = int((cells != "").sum()) if is_text else cells.count()
            if role == "user" and is_text and len(ranks) > 1:
                census.void[name] = int(placeholders.among(cells).sum())
    return census


def combined(censuses: Iterable[Census]) -> Census:
    total = Census(Counter(), Counter())
    for census in censuses:
        total.filled.update(census.filled)
        total.void.update(census.void)
    return total


def choose(wanted: Wanted, names: Sequence[str], census: Census) -> dict[str, str]:
    """The best name for each role that has any."""
    candidates = wanted.candidates(names)
    return {role: _best(ranks, names, census)[0] for role, ranks in candidates.items()}


def require_roles(
    wanted: Wanted, names: Sequence[str], nested: frozenset[str], census: Census
) -> None:
    """Refuse a source in which a field that is needed is missing, nested or in doubt."""
    for name in [*wanted.flags, *(wanted.kept or ())]:
        only_named(name, names)
    candidates = wanted.candidates(names)
    for role in ROLES:
        best = _best(candidates[role], names, census) if role in candidates else []
        given = wanted.columns.get(role)
        if len(best) > 1:
            cause = f"The {role} could be in {' or '.join(map(repr, best[:5]))}"
            hints = ["Rename one of them first"] if len(set(best)) == 1 else []
            raise _refusal(cause, role, names, hints)
        if best and best[0] in nested and role != "rating":
            cause = f"The field {best[0]!r} holds a list or a mapping, not one value"
            raise _refusal(cause, role, names, [])
        if not best and given:
            raise _refusal(f"There is no column {given!r} for the {role}", role, names, [])
        if not best and role in REQUIRED_ROLES:
            hints = [] if candidates else ["With no header row, give each role's position from 0"]
            if role == "product":
                hints.append(f'If each file is one product, NAME is "{FILE}"')
            raise _refusal(f"No {role} column was recognised", role, names, hints)


def _best(ranks: Ranks, names: Sequence[str], census: Census) -> list[str]:
    """The best-ranked names, unless a lesser one has many more values."""
    most = max(census.filled[name] - census.void[name] for name in ranks)
    full = [name for name in ranks if census.filled[name] >= _FULL_ENOUGH * most]
    return [name for name in names if name in full and ranks[name] == ranks[full[0]]]


def _refusal(cause: str, role: str, names: Sequence[str], hints: list[str]) -> DataError:
    option = f'Choose with columns={{"{role}": NAME}} (--column {role}=NAME)'
    return DataError(f"{cause}. {describe(names)} {'. '.join([option, *hints])}.")
