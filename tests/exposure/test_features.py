"""Both engines against the brute-force oracle, the worked example and each other."""

import naive
import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from logs import CONVENTIONS, logs, rules, usage_of
from polars.testing import assert_frame_equal

import snapexposure as sx


@pytest.fixture(scope="module", params=["sweep", "network"])
def engine(request):
    if request.param == "sweep":
        return sx.exposure_features
    request.getfixturevalue("snap")
    return lambda usage, rule=None, **options: sx.network_features(
        sx.ExposureNetwork(usage, rule=rule or sx.ExposureRule()), **options
    )


def by_key(features):
    return {(row, name): values for row, name, _, *values in features.to_frame().iter_rows()}


def assert_close(found, expected):
    keys = list(expected)
    np.testing.assert_allclose([found[k] for k in keys], [expected[k] for k in keys], atol=1e-11)


def test_worked_example(engine, inputs):
    usage = sx.find_usage(inputs / "worked.csv", ["A:", "cream"])
    found = engine(usage, rule=sx.ExposureRule(page_size=2)).to_frame().sort("row", "convention")
    expected = pl.read_csv(inputs / "worked.features.csv")
    assert_frame_equal(found, expected, check_dtypes=False, rel_tol=0, abs_tol=1e-11)


@given(logs(), rules, st.sampled_from(["causal", "causal", "paper"]))
def test_agrees_with_brute_force(engine, reviews, rule, protocol):
    found = by_key(engine(usage_of(reviews), rule=sx.ExposureRule(**rule), protocol=protocol))
    expected = naive.features(reviews, CONVENTIONS, paper=protocol == "paper", **rule)
    assert found.keys() == expected.keys()
    assert_close(found, expected)


@given(logs(), logs(), rules, st.data())
def test_the_future_and_own_text_change_nothing(engine, reviews, others, rule, data):
    review = data.draw(st.sampled_from(reviews))
    past = [r for r in reviews if r.time < review.time]
    future = [r for r in reviews if r.time >= review.time]
    start = min(r.time for r in others)
    other_future = [r._replace(time=r.time - start + review.time) for r in others]
    rewritten = review._replace(uses=set(CONVENTIONS) - review.uses)
    rule = sx.ExposureRule(**rule)
    before = by_key(engine(usage_of([review, *past, *future]), rule=rule))
    after = by_key(engine(usage_of([rewritten, *past, *other_future]), rule=rule))
    assert_close(after, {key: values for key, values in before.items() if key[0] <= len(past)})


@given(logs(), rules, st.data())
def test_row_order_and_ids_change_nothing(engine, reviews, rule, data):
    order = data.draw(st.permutations(range(len(reviews))))
    new = {"007": "z", "7": "y", "NA": "x", None: None, "p": "3", "q": "2", "r": "1"}
    shuffled = [reviews[i] for i in order]
    renamed = [r._replace(user=new[r.user], product=new[r.product]) for r in shuffled]
    rule = sx.ExposureRule(**rule)
    moved = by_key(engine(usage_of(renamed), rule=rule))
    restored = {(order[row], name): values for (row, name), values in moved.items()}
    assert_close(restored, by_key(engine(usage_of(reviews), rule=rule)))


def test_no_reviews_give_an_empty_table(engine, inputs):
    usage = sx.find_usage(inputs / "worked.csv", ["cream"])
    frame = engine(usage.filter(np.zeros(len(usage), bool))).to_frame()
    assert frame.shape == (0, 12)


@pytest.mark.usefixtures("snap")
def test_engines_agree_on_real_reviews(real_data):
    usage = sx.find_usage(real_data / "beeradvocate.json.gz", sx.PAPER_CONVENTIONS)
    traversed = sx.network_features(sx.ExposureNetwork(usage)).to_frame()
    assert len(traversed) == 24_690
    assert_frame_equal(traversed, sx.exposure_features(usage).to_frame(), rel_tol=0, abs_tol=1e-11)


@pytest.mark.parametrize(
    "options", [{"page_size": 0}, {"page_size": 2.5}, {"user_decay": -1}, {"product_decay": np.nan}]
)
def test_a_bad_rule_is_refused(options):
    with pytest.raises(sx.DataError, match=next(iter(options))):
        sx.ExposureRule(**options)
