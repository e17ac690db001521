import json

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import snapexposure as sx
from snapexposure.cli import main

CONFOUNDERS = {
    "homophily": 1,
    "cohort_turnover": 1,
    "trend": 3,
    "growth": 3,
    "product_drift": 1,
    "drift_days": 60,
}
ESTIMATES = ["effect", "low", "high", "p_value", "q_value", "lift"]


def simulated(n_reviews, **settings):
    return sx.simulate_reviews(n_reviews, **settings, text=False, innovations=0).usage()


@pytest.fixture(scope="module")
def small():
    return sx.simulate_reviews(6_000, daily=True)


@pytest.mark.parametrize("daily", [False, True])
def test_the_effect_recovers_what_was_planted(daily):
    planted = {"A:": 1.0, "cream": 0.5, "grass": 0.0, "decent": -0.5}
    usage = simulated(100_000, n_conventions=4, base_rate=0.2, contagion=planted, daily=daily)
    table = sx.influence_test(usage).to_frame()
    assert table["effect"].to_list() == pytest.approx(list(planted.values()), abs=0.17)
    assert (table["p_value"] < 0.01).to_list() == [True, True, False, False]
    assert table["p_value"][3] > 0.99


def test_the_lift_is_the_probability_that_the_last_review_adds():
    usage = simulated(100_000, n_conventions=1, contagion=0.8, habit=0, product_effect=0)
    frame = usage.to_frame().with_columns(last=pl.col("A:").shift().over("product"))
    after_use, after_none = (frame.filter(last=last)["A:"].mean() for last in (True, False))
    lift = sx.influence_test(usage).to_frame()["lift"].item()
    assert lift == pytest.approx(after_use - after_none, rel=0.25)


@pytest.mark.parametrize("daily", [False, True])
def test_confounders_are_not_called_contagion(daily):
    logs = (
        simulated(20_000, n_conventions=10, contagion=0, daily=daily, rng=seed, **CONFOUNDERS)
        for seed in range(8)
    )
    p_values = pl.concat(sx.influence_test(usage).to_frame() for usage in logs)["p_value"]
    assert p_values.null_count() == 0
    assert (p_values <= 0.05).sum() <= 8
    assert 0.4 < p_values.mean() < 0.65


def test_batches_are_mistaken_for_contagion_as_documented():
    usage = simulated(60_000, n_conventions=1, contagion=0, batch_effect=1.5)
    assert sx.influence_test(usage).to_frame()["p_value"].item() < 0.001


def test_q_values_follow_benjamini_and_hochberg_over_tested_conventions(small):
    table = sx.influence_test(sx.find_usage(small, ["absent", *small.conventions])).to_frame()
    assert table["q_value"][0] is None
    p_values, q_values = table[1:].sort("p_value").select("p_value", "q_value").to_numpy().T
    expected = [min(p_values[rank:] * 6 / np.arange(rank + 1, 7)) for rank in range(6)]
    assert q_values.tolist() == pytest.approx(expected)


def test_the_interval_and_the_p_value_agree(small):
    usage = small.usage().filter(np.arange(len(small)) < 2_500)
    p_value = sx.influence_test(usage).to_frame()["p_value"][0]
    table = sx.influence_test(usage, confidence=1 - 2 * p_value).to_frame()
    assert table["low"][0] == pytest.approx(0, abs=1e-6)


def test_row_order_and_the_spelling_of_ids_change_nothing(small):
    other = small.frame.drop("row").sample(fraction=1, shuffle=True, seed=1)
    other = other.with_columns(pl.col("user", "product").str.reverse())
    first, second = (
        sx.influence_test(sx.find_usage(log, small.conventions)).to_frame()
        for log in (small, other)
    )
    assert_frame_equal(first, second)


def test_a_review_with_no_user_counts_as_its_authors_only_one(small):
    blank = pl.col("row") % 3 == 0
    first, second = (
        sx.influence_test(
            sx.find_usage(
                small.frame.with_columns(user=pl.when(blank).then(name).otherwise("user")), "A:"
            )
        ).to_frame()
        for name in (None, pl.col("row").cast(pl.String))
    )
    assert_frame_equal(first, second)


@pytest.mark.parametrize(
    ("change", "convention", "reason"),
    [
        ({}, "absent", "too few reviews use it (0;"),
        ({}, sx.Convention.regex("."), "too few reviews do not use it (0;"),
        ({"product": pl.col("row") % 4}, "A:", "too few products"),
        ({"product": pl.col("row")}, "A:", "too few products"),
        ({"time": 5}, "A:", "too few products"),
        ({"user": pl.lit("ann")}, "A:", "too few products"),
    ],
)
def test_too_little_evidence_gives_a_reason_and_no_estimate(small, change, convention, reason):
    result = sx.influence_test(sx.find_usage(small.frame.with_columns(**change), convention))
    assert result.to_frame().select(ESTIMATES).row(0) == (None,) * 6
    assert reason in result.to_frame()["reason"].item()
    assert reason in repr(result)


@pytest.mark.parametrize("size", [0, 1, 2])
def test_tiny_logs_are_refused_without_an_error(small, size):
    usage = small.usage().filter(np.arange(len(small)) < size)
    assert sx.influence_test(usage).to_frame()["reason"].null_count() == 0


def test_bad_arguments_are_named(small):
    with pytest.raises(sx.DataError, match="find_usage"):
        sx.influence_test(small)
    with pytest.raises(sx.DataError, match="confidence"):
        sx.influence_test(small.usage(), confidence=95)


def test_the_command_prints_and_writes_the_table(small, tmp_path, capsys):
    log, output = tmp_path / "log.parquet", tmp_path / "out.json"
    small.write(log)
    assert main(["influence", str(log), "-c", "A:", "-c", "absent", "-o", str(output)]) == 0
    assert "absent was not tested" in capsys.readouterr().out
    expected = sx.influence_test(small.usage()).to_frame()["effect"][0]
    assert json.loads(output.read_text())[0]["effect"] == pytest.approx(expected)


def test_real_reviews_are_judged_and_a_planted_copy_is_found(real_data):
    frame = sx.read_reviews(real_data / "ratebeer.csv.gz").frame
    rng = np.random.default_rng(0)
    coin, copies = (pl.Series(rng.random(len(frame)) < chance) for chance in (0.2, 0.3))
    frame = frame.with_columns(coin=coin, cream=pl.col("text").str.contains("cream"))
    frame = frame.with_columns(
        copied=pl.when(copies).then(pl.col("coin").shift().over("product")).otherwise("coin")
    )
    table = sx.influence_test(sx.usage_from_columns(frame, ["cream", "coin", "copied"])).to_frame()
    assert table["reason"].null_count() == 3
    assert table["p_value"][1] > 0.05
    assert table["p_value"][2] < 1e-6
