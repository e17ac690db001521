"""Speed and memory at the paper's size, beside peers in the same run.

    python -m benchmarks.speed.features [--scale 0.1] [SECTION ...]

It needs about 15 GB of temporary disk. What needs DuckDB, Dask or SNAP is skipped without it.
Every measurement is a new process. "Cold" includes compiling the kernels; "warm" loads them.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path
from types import SimpleNamespace

SECTIONS = (
    "features",
    "options",
    "accounts",
    "exactness",
    "network",
    "reading",
    "scores",
    "growth",
    "dask",
)


JOBS = "benchmarks.speed.features_jobs"


class Benchmark:
    def __init__(self, folder, scale):
        self.folder, self.scale = folder, scale

    def run(self, job, *arguments):
        """The seconds, peak bytes and other figures of one function in features_jobs.py."""
        done = subprocess.run(
            [sys.executable, "-m", JOBS, job, json.dumps(arguments, default=str)],
            env={**os.environ, "NUMBA_CACHE_DIR": str(self.folder / "kernels")},
            stdout=subprocess.PIPE,
            check=True,
        )
        return SimpleNamespace(**json.loads(done.stdout.splitlines()[-1]))

    def ours(self, label, job, *arguments):
        shutil.rmtree(self.folder / "kernels", ignore_errors=True)
        cold = self.run(job, *arguments)
        warm = self.run(job, *arguments)
        print(f"{label}: cold {describe(cold)}; warm {describe(warm)}", flush=True)
        return warm

    def peer(self, label, job, *arguments, ours):
        peer = self.run(job, *arguments)
        self.compare(label, peer, ours)
        return peer

    def warm(self, job, *arguments):
        self.run(job, *arguments)
        return self.run(job, *arguments)

    def compare(self, label, other, base):
        print(
            f"  {label}: {describe(other)}; {other.seconds / base.seconds:.1f} times the time, "
            f"{other.cpu_seconds / base.cpu_seconds:.1f} times the CPU time",
            flush=True,
        )

    def log(self, style="parquet", *, times=1, conventions=10):
        path = self.folder / f"log-{times}-{conventions}.{style}"
        if not path.exists():
            self.run("generate", path, style, self.scale * times, conventions)
        return path

    def features(self):
        ours = self.ours("Nine features, ten conventions", "sweep", self.log())
        if is_installed("duckdb"):
            self.peer("DuckDB, feature 1 alone", "duckdb_feature_1", self.log(), ours=ours)

    def options(self):
        default = self.warm("sweep", self.log())
        print(f"The default sweep: {describe(default)}")
        for label, arguments in {
            "user_decay=0.5": (0.5,),
            "With the page's mean length": (1, ("length", "product", "mean")),
            "With the user's weighted mean length": (1, ("length", "user", "weighted_mean")),
            "With the page's number of uses": (1, ("uses", "product", "sum")),
            "With the user's weighted mean of uses": (1, ("uses", "user", "weighted_mean")),
        }.items():
            self.compare(label, self.warm("sweep", self.log(), *arguments), default)

    def accounts(self):
        reviews = round(200_000 * self.scale)
        for others, decay in [(0, 1), (0, 0.5), (reviews, 1)]:
            small, large = (
                self.run("one_account", n * reviews, n * others, decay) for n in (1, 10)
            )
            print(
                f"One account of {reviews:,} reviews beside {others:,} others, "
                f"user_decay={decay}: {describe(small)}"
            )
            self.compare("Ten times the reviews", large, small)

    def exactness(self):
        for decay in (1, 0.5):
            errors = self.run("exactness", self.log(), decay).errors
            print(f"Largest difference from dense matrices at user_decay={decay}: {errors}")
            if max(errors) > 1e-9:
                sys.exit("The sweep is not exact to 1e-9.")

    def network(self):
        if not is_installed("snap"):
            return
        edges = round(5e6 * self.scale)
        ours = self.run("build_network", self.log(), edges)
        print(
            f"Building {ours.edges:,} edges: {describe(ours)}; bytes an edge: "
            f"{ours.held / ours.edges:.0f} held, {ours.added_peak / ours.edges:.0f} at the peak"
        )
        peer = self.peer("A call per edge", "build_by_calls", self.log(), edges, ours=ours)
        print(f"    bytes an edge: {peer.held / ours.edges:.0f}")
        traversal = self.run("traverse", self.log(), edges)
        sweep = self.warm("sweep", self.log())
        slow, fast = ours.edges / traversal.seconds, sweep.edges / sweep.seconds
        print(f"Edges a second: traversal {slow:,.0f}, sweep {fast:,.0f}; {fast / slow:.0f} times")

    def reading(self):
        for style in ("blocks", "literals"):
            ours = self.ours(f"Dump to usage, {style}", "read", self.log(style))
            peer = self.peer("Plain Python", "read_plainly", self.log(style), style, ours=ours)
            if peer.counts != ours.counts:
                sys.exit(f"The counts differ: {ours.counts} and {peer.counts}.")

    def scores(self):
        dump = self.log("literals")
        self.ours("Dump to the paper's table", "paper_table", dump)
        self.ours("Dump to all six models' scores", "all_scores", dump)

    def growth(self):
        output = self.folder / "features.parquet"
        base = self.ours("Log to features in Parquet", "write", self.log(), output)
        print(f"    after reading the log: {base.sweeping:.2f} s")
        for label, log in [
            ("Ten times the reviews", self.log(times=10)),
            ("100 conventions", self.log(conventions=100)),
        ]:
            grown = self.run("write", log, output)
            print(
                f"  {label}: {describe(grown)}; {grown.seconds / base.seconds:.1f} times the time, "
                f"{grown.peak / base.peak:.2f} times the memory, {grown.size / 1e9:.1f} GB on disk"
            )
            times = grown.sweeping / base.sweeping
            print(f"    after reading the log: {grown.sweeping:.2f} s; {times:.1f} times")
        print("100,000 reviews of one product on two days:", describe(self.run("two_days")))

    def dask(self):
        if not is_installed("distributed"):
            return
        output = self.folder / "features.parquet"
        small, large = (self.run("on_dask", self.log(times=n), output) for n in (1, 4))
        print(f"Two Dask workers: {small.seconds:.1f} s, and {large.seconds:.1f} s at four times")
        for part in ("worker", "peak"):
            added = getattr(large, part) - getattr(small, part)
            slope = added / (large.reviews - small.reviews)
            fixed = getattr(small, part) - slope * small.reviews
            name = "A worker" if part == "worker" else "The client, with the scheduler"
            print(f"  {name}: {fixed / 1e9:.2f} GB and {slope:.0f} bytes a review")


def is_installed(module):
    found = find_spec(module)
    if found is None or found.origin is None:  # A mere folder of that name has no origin.
        print(f"Skipping what needs {module}, which is not installed.")
        return False
    return True


def describe(measured):
    return f"{measured.seconds:.2f} s, {measured.peak / 1e9:.2f} GB"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", help=f"any of {', '.join(SECTIONS)}")
    parser.add_argument("--scale", type=float, default=1, help="a share of the paper's size")
    arguments = parser.parse_args()
    if unknown := set(arguments.sections) - set(SECTIONS):
        parser.error(f"unknown sections: {', '.join(unknown)}")
    print(f"Simulated log; Python {sys.version.split()[0]}; {os.cpu_count()} cores")
    with tempfile.TemporaryDirectory() as folder:
        benchmark = Benchmark(Path(folder), arguments.scale)
        for section in arguments.sections or SECTIONS:
            getattr(benchmark, section)()


if __name__ == "__main__":
    main()
