"""Discovery on a simulated file of the paper's size, with 20 rare innovations planted in it.

The peer is `find_usage` of the 20 planted terms, on the same file.
"""

import multiprocessing
import resource
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl

import snapexposure as sx
from benchmarks.paper_shape import paper_frame, with_text

INNOVATIONS = [f"novel{letter}" for letter in "abcdefghijklmnopqrst"]


def write_log(path):
    frame = with_text(paper_frame())
    rng = np.random.default_rng(0)
    times = frame["time"].to_numpy()
    starts = np.quantile(times, rng.uniform(0.3, 0.8, len(INNOVATIONS)))
    rates = np.geomspace(0.001, 0.05, len(INNOVATIONS))
    additions = [
        pl.when(pl.Series((times > start) & (rng.random(len(times)) < rate))).then(pl.lit(term))
        for term, start, rate in zip(INNOVATIONS, starts, rates)
    ]
    text = pl.concat_str("text", *additions, separator=" ", ignore_nulls=True)
    frame.select("user", "product", "time", text=text).write_parquet(path)


def timed(task):
    start, wall_start = time.process_time(), time.perf_counter()
    result = task()
    return result, time.process_time() - start, time.perf_counter() - wall_start


def main():
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "reviews.parquet"
        # Another process writes the file, so that its memory is not counted.
        writer = multiprocessing.get_context("spawn").Process(target=write_log, args=(path,))
        writer.start()
        writer.join()
        _, peer, _ = timed(lambda: sx.find_usage(path, INNOVATIONS))
        found, cpu, wall = timed(lambda: sx.discover_conventions(path))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    hits = sum(term.name in INNOVATIONS for term in found)
    print(f"{found.n_reviews:,} reviews; {hits} of {len(INNOVATIONS)} innovations found")
    print(f"{wall:.0f} s, {cpu:.0f} CPU s, {cpu / peer:.1f} times find_usage")
    print(f"Peak memory: {peak / (1e9 if sys.platform == 'darwin' else 1e6):.1f} GB")


if __name__ == "__main__":
    main()
