"""One pass over one file or frame, keeping a few small values for each record."""

from __future__ import annotations

import io
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import polars as pl

from snapexposure.readers.batches import Batch, Records
from snapexposure.readers.delimited import UnpairedQuotes
from snapexposure.readers.files import open_file
from snapexposure.readers.formats import read_text
from snapexposure.readers.frames import read_frame, read_parquet
from snapexposure.readers.markup import clean_text
from snapexposure.readers.options import ReadOptions
from snapexposure.readers.roles import ROLES, candidates, choose_roles, describe, named
from snapexposure.readers.strings import null_where, trimmed
from snapexposure.readers.text_stream import TextStream
from snapexposure.readers.times import written_times
from snapexposure.readers.values import as_flags, as_ids, as_ratings
from snapexposure.runtime.errors import DataError

_MOST_THREADS = 4  # One thread reads the file and can feed no more. Each costs memory.


class Keep(Protocol):
    """Says what to keep of each review, beside its ids, time, rating and length."""

    @property
    def flag_names(self) -> Sequence[str]:
        """Yes-or-no columns to read from the source."""

    def __call__(self, text: pl.Series, flags: list[pl.Series]) -> list[pl.Series]:
        """The columns to keep for one batch."""


@dataclass(frozen=True)
class Shard:
    """Every record of one source. Times stay as written until all shards are in."""

    parts: list[pl.DataFrame]
    roles: Mapping[str, str]
    path: Path | None = None
    escaped_bytes: int = 0


class _Part(NamedTuple):
    frame: pl.DataFrame
    names: list[str]
    used: list[str | None]
    """The field that was read for each role and then each flag."""


@dataclass(frozen=True)
class Scanner:
    options: ReadOptions
    keep: Keep
    known_names: tuple[str, ...] = ()
    """Fields that the source is known to have, though a batch may lack them."""
    quoted: bool = True
    """Whether quotes in a table can enclose separators and line ends."""

    def scan_frame(self, frame: Any, advance: Callable[[int], object]) -> Shard:
        return self._scan(read_frame(frame, advance))[0]

    def scan_file(self, path: Path, advance: Callable[[int], object] = lambda _: None) -> Shard:
        """Scan a file; twice, if a later part shows that the first was misjudged."""
        try:
            with open_file(path, advance) as stream:
                shard, late_names = self._scan_stream(stream)
        except UnpairedQuotes:
            return replace(self, quoted=False).scan_file(path)
        if late_names:
            return replace(self, known_names=late_names).scan_file(path)
        return replace(shard, path=path)

    def _scan_stream(self, stream: Any) -> tuple[Shard, tuple[str, ...]]:
        if stream.peek(4).startswith(b"PAR1"):
            return self._scan(read_parquet(stream, self._needed))
        # The flags are passed like roles, so that they are known as keys and fill no real role.
        expected = {f"uses {name}": name for name in self.keep.flag_names} | self.options.columns
        with io.TextIOWrapper(stream, self.options.encoding, errors="surrogateescape") as file:
            text = TextStream(file)
            shard, late_names = self._scan(read_text(text, expected, quoted=self.quoted))
        return replace(shard, escaped_bytes=text.escaped_bytes), late_names

    def _scan(self, records: Records) -> tuple[Shard, tuple[str, ...]]:
        """The shard and, if some batch made do with a worse field than it should, all the names."""
        if records.header is not None:
            self._choose(records.header)
        parts = list(_in_threads(partial(self._digest, parse) for parse in records.parsers))
        names = records.header or list(dict.fromkeys(n for part in parts for n in part.names))
        roles, flags = self._choose(names)
        chosen = [*map(roles.get, ROLES), *flags]
        is_settled = bool(self.known_names) or all(
            used in (None, best) for part in parts for used, best in zip(part.used, chosen)
        )
        return Shard([part.frame for part in parts], roles), () if is_settled else tuple(names)

    def _choose(self, names: Sequence[str]) -> tuple[dict[str, str], list[str]]:
        flags = []
        for wanted in self.keep.flag_names:
            matches = named(wanted, names)
            if len(matches) != 1:
                raise DataError(f"Exactly one column must be named {wanted!r}. {describe(names)}")
            flags += matches
        for wanted in self.options.keep.values():
            if len(named(wanted, names)) != 1:
                raise DataError(f"Exactly one column must be named {wanted!r}. {describe(names)}")
        return choose_roles([n for n in names if n not in flags], self.options.columns), flags

    def _needed(self, names: Sequence[str]) -> list[str]:
        roles, flags = self._choose(names)
        kept = [named(wanted, names)[0] for wanted in self.options.keep.values()]
        return list(dict.fromkeys([*roles.values(), *flags, *kept]))

    def _digest(self, parse: Callable[[], Batch]) -> _Part:
        batch = parse()
        names = self.known_names or batch.names
        flags = [next(iter(named(wanted, names)), None) for wanted in self.keep.flag_names]
        found = candidates([name for name in names if name not in flags], self.options.columns)
        roles = {role: matches[0] for role, matches in found.items()}
        return _Part(
            self._values(batch, roles, flags), batch.names, [*map(roles.get, ROLES), *flags]
        )

    def _values(
        self, batch: Batch, roles: Mapping[str, str], flags: Sequence[str | None]
    ) -> pl.DataFrame:
        def column(name: str | None) -> pl.Series:
            if name is None:
                return pl.repeat(None, batch.size, dtype=pl.String, eager=True)
            return batch.column(name)

        for role in ("user", "product", "text"):
            if role in roles and batch.is_nested(roles[role]):
                raise DataError(
                    f"The field {roles[role]!r} holds a list or a mapping, not one {role}. "
                    f'Flatten it, or name another with columns={{"{role}": NAME}} (--column).'
                )
        user = as_ids(column(roles.get("user")), "user")
        is_placeholder = user.is_in(list(self.options.placeholder_users))
        text = clean_text(column(roles.get("text")).cast(pl.String))
        frame = pl.DataFrame(
            {
                "user": null_where(user, is_placeholder),
                "product": as_ids(column(roles.get("product")), "product"),
                "time": written_times(column(roles.get("time"))),
                "length": text.str.len_chars(),
                "text_hash": text.hash(seed=0),
            }
        ).hstack(as_ratings(column(roles.get("rating"))))
        # A string column is a view into the whole chunk that it came from. Arrow copies it out.
        frame = pl.DataFrame(frame.to_arrow())
        frame = frame.with_columns(is_header=_is_header(frame, roles))
        for name, wanted in self.options.keep.items():
            values = column(next(iter(named(wanted, batch.names)), None))
            is_text = not hasattr(batch, "column_at")
            values = pl.Series(trimmed(values).to_arrow()) if is_text else values
            frame = frame.with_columns(values.alias(f"{'text' if is_text else 'kept'} {name}"))
        return frame.hstack(self.keep(text, [as_flags(column(n), str(n)) for n in flags]))


def _is_header(frame: pl.DataFrame, roles: Mapping[str, str]) -> pl.Expr:
    """Joining tables with ``cat`` leaves their headers among the rows."""
    if frame["time"].dtype != pl.String or roles.get("time", "0").isdigit():
        return pl.lit(False)
    return pl.all_horizontal(
        pl.col(role).eq_missing(roles.get(role)) for role in ("product", "time")
    )


def _in_threads(tasks: Iterable[Callable[[], _Part]]) -> Iterator[_Part]:
    """Each task's result, in order. Few tasks wait at once, so memory stays bounded."""
    threads = min(pl.thread_pool_size(), _MOST_THREADS)
    waiting: deque[Future[_Part]] = deque()
    with ThreadPoolExecutor(threads) as pool:
        for task in tasks:
            waiting.append(pool.submit(task))
            if len(waiting) > threads:
                yield waiting.popleft().result()
        yield from (future.result() for future in waiting)
