"""The time and memory of every public function and command, beside an earlier commit's.

    python -m benchmarks.speed.everything [--against COMMIT] [--only NAME ...] [LOG ...]

A LOG is a file, or a simulated one: "paper" has the paper's shape, "paper:0.1" a tenth of its size,
"yelp" and "yelp:0.1" have Yelp's, and "sparse" has 2 million reviews, mostly by one-time users.
Files with text get their ten commonest words of five letters or more as conventions.

Each command runs in a new process, and the functions in one process, in order. Peak memory is the
process's while that work runs, with the log loaded. On the first log everything runs twice, and the
first run holds whatever it is the first to compile; on later logs it runs once.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.measuring import in_new_process

HERE = Path(__file__).resolve().parent
TEXT = ["{log}", "{terms}"]
COMMANDS = {
    "features": [*TEXT, "-o", "features.parquet"],
    "adoption": TEXT,
    "discover": ["{log}"],
    "concordance": TEXT,
    "influence": TEXT,
    "influence, of ratings": ["{log}", "--outcome", "rating"],
    "peer-effects": ["{log}", "--outcome", "rating"],
    "diffusion": TEXT,
    "diffusion, with a window": [*TEXT, "--window", "30d"],
    "experience": ["{log}"],
    "report": TEXT,
    "report, discovering": ["{log}"],
    "demo": [],
}


class Tree:
    """One version of the package, with its own compiled kernels."""

    def __init__(self, source, scratch):
        self.scratch = scratch
        self.environment = {
            **os.environ,
            "PYTHONPATH": str(source),
            "NUMBA_CACHE_DIR": tempfile.mkdtemp(dir=scratch),
        }

    def start(self, *arguments, **options):
        command = [sys.executable, *map(str, arguments)]
        return subprocess.Popen(command, env=self.environment, cwd=self.scratch, **options)

    def command(self, arguments):
        """Its seconds and peak bytes, or None if this version or this log does not support it."""
        begun, quiet = time.perf_counter(), subprocess.DEVNULL
        process = self.start("-m", "snapexposure", *arguments, stdout=quiet, stderr=quiet)
        _, status, used = os.wait4(process.pid, 0)
        return None if status else (time.perf_counter() - begun, used.ru_maxrss * 1024)

    def functions(self, log, terms, only, runs):
        arguments = [HERE / "everything_jobs.py", log, ",".join(terms), runs, *only]
        return json.loads(self.start(*arguments, stdout=subprocess.PIPE).communicate()[0])


def prepared(log, scratch):
    """The file, and its conventions."""
    import polars as pl

    import snapexposure as sx
    from benchmarks import paper_shape, yelp_shape

    shape, _, scale = log.partition(":")
    if shape == "yelp":
        yelp_shape.write_yelp(scratch, float(scale or 1))
        return scratch / "review.json", list(paper_shape.FREQUENCIES)
    if shape not in ("paper", "sparse"):
        text = sx.read_reviews(log).frame["text"].head(20_000).str.to_lowercase()
        words = text.str.extract_all(r"[a-z]{5,}").explode().drop_nulls().value_counts()
        common = words.sort("count", "text", descending=True)["text"].head(10).to_list()
        return Path(log).resolve(), common or ["absent"]
    path = scratch / f"{log.replace(':', '-')}.csv"
    if log == "sparse":
        frame = paper_shape.sparse_frame(rng=7)
    else:
        frame = paper_shape.paper_frame(float(scale or 1), rng=7)
    paper_shape.with_text(frame, rng=7).drop(pl.col(pl.Boolean)).write_csv(path)
    return path, list(paper_shape.FREQUENCIES)


def show(name, runs, earlier):
    """Each of ``runs`` and ``earlier`` is a list of (seconds, bytes), of which the last is warm."""
    if not (runs and all(runs)):
        return
    seconds, peak = runs[-1]
    first = f"{runs[0][0]:8.2f}" if len(runs) > 1 else ""
    row = f"{name:40} {first:8} {seconds:8.2f} {peak / 1e9:8.2f}"
    if earlier and all(earlier):
        old_seconds, old_peak = earlier[-1]
        row += f" {old_seconds:10.2f} {old_peak / 1e9:8.2f} {seconds / old_seconds:14.2f}"
    print(row, flush=True)


def measure(log, trees, scratch, only, *, runs):
    # A command's peak memory starts at this process's size, so the log is made elsewhere.
    path, terms = in_new_process(prepared, log, scratch)
    print(f"\n{Path(log).name:40}  first s   warm s  peak GB  earlier s       GB  times as long")
    words = {"{log}": [path], "{terms}": [word for term in terms for word in ("-c", term)]}
    for name, template in COMMANDS.items():
        if f"snapexposure {name}" in only or not only:
            filled = [word for one in template for word in words.get(one, [one])]
            arguments = [name.split(",")[0], *filled]
            ours, *earlier = ([tree.command(arguments) for _ in range(runs)] for tree in trees)
            show(f"snapexposure {name}", ours, earlier[0] if earlier else None)
    functions = [name for name in only if not name.startswith("snapexposure ")]
    if functions or not only:
        ours, *earlier = (tree.functions(path, terms, functions, runs) for tree in trees)
        for name, found in ours.items():
            show(name, found, earlier[0].get(name) if earlier else None)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("logs", nargs="*", default=["paper:0.1", "paper", "sparse"], metavar="LOG")
    parser.add_argument("--against", metavar="COMMIT", help="also measure this commit")
    parser.add_argument("--only", action="append", default=[], help='such as "snapexposure demo"')
    arguments = parser.parse_args()
    print(f"Python {sys.version.split()[0]}; {os.cpu_count()} cores")
    with tempfile.TemporaryDirectory() as folder:
        scratch, sources = Path(folder), [HERE.parents[1]]
        if arguments.against:
            archive = ["git", "-C", HERE.parents[1], "archive", "-o", scratch / "earlier.zip"]
            subprocess.run([*archive, arguments.against, "snapexposure"], check=True)
            shutil.unpack_archive(scratch / "earlier.zip", scratch / "earlier")
            sources.append(scratch / "earlier")
        trees = [Tree(source, scratch) for source in sources]
        for log in arguments.logs:
            measure(log, trees, scratch, arguments.only, runs=2 if log == arguments.logs[0] else 1)


if __name__ == "__main__":
    main()
