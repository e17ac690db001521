"""The options of reading, checked before any file is opened."""

from __future__ import annotations

import io
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Union

from snapexposure.readers.roles import REQUIRED_ROLES, ROLES
from snapexposure.readers.times import check_time_format
from snapexposure.runtime.errors import DataError, require_choice

Columns = Mapping[str, Union[str, int, None]]


@dataclass(frozen=True)
class ReadOptions:
    columns: dict[str, str | None]
    encoding: str
    time_format: str | None
    placeholder_users: tuple[str, ...]


def read_options(
    columns: Columns | None,
    encoding: str,
    time_format: str | None,
    placeholder_users: Iterable[str],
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
    return ReadOptions(_column_names(columns), encoding or "utf-8", time_format, placeholders)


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
