"""What each kind of convention matches, and the two ways to build a usage."""

import re

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from review_files import DAY, HEADER, as_lines, write

import snapexposure as sx
from snapexposure import Convention


def log(texts):
    return pl.DataFrame({"user": "ann", "product": "p", "time": range(len(texts)), "text": texts})


@pytest.mark.parametrize(
    ("convention", "using", "others"),
    [
        ("cream", ["Creamy", "ice-cream", "CREAM"], ["scream", "écream", None]),
        ("no country", ["No country for"], ["piano country"]),
        ("A:", ["A:", "x A-", "(A - y", "A :"], ["IPA:", "a:", "A  :", "A"]),
        ("c++", ["C++!"], ["c", "abc++"]),
        ("#ipa", ["a #IPA", "a#ipa"], ["ipa"]),
        (":)", ["good:)"], [": )"]),
        (":", ["a:b"], ["a-b"]),
        ("a.b", ["a.b"], ["axb"]),
        ("好喝", ["很好喝的"], ["好"]),
        ("пиво", ["Пиво"], ["непиво"]),
        (Convention.word("cream"), ["Cream."], ["creamy"]),
        (Convention.word("c++"), ["c++11"], ["c"]),
        (Convention.label("Nose"), ["Nose: malt"], ["nose: malt"]),
        (Convention.regex(r"\d+ ?IBU", name="units"), ["60 IBU"], ["60 ibu"]),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_matching(convention, using, others):
    usage = sx.find_usage(log(using + others), [convention])
    assert usage.uses(usage.names[0]).tolist() == [True] * len(using) + [False] * len(others)


@given(
    st.lists(
        st.lists(st.sampled_from([*"AMSTé_1 :-\t", "cream", "Stick", "GRASS"]), max_size=8),
        max_size=10,
    )
)
def test_the_papers_conventions_match_as_in_pythons_re(pieces):
    texts = [f".{''.join(piece)}." for piece in [[], *pieces]]
    usage = sx.find_usage(log(texts), sx.PAPER_CONVENTIONS)
    assert usage.length.tolist() == list(map(len, texts))
    for name in usage.names:
        pattern = rf"\b{name[0]} ?[:-]" if name.endswith(":") else rf"(?i)\b{name}"
        assert usage.uses(name).tolist() == [bool(re.search(pattern, text)) for text in texts]


def test_any_iterable_of_conventions_and_any_names():
    names = [*(f"w{number}x" for number in range(100)), "text", "row", "^.*$", "*"]
    usage = sx.find_usage(log(names), iter(names))
    assert np.array_equal([usage.uses(name) for name in names[:-1]], np.eye(len(names))[:-1])


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (list, "No conventions"),
        (lambda: [" "], "needs some text"),
        (lambda: [Convention.word(7)], "needs some text"),
        (lambda: [Convention.label(":")], "needs some text"),
        (lambda: None, "string or a Convention"),
        (lambda: ["a", Convention.word("a")], "names must differ"),
        (lambda: [Convention.regex("(?<=a)b")], "not valid"),
        (lambda: [Convention("irony", None)], "no pattern"),
    ],
)
def test_bad_conventions(make, cause):
    with pytest.raises(sx.DataError, match=cause):
        sx.find_usage(log(["a"]), make())


def test_reviews_without_text_are_refused():
    frame = log(["a"]).drop("text")
    for source in (frame, sx.read_reviews(frame)):
        with pytest.raises(sx.DataError, match="needs each review's text"):
            sx.find_usage(source, "cream")


def test_reading_options_are_not_ignored_for_reviews_already_read():
    with pytest.raises(sx.DataError, match="already read"):
        sx.find_usage(sx.read_reviews(log(["a"])), "a", placeholder_users=["ann"])


def test_usage_from_columns_equals_matching(inputs, tmp_path):
    matched = sx.find_usage(inputs / "worked.csv", ["A:", "cream"])
    frame = sx.read_reviews(inputs / "worked.csv").frame.hstack(matched.to_frame()["A:", "cream"])
    frame.write_csv(tmp_path / "flags.csv")
    frame.write_parquet(tmp_path / "flags.parquet")
    numbers = frame.with_columns(pl.col("A:").cast(pl.Int8), pl.col("cream").cast(pl.Float32))
    for source in (frame, numbers.to_pandas(), tmp_path / "flags.csv", tmp_path / "flags.parquet"):
        usage = sx.usage_from_columns(source, ["A:", "cream"])
        assert usage.to_frame().equals(matched.to_frame())
        assert usage.conventions == (Convention("A:", None), Convention("cream", None))


def test_rows_that_differ_in_a_flag_are_not_duplicates(tmp_path):
    record = {"user": "ann", "product": "p", "time": DAY}
    lines = as_lines([record, {**record, "score": True}, {**record, "score": "Yes"}])
    usage = sx.usage_from_columns(write(tmp_path, lines), "score")
    assert usage.uses("score").tolist() == [False, True]
    assert (usage.audit.duplicates, usage.audit.has_rating) == (1, False)


def test_missing_flags_are_false():
    frame = pd.DataFrame({"user": "a", "item": "p", "time": [1, 2], "hop": [np.nan, True]})
    assert sx.usage_from_columns(frame, ["hop"]).uses("hop").tolist() == [False, True]


@pytest.mark.parametrize(("name", "cause"), [("rating", "it holds '4'"), ("hop", "named 'hop'")])
def test_bad_flag_columns(tmp_path, name, cause):
    with pytest.raises(sx.DataError, match=cause):
        sx.usage_from_columns(write(tmp_path, f"{HEADER}ann,p,{DAY},a,4\n"), [name])
