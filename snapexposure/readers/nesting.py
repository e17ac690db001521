"""Finding the records inside a JSON value, at any depth."""

from __future__ import annotations

from functools import cache
from typing import Any

from snapexposure.readers.mappings import fields_of
from snapexposure.readers.roles import Wanted

_LISTS_OF_RECORDS = ("reviews", "comments", "records", "results", "items", "data")

Record = dict[str, Any]


class RecordFinder:
    def __init__(self, wanted: Wanted) -> None:
        self._asked = wanted.asked
        self._candidates = cache(wanted.candidates)

    def find(self, value: Any) -> list[Record]:
        return self._find(value, {}, is_listed=True)

    def is_review(self, value: Any) -> bool:
        if not isinstance(value, dict):
            return False
        roles = self._candidates(tuple(fields_of(value)))
        return "user" in roles and "time" in roles

    def _find(self, value: Any, above: Record, is_listed: bool) -> list[Record]:
        """Among records, where ``is_listed``, a mapping is one even if it lacks a role."""
        if isinstance(value, list):
            is_listed = is_listed or any(map(self.is_review, value))
            return [record for item in value for record in self._find(item, above, is_listed)]
        if not isinstance(value, dict):
            return []
        if self.is_review(value):
            return [self._lent(above) | value]
        lists = {key for key in _LISTS_OF_RECORDS if isinstance(value.get(key), list)}
        around = above | value
        inside = []
        for key, inner in value.items():
            inside += self._find(inner, around, key in lists)
        if inside or lists or not is_listed:
            return inside
        return [self._lent(above) | value]

    def _lent(self, above: Record) -> Record:
        """A reply may name the product once, beside its reviews."""
        products = self._candidates(tuple(above)).get("product", {})
        return {key: value for key, value in above.items() if key in (*products, *self._asked)}
