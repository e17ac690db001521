"""Features of edited views: along Ciao's real ties, and on a simulated log of the paper's size.

    python -m benchmarks.speed.edits [--scale 1]

On Ciao the peer is DuckDB's range join, which gives only the mean rating of each review's friends
in the 30 days before it. Ours is that mean and the nine features, for "rated 4 or more".
"""

import argparse
from datetime import timedelta

import numpy as np
import polars as pl

import snapexposure as sx
from benchmarks.measuring import cost_of
from benchmarks.paper_shape import convention_names, paper_frame
from benchmarks.real_logs import real_log

WINDOW = timedelta(days=30)
RANGE_JOIN = """
    SELECT r.row, avg(x.rating) AS mean
    FROM reviews r
    JOIN friends f ON f.user = r.user AND f.user <> f.friend
    JOIN reviews x ON x.user = f.friend AND x.time < r.time AND x.time >= r.time - INTERVAL 30 DAY
    GROUP BY r.row
"""


def ciao(log, trust):
    frame = pl.read_parquet(log).with_columns(liked=pl.col("rating") >= 4)
    usage = sx.usage_from_columns(frame, ["liked"])
    sx.network_features(sx.ExposureView(usage.filter(pl.col("row") < 3_000)))  # Loads the kernel.
    return usage, pl.read_parquet(trust)


def features_along_ties(prepared):
    usage, friends = prepared
    view = sx.ExposureView(usage).with_ties(friends, window=WINDOW)
    features = sx.network_features(view, extra={"friends": sx.Aggregate("rating", over="tie")})
    return features.extra_values["friends"].sum()


def ciao_tables(log, trust):
    import duckdb

    usage, friends = ciao(log, trust)
    time = pl.col("time").dt.replace_time_zone(None).dt.cast_time_unit("us")
    reviews = usage.review_frame().select("row", pl.col("user").cast(pl.Int32), time, "rating")
    database = duckdb.connect()
    for name, table in [("reviews", reviews), ("friends", friends.unique())]:
        database.from_arrow(table.to_arrow()).create(name)
    return database


def range_join(database):
    return database.sql(RANGE_JOIN).fetchnumpy()["mean"].sum()


def windowed(scale):
    frame = paper_frame(scale)
    usage = sx.usage_from_columns(frame, convention_names(frame))
    return sx.ExposureView(usage).where(pl.col("gap") <= WINDOW)


def reweighted(scale):
    return sx.ExposureView(windowed(scale).usage).with_weights(1 / pl.col("distance"))


def swept(view):
    sx.exposure_features(view.usage)


def features(view):
    sx.network_features(view)


def spreaders(view):
    sx.spreaders(view)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--scale", type=float, default=1, help="of the paper's size; 0 skips it")
    scale = parser.parse_args().scale
    files = real_log("ciao.parquet"), real_log("ciao-trust.parquet")
    if all(files):
        peer = cost_of(range_join, ciao_tables, *files)
        ours = cost_of(features_along_ties, ciao, *files)
        assert np.isclose(ours.result, peer.result), "The friends' mean ratings differ."
        print(f"Ciao, DuckDB's range join: {peer}")
        print(f"Ciao, the nine and that mean: {ours}; {ours.seconds / peer.seconds:.2f} of DuckDB")
    if scale:
        peer = cost_of(swept, windowed, scale)
        print(f"Simulated, the sweep of the unedited rule: {peer}")
        for label, job, prepare in [
            ("the nine with a 30-day window", features, windowed),
            ("the nine with new weights, and every edge", features, reweighted),
            ("spreaders on the page with that window", spreaders, windowed),
        ]:
            ours = cost_of(job, prepare, scale)
            print(f"Simulated, {label}: {ours}; {ours.seconds / peer.seconds:.1f} sweeps")


if __name__ == "__main__":
    main()
