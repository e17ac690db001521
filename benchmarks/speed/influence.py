"""The contagion test: conventions and numbers at the paper's size, a vocabulary, and Ciao's ties.

    python -m benchmarks.speed.influence [--words 1000]

The peers are one sort of the same reviews, and along ties, DuckDB's range join.
"""

import argparse

import numpy as np
import polars as pl

import snapexposure as sx
from benchmarks.measuring import cost_of
from benchmarks.paper_shape import convention_names, paper_frame
from benchmarks.real_logs import real_log
from benchmarks.speed.edits import WINDOW, ciao_tables, range_join

NUMBERS = [f"number {number}" for number in range(10)]
TIMES_OVER = 8


def load_kernels():
    reviews = sx.simulate_reviews(3_000, text=False, daily=True, friends=5)
    view = sx.ExposureView(reviews.usage()).with_ties(reviews.friends)
    for outcome in (None, "rating"):
        for along in ("product", "tie"):
            sx.influence_test(view, outcome=outcome, along=along)


def paper_sized(count):
    """That many conventions, and as many numbers."""
    load_kernels()
    frame, rng = paper_frame(), np.random.default_rng(0)
    frame = frame.with_columns(
        pl.Series(name, rng.normal(size=len(frame))) for name in NUMBERS[:count]
    )
    return sx.usage_from_columns(frame, convention_names(frame)[:count], keep=NUMBERS[:count])


def two_days():
    load_kernels()
    frame, row = paper_frame().head(100_000), pl.int_range(pl.len())
    frame = frame.with_columns(user=row, product=1, time=10**9 + 86_400 * (row % 2))
    return sx.usage_from_columns(frame, convention_names(frame))


def vocabulary(path, count):
    load_kernels()
    reviews = sx.read_reviews(path)
    frame = reviews.frame.drop("row")
    repeated = pl.concat(
        frame.with_columns(pl.col("user", "product") + f" {n}") for n in range(TIMES_OVER)
    )
    return sx.find_usage(repeated, sx.common_words(reviews, top=count))


def ciao(log, trust):
    load_kernels()
    return sx.read_reviews(log), pl.read_parquet(trust)


def sort(usage):
    np.lexsort((usage.time, usage.product))


def conventions(usage):
    sx.influence_test(usage)


def numbers(usage):
    sx.influence_test(usage, outcome=usage.kept.columns)


def along_ties(prepared):
    reviews, friends = prepared
    view = sx.ExposureView(reviews).with_ties(friends, window=WINDOW)
    sx.influence_test(view, outcome="rating", along="tie")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument(
        "--words", type=int, default=1_000, help="in the vocabulary (default: 1000)"
    )
    n_words = parser.parse_args().words
    print(f"The paper's size, one sort: {cost_of(sort, paper_sized, 1)}")
    for count in (1, len(NUMBERS)):
        of_words, of_numbers = (cost_of(job, paper_sized, count) for job in (conventions, numbers))
        print(f"{count} conventions: {of_words}")
        print(f"{count} numbers: {of_numbers}; {of_numbers.seconds / of_words.seconds:.2f} of that")
    print(f"100,000 reviews of one product on two days: {cost_of(conventions, two_days)}")
    if path := real_log("ratebeer.csv.gz"):
        cost = cost_of(conventions, vocabulary, path, n_words)
        print(f"{n_words:,} words in RateBeer {TIMES_OVER} times over: {cost}")
    files = real_log("ciao.parquet"), real_log("ciao-trust.parquet")
    if all(files):
        peer, ours = cost_of(range_join, ciao_tables, *files), cost_of(along_ties, ciao, *files)
        print(f"Ciao, DuckDB's range join: {peer}")
        print(f"Ciao, ratings along ties: {ours}; {ours.seconds / peer.seconds:.2f} of DuckDB")


if __name__ == "__main__":
    main()
