"""One pass over one file or frame, keeping a few small values for each record."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from hashlib import blake2b
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from snapexposure.readers import formats, frames, kept, mappings, strings, times, values
from snapexposure.readers.options import ReadOptions
from snapexposure.readers.roles import OUR_NAMES, ROLES, Batch, Wanted, named, zero_is_unrated
from snapexposure.runtime.capacity import require_room
from snapexposure.runtime.errors import DataError
from snapexposure.runtime.threads import CORES, map_in_threads

_THREADS = min(CORES, 4)  # One thread reads the file and can feed no more. Each costs memory.


class Part(NamedTuple):
    """What is left of a batch. Times stay as written until all shards are in."""

    frame: pl.DataFrame
    batch: Batch  # With only the kept columns.
    wanted: Wanted
    roles: dict[str, str]
    filled: Counter[str]  # How many values each field has that could fill a role.


class Shard(NamedTuple):
    """The scan of one file or frame, before and after. It can be sent to a worker."""

    source: Any
    options: ReadOptions
    wanted: Wanted
    reduce: Callable[..., list[pl.Series]]  # Of the texts, their lengths and the flags.
    in_path: Sequence[tuple[str, str]]  # The fields that the file's path holds.
    is_remote: bool = False
    parts: tuple[Part, ...] = ()
    escaped_bytes: int = 0

    def scan(self, advance: Callable[[int], object] = lambda _: None) -> Shard:
        if not isinstance(source := self.source, Path):
            return self._replace(parts=self._parts(frames.read_frame(source, self.wanted, advance)))
        found = formats.read_file(source, self.options.encoding, self.wanted, self._parts, advance)
        return self._replace(parts=found[0], escaped_bytes=found[1])

    def settled(self, filled: Counter[str]) -> Shard:
        """With the roles that all the records point to; with no parts, if some used others."""
        names = [*{name: name for part in self.parts for name in part.batch.names}]
        nested = frozenset(name for part in self.parts for name in part.batch.nested)
        try:
            roles = self.parts[0].wanted.choose(Batch(0, names, {}, nested), filled, strict=True)
        except DataError as error:
            raise DataError(f"{self.source}: {error}" if self.in_path else error) from None
        best = ({r: n for r, n in roles.items() if n in part.batch.names} for part in self.parts)
        wanted = self.wanted._replace(columns={role: roles.get(role) for role in ROLES})
        is_right = all(part.roles == right for part, right in zip(self.parts, best))
        return self._replace(wanted=wanted, parts=self.parts if is_right else ())

    def _parts(self, parsers: formats.Parsers) -> tuple[Part, ...]:
        def afforded() -> formats.Parsers:
            size = self.source.stat().st_size if self.in_path else 0
            for count, parse in enumerate(parsers, 1):
                require_room(min(7e7 * count + 50 * size, 2e8 * (_THREADS + 1)))
                yield parse

        rest = iter(afforded())  # The first batch starts the libraries' threads, which take room.
        parts = [self._digest(parse) for parse in islice(rest, 1)]
        spare = any(not part.batch.is_table for part in parts)  # Only tables keep this thread busy.
        parts += map_in_threads(self._digest, rest, threads=_THREADS + spare, at_once=_THREADS + 2)
        return tuple(part for part in parts if len(part.frame))

    def _digest(self, parse: Callable[[], Batch]) -> Part:
        batch, wanted, keep = self._completed(parse()), self.wanted, self.options.keep
        if is_own := kept.is_ours(batch.names, batch.columns):
            ours: dict[str, Any] = {"text": None} if "length" in batch.names else {}  # A usage.
            ours |= {role: role for role in ROLES if role in batch.names}
            wanted = wanted._replace(columns={**ours, **wanted.columns})
            others = (n for n in batch.names if n not in (*OUR_NAMES, *wanted.flags, "", "<file>"))
            keep = {n: n for n in others if n.rpartition(".")[0] not in batch.nested} | keep

        def column(name: str | None) -> pl.Series:
            return next((batch.columns[match] for match in named(name, [*batch.columns])), blank)

        blank, filled = pl.Series([None]).new_from_index(0, batch.size).cast(str), Counter[str]()
        for role, ranks in wanted.candidates(batch.names).items():
            for name in ranks.keys() - batch.nested:
                is_text = (cells := column(name)).dtype == pl.String
                filled[name] = int((cells != "").sum()) if is_text else cells.count()
                if role == "user" and is_text and len(ranks) > 1:
                    filled[f"void {name}"] = int(self.options.placeholders.among(cells).sum())
        roles = wanted.choose(batch, filled, strict=batch.is_table)
        chosen = (column(roles.get(role)) for role in ROLES)
        user, product, time, text, rating = (blank if c.dtype.is_nested() else c for c in chosen)
        text, length = strings.clean_text(text.cast(pl.String))
        ratings, scales = values.as_ratings(rating)
        if zero_is_unrated(batch.names, roles.get("rating")):
            ratings = strings.null_where(ratings, ratings == 0)
        length = column("length") if is_own and "text" not in roles else length
        columns = {
            "user": values.as_ids(user, "user"),
            "product": values.as_ids(product, "product"),
            "written": times.written_times(time, self.options.time_format),
            "rating": ratings,
            "scale": blank.cast(pl.Float32) if scales is None else scales,
            "length": length.cast(pl.UInt32, strict=False),
            "text_hash": _portable_hash(text) if self.is_remote else text.hash(seed=0),
            "own_row": column("row" if is_own else None).cast(pl.Int64, strict=False),
        }
        flags = [values.as_flags(column(name), name) for name in wanted.flags]
        typed = frozenset(name for name, old in keep.items() if named(old, [*batch.typed]))
        rest = batch._replace(columns={new: column(old) for new, old in keep.items()}, typed=typed)
        frame = pl.DataFrame(columns).hstack(self.reduce(text, length, flags))
        return Part(frame, rest, wanted, roles, filled)

    def _completed(self, batch: Batch) -> Batch:
        """With the fields that the path holds, and those of mappings that were written as text."""
        added = {n: pl.Series([one]).new_from_index(0, batch.size) for n, one in self.in_path}
        nested, texts = batch.nested, self.wanted.candidates(batch.names).get("text", ())
        for name, cells in batch.columns.items():
            first = None if name in (*texts, *nested) else cells.first(ignore_nulls=True)
            if isinstance(first, str) and re.fullmatch(r"""(?s)\{\s*u?["'].*:.*\}\s*""", first):
                nested, lines = nested | {name}, strings.trimmed(cells).fill_null("{}")
                with suppress(DataError):
                    data = (lines.str.replace_all("\n", " ") + "\n").str.join("").item().encode()
                    inner = mappings.parse_lines(data, 1, Wanted({})).columns
                    added |= {f"{name}.{key}": field for key, field in inner.items()}
        names = batch.names + [name for name in added if name not in batch.names]
        columns = {name: cells.rechunk() for name, cells in (added | batch.columns).items()}
        return batch._replace(names=names, columns=columns, nested=nested)


def _portable_hash(text: pl.Series) -> pl.Series:
    """polars' own hash changes with its version, in which workers may differ."""
    digests = (blake2b(one, digest_size=8).digest() for one in text.fill_null("").cast(pl.Binary))
    return pl.Series([int.from_bytes(digest, "little") for digest in digests], dtype=pl.UInt64)
