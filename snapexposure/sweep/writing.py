"""Streaming the feature table to disk, a convention at a time."""

from __future__ import annotations

import re
import uuid
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from snapexposure.data.usage import Usage
from snapexposure.exposure.features import convention_frame
from snapexposure.exposure.names import FEATURE_NAMES, OWN_FEATURES, SHARED_FEATURES
from snapexposure.exposure.rule import DEFAULT_RULE, ExposureRule
from snapexposure.output.atomic import FilePath, atomic_output, output_path
from snapexposure.output.export import STREAM_WRITERS, table_suffix
from snapexposure.runtime.capacity import require_disk, require_memory
from snapexposure.runtime.cluster import map_on_cluster
from snapexposure.runtime.errors import DataError
from snapexposure.runtime.threads import CORES, Threads
from snapexposure.sweep import engine
from snapexposure.sweep.convention import sweep_convention
from snapexposure.sweep.shared import Log, Timeline, build_timeline

_MOST_BYTES_A_LINE = {".parquet": 80, ".csv": 220}
_PART_NAME = r"convention-\d{5}\.parquet"


def write_features(
    usage: Usage,
    path: FilePath,
    *,
    rule: ExposureRule = DEFAULT_RULE,
    protocol: str = "causal",
    client: Any = None,
    progress: bool = True,
) -> None:
    """Write the table of :func:`exposure_features` without ever holding it whole.

    Memory does not grow with the number of conventions, and ``path`` appears only when the table
    is complete.

    Args:
        path: A ``.parquet`` or ``.csv`` file. With ``client`` it must end in ``.parquet``, and it
            becomes a folder with a file for each convention, on a disk that the workers share.

    The other arguments are those of :func:`exposure_features`.

    Raises:
        DataError: Before any work, if the disk or the memory is too small.
    """
    suffix = table_suffix(path, tuple(STREAM_WRITERS) if client is None else (".parquet",))
    log = engine.checked_log(usage, protocol)
    what = f"The feature table of {len(usage):,} reviews and {len(log.bits):,} conventions"
    lines = len(usage) * len(log.bits)
    require_disk(
        lines * _MOST_BYTES_A_LINE[suffix], output_path(path, folder=True).parent, what=what
    )
    if client is not None:
        _write_from_cluster(client, log, usage.names, path, rule, protocol, progress)
        return

    require_memory(
        engine.working_bytes(usage, held_per_review=8 * len(OWN_FEATURES)),
        what=f"Sweeping {len(usage):,} reviews",
        way_out="Use fewer cores (NUMBA_NUM_THREADS=1), or larger Dask workers with client=.",
    )
    with atomic_output(path) as draft, Threads(CORES) as threads:
        timeline = build_timeline(log, rule, threads)
        # A convention starts only once the one that last used its room is written.
        rooms = np.empty((engine.CONVENTIONS_AT_ONCE, len(OWN_FEATURES), len(usage)))

        def frame(index: int) -> pl.DataFrame:
            own = rooms[index % len(rooms)]
            sweep_convention(timeline, index, protocol, threads, own)
            return _frame(timeline, index, usage.names, own)

        frames = engine.each_convention(frame, timeline, threads, progress=progress)
        STREAM_WRITERS[suffix](frames, draft)


def _frame(timeline: Timeline, index: int, names: tuple[str, ...], own: np.ndarray) -> pl.DataFrame:
    log = timeline.log
    found = dict(zip(SHARED_FEATURES + OWN_FEATURES, [*timeline.shared_features, *own]))
    values = {name: found[name] for name in FEATURE_NAMES}
    return convention_frame(names[index], log.row, log.uses(index), values)


def _write_from_cluster(
    client: Any,
    log: Log,
    names: tuple[str, ...],
    path: FilePath,
    rule: ExposureRule,
    protocol: str,
    progress: bool,
) -> None:
    target = output_path(path, folder=True)
    ours = target.is_dir() and _are_parts(target.iterdir())
    with atomic_output(path, replace_folder=ours) as draft:
        timeline = engine.timeline_on_cluster(client, log, rule)
        parts = map_on_cluster(
            client,
            _write_part,
            range(len(names)),
            common=(timeline, protocol, names, draft.parent),
            label="Sweeping",
            progress=progress,
        )
        # Only files of tasks that finished move in; a killed worker's half stays behind.
        draft.mkdir()
        for index, part in enumerate(parts):
            part.rename(draft / f"convention-{index:05}.parquet")


def _are_parts(files: Iterable[Path]) -> bool:
    return all(re.fullmatch(_PART_NAME, file.name) for file in files)


def _write_part(
    index: int, timeline: Timeline, protocol: str, names: tuple[str, ...], scratch: Path
) -> Path:
    if not scratch.is_dir():
        raise DataError(f"A worker cannot see {scratch.parent}. Write to a disk that they share.")
    part = scratch / uuid.uuid4().hex
    own = engine.own_features(index, timeline, protocol)
    STREAM_WRITERS[".parquet"]([_frame(timeline, index, names, own)], part)
    return part
