"""Aggregates against sums over the oracle's edges."""

import math
from fractions import Fraction

import naive
import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from logs import CONVENTIONS, logs, rules, usage_of

import snapexposure as sx

HOWS = ("count", "sum", "mean", "weighted_mean")
EXTRA = {
    f"{column} {over} {how}": sx.Aggregate(column, over, how)
    for column in ("uses", "price")
    for over in ("user", "product")
    for how in HOWS
}
prices = st.sampled_from([None, None, math.nan, 0.0, 1.0, -2.5, 0.1, 1e17, 1e300])


def priced(reviews, values):
    table = pl.DataFrame({"price": pl.Series(values, dtype=pl.Float64)}).with_row_index("row")
    return usage_of(reviews).join(table, on="row")


def by_brute_force(edges, values, how):
    """The exact aggregate, and the size of its terms, which bounds the rounding."""
    known = [(values[x], w) for x, w in edges if values[x] is not None and values[x] == values[x]]
    pairs = [(Fraction(v), Fraction(w if how == "weighted_mean" else 1)) for v, w in known]
    if how == "count" or not pairs:
        return len(pairs), 0
    whole = 1 if how == "sum" else sum(w for _, w in pairs)
    return sum(v * w for v, w in pairs) / whole, sum(abs(v) * w for v, w in pairs) / whole


@settings(max_examples=30)
@given(logs(max_size=16), rules, st.data())
def test_aggregates_agree_with_brute_force(both_ways, reviews, rule, data):
    price = [data.draw(prices) for _ in reviews]
    features = sx.exposure_features(
        priced(reviews, price), rule=sx.ExposureRule(**rule), extra=EXTRA
    )
    frame, edges = features.to_frame(), naive.edges(reviews, **rule)
    assert frame.columns == ["row", "convention", "uses", *sx.FEATURE_NAMES, *EXTRA]
    for found in frame.filter(pl.col("convention") != CONVENTIONS[0]).iter_rows(named=True):
        uses = [float(found["convention"] in review.uses) for review in reviews]
        for name, one in EXTRA.items():
            into = [(x, w) for x, y, kind, w in edges if (y, kind) == (found["row"], one.over)]
            exact, size = by_brute_force(into, uses if one.column == "uses" else price, one.how)
            assert abs(found[name] - float(exact)) <= 1e-11 * size, name


def test_the_future_and_a_reviews_own_value_change_nothing():
    usage = sx.simulate_reviews(1500, daily=True, text=False).usage()
    price, cut = np.random.default_rng(0).normal(size=len(usage)), usage.time[900]
    tables = [
        sx.exposure_features(
            usage.join(pl.DataFrame({"row": usage.row, "price": values}), on="row"), extra=EXTRA
        ).matrix(usage.names[0], usage.time <= cut)
        for values in (price, np.where(usage.time < cut, price, 1e200))
    ]
    np.testing.assert_array_equal(*tables)


def test_the_mean_of_the_largest_floats_is_finite():
    reviews = [naive.Review("u", "p", 10**18 + gap, set()) for gap in range(4)]
    means = {name: one for name, one in EXTRA.items() if "price" in name and "mean" in name}
    features = sx.exposure_features(
        priced(reviews, [1.5e308] * 4), rule=sx.ExposureRule(user_decay=10), extra=means
    )
    np.testing.assert_allclose(features.matrix("amber")[1:, 9:], 1.5e308, rtol=1e-12)


@pytest.mark.parametrize(
    ("extra", "message"),
    [
        ({"x": sx.Aggregate("weight")}, "no numeric column 'weight'; there are: length, rating"),
        ({"x": sx.Aggregate(over="tie")}, "with_ties"),
        ({"x": sx.Aggregate(over="page")}, "'page' edges, and this log has only user and product"),
        ({"x": sx.Aggregate("price")}, "infinite"),
        ({"fan_out": sx.Aggregate()}, "already has a column"),
        ({"x": "mean"}, "must be an Aggregate or a function"),
        ([sx.Aggregate()], "extra must be"),
    ],
)
def test_a_bad_extra_is_refused(extra, message):
    usage = priced([naive.Review("u", "p", 10**18, set())], [math.inf])
    with pytest.raises(sx.DataError, match=message):
        sx.exposure_features(usage, extra=extra)


def test_extractors_follow_the_rule_and_keep_their_place(inputs, tmp_path):
    def exposers(network, review, convention):
        return sum(network.uses(e.source, convention) for e in network.in_edges(review, "product"))

    usage = sx.find_usage(inputs / "worked.csv", ["A:", "cream"])
    extra = {"slow": exposers, "fast": sx.Aggregate(how="sum")}
    options = {"rule": sx.ExposureRule(page_size=2), "extra": extra}
    frame = sx.exposure_features(usage, **options).to_frame()
    assert frame.columns[-2:] == ["slow", "fast"]
    assert frame["slow"].equals(frame["fast"])
    assert frame["slow"].max() >= 2
    sx.write_features(usage, tmp_path / "features.parquet", **options)
    assert pl.read_parquet(tmp_path / "features.parquet").equals(frame)
