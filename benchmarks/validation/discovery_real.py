"""What discovery lists on real logs, and on the same logs with their times shuffled."""

import argparse
from pathlib import Path

import polars as pl

import snapexposure as sx

TRENDS = ("take-off", "rising", "falling")


def first(table):
    return ", ".join(table["convention"].head(5))


def placebo_terms(reviews, trend, seed):
    shuffled = reviews.frame.drop("row").with_columns(pl.col("time").shuffle(seed))
    found = sx.discover_conventions(shuffled, trend=trend, progress=False)
    return len(found) + len(found.newcomer_terms())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--shuffles", type=int, default=3, help="for each trend (default: 3)")
    arguments = parser.parse_args()
    seeds = range(1_000, 1_000 + arguments.shuffles)
    print(
        "| Log | Repeats | Trend | Main list | Apart | Terms in each shuffle |\n" + "|---" * 6 + "|"
    )
    for path in arguments.files:
        reviews = sx.read_reviews(path, progress=False)
        for trend in TRENDS:
            found = sx.discover_conventions(reviews, trend=trend, progress=False)
            lists = f"{first(found.to_frame())} | {first(found.newcomer_terms())}"
            placebo = [placebo_terms(reviews, trend, seed) for seed in seeds]
            print(
                f"| {path.name} | {found.repeat_share:.0%} | {trend} | {lists} | {placebo} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
