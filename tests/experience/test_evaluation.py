"""The comparison of schedules: planted truth, honest verdicts, the command, and real files."""

import numpy as np
import polars as pl
import pytest
from scipy.stats import spearmanr

import snapexposure as sx
from snapexposure.cli import main
from snapexposure.experience import SCHEDULES
from snapexposure.simulation.ratings import plant_ratings


def long_histories(taste_change, size=20_000):
    shape = {"n_users": size // 130, "n_products": 100, "user_spread": 0.3}
    return sx.simulate_reviews(size, **shape, taste_change=taste_change, text=False)


def with_ratings(reviews, rating):
    return sx.Reviews(reviews.frame.with_columns(rating=rating), reviews.audit)


@pytest.fixture(scope="module")
def small():
    return sx.simulate_reviews(2000, n_users=60, n_products=40, text=False)


@pytest.fixture(scope="module")
def small_scores(small):
    return sx.evaluate_experience(small)


def test_planted_levels_rise_at_different_speeds():
    rng = np.random.default_rng(0)
    user = np.tile(np.arange(200), 50)
    rating, level = plant_ratings(user, rng.integers(30, size=len(user)), taste_change=1, rng=rng)
    by_user = level.reshape(50, 200)
    assert (np.diff(by_user, axis=0) >= 0).all()
    assert set(by_user[-1]) == set(range(5))
    assert rating.min() >= 1 and rating.max() <= 5


def test_planted_levels_are_recovered():
    reviews = long_histories(taste_change=1)
    scores = sx.evaluate_experience(reviews, split="user-latest", test_share=0.1)
    both = scores.models["user-learned"].to_frame().join(reviews.truth, on="row")
    assert spearmanr(both["level"], both["level_right"]).statistic >= 0.8
    assert scores.mse("user-learned") < 0.9 * scores.mse("static")
    assert scores.mse("user-learned") < scores.mse("user-uniform")
    assert scores.levels_help
    assert "later ratings" in repr(scores)


def test_no_change_is_not_called_change():
    scores = sx.evaluate_experience(long_histories(taste_change=0))
    assert scores.mse("user-learned") == pytest.approx(scores.mse("static"), rel=0.01)
    assert not scores.levels_help
    assert scores.verdict.startswith("No clear sign") and "drift" not in scores.verdict
    assert "later ratings" not in repr(scores)


def test_site_wide_drift_is_named():
    reviews = long_histories(taste_change=0, size=8000)
    drifting = with_ratings(reviews, pl.col("rating") + np.linspace(0, 1, len(reviews)))
    assert "site-wide drift" in sx.evaluate_experience(drifting).verdict


def test_scores_are_those_of_models_fitted_alone(small, small_scores):
    train, test = small.split()
    assert small_scores.to_frame()["schedule"].to_list() == list(SCHEDULES)
    for schedule, mse in small_scores.to_frame().select("schedule", "mse").rows():
        model = sx.fit_experience(train, schedule=schedule, validation="time")
        assert mse == pytest.approx(
            np.mean((model.predict(test) - test.frame["rating"].to_numpy()) ** 2)
        )


def test_intervals_agree_with_a_bootstrap_over_users(small_scores):
    error = (pl.col("user-uniform", "static") - pl.col("rating")) ** 2
    by_user = small_scores.predictions.group_by("user").agg(error.sum(), pl.len()).sort("user")
    totals = (by_user["user-uniform"] - by_user["static"]).to_numpy()
    draws = np.random.default_rng(0).integers(len(totals), size=(2000, len(totals)))
    spread = np.std(totals[draws].sum(axis=1) / by_user["len"].to_numpy()[draws].sum(axis=1))
    _, low, high = small_scores.difference("user-uniform")
    assert high - low == pytest.approx(4 * spread, rel=0.25)


def test_held_out_ratings_change_no_prediction(small, small_scores):
    held_out = pl.col("row").is_in(small_scores.predictions["row"].to_list())
    flipped = with_ratings(small, pl.when(held_out).then(60 - pl.col("rating")).otherwise("rating"))
    found = sx.evaluate_experience(flipped).predictions
    assert found.drop("rating").equals(small_scores.predictions.drop("rating"))


def test_missing_and_constant_ratings(small):
    scores = sx.evaluate_experience(with_ratings(small, pl.when(pl.col("row") % 3 > 0).then(4.0)))
    assert scores.to_frame()["mse"].to_list() == [0] * 5
    assert not scores.levels_help and "nan" not in repr(scores).lower()
    with pytest.raises(sx.DataError, match="No held-out review has a rating"):
        sx.evaluate_experience(with_ratings(small, pl.when(pl.col("row") < 9).then("rating")))


def test_a_single_user_gets_no_interval_and_no_verdict():
    scores = sx.evaluate_experience(sx.simulate_reviews(300, n_users=1, text=False))
    assert scores.to_frame()["low"].null_count() == 5
    assert "cannot be told apart" in scores.verdict


def test_command_prints_and_writes_the_scores(small, small_scores, tmp_path, capsys):
    small.frame.drop("row", "text").write_csv(tmp_path / "log.csv")
    assert main(["experience", str(tmp_path / "log.csv"), "-o", str(tmp_path / "out.csv")]) == 0
    assert capsys.readouterr().out == f"{small_scores}\n"
    np.testing.assert_allclose(
        pl.read_csv(tmp_path / "out.csv")["mse"], small_scores.to_frame()["mse"]
    )
    assert main(["experience", str(tmp_path / "log.csv"), "--levels", "0"]) == 1
    assert "levels must be" in capsys.readouterr().err


def test_learned_levels_do_not_chase_noise_in_real_ratings(real_data):
    reviews = sx.read_reviews(real_data / "beeradvocate-ratings.csv.gz", columns={"user": "usr"})
    train, test = reviews.split(split="user-latest", test_share=0.1)
    static, learned = (
        np.mean(
            (
                sx.fit_experience(train, schedule=name).predict(test)
                - test.frame["rating"].to_numpy()
            )
            ** 2
        )
        for name in ("static", "user-learned")
    )
    assert learned < 0.99 * static
