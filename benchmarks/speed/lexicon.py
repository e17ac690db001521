"""Matching many terms in RateBeer eight times over, against polars' `extract_many`.

The peer finds the same words as plain substrings, with no boundaries and no table of uses.
"""

import time

import polars as pl

import snapexposure as sx
from benchmarks.real_logs import real_log

COPIES = 8


def repeated(reviews):
    frames = [
        reviews.frame.drop("row").with_columns(pl.col("user", "product") + f" {copy}")
        for copy in range(COPIES)
    ]
    return sx.read_reviews(pl.concat(frames), progress=False)


def common_phrases(reviews, count):
    words = reviews.frame["text"].str.to_lowercase().str.extract_all(r"[a-z]+ [a-z]+").explode()
    counts = words.drop_nulls().value_counts().sort("count", "text", descending=True)
    return counts["text"].head(count).to_list()


def cpu_seconds(task, *arguments, **options):
    start = time.process_time()
    result = task(*arguments, **options)
    return result, time.process_time() - start


def main():
    path = real_log("ratebeer.csv.gz")
    if path is None:
        return
    once = sx.read_reviews(path, progress=False)
    words = sx.common_words(once, top=10_000)
    common = list(words.names[:1_000])
    phrases = common_phrases(once, 1_000)
    lexicons = {
        "1,000 words": (words[:1_000], common),
        "1,000 roots": (common, common),
        "10 names of 100 roots": ({f"kind {at}": common[at::10] for at in range(10)}, common),
        "10,000 words": (words, list(words.names)),
        "1,000 phrases": (phrases, phrases),
    }
    reviews = repeated(once)
    text = reviews.frame["text"]
    print(f"{len(reviews):,} reviews. Times are CPU seconds.")
    for name, (conventions, terms) in lexicons.items():
        _, peer = cpu_seconds(text.str.extract_many, terms, ascii_case_insensitive=True)
        usage, ours = cpu_seconds(sx.find_usage, reviews, conventions, progress=False)
        held = sum(row.nbytes for row in usage.marks.rows)
        print(
            f"{name}: {ours:.1f} s, {ours / peer:.1f} times extract_many's {peer:.1f} s; "
            f"{usage.counts()['reviews'].sum():,} uses held in {held / 1e6:.0f} MB"
        )


if __name__ == "__main__":
    main()
