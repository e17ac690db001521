"""One pass over one file or frame."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from snapexposure.readers import choosing, formats, frames
from snapexposure.readers.batches import Parser, Progress, all_names, no_progress
from snapexposure.readers.choosing import Census
from snapexposure.readers.parts import Part, Recipe, make_part
from snapexposure.readers.roles import ROLES
from snapexposure.runtime.capacity import require_room
from snapexposure.runtime.errors import DataError
from snapexposure.runtime.threads import CORES, map_in_threads

_THREADS = min(CORES, 4)  # One thread reads the file and can feed no more. Each costs memory.
_BYTES_A_BATCH = 7e7
_MOST_BYTES = 2e8 * (_THREADS + 1)  # Only so many batches are in hand at once.
_GREATEST_COMPRESSION = 50


class Shard(NamedTuple):
    """The scan of one file or frame, before and after. It can be sent to a worker."""

    source: Any
    recipe: Recipe
    in_path: Mapping[str, str]  # The fields that the file's path holds.
    parts: tuple[Part, ...] = ()
    escaped_bytes: int = 0

    @property
    def is_file(self) -> bool:
        return isinstance(self.source, Path)

    @property
    def size(self) -> int:
        """A file's bytes, or a frame's rows."""
        return self.source.stat().st_size if self.is_file else len(self.source)

    @property
    def records(self) -> int:
        return sum(len(part.frame) for part in self.parts)

    def scan(self, advance: Progress = no_progress) -> Shard:
        wanted = self.recipe.wanted
        if not self.is_file:
            parsers = frames.read_frame(self.source, wanted, advance)
            return self._replace(parts=self._make_parts(parsers))
        encoding = self.recipe.options.encoding
        read = formats.read_file(self.source, encoding, wanted, self._make_parts, advance)
        return self._replace(parts=read.result, escaped_bytes=read.escaped_bytes)

    def settled(self, census: Census) -> Shard:
        """With the roles that the whole log points to; with no parts, if some used others."""
        wanted = self.parts[0].wanted
        names = all_names(part.batch for part in self.parts)
        nested = frozenset(name for part in self.parts for name in part.batch.nested)
        try:
            choosing.require_roles(wanted, names, nested, census)
        except DataError as error:
            raise DataError(f"{self.source}: {error}" if self.is_file else error) from None
        roles = choosing.choose(wanted, names, census)
        fixed = self.recipe.wanted._replace(columns={role: roles.get(role) for role in ROLES})
        are_right = all(_used(roles, part) for part in self.parts)
        recipe = self.recipe._replace(wanted=fixed)
        return self._replace(recipe=recipe, parts=self.parts if are_right else ())

    def _make_parts(self, parsers: Iterable[Parser]) -> tuple[Part, ...]:
        def make(parse: Parser) -> Part:
            return make_part(parse(), self.recipe, self.in_path)

        parsers = self._while_there_is_room(parsers)
        # The first batch goes alone, since it starts the libraries' threads, which take room.
        parts = [make(parse) for parse in islice(parsers, 1)]
        is_table = all(part.batch.is_table for part in parts)
        threads = _THREADS if is_table else _THREADS + 1  # Only tables keep this thread busy.
        parts += map_in_threads(make, parsers, threads=threads, at_once=_THREADS + 2)
        return tuple(part for part in parts if len(part.frame))

    def _while_there_is_room(self, parsers: Iterable[Parser]) -> Iterator[Parser]:
        unpacked = _GREATEST_COMPRESSION * self.size if self.is_file else 0
        for count, parse in enumerate(parsers, 1):
            require_room(min(_BYTES_A_BATCH * count + unpacked, _MOST_BYTES))
            yield parse


def _used(roles: dict[str, str], part: Part) -> bool:
    """Whether a part was made with these roles, as far as it has their fields."""
    return part.roles == {role: name for role, name in roles.items() if name in part.batch.names}
