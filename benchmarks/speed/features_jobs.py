"""The jobs of features.py, one to a process. Only what is in ``timed`` counts as time."""

import json
import resource
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import polars as pl
import psutil

import snapexposure as sx
from benchmarks.speed import features_peers

FIGURES = {}
WATCHER = """
import psutil, select, sys
process, peak = psutil.Process(int(sys.argv[1])), 0
print(flush=True)
while not select.select([sys.stdin], [], [], 0.005)[0]:
    peak = max(peak, process.memory_info().rss)
print(peak)
"""


@contextmanager
def timed():
    start, cpu_start = time.perf_counter(), time.process_time()
    yield
    FIGURES["cpu_seconds"] = time.process_time() - cpu_start
    FIGURES["seconds"] = time.perf_counter() - start


def peak_bytes():
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit


def load(log):
    names = [name for name, dtype in pl.read_parquet_schema(log).items() if dtype == pl.Boolean]
    return sx.usage_from_columns(log, names)


def generate(path, style, scale, conventions):
    from benchmarks import paper_shape

    frame = paper_shape.paper_frame(scale, conventions=conventions)
    if style == "parquet":
        frame.write_parquet(path)
    else:
        paper_shape.write_dump(paper_shape.with_text(frame), Path(path), style=style)


def sweep(log, user_decay=1, aggregate=None):
    import numba  # noqa: F401  Importing a library is not timed, here or for the peer.

    usage, compute = load(log), sx.exposure_features
    options = {"rule": sx.ExposureRule(user_decay=user_decay)}
    if aggregate:
        options["extra"] = {"aggregate": sx.Aggregate(*aggregate)}
    with timed():
        compute(usage, **options).to_frame()
    FIGURES["edges"] = sx.count_edges(usage)


def one_account(reviews, others, user_decay):
    """One user writes ``reviews``, and people with no account write ``others``."""
    busy, reviews = reviews, reviews + others
    rng, rule = np.random.default_rng(0), sx.ExposureRule(user_decay=user_decay)
    frame = pl.DataFrame(
        {
            "user": np.where(rng.permutation(reviews) < busy, "busy", ""),
            "product": rng.integers(reviews // 24, size=reviews),
            "time": 10**9 + rng.integers(1, 200, reviews).cumsum(),
            "cream": rng.random(reviews) < 0.2,
        }
    )
    usage = sx.usage_from_columns(frame, ["cream"])
    sx.exposure_features(usage.subset(usage.row < 20_000), rule=rule)
    with timed():
        sx.exposure_features(usage, rule=rule)


def duckdb_feature_1(log):
    import duckdb  # noqa: F401

    usage = load(log)
    with timed():
        features_peers.duckdb_feature_1(usage)


def exactness(log, user_decay=1):
    usage = load(log)
    features = sx.exposure_features(usage, rule=sx.ExposureRule(user_decay=user_decay))
    sample = np.append(np.random.default_rng(0).choice(len(usage), 11), len(usage) - 1)
    found = np.stack([features.matrix(name)[sample] for name in usage.names], axis=1)
    errors = np.abs(found - features_peers.dense_features(usage, sample, user_decay)).max(
        axis=(0, 1)
    )
    FIGURES["errors"] = [float(f"{error:.1e}") for error in errors]


def opening_period(log, edges):
    """The earliest reviews that have about this many edges."""
    usage = load(log)
    low, high = 0, len(usage) // 2
    while high - low > 100:
        middle = (low + high) // 2
        if sx.count_edges(usage.subset(np.arange(len(usage)) < middle)) < edges:
            low = middle
        else:
            high = middle
    return usage.subset(np.arange(len(usage)) < high)


@contextmanager
def memory_watched():
    """Sample, since the process's own peak may date from loading the log."""
    command = [sys.executable, "-c", WATCHER, str(psutil.Process().pid)]
    watcher = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    watcher.stdout.readline()
    before = psutil.Process().memory_info().rss
    yield
    FIGURES["held"] = psutil.Process().memory_info().rss - before
    FIGURES["added_peak"] = int(watcher.communicate()[0]) - before


def build_network(log, edges):
    usage = opening_period(log, edges)
    sx.ExposureNetwork(usage.subset(np.arange(len(usage)) < 10))
    with memory_watched(), timed():
        network = sx.ExposureNetwork(usage)
    FIGURES["edges"] = network.graph.GetEdges()


def build_by_calls(log, edges):
    usage = opening_period(log, edges)
    table = sx.exposure_edges(usage)
    passing = sum(pl.col(f"passes {name}") * 2**bit for bit, name in enumerate(usage.names))
    table = table.select("source", "target", "weight", pl.col("kind") == "product", mask=passing)
    with memory_watched(), timed():
        graph = features_peers.build_by_calls(usage.row.tolist(), table.iter_rows())
    FIGURES["edges"] = graph.GetEdges()


def traverse(log, edges):
    network = sx.ExposureNetwork(opening_period(log, edges))
    with timed():
        sx.network_features(network)


def read(dump):
    with timed():
        usage = sx.find_usage(dump, sx.PAPER_CONVENTIONS)
    FIGURES["counts"] = [int(usage.uses(name).sum()) for name in usage.names]


def read_plainly(dump, style):
    names = [convention.name for convention in sx.PAPER_CONVENTIONS]
    patterns = [rf"\b{name[0]} ?[:-]" if ":" in name else rf"(?i)\b{name}" for name in names]
    with timed():
        reviews = features_peers.read_plainly(Path(dump), style, patterns)
    FIGURES["counts"] = np.sum([review[-1] for review in reviews], axis=0).tolist()


def paper_table(dump):
    with timed():
        usage = sx.find_usage(dump, sx.PAPER_CONVENTIONS)
        str(sx.evaluate_adoption(usage, protocol="paper", models=["frequency", "svm"]))


def all_scores(dump):
    with timed():
        str(sx.evaluate_adoption(sx.find_usage(dump, sx.PAPER_CONVENTIONS)))


def write(log, output):
    """The features job, from the log on disk to Parquet."""
    write_features = sx.write_features
    with timed():
        usage, start = load(log), time.perf_counter()
        write_features(usage, output)
        FIGURES["sweeping"] = time.perf_counter() - start
    FIGURES["size"] = Path(output).stat().st_size
    Path(output).unlink()


def two_days():
    position = np.arange(100_000)
    frame = pl.DataFrame(
        {"user": position, "time": 10**9 + 86_400 * (position % 2), "cream": position % 3 == 0}
    )
    usage = sx.usage_from_columns(frame.with_columns(product=pl.lit("p")), ["cream"])
    with timed():
        sx.exposure_features(usage)


def on_dask(log, output):
    from distributed import Client

    usage = load(log)
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": 50}
    with Client(n_workers=2, threads_per_worker=1, **local) as client:
        sx.write_features(usage.subset(usage.row < 1000), output, client=client)
        with timed():
            sx.write_features(usage, output, client=client)
        FIGURES.update(reviews=len(usage), worker=max(client.run(peak_bytes).values()))
    shutil.rmtree(output)


if __name__ == "__main__":
    globals()[sys.argv[1]](*json.loads(sys.argv[2]))
    print(json.dumps({**FIGURES, "peak": peak_bytes()}))
