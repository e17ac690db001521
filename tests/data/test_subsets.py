"""The researcher's own columns and subsets."""

from dataclasses import replace
from datetime import date, datetime, timezone

import numpy as np
import pandas as pd
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import snapexposure as sx

FLAGS = [1, 0, 1, 1, 0, 1]


@pytest.fixture(params=["reviews", "usage"])
def log(request):
    reviews = sx.example_reviews()
    return reviews if request.param == "reviews" else sx.find_usage(reviews, ["cream"])


def rows(log):
    return log.to_frame()["row"].to_list()


@pytest.mark.parametrize(
    "keep",
    [
        FLAGS,
        np.array(FLAGS),
        np.array(FLAGS, bool),
        np.array(FLAGS, float),
        pl.Series(FLAGS, dtype=pl.Int8),
        pl.Series([True, None, True, True, False, True]),
        pd.Series(FLAGS),
        pd.Series([True, None, True, True, False, True], dtype="boolean"),
        pl.col("rating") != 3,
    ],
)
def test_every_kind_of_mask_chooses_the_same_reviews(log, keep):
    assert_frame_equal(log.filter(keep).to_frame(), log.to_frame()[[0, 2, 3, 5]])


@pytest.mark.parametrize(
    "since", [date(2020, 1, 5), datetime(2020, 1, 5), datetime(2020, 1, 5, tzinfo=timezone.utc)]
)
def test_a_date_needs_no_zone(log, since):
    assert rows(log.filter(pl.col("time") >= since)) == [4, 5]


@pytest.mark.parametrize(
    ("keep", "cause"),
    [
        ([0, 1, 2, 3, 4, 5], "not positions"),
        ([0, 1], "each of the 6 reviews"),
        (pl.col("rating"), "true or false"),
        (pl.col("style") == "stout", "keep="),
        ("rating > 3", "got str"),
        (None, "got NoneType"),
        (pl.col("row", "rating") > 1, "one column"),
    ],
)
def test_what_is_no_mask_is_refused(log, keep, cause):
    with pytest.raises(sx.DataError, match=cause):
        log.filter(keep)


def test_a_usage_is_filtered_by_its_conventions_and_keeps_their_bits():
    usage = sx.find_usage(sx.example_reviews(), ["cream", "A:"]).filter(pl.col("cream"))
    assert usage.uses("A:").tolist() == [False, False, True, False]


def test_the_uses_column_is_a_mask_of_the_feature_matrix():
    features = sx.exposure_features(sx.find_usage(sx.example_reviews(), ["cream"]))
    frame = features.to_frame()
    expected = frame.filter(uses=1).select(sx.FEATURE_NAMES).to_numpy()
    np.testing.assert_array_equal(features.matrix("cream", frame["uses"].to_numpy()), expected)


def test_filtered_and_split_simulations_keep_their_truth():
    for part in sx.simulate_reviews(300).filter(pl.col("rating") > 3).split():
        found = sx.find_usage(part, part.conventions)
        np.testing.assert_array_equal(found.bits, part.usage().bits)


def test_join_by_user_product_and_row(log):
    joined = (
        log.join(
            pd.DataFrame({"user": ["bob", "ann", "zed", None], "age": [1, 2, 3, 4]}), on="user"
        )
        .join(pl.DataFrame({"product": ["lager"] * 2, "pale": True}), on="product")
        .join(pl.DataFrame({"row": [5.0, 0.0], "note": ["last", "first"]}).lazy(), on="row")
    )
    assert joined.to_frame().select("row", "age", "pale", "note").rows() == [
        (0, 2, None, "first"),
        (1, 1, None, None),
        (2, 2, True, None),
        (3, None, None, None),
        (4, 1, True, None),
        (5, 1, None, "last"),
    ]
    assert rows(joined.filter(pl.col("age") == 1).filter(pl.col("pale"))) == [4]


def test_joined_ids_mean_what_they_mean_in_the_log():
    frame = pl.DataFrame({"user": ["007", "7", None], "product": "p", "time": [1, 2, 3]})
    ages = pl.DataFrame({"user": [7.0, None, float("nan")], "age": [30, 40, 50]})
    assert sx.read_reviews(frame).join(ages, on="user").frame["age"].to_list() == [None, 30, None]


@pytest.mark.parametrize(
    ("table", "on", "cause"),
    [
        ({"user": ["ann", "ann"], "age": [1, 2]}, "user", "disagree for {'user': 'ann'}"),
        ({"user": ["ann"], "rating": [1]}, "user", "already have 'rating'"),
        ({"user": ["ann"], "length": [1]}, "user", "'length'"),
        ({"name": ["ann"], "age": [1]}, "user", "The table has: name, age"),
        ({"name": ["ann"], "age": [1]}, "name", "The reviews have"),
    ],
)
def test_a_join_that_would_lose_or_repeat_something_is_refused(log, table, on, cause):
    with pytest.raises(sx.DataError, match=cause):
        log.join(pl.DataFrame(table), on=on)


def test_subgroups_cover_the_chosen_reviews_once():
    homes = pl.DataFrame({"user": ["ann", "bob"], "home": ["PL", "NO"]})
    log = sx.example_reviews().join(homes, on="user").log
    found = log.subgroups(pl.col("row") != 4, "home")
    assert found.labels.to_list() == ["NO", "PL", None]
    assert found.code.tolist() == [1, 0, 1, 2, -1, 0]
    with pytest.raises(sx.DataError, match="among chooses no review"):
        log.subgroups(pl.col("row") > 9, None)


def test_an_unsorted_frame_gives_the_same_features():
    reviews = sx.example_reviews()
    shuffled = sx.Reviews(reviews.frame.reverse(), reviews.audit)
    assert_frame_equal(shuffled.frame, reviews.frame)


@pytest.mark.parametrize(
    "damage",
    [
        lambda frame: frame.drop("text"),
        lambda frame: pl.concat([frame, frame]),
        lambda frame: frame.with_columns(product=None),
        lambda frame: frame.with_columns(time=1),
        lambda frame: frame.with_columns(rating=pl.lit("good")),
        lambda frame: frame.to_pandas(),
    ],
)
def test_reviews_refuse_a_frame_that_is_not_clean(damage):
    reviews = sx.example_reviews()
    with pytest.raises(sx.DataError, match="read_reviews"):
        sx.Reviews(damage(reviews.frame), reviews.audit)


def test_a_usage_that_kernels_would_misread_is_refused():
    usage = sx.find_usage(sx.example_reviews(), ["cream"])
    for change in [
        {"time": usage.time[::-1]},
        {"user": usage.user + 1},
        {"product": usage.product - 1},
        {"length": usage.length[:3]},
        {"bits": usage.bits[:, :0]},
    ]:
        with pytest.raises(sx.DataError):
            replace(usage, **change)


@pytest.fixture(params=["reviews", "usage"])
def reversed_log(request):
    """A frame that is not in time order, and its log."""
    frame = sx.example_reviews().frame.drop("row").reverse()
    reviews = sx.read_reviews(frame)
    return frame, reviews if request.param == "reviews" else sx.find_usage(reviews, ["cream"])


def test_a_bare_mask_is_refused_where_file_and_time_order_differ(reversed_log):
    frame, log = reversed_log
    liked = frame["rating"] >= 4
    for mask in (liked, liked.to_numpy(), liked.to_pandas(), liked.to_list()):
        with pytest.raises(sx.DataError, match=r"what order.*np\.flatnonzero"):
            log.filter(mask)
    by_row = log.filter(pl.col("row").is_in(np.flatnonzero(liked)))
    in_time_order = log.filter(pl.lit(log.to_frame()["rating"] >= 4))
    assert rows(by_row) == rows(in_time_order) == rows(log.filter(pl.col("rating") >= 4))


def test_a_subgroup_takes_no_bare_values_of_unknown_order(reversed_log):
    frame, _ = reversed_log
    usage = sx.find_usage(frame, ["cream"])
    for options in ({"among": frame["rating"] >= 4}, {"by": frame["product"]}):
        with pytest.raises(sx.DataError, match="what order"):
            sx.fit_adoption(usage, **options)


@pytest.mark.parametrize("analysis", ["fit_adoption", "evaluate_adoption", "influence_test"])
def test_a_subgroup_may_not_read_the_outcome(analysis):
    usage = sx.find_usage(sx.example_reviews(), ["cream", "rating"])
    for options in [
        {"among": pl.col("cream") | (pl.col("row") % 2 == 0)},
        {"among": pl.col("cream").any().over("user")},
        {"among": pl.any_horizontal(pl.col(pl.Boolean))},
        {"by": "cream"},
        {"by": pl.col("uses rating")},
    ]:
        with pytest.raises(sx.DataError, match="by their outcome"):
            getattr(sx, analysis)(usage, **options)
    assert len(usage.subgroups(pl.col("rating") >= 4, None)) == 1


@pytest.mark.parametrize(
    "keep",
    [
        pl.col("time") >= 2010,
        pl.col("time").is_between(2010, 2012),
        pl.col("time").dt.date().is_in([2010]),
        pl.col("time") - pl.col("time").min() < 86_400,
        pl.col("time") + 86_400 > datetime(2010, 1, 1),
        pl.col("rating") > date(2010, 1, 1),
    ],
)
def test_a_time_is_never_compared_with_a_number(log, keep):
    with pytest.raises(sx.DataError, match=r"plain number|could not be worked out"):
        log.filter(keep)


def test_a_date_joins_the_same_day_however_it_is_typed(log):
    days = log.to_frame().select("row", day=pl.col("time").dt.date())
    weather = days.select("day", rain=pl.col("row") * 2)
    for ours in (days, days.with_columns(pl.col("day").cast(pl.String))):
        for table in (weather, weather.to_pandas()):
            joined = log.join(ours, on="row").join(table, on="day")
            assert joined.to_frame()["rain"].to_list() == [0, 2, 4, 6, 8, 10]


def test_a_join_in_which_no_key_matches_is_refused(log):
    with pytest.raises(sx.DataError, match=r"No key.*user = 'ann'.*user = 'ANN'"):
        log.join(pl.DataFrame({"user": ["ANN"], "age": [30]}), on="user")
