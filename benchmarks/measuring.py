"""The time and peak memory of a job, in a process of its own."""

import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from typing import Any, NamedTuple


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    gigabytes: float
    result: Any

    def __str__(self):
        return f"{self.seconds:.2f} s ({self.cpu_seconds:.1f} s of CPU), {self.gigabytes:.2f} GB"


def in_new_process(function, *arguments):
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def cost_of(job, prepare, *arguments):
    """Of ``job(prepare(*arguments))``. The time leaves out ``prepare``; the memory does not."""
    return in_new_process(_measured, job, prepare, arguments)


def _measured(job, prepare, arguments):
    prepared = prepare(*arguments)
    start, cpu_start = time.perf_counter(), time.process_time()
    result = job(prepared)
    seconds, cpu_seconds = time.perf_counter() - start, time.process_time() - cpu_start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    unit = 1 if sys.platform == "darwin" else 1024
    return Cost(seconds, cpu_seconds, peak * unit / 1e9, result)
