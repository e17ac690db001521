"""From a source to the table of its reviews."""

from __future__ import annotations

from collections import Counter
from typing import Any

import polars as pl

from snapexposure.readers import accounting, files, frames
from snapexposure.readers.options import ReadOptions
from snapexposure.readers.roles import Wanted
from snapexposure.readers.scanning import Shard
from snapexposure.runtime.cluster import map_on_cluster
from snapexposure.runtime.errors import DataError
from snapexposure.runtime.progress import progress_bar

Source = Any  # A path, a folder, a glob, a list of them, or a pandas or polars frame.


def load_log(
    source: Source, options: ReadOptions, reduce: Any, flags: Any, client: Any, progress: bool
) -> accounting.Loaded:
    """Read a log. Of each review's text and ``flags``, only what ``reduce`` makes is left."""

    def scan(some: list[Shard]) -> list[Shard]:
        if some and some[0].is_remote:
            return map_on_cluster(client, Shard.scan, some, label="Reading", progress=progress)
        size = sum(one.source.stat().st_size if paths else len(one.source) for one in some)
        with progress_bar("Reading", total=size, progress=progress and size > 0, unit=unit) as bar:
            return [shard.scan(bar.update) for shard in some]

    paths = [] if frames.is_frame(source) else files.find_files(source)
    fields, unit = (list(files.fields_in_paths(paths)), "B") if paths else ([], "row")
    has_many_files = len({in_path[-1] for in_path in fields}) > 1
    wanted = Wanted(options.columns, flags, tuple(options.keep.values()), has_many_files)
    shards = [Shard(p, options, wanted, reduce, f, bool(client)) for p, f in zip(paths, fields)]
    frame = source.collect() if isinstance(source, pl.LazyFrame) else source
    shards = scan(shards or [Shard(frame, options, wanted, reduce, ())])
    filled = sum((part.filled for shard in shards for part in shard.parts), Counter[str]())
    shards = [shard.settled(filled) for shard in shards if shard.parts]
    again = iter(scan([shard for shard in shards if not shard.parts]))
    try:
        return accounting.account([s if s.parts else next(again) for s in shards], paths)
    except DataError as error:
        others = f" and {len(paths) - 1:,} more" * (len(paths) > 1)
        raise DataError(f"{paths[0]}{others}: {error}" if paths else error) from None
