"""Which of a source's fields holds the user, the product, the time, the text and the rating."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence

from snapexposure.runtime.errors import DataError

# Each role's names, best first. Names in one string are equally good.
KNOWN_NAMES = {
    "user": [
        "review/userId user_id reviewerID author_id customer_id",
        "user username author reviewer",
        "review/profileName user/profileName profileName reviewerName",
    ],
    "product": [
        "parent_asin",
        "product/productId beer/beerId wine/wineId product_id item_id beer_id asin business_id "
        "movieId book_id",
        "product item beer",
        "product_name item_name beer/name",
    ],
    "time": [
        "review/timeUnix unixReviewTime",
        "timestamp",
        "review/time review_date time date datetime",
        "created_at",
    ],
    "text": ["review/text review_body text review comment"],
    "rating": ["review/overall review/score review/points overall rating score stars star_rating"],
}
ROLES = tuple(KNOWN_NAMES)
REQUIRED_ROLES = ("user", "product", "time")
_NAMES_SHOWN = 30


def spelling(name: str) -> str:
    """A name without its case, spaces and punctuation.

    >>> spelling(" Review_Text") == spelling("review/text")
    True
    """
    return re.sub(r"[\W_]", "", name.casefold()) or name.strip()


_RANKS = {
    role: {spelling(name): rank for rank, tier in enumerate(tiers) for name in tier.split()}
    for role, tiers in KNOWN_NAMES.items()
}


def named(wanted: str, names: Sequence[str]) -> list[str]:
    """The names that equal ``wanted`` or, failing that, are spelled like it."""
    exact = [name for name in names if name == wanted]
    return exact or [name for name in names if spelling(name) == spelling(wanted)]


def candidates(names: Sequence[str], columns: Mapping[str, str | None]) -> dict[str, list[str]]:
    """The best of ``names`` for each role that has any. More than one is a tie."""
    found = {role: named(name, names) for role, name in columns.items() if name is not None}
    taken = {name for matches in found.values() for name in matches}
    free = [(name, spelling(name)) for name in names if name not in taken]
    for role, ranks in _RANKS.items():
        if role not in columns:
            ranked = [(ranks[spelled], name) for name, spelled in free if spelled in ranks]
            best = min((rank for rank, _ in ranked), default=None)
            found[role] = [name for rank, name in ranked if rank == best]
    return {role: found[role] for role in ROLES if found.get(role)}


def choose_roles(names: Sequence[str], columns: Mapping[str, str | None]) -> dict[str, str]:
    """The name for each role. A tie, or a role that is needed and missing, is an error."""
    found = candidates(names, columns)
    for role in ROLES:
        way_out = f'columns={{"{role}": NAME}} (--column {role}=NAME)'
        if len(found.get(role, ())) > 1:
            repeated = len(set(found[role])) == 1
            raise DataError(
                f"The {role} could be in {' or '.join(map(repr, found[role][:5]))}. "
                + ("Rename one of them." if repeated else f"Choose with {way_out}.")
            )
        if role not in found and columns.get(role) is not None:
            raise DataError(
                f"There is no column {columns[role]!r} for the {role}. {describe(names)} "
                f"Name one of them with {way_out}."
            )
        if role not in found and role in REQUIRED_ROLES:
            headerless = (
                " If there is no header row, give each role's position from 0, as in "
                'columns={"user": 0, "product": 1, "time": 3}.'
            )
            raise DataError(
                f"No {role} column was recognised. {describe(names)} "
                f"Name it with {way_out}.{'' if found else headerless}"
            )
    return {role: matches[0] for role, matches in found.items()}


def describe(names: Sequence[str]) -> str:
    """A sentence that lists the columns found."""
    shown = ", ".join(repr(name[:40]) for name in names[:_NAMES_SHOWN]) or "none"
    return f"The columns found are: {shown}{' and more' if len(names) > _NAMES_SHOWN else ''}."
