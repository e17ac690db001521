"""The options of reading, checked before any file is opened."""

from __future__ import annotations

import io
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Union

from snapexposure.readers.kept import OUR_NAMES
from snapexposure.readers.roles import REQUIRED_ROLES, ROLES
from snapexposure.readers.times import check_time_format
from snapexposure.runtime.errors import DataError, require_choice

Columns = Mapping[str, Union[str, int, None]]
Kept = Union[str, Iterable[str], Mapping[str, str]]


@dataclass(frozen=True)
class ReadOptions:
    columns: dict[str, str | None]
    encoding: str
    time_format: str | None
    placeholder_users: tuple[str, ...]
    keep: dict[str, str]


def read_options(
    columns: Columns | None,
    encoding: str,
    time_format: str | None,
    placeholder_users: Iterable[str],
    keep: Kept = (),
) -> ReadOptions:
    try:
        io.TextIOWrapper(io.BytesIO(), encoding)
    except (LookupError, TypeError) as error:
        raise DataError(
            f"encoding must name a text encoding, such as cp1252 or utf-16; got {encoding!r}."
        ) from error
    if time_format is not None:
        check_time_format(time_format)
    if isinstance(placeholder_users, str) or not isinstance(placeholder_users, Iterable):
        placeholder_users = [placeholder_users]
    placeholders = tuple(str(user).strip() for user in placeholder_users if user is not None)
    names = _column_names(columns)
    return ReadOptions(names, encoding or "utf-8", time_format, placeholders, kept_names(keep))


def kept_names(keep: Kept | None) -> dict[str, str]:
    """The source's name for each column to keep."""
    if not isinstance(keep, Mapping):
        is_many = isinstance(keep, Iterable) and not isinstance(keep, str)
        given: Any = keep if is_many else [] if keep is None else [keep]
        keep = {name: name for name in map(_name, given)}
    for name, source in keep.items():
        if _name(name) in OUR_NAMES:
            raise DataError(
                f"Cannot keep {name!r}: that is the name of one of our own columns. Keep it under "
                f'another, as in keep={{"source_{name}": "{source}"}} '
                f"(--keep source_{name}={source})."
            )
    return {_name(name): _name(source) for name, source in keep.items()}


def _name(name: object) -> str:
    if isinstance(name, bool) or not isinstance(name, (str, int)):
        raise DataError(f'keep takes names of columns, like ["language"]; got {name!r:.60}.')
    return str(name)


def _column_names(columns: Columns | None) -> dict[str, str | None]:
    if columns is None:
        return {}
    if not isinstance(columns, Mapping):
        raise DataError(f'columns maps roles to names, like {{"user": "usr"}}; got {columns!r}.')
    for role, name in columns.items():
        require_choice("Each role in columns={ROLE: NAME}", role, ROLES)
        if name is None and role in REQUIRED_ROLES:
            raise DataError(f"Every review needs a {role}, so columns cannot leave it out.")
    return {role: None if name is None else str(name) for role, name in columns.items()}
