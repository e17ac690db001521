"""Peer effects on simulated Parquet shards, on two workers of 2 GB each on this machine.

    python -m benchmarks.speed.cluster [--ratings 20000000] [--average] [--compare] [--kill SECONDS]

Memory is each process's resident size, sampled five times a second.
"""

from __future__ import annotations

import argparse
import os
import signal
import sys
import tempfile
import threading
import time
from pathlib import Path

import numpy as np
import polars as pl
from polars.testing import assert_frame_equal

import snapexposure as sx
from benchmarks.measuring import cost_of, in_new_process

SHARD = 500_000
LIMIT = 2e9
# Roughly Amazon's, where 571 million ratings have 54 million users and 48 million products.
RATINGS_A_USER, RATINGS_A_PRODUCT = 10, 12
FIRST_DAY, DAYS = 11_000, 8_000


def write_shards(folder: Path, n_ratings: int) -> None:
    """Dated by the day, with habits and qualities but no herding: the true effect is 0."""
    rng = np.random.default_rng(0)
    habit = rng.normal(0, 0.6, n_ratings // RATINGS_A_USER)
    quality = rng.normal(0, 0.5, n_ratings // RATINGS_A_PRODUCT)
    for start in range(0, n_ratings, SHARD):
        size = min(SHARD, n_ratings - start)
        user, product = ((len(of) * rng.random(size) ** 2).astype(int) for of in (habit, quality))
        rating = 3.8 + habit[user] + quality[product] + rng.normal(0, 0.9, size)
        day = FIRST_DAY + (DAYS * np.sqrt(rng.random(size))).astype(int)
        shard = pl.DataFrame(
            {"user": user, "product": product, "time": 86_400 * day, "rating": rating}
        )
        shard = shard.with_columns(
            user="A" + pl.col("user").cast(pl.String).str.zfill(27),
            product="B" + pl.col("product").cast(pl.String).str.zfill(9),
            rating=pl.col("rating").round().clip(1, 5),
        )
        shard.write_parquet(folder / f"{start // SHARD:05}.parquet")


class Watch(threading.Thread):
    """The peak memory and the CPU time of this process and those that it started, by their ids."""

    def __init__(self) -> None:
        super().__init__(daemon=True)
        self.peak: dict[int, int] = {}
        self.cpu: dict[int, float] = {}

    def run(self) -> None:
        import psutil

        client = psutil.Process()
        while True:
            for process in [client, *client.children()]:
                try:
                    resident, cpu = process.memory_info().rss, sum(process.cpu_times()[:2])
                except psutil.Error:  # It has just ended.
                    continue
                self.peak[process.pid] = max(self.peak.get(process.pid, 0), resident)
                self.cpu[process.pid] = cpu
            time.sleep(0.2)


def fitted(source: str, with_average: bool, client=None) -> sx.PeerEffects:
    exposures = {"recent": sx.Exposure()}
    if with_average:
        exposures["average"] = sx.Exposure(sx.ExposureRule(page_size=None, product_decay=0))
    return sx.peer_effects(source, outcome="rating", exposures=exposures, client=client)


def result_here(arguments: tuple[str, bool]) -> tuple[pl.DataFrame, str]:
    fit = fitted(*arguments)
    return fit.to_frame(), repr(fit.audit)


def on_cluster(
    source: str, with_average: bool, scratch: str, kill_after: float | None
) -> tuple[sx.PeerEffects, bool]:
    """The fit, and whether every process kept to its limit."""

    import distributed

    watch = Watch()
    watch.start()
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "local_directory": scratch}
    sizes = {"n_workers": 2, "threads_per_worker": 1, "memory_limit": LIMIT}
    with distributed.LocalCluster(**local, **sizes) as cluster, cluster.get_client() as client:
        workers = set(client.run(os.getpid).values())
        if kill_after:
            threading.Timer(kill_after, os.kill, (min(workers), signal.SIGKILL)).start()
        start = time.perf_counter()
        fit = fitted(source, with_average, client)
        seconds = time.perf_counter() - start
        restarted = set(client.run(os.getpid).values()) - workers
    peaks = [watch.peak[pid] for pid in (os.getpid(), *sorted(workers))]
    print(f"{fit}\n\nOn the cluster: {seconds:.1f} s ({sum(watch.cpu.values()):.0f} s of CPU)")
    print(f"Client with scheduler: {peaks[0] / 1e9:.2f} GB")
    print(f"Workers: {peaks[1] / 1e9:.2f} and {peaks[2] / 1e9:.2f} GB; {len(restarted)} restarted")
    return fit, max(peaks) < LIMIT and len(restarted) == bool(kill_after)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--ratings", type=int, default=2_000_000)
    parser.add_argument("--average", action="store_true", help="add the running average")
    parser.add_argument("--compare", action="store_true", help="also fit it in one process")
    parser.add_argument("--kill", type=float, metavar="SECONDS", help="kill a worker after so long")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        in_new_process(write_shards, Path(scratch), arguments.ratings)
        source = f"{scratch}/*.parquet"
        fit, is_within_limits = on_cluster(source, arguments.average, scratch, arguments.kill)
        if arguments.compare:
            cost = cost_of(result_here, tuple, (source, arguments.average))
            table, audit = cost.result
            assert_frame_equal(fit.to_frame(), table, rel_tol=1e-7, abs_tol=1e-11)
            assert repr(fit.audit) == audit
            print(f"In one process, with the same table and audit: {cost}")
    if not is_within_limits:
        sys.exit("A process went over 2 GB, or a worker was lost.")


if __name__ == "__main__":
    main()
