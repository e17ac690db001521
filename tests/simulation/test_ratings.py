"""Planted levels, gains and drift, and users who come and go."""

import numpy as np
import polars as pl
import pytest

import snapexposure as sx


def simulated(**world):
    return sx.simulate_reviews(
        12_000, n_users=150, n_products=15, user_spread=0, text=False, **world
    )


def test_levels_rise_at_different_speeds():
    reviews = simulated()
    by_user = reviews.frame.with_columns(reviews.truth["level"]).group_by("user")
    paths = by_user.agg(last=pl.last("level"), least_step=pl.col("level").diff().min())
    assert paths["least_step"].min() == 0 and set(paths["last"]) == set(range(5))


@pytest.mark.parametrize("cause", ["gain", "drift"])
def test_ratings_follow_the_products_truth(cause):
    sizes = {"taste_change": 0.7 * (cause == "gain"), "rating_drift": 0.7 * (cause == "drift")}
    reviews = simulated(**sizes, active_share=0.5)
    time = reviews.log.time
    along = reviews.truth["level"] / 4 if cause == "gain" else (time - time[0]) / np.ptp(time)
    slope = pl.cov("rating", "along") / pl.var("along")
    slopes = reviews.frame.with_columns(along=along).group_by("product").agg(slope=slope)
    both = slopes.join(reviews.product_truth, on="product")
    assert np.polyfit(both[cause], both["slope"], 1)[0] == pytest.approx(1, abs=0.2)
    assert (both[{"gain": "drift", "drift": "gain"}[cause]] == 0).all()


def test_users_are_active_for_their_share_of_the_log():
    day = pl.col("time").dt.epoch("d")
    spans = simulated(active_share=0.3).frame.group_by("user").agg(first=day.min(), last=day.max())
    days = spans["last"] - spans["first"]
    assert days.max() <= 0.3 * 3653 and days.median() > 0.25 * 3652
    assert spans["first"].max() - spans["first"].min() > 0.6 * 3652


def test_drift_in_ratings_leaves_the_wording_alone():
    assert simulated(rating_drift=2).truth.equals(simulated().truth)
