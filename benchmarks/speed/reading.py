"""How much longer ``find_usage`` takes than a bare polars scan with the same ten patterns.

The bare scan checks nothing, cleans no text and keeps no review. Each job runs in a new process.

    python -m benchmarks.speed.reading [--scale 1] [FILE.csv FILE.jsonl ...]

Without files it writes a simulated log of the paper's size and, if ``SNAPEXPOSURE_DATA`` names the
folder of real files, the Steam reviews eight times over.
"""

from __future__ import annotations

import argparse
import os
import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import polars as pl

import snapexposure as sx

PATTERNS = [
    *(rf"\b{label} ?[:-]" for label in "AMST"),
    *(rf"(?i)\b{root}" for root in ["decent", "stick", "cream", "grass", "butter", "skunk"]),
]
LIMITS = {"paper": 3, "steam": 4}


def bare_scan(path: Path) -> None:
    scan = pl.scan_csv(path, infer_schema=False) if path.suffix == ".csv" else pl.scan_ndjson(path)
    uses = [pl.col("text").str.contains(pattern).alias(pattern) for pattern in PATTERNS]
    scan.select("user", "product", "time", *uses).collect(engine="streaming")


def find_usage(path: Path) -> None:
    sx.find_usage(path, sx.PAPER_CONVENTIONS, progress=False)


def measure(job, path: Path) -> tuple[float, float, float]:
    """Seconds on the clock and of the processors, and the peak memory in GB."""
    sx.find_usage  # noqa: B018  (Loads the module before the clock starts.)
    start, used = time.perf_counter(), time.process_time()
    job(path)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    unit = 1e9 if sys.platform == "darwin" else 1e6
    return time.perf_counter() - start, time.process_time() - used, peak / unit


def write_logs(folder: Path, scale: float) -> list[Path]:
    from benchmarks.paper_shape import paper_frame, with_text

    logs = {"paper": with_text(paper_frame(scale))}
    if real := os.environ.get("SNAPEXPOSURE_DATA"):
        steam = pl.read_parquet(Path(real) / "steam.parquet")
        copies = range(
            max(1, round(8 * scale))
        )  # Each has its own products, or it would be dropped.
        logs["steam"] = pl.concat(
            steam.with_columns(product=pl.format("{}-{}", "product", pl.lit(n))) for n in copies
        )
    for name, log in logs.items():
        log = log.select("user", "product", "time", "rating", "text")
        log.write_csv(folder / f"{name}.csv")
        log.write_ndjson(folder / f"{name}.jsonl")
    return sorted(folder.iterdir())


def in_new_process(job, *arguments):
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(job, *arguments).result()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("files", nargs="*", type=Path)
    parser.add_argument("--scale", type=float, default=1)
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    print("file           bare s  ours s  ratio  CPU ratio  limit  peak GB")
    with tempfile.TemporaryDirectory() as folder:
        for path in arguments.files or in_new_process(write_logs, Path(folder), arguments.scale):
            bare, ours = (
                min(in_new_process(measure, job, path) for _ in range(arguments.repeats))
                for job in (bare_scan, find_usage)
            )
            print(
                f"{path.name:14}{bare[0]:7.1f}{ours[0]:8.1f}{ours[0] / bare[0]:7.1f}"
                f"{ours[1] / bare[1]:11.1f}{LIMITS.get(path.stem, ''):>7}{ours[2]:9.2f}",
                flush=True,
            )


if __name__ == "__main__":
    main()
