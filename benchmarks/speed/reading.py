"""How much longer ``find_usage`` takes than a bare polars scan with the same ten patterns.

The bare scan checks nothing, cleans no text and keeps no review. Each job runs in a new process.

    python -m benchmarks.speed.reading [--scale 1] [FILE.csv FILE.jsonl ...]

Without files it writes a simulated log of the paper's size and, if ``SNAPEXPOSURE_DATA`` names the
folder of real files, the Steam reviews eight times over.
"""

from __future__ import annotations

import argparse
import tempfile
from pathlib import Path

import polars as pl

import snapexposure as sx
from benchmarks.measuring import Cost, cost_of, in_new_process
from benchmarks.real_logs import real_log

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


def with_reader_loaded(path: Path) -> Path:
    sx.find_usage  # noqa: B018  (Loads the module before the clock starts.)
    return path


def least_cost(job, path: Path, repeats: int) -> Cost:
    return min(cost_of(job, with_reader_loaded, path) for _ in range(repeats))


def write_logs(folder: Path, scale: float) -> list[Path]:
    from benchmarks.paper_shape import paper_frame, with_text

    logs = {"paper": with_text(paper_frame(scale))}
    real = real_log("steam.parquet")
    if real:
        steam = pl.read_parquet(real)
        # Each copy has its own products, or it would be dropped as a duplicate.
        copies = range(max(1, round(8 * scale)))
        logs["steam"] = pl.concat(
            steam.with_columns(product=pl.format("{}-{}", "product", pl.lit(n))) for n in copies
        )
    for name, log in logs.items():
        log = log.select("user", "product", "time", "rating", "text")
        log.write_csv(folder / f"{name}.csv")
        log.write_ndjson(folder / f"{name}.jsonl")
    return sorted(folder.iterdir())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("files", nargs="*", type=Path)
    parser.add_argument("--scale", type=float, default=1)
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    print("file           bare s  ours s  ratio  CPU ratio  limit  peak GB")
    with tempfile.TemporaryDirectory() as folder:
        for path in arguments.files or in_new_process(write_logs, Path(folder), arguments.scale):
            bare = least_cost(bare_scan, path, arguments.repeats)
            ours = least_cost(find_usage, path, arguments.repeats)
            print(
                f"{path.name:14}{bare.seconds:7.1f}{ours.seconds:8.1f}"
                f"{ours.seconds / bare.seconds:7.1f}{ours.cpu_seconds / bare.cpu_seconds:11.1f}"
                f"{LIMITS.get(path.stem, ''):>7}{ours.gigabytes:9.2f}",
                flush=True,
            )


if __name__ == "__main__":
    main()
