"""Running the sweep on this machine's cores, or on a Dask cluster."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import numpy as np

from snapexposure.data.usage import Usage, require_usage
from snapexposure.exposure.features import PROTOCOLS, Features, allocate_own_features
from snapexposure.exposure.names import OWN_FEATURES
from snapexposure.exposure.rule import DEFAULT_RULE, ExposureRule
from snapexposure.runtime.cluster import compute_on_cluster, map_on_cluster
from snapexposure.runtime.errors import DataError, require_choice
from snapexposure.runtime.progress import progress_bar
from snapexposure.runtime.threads import CORES, Threads
from snapexposure.sweep.convention import sweep_convention
from snapexposure.sweep.shared import Log, Timeline, build_timeline

T = TypeVar("T")

MAX_USER_REVIEWS = 200_000
"""The most reviews that one account may have, since its cost is quadratic in them."""
CONVENTIONS_AT_ONCE = min(CORES + 1, 8)
TIMELINE_BYTES, CONVENTION_BYTES = 110, 30  # Working memory for each review.


def exposure_features(
    usage: Usage,
    *,
    rule: ExposureRule = DEFAULT_RULE,
    protocol: str = "causal",
    client: Any = None,
    progress: bool = True,
) -> Features:
    """The nine features of every review and convention, computed without storing an edge.

    Args:
        usage: From :func:`find_usage`.
        rule: Which edges exist, and their weights.
        protocol: ``"paper"`` makes ``fan_out`` divide by out-neighbours in the finished graph.
            That uses the future, and is for replication only.
        client: A Dask client, to spread the conventions over its workers.
        progress: Show a bar on a terminal.

    Raises:
        DataError: If the table would not fit in memory (see :func:`write_features`), or one
            account has more than 200,000 reviews.
    """
    log = checked_log(usage, protocol)
    conventions = range(len(usage.conventions))
    if client is None:
        own = allocate_own_features(usage, working_bytes=working_bytes(usage))
        with Threads(CORES) as threads:
            timeline = build_timeline(log, rule, threads)
            for _ in each_convention(
                lambda index: sweep_convention(timeline, index, protocol, threads, own[index]),
                timeline,
                threads,
                progress=progress,
            ):
                pass
        return Features(usage, rule, "sweep", timeline.shared_features, own, protocol)

    # The gathered parts stand beside the table until they are copied in.
    own = allocate_own_features(usage, working_bytes=56 * len(conventions) * len(usage))
    remote = timeline_on_cluster(client, log, rule)
    parts = map_on_cluster(
        client,
        own_features,
        conventions,
        common=(remote, protocol),
        label="Sweeping",
        progress=progress,
    )
    shared = compute_on_cluster(client, getattr, remote, "shared_features").result()
    return Features(usage, rule, "sweep", shared, np.stack(parts, out=own), protocol)


def checked_log(usage: Usage, protocol: str) -> Log:
    require_usage(usage)
    require_choice("protocol", protocol, PROTOCOLS)
    reviews_of_user = np.bincount(usage.user + 1, minlength=2)[1:]
    busiest = int(reviews_of_user.argmax())
    if reviews_of_user[busiest] > MAX_USER_REVIEWS:
        name = usage.user_ids[busiest]
        raise DataError(
            f"The account {name!r} has {reviews_of_user[busiest]:,} reviews, and the limit is "
            f"{MAX_USER_REVIEWS:,}. If that name stands for many people, read the log with "
            f"placeholder_users=[{name!r}] (--placeholder-user)."
        )
    return Log(usage.row, usage.user, usage.product, usage.time, usage.bits)


def working_bytes(usage: Usage, *, held_per_review: int = 0) -> int:
    at_once = min(CONVENTIONS_AT_ONCE, len(usage.conventions))
    return len(usage) * (TIMELINE_BYTES + at_once * (CONVENTION_BYTES + held_per_review))


def each_convention(
    job: Callable[[int], T], timeline: Timeline, threads: Threads, *, progress: bool
) -> Iterator[T]:
    conventions = range(len(timeline.log.bits))
    with progress_bar("Sweeping", total=len(conventions), progress=progress) as bar:
        for result in threads.jobs(job, conventions, at_once=CONVENTIONS_AT_ONCE):
            yield result
            bar.update()


def own_features(convention: int, timeline: Timeline, protocol: str) -> np.ndarray:
    """One convention's features as a task of its own, on one thread."""
    out = np.empty((len(OWN_FEATURES), len(timeline.log.row)))
    with Threads(1) as threads:
        return sweep_convention(timeline, convention, protocol, threads, out)


def timeline_on_cluster(client: Any, log: Log, rule: ExposureRule) -> Any:
    return compute_on_cluster(client, _timeline_task, rule, *log)


def _timeline_task(rule: ExposureRule, *arrays: np.ndarray) -> Timeline:
    with Threads(1) as threads:
        return build_timeline(Log(*arrays), rule, threads)
