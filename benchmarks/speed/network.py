"""The view, bulk reading and extractors, in CPU seconds, beside peers in the same run.

    python -m benchmarks.speed.network [FILE] [--scale 1]

The view is timed on a simulated log with the paper's shape. The SNAP network is built from FILE,
with the paper's ten conventions, or else from the first tenth of that log. The peer of bulk reading
is one SNAP call for each edge and attribute, which computes nothing.
"""

import argparse
import time

import numpy as np
import polars as pl

import snapexposure as sx
from benchmarks.paper_shape import convention_names, paper_frame
from snapexposure.network import propagation, snap_is_installed


def timed(label, job, peer=None):
    start = time.process_time()
    result = job()
    seconds = time.process_time() - start
    beside = "" if peer is None else f", {seconds / peer:.2f} times the peer"
    print(f"  {label}: {seconds:.3f} s{beside}", flush=True)
    return result, seconds


def exposers(network, review, convention):
    return sum(network.uses(e.source, convention) for e in network.in_edges(review, "product"))


def time_view(usage):
    print(f"A view of {len(usage):,} simulated reviews")
    _, sort = timed("Peer: one stable sort by user", lambda: np.argsort(usage.user, kind="stable"))
    view = sx.ExposureView(usage)
    timed("Counting its edges, which sorts", lambda: sx.count_edges(view), sort)
    rows = np.random.default_rng(0).choice(usage.row, 2000).tolist()
    for listed in (view.in_edges, view.out_edges):
        label = f"{listed.__name__} of {len(rows):,} reviews"
        edges, seconds = timed(label, lambda listed=listed: sum(len(listed(x)) for x in rows))
        print(f"    {edges / seconds:,.0f} edges a second")


def read_each_edge(graph):
    kind, weight = graph.GetAttrIndE("kind"), graph.GetAttrIndE("weight")
    for edge in graph.Edges():
        edge.GetSrcNId(), edge.GetDstNId()
        graph.GetIntAttrIndDatE(edge.GetId(), kind), graph.GetFltAttrIndDatE(edge.GetId(), weight)


def time_network(usage):
    print(f"A SNAP network of {len(usage):,} reviews and {sx.count_edges(usage):,} edges")
    network, _ = timed("Building", lambda: sx.ExposureNetwork(usage))
    _, peer = timed("Peer: reading each edge", lambda: read_each_edge(network.graph))
    timed("network_features", lambda: sx.network_features(network), peer)
    last, convention = int(usage.row[-1]), usage.names[0]
    timed("propagation, first call", lambda: propagation(network, last, convention), peer)
    timed("propagation, next call", lambda: propagation(network, last, convention))
    timed("A 30-day window", lambda: network.where(pl.col("gap") <= 30 * 86_400), peer)
    graph = network.graph
    timed("propagation, while the graph is held", lambda: propagation(network, last, convention))
    graph.DelEdge(0)
    graph.DelNode(int(usage.row[len(usage) // 2]))
    timed("network_features after deletions", lambda: sx.network_features(network), peer)


def time_extractor(usage):
    usage = usage.subset(np.arange(len(usage)) < 10_000)
    print(f"Counting a page's uses, for {len(usage):,} reviews and {len(usage.names)} conventions")
    view, aggregate = sx.ExposureView(usage), sx.Aggregate(how="sum")
    _, peer = timed("Peer: the nine alone", lambda: sx.network_features(view))
    timed("With an Aggregate", lambda: sx.network_features(view, extra={"x": aggregate}), peer)
    timed("With an extractor", lambda: sx.network_features(view, extra={"x": exposers}), peer)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("file", nargs="?", help="a log with text, for the SNAP network")
    parser.add_argument("--scale", type=float, default=1, help="of the paper's size")
    arguments = parser.parse_args()
    frame = paper_frame(arguments.scale)
    usage = sx.usage_from_columns(frame, convention_names(frame))
    time_view(usage)
    if arguments.file:
        usage = sx.find_usage(arguments.file, sx.PAPER_CONVENTIONS)
    else:
        usage = usage.subset(np.arange(len(usage)) < len(usage) // 10)
    time_extractor(usage)
    if snap_is_installed():
        time_network(usage)


if __name__ == "__main__":
    main()
