"""From a source to the table of its reviews."""

from __future__ import annotations

from typing import Any

import polars as pl

from snapexposure.readers.accounting import account
from snapexposure.readers.audit import Audit
from snapexposure.readers.files import find_files
from snapexposure.readers.frames import is_frame
from snapexposure.readers.kept import typed
from snapexposure.readers.options import ReadOptions
from snapexposure.readers.scanning import Keep, Scanner
from snapexposure.runtime.progress import progress_bar

Source = Any
"""A path, a glob, a list of them, or a pandas or polars frame."""

_LABEL = "Reading"


def load_table(path: str, keys: dict[str, str], encoding: str) -> pl.DataFrame:
    """A table of further columns. Its ``keys`` are renamed, and stay as they were written."""
    if path.endswith(".parquet"):
        return pl.read_parquet(path).rename({old: new for new, old in keys.items()})
    table = pl.read_csv(path, infer_schema=False, encoding=encoding)
    table = table.rename({old: new for new, old in keys.items()})
    return pl.DataFrame([c if c.name in keys else typed(c).alias(c.name) for c in table])


def load_log(
    source: Source, options: ReadOptions, keep: Keep, *, client: Any = None, progress: bool
) -> tuple[pl.DataFrame, Audit]:
    """Columns ``row, user, product, time, length, rating`` and those of ``keep``, in time order."""
    scanner = Scanner(options, keep)
    if is_frame(source):
        frame = source.collect() if isinstance(source, pl.LazyFrame) else source
        with progress_bar(_LABEL, total=len(frame), progress=progress, unit="row") as bar:
            shards = [scanner.scan_frame(frame, bar.update)]
    elif client is not None:
        from snapexposure.runtime.cluster import map_on_cluster

        paths = find_files(source)
        shards = map_on_cluster(client, scanner.scan_file, paths, label=_LABEL, progress=progress)
    else:
        paths = find_files(source)
        size = sum(path.stat().st_size for path in paths)
        with progress_bar(_LABEL, total=size, progress=progress, unit="B") as bar:
            shards = [scanner.scan_file(path, bar.update) for path in paths]
    return account(shards, options.time_format)
