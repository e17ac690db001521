"""The page calls a log's records what they are."""

import re

import polars as pl
import pytest
from report_pages import Page

import snapexposure as sx
from snapexposure.report.nouns import Nouns


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("A review of a product's reviews", "An entry of a branch's entries"),
        ("Products, and the user's last review", "Branches, and the user's last entry"),
        ("“review” in the column 'product'", "“review” in the column 'product'"),
        ("read_reviews, product_rate, product=x", "read_reviews, product_rate, product=x"),
    ],
)
def test_only_our_own_nouns_change(text, expected):
    assert Nouns("entry", "branch").reword(text) == expected


@pytest.mark.parametrize(("nouns", "noun"), [(None, "messages"), (("commit", "file"), "commits")])
def test_a_log_with_no_ratings_has_no_reviews_and_no_section_on_taste(nouns, noun, tmp_path):
    frame = sx.simulate_reviews(3000, n_conventions=2).frame.drop("row", "rating")
    frame = frame.with_columns(pl.col("text").str.replace_all("cream", "review"))
    report = sx.make_report(frame, ["A:", "review"], nouns=nouns, common_words=4, skip="settings")
    page = Page(report, tmp_path)
    assert page.sections == ["conventions", "adoption", "contagion", "diffusion", "log"]
    assert page.text.count("The log has no ratings") == 1
    assert f"3,000 {noun} by" in page.text
    assert "“review”" in page.text
    assert (
        re.findall(r".{20}\b(?<!Advocate )[Rr]eviews\b", page.text + "".join(page.images.values()))
        == []
    )


@pytest.mark.parametrize("nouns", ["commit", ["commit"], ["commit", " "], [1, 2]])
def test_nouns_are_two_words(nouns):
    with pytest.raises(sx.DataError, match="two singular words"):
        sx.make_report(sx.example_reviews(), nouns=nouns)
