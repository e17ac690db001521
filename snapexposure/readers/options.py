"""The options of reading, checked before any file is opened."""

from __future__ import annotations

import io
from collections.abc import Iterable, Mapping
from typing import Any, Union

from snapexposure.readers.roles import OUR_NAMES, REQUIRED_ROLES, ROLES
from snapexposure.readers.times import check_time_format
from snapexposure.readers.values import Placeholders
from snapexposure.runtime.errors import DataError, require_choice

Columns = Mapping[str, Union[str, int, None]]
Kept = Union[str, Iterable[str], Mapping[str, str]]


class ReadOptions:
    def __init__(
        self, columns: Any, keep: Any, encoding: str, time_format: Any, blank: Any, real: Any
    ) -> None:
        try:
            io.TextIOWrapper(io.BytesIO(), encoding)
        except (LookupError, TypeError) as error:
            advice = "encoding must name a text encoding, such as cp1252 or utf-16"
            raise DataError(f"{advice}; got {encoding!r}.") from error
        self.encoding, self.time_format = encoding or "utf-8", check_time_format(time_format)
        if not isinstance(columns := {} if columns is None else columns, Mapping):
            raise DataError(f'columns maps roles to names: {{"user": "usr"}}; got {columns!r}.')
        for role, name in columns.items():
            require_choice("Each role in columns={ROLE: NAME}", role, ROLES)
            if name is None and role in REQUIRED_ROLES:
                raise DataError(f"Every review needs a {role}, so columns cannot leave it out.")
        self.columns = {role: None if name is None else str(name) for role, name in columns.items()}
        names = _names("keep", keep)
        sources = _names("keep", keep.values()) if isinstance(keep, Mapping) else names
        self.keep = dict(zip(names, sources))
        for name, source in (pair for pair in self.keep.items() if pair[0] in OUR_NAMES):
            advice = f'keep={{"my_{name}": "{source}"}} (--keep my_{name}={source})'
            raise DataError(f"{name!r} is the name of one of our columns. Rename it with {advice}.")
        real = None if real is True else _names("real_users", real or ())
        self.placeholders = Placeholders(_names("placeholder_users", blank), real)


def _names(option: str, given: Any) -> tuple[str, ...]:
    names = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    if not all(n is None or isinstance(n, str) or str(n).lstrip("-").isdigit() for n in names):
        raise DataError(f"{option} takes a list of names; got {given!r:.60}.")
    return tuple(str(name) for name in names if name is not None)
