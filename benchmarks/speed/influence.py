"""The contagion test on ten conventions at the paper's size, and on two huge tied groups.

The peer is one sort of the same reviews by product and time.
"""

import resource
import sys
import time

import numpy as np
import polars as pl

import snapexposure as sx
from benchmarks.paper_shape import convention_names, paper_frame


def measure(name, frame):
    usage = sx.usage_from_columns(frame, convention_names(frame))
    start = time.process_time()
    np.lexsort((usage.time, usage.product))
    sort = time.process_time() - start
    start, wall_start = time.process_time(), time.perf_counter()
    sx.influence_test(usage)
    cpu, wall = time.process_time() - start, time.perf_counter() - wall_start
    print(f"{name}: {len(usage):,} reviews, {wall:.1f} s, {cpu:.1f} CPU s, {cpu / sort:.0f} sorts")


def main():
    frame = paper_frame()
    measure("The paper's size", frame)
    row = pl.int_range(pl.len())
    tied = frame.head(100_000).with_columns(user=row, product=1, time=10**9 + 86_400 * (row % 2))
    measure("One product on two days", tied)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    print(
        f"Peak memory, inputs included: {peak / (1e9 if sys.platform == 'darwin' else 1e6):.1f} GB"
    )


if __name__ == "__main__":
    main()
