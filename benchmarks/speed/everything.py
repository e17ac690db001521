"""The time and memory of every public function and command, beside an earlier commit's.

    python -m benchmarks.speed.everything [--against 58d6230] [--only NAME ...] [LOG ...]

A LOG is a file, or a simulated one: "paper" has the paper's shape, and "paper:0.1" a tenth of its
size. Files with text get their ten commonest words of five letters or more as conventions.

Each command runs in a new process, cold (no compiled kernels) and then warm. The functions run in
one process, in order, each twice; the first time holds whatever it is the first to compile. Peak
memory is the process's while that work runs, with the log loaded.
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

from benchmarks.speed.reading import in_new_process

HERE = Path(__file__).resolve().parent
TEXT = ["{log}", "{terms}"]
COMMANDS = {
    "features": [*TEXT, "-o", "features.parquet"],
    "adoption": TEXT,
    "discover": ["{log}"],
    "concordance": TEXT,
    "influence": TEXT,
    "diffusion": TEXT,
    "experience": ["{log}"],
    "report": TEXT,
    "report, discovering": ["{log}"],
    "demo": [],
}


class Tree:
    """One version of the package, with its own compiled kernels."""

    def __init__(self, source, scratch):
        self.scratch, self.kernels = scratch, Path(tempfile.mkdtemp(dir=scratch))
        self.environment = {
            **os.environ,
            "PYTHONPATH": str(source),
            "NUMBA_CACHE_DIR": str(self.kernels),
        }

    def start(self, *arguments, **options):
        command = [sys.executable, *map(str, arguments)]
        return subprocess.Popen(command, env=self.environment, cwd=self.scratch, **options)

    def command(self, arguments, *, cold):
        """Its figures, or None if this version or this log does not support it."""
        shutil.rmtree(self.kernels, ignore_errors=True) if cold else None
        begun, quiet = time.perf_counter(), subprocess.DEVNULL
        process = self.start("-m", "snapexposure", *arguments, stdout=quiet, stderr=quiet)
        _, status, used = os.wait4(process.pid, 0)
        return None if status else (time.perf_counter() - begun, used.ru_maxrss * 1024)

    def functions(self, log, terms, only):
        shutil.rmtree(self.kernels, ignore_errors=True)
        job = self.start(
            HERE / "everything_jobs.py", log, ",".join(terms), *only, stdout=subprocess.PIPE
        )
        found = json.loads(job.communicate()[0])
        return {name: [tuple(run) for run in runs] for name, runs in found.items()}


def prepared(log, scratch):
    """The file, and its conventions."""
    import polars as pl

    import snapexposure as sx
    from benchmarks import paper_shape

    if log.partition(":")[0] != "paper":
        text = sx.read_reviews(log).frame["text"].head(20_000).str.to_lowercase()
        words = text.str.extract_all(r"[a-z]{5,}").explode().drop_nulls().value_counts()
        common = words.sort("count", "text", descending=True)["text"].head(10).to_list()
        return Path(log).resolve(), common or ["absent"]
    path = scratch / f"{log.replace(':', '-')}.csv"
    frame = paper_shape.paper_frame(float(log.partition(":")[2] or 1), rng=7)
    paper_shape.with_text(frame, rng=7).drop(pl.col(pl.Boolean)).write_csv(path)
    return path, list(paper_shape.FREQUENCIES)


def show(name, runs, earlier):
    """Each of ``runs`` and ``earlier`` is a cold and a warm (seconds, bytes)."""
    if runs and all(runs):
        row = f"{name:34} {runs[0][0]:8.2f} {runs[1][0]:8.2f} {runs[1][1] / 1e9:8.2f}"
        if earlier and all(earlier):
            ratios = (old[0] / new[0] for old, new in zip(earlier, runs))
            row += f"   {earlier[0][0]:8.2f} {earlier[1][0]:8.2f} {earlier[1][1] / 1e9:8.2f}"
            row += "   {:6.1f} {:6.1f}".format(*ratios)
        print(row, flush=True)


def measure(log, trees, scratch, only):
    # A command's peak memory starts at this process's size, so the log is made elsewhere.
    path, terms = in_new_process(prepared, log, scratch)
    print(f"\n{Path(log).name:34}   cold s   warm s  peak GB {'earlier':>28} {'times faster':>15}")
    words = {"{log}": [path], "{terms}": [word for term in terms for word in ("-c", term)]}
    for name, template in COMMANDS.items():
        if f"snapexposure {name}" in only or not only:
            arguments = [
                name.split(",")[0],
                *(w for one in template for w in words.get(one, [one])),
            ]
            runs = [
                [tree.command(arguments, cold=cold) for cold in (True, False)] for tree in trees
            ]
            show(f"snapexposure {name}", runs[0], runs[-1] if runs[1:] else None)
    functions = [name for name in only if not name.startswith("snapexposure ")]
    if functions or not only:
        ours, *earlier = (tree.functions(path, terms, functions) for tree in trees)
        for name, runs in ours.items():
            show(name, runs, earlier[0].get(name) if earlier else None)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("logs", nargs="*", default=["paper:0.1", "paper"], metavar="LOG")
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
            measure(log, trees, scratch, arguments.only)


if __name__ == "__main__":
    main()
