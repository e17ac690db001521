from datetime import time

import naive
import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.linear_model import LogisticRegression

import snapexposure as sx

PLAIN = {"habit": 0, "product_effect": 0, "contagion": 0, "base_rate": 0.3, "n_conventions": 1}


def plain(n_reviews=20_000, **changes):
    """One convention with no cause but the ones asked for."""
    return sx.simulate_reviews(n_reviews, **{**PLAIN, **changes}, text=False, innovations=0)


def with_uses(reviews):
    return reviews.frame.with_columns(uses=reviews.truth["A:"].cast(pl.Float64))


def likeness(reviews, owner, lag=1):
    """The correlation between an owner's reviews that are ``lag`` apart."""
    pairs = with_uses(reviews).with_columns(last=pl.col("uses").shift(lag).over(owner))
    return pairs.drop_nulls("last").select(pl.corr("uses", "last")).item()


def test_the_text_holds_exactly_the_planted_terms():
    reviews = sx.simulate_reviews(5_000, n_conventions=10, innovations=12)
    usage = sx.find_usage(reviews, reviews.conventions + reviews.innovations)
    assert len(usage.names) == 22
    for name in usage.names:
        assert usage.uses(name).any()
        assert usage.uses(name).tolist() == reviews.truth[name].to_list()
    assert reviews.usage().to_frame().equals(usage.to_frame()[:, :16])


def test_a_seed_fixes_the_log_and_text_changes_nothing_else():
    first, again, other = (sx.simulate_reviews(500, rng=seed) for seed in (1, 1, 2))
    assert first.frame.equals(again.frame)
    assert not first.frame.equals(other.frame)
    silent = sx.simulate_reviews(500, rng=1, text=False)
    assert silent.frame.drop("text").equals(first.frame.drop("text"))
    assert silent.truth.equals(first.truth)


def test_a_generator_is_recorded_as_a_seed_that_repeats_the_log():
    drawn = sx.simulate_reviews(200, rng=np.random.default_rng(5))
    assert sx.simulate_reviews(200, rng=drawn.settings.seed).frame.equals(drawn.frame)


@settings(max_examples=25)
@given(
    n_reviews=st.integers(1, 300),
    n_ids=st.integers(1, 5),
    daily=st.booleans(),
    parties=st.sampled_from([0, 1]),
    seed=st.integers(0, 99),
)
def test_any_small_log_is_whole_and_in_order(n_reviews, n_ids, daily, parties, seed):
    reviews = sx.simulate_reviews(
        n_reviews,
        n_users=n_ids,
        n_products=n_ids,
        daily=daily,
        tasting_parties=parties,
        growth=10,
        product_drift=1,
        batch_effect=1,
        rng=seed,
    )
    assert reviews.frame["row"].to_list() == list(range(n_reviews))
    assert reviews.truth["row"].equals(reviews.frame["row"])
    assert not reviews.frame.select("user", "product", "time").is_duplicated().any()
    assert not daily or (reviews.frame["time"].dt.time() == time(0)).all()


def test_contagion_acts_on_product_exposure_as_defined_even_with_ties():
    reviews = plain(6_000, n_products=600, daily=True, growth=10, contagion=1.5)
    exposures, uses = [], []
    for page in with_uses(reviews).partition_by("product"):
        used = page["uses"].to_numpy()
        log = [naive.Review(None, "", moment, ()) for moment in page["time"].to_physical()]
        weights = np.zeros((len(log), len(log)))
        for source, target, _, weight in naive.edges(log[:40]):
            weights[target, source] = weight
        exposures += list(weights @ used / weights.sum(axis=1).clip(1e-300))[:40]
        uses += list(used)[:40]
    fit = LogisticRegression().fit(np.c_[exposures], uses)
    assert fit.coef_.item() == pytest.approx(1.5, abs=0.2)
    assert fit.intercept_.item() == pytest.approx(np.log(0.3 / 0.7), abs=0.12)


def test_without_causes_uses_are_independent():
    reviews = plain()
    assert reviews.truth["A:"].mean() == pytest.approx(0.3, abs=0.01)
    assert abs(likeness(reviews, "user")) < 0.02
    assert abs(likeness(reviews, "product")) < 0.02


@pytest.mark.parametrize(
    ("changes", "owner", "lasts"),
    [
        ({"habit": 1.5}, "user", True),
        ({"product_effect": 1.5}, "product", True),
        ({"habit": 2, "homophily": 3}, "product", True),
        ({"product_drift": 1.5, "drift_days": 60}, "product", False),
        ({"batch_effect": 1.5}, "product", False),
        ({"tasting_parties": 0.8}, "product", False),
    ],
)
def test_each_cause_makes_the_right_reviews_alike(changes, owner, lasts):
    reviews = plain(**changes)
    assert likeness(reviews, owner) > 0.1
    assert (likeness(reviews, owner, lag=30) > 0.1) == lasts


def test_trend_and_growth_have_their_stated_sizes():
    frame = with_uses(plain(40_000, n_products=1, trend=2, growth=2, rng=1))
    years = frame.group_by(year=pl.col("time").dt.year()).agg(pl.len(), pl.mean("uses"))
    year, count, rate = years.sort("year").tail(-1).to_numpy().T
    assert np.polyfit(year, np.log(count), 1)[0] == pytest.approx(0.2, abs=0.02)
    span = (frame["time"].max() - frame["time"].min()).days / 365
    assert span * np.polyfit(year, np.log(rate / (1 - rate)), 1)[0] == pytest.approx(2, abs=0.2)


def test_turnover_shortens_careers():
    def career(reviews):
        days = pl.col("time").dt.epoch("d").std()
        return reviews.frame.group_by("user").agg(days)["time"].median()

    assert career(plain(cohort_turnover=3)) < career(plain()) / 2


def test_activity_is_heavy_tailed():
    frame = plain().frame
    for owner in ("user", "product"):
        counts = frame[owner].value_counts()["count"]
        assert counts.max() > 10 * counts.median()


def test_innovations_start_when_they_say():
    reviews = sx.simulate_reviews(text=False)
    for name, start in reviews.innovation_starts.items():
        assert reviews.frame.filter(reviews.truth[name])["time"].min() >= start
    assert "simulated" in repr(reviews)


@pytest.mark.parametrize(
    "option",
    [
        {"n_reviews": 0},
        {"n_reviews": 10**13},
        {"n_users": 2.5},
        {"n_conventions": 11},
        {"innovations": 13},
        {"contagion": {"foam": 1}},
        {"contagion": "strong"},
        {"base_rate": 1},
        {"habit": float("nan")},
        {"taste_change": -1},
        {"rng": -1},
    ],
)
def test_bad_options_are_refused(option):
    with pytest.raises(sx.DataError, match=f"{next(iter(option))}|memory"):
        sx.simulate_reviews(**{"n_reviews": 50, **option})


def test_one_user_may_write_most_of_a_log():
    frame = plain(4_000, n_users=40, user_spread=2.5, rng=2).frame
    assert frame["user"].value_counts()["count"].max() > 0.6 * len(frame)
