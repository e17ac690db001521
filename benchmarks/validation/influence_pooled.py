"""Whether wording spreads at all on a real log: its commonest words, singly and pooled."""

import argparse

import polars as pl

import snapexposure as sx
from snapexposure.output.display import text_table


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", help="a review log with text")
    parser.add_argument("--words", type=int, default=150, help="how many (default: 150)")
    arguments = parser.parse_args()
    reviews = sx.read_reviews(arguments.file)
    words = reviews.frame["text"].str.to_lowercase().str.extract_all(r"\pL+").list.unique()
    counts = words.filter(words.list.len() > 0).explode().value_counts()
    commonest = counts.sort("count", "text", descending=True)["text"][: arguments.words]
    influence = sx.influence_test(sx.find_usage(reviews, map(sx.Convention.word, commonest)))
    table, pooled = influence.to_frame(), influence.pooled()
    print(text_table(table.group_by("verdict").agg(words=pl.len()).sort("verdict")))
    print(f"Median closeness effect: {table['effect'].median():.3f}\n\n{pooled}\n")
    print(text_table(pooled.curve()))


if __name__ == "__main__":
    main()
