"""A log's common words."""

import re
from collections import Counter

import polars as pl
import pytest

import snapexposure as sx


def reviews_of(texts, products="p"):
    columns = {"user": None, "product": products, "time": range(1, len(texts) + 1), "text": texts}
    return sx.read_reviews(pl.DataFrame(columns))


def test_the_words_and_counts_are_those_of_plain_counting():
    reviews = sx.simulate_reviews(600)
    texts = reviews.frame["text"]
    counts = Counter(word for text in texts for word in set(re.findall(r"\w+", text.lower())))
    expected = sorted(counts.items(), key=lambda pair: (-pair[1], pair[0]))[:30]
    words = sx.common_words(reviews, top=30)
    assert words.to_frame().select("convention", "reviews").rows() == expected
    assert sx.find_usage(reviews, words).counts()["convention", "reviews"].rows() == expected
    assert sx.find_usage(reviews, words[:2]).names == words.names[:2]


def test_any_script():
    texts = ["Пиво 12", "ПИВО, 好喝", "很好 don\u2019t", "İyi Don't\nखुश", None]
    found = dict(sx.common_words(reviews_of(texts)).to_frame()["convention", "reviews"].rows())
    assert found == {"пиво": 2, "好": 2, "don't": 2, "喝": 1, "很": 1, "İyi": 1, "खुश": 1}


def test_excluded_words_make_room_for_others():
    reviews = reviews_of(["a creamy head", "a creamy head", "a nose"])
    assert sx.common_words(reviews, top=2, exclude={"x": ["cream*", "A:"]}).names == (
        "head",
        "nose",
    )


def test_ordinary_words_are_those_of_every_product():
    reviews = reviews_of(["the stout"] * 20 + ["the lager"] * 20, ["s"] * 20 + ["l"] * 20)
    assert sx.common_words(reviews).ordinary(1).names == ("the",)


def test_a_sample_does_not_depend_on_the_order_of_the_file():
    frame = sx.simulate_reviews(1_000).frame.drop("row").with_columns(pl.col("time").dt.date())
    words = [
        sx.common_words(sx.read_reviews(rows), top=9, max_reviews=300)
        for rows in (frame, frame.reverse())
    ]
    assert 200 < words[0].n_reviews < 400
    assert words[0].to_frame().equals(words[1].to_frame())


def test_a_log_with_no_word_is_refused():
    with pytest.raises(sx.DataError, match="needs some words"):
        sx.common_words(reviews_of(["12 !", "3"]))
