"""Wording by level, net of the calendar and of who stays."""

import numpy as np
import polars as pl
import pytest

import snapexposure as sx
from snapexposure.experience import Penalties


def uniform_model(reviews, **options):
    settings = {"schedule": "calendar-uniform", "factors": 0, "penalties": Penalties(), **options}
    return sx.fit_experience(reviews, **settings)


def usage_of(reviews, **flags):
    return sx.usage_from_columns(reviews.frame.drop("text").with_columns(**flags), list(flags))


@pytest.fixture(scope="module")
def reviews():
    return sx.simulate_reviews(12_000, n_users=3000, active_share=0.3, text=False)


@pytest.fixture(scope="module")
def model(reviews):
    return uniform_model(reviews)


def test_only_a_change_within_users_and_beyond_the_calendar_counts(reviews, model):
    frame, chance = model.to_frame(), np.random.default_rng(0).random((3, len(reviews)))
    stays = frame.select(pl.len().over("user") >= 5).to_series().to_numpy()
    usage = usage_of(
        reviews,
        stayers=chance[0] < 0.1 + 0.6 * stays,
        fashion=chance[1] < np.linspace(0, 1, len(reviews)),
        ageing=chance[2] < 0.2 + 0.05 * model.levels,
    )
    found = model.convention_use(usage)
    for name, planted in [("stayers", 0), ("fashion", 0), ("ageing", 0.2)]:
        first, *_, last = found.filter(convention=name).rows(named=True)
        assert last["observed"] - first["observed"] > 0.1
        assert last["change_low"] < planted < last["change_high"] < last["change_low"] + 0.2
        assert last["change"] == pytest.approx(last["share"] - first["share"])
    assert found.select(pl.col("share").is_between("low", "high").all()).item()


def test_estimates_and_errors_match_a_regression_with_a_column_for_each_user():
    reviews = sx.simulate_reviews(190, n_users=25, base_rate=0.4, active_share=0.5, text=False)
    model, usage = uniform_model(reviews, levels=3), reviews.usage()
    user, time, uses = usage.user, usage.time / 1e18, usage.uses("A:").astype(float)
    design = np.c_[np.eye(3)[model.levels, 1:], time, np.eye(user.max() + 1)[user]]
    solver = np.linalg.pinv(design)
    moves = np.bincount(user, solver[1] * (uses - design @ solver @ uses))
    error = np.sqrt(moves @ moves * len(moves) / (len(moves) - 1))

    found = model.convention_use(usage).filter(convention="A:")
    np.testing.assert_allclose(found["change"], [0, *(solver @ uses)[:2]], atol=1e-9)
    assert found["change_high"][2] - found["change"][2] == pytest.approx(2.07 * error, rel=0.02)
    assert found["reviews"].to_list() == np.bincount(model.levels).tolist()
    np.testing.assert_allclose(
        found["observed"], [uses[model.levels == e].mean() for e in range(3)]
    )
    assert np.average(found["share"], weights=found["reviews"]) == pytest.approx(uses.mean())


def test_levels_that_are_the_calendar_get_no_estimate():
    rows = [(user, day, 10**9 + 86_400 * day, 1.0 + day) for user in range(9) for day in range(2)]
    frame = pl.DataFrame(rows, ["user", "product", "time", "rating"], orient="row")
    reviews = sx.read_reviews(frame)
    usage = usage_of(reviews, later=pl.col("rating") > 1)
    found = uniform_model(reviews, levels=2).convention_use(usage)
    assert found["share"].to_list() == [None, None] and found["observed"].to_list() == [0, 1]


def test_another_log_is_refused(model, reviews):
    with pytest.raises(sx.DataError, match="same log"):
        model.convention_use(sx.simulate_reviews(500, text=False).usage())
    with pytest.raises(sx.DataError, match="find_usage"):
        model.convention_use(reviews)


def test_real_wording_shuffled_within_users_does_not_change(real_data):
    reviews = sx.read_reviews(real_data / "ratebeer.csv.gz")
    said = reviews.frame.select("user", said=pl.col("text").str.contains(r"(?i)\baroma"))
    shuffled = pl.col("said").fill_null(False).sort_by("key").over("user")
    keys = np.random.default_rng(0).random((20, len(said)))
    placebos = {
        f"s{n}": said.with_columns(key=key).select(shuffled)["said"] for n, key in enumerate(keys)
    }
    model = uniform_model(reviews, schedule="user-uniform")
    found = model.convention_use(usage_of(reviews, **placebos))
    first, last = found.filter(level=0), found.filter(level=4)
    assert (last["observed"] - first["observed"]).min() > 0.05
    assert ((last["change_low"] < 0) & (last["change_high"] > 0)).sum() >= 16
