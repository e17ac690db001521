"""Planting effects on a log's own users, products and times."""

import numpy as np
import polars as pl
import pytest
from matplotlib.figure import Figure
from polars.testing import assert_frame_equal

import snapexposure as sx
from snapexposure.influence.power.process import DataProcess
from snapexposure.influence.study import study_of

TIES = {"along": "tie", "friends": 5, "window_days": 30}


def simulated(n_reviews=12_000, **world):
    world = {"n_conventions": 1, "base_rate": 0.2, "contagion": 0, **world}
    return sx.simulate_reviews(n_reviews, **world, text=False, innovations=0)


@pytest.fixture(scope="module")
def usage():
    return simulated(n_conventions=2).usage()


@pytest.mark.parametrize("outcome", [None, "rating"])
@pytest.mark.parametrize("along", ["product", "tie"])
def test_the_detectable_effect_is_found_and_estimated_and_nothing_is_not(outcome, along):
    reviews = simulated(20_000, **TIES, n_users=500)
    view = sx.ExposureView(reviews.usage()).with_ties(reviews.friends)
    options = {"outcome": outcome, "along": along}
    effect = sx.influence_test(view, **options).to_frame()["detectable"].item()
    table = sx.influence_power(view, effects=[0, effect], draws=40, **options).to_frame()
    nothing, found = table.iter_rows(named=True)
    assert nothing["power"] <= 0.1 and 0.6 <= found["power"] <= 0.95
    assert found["low"] < found["power"] < found["high"]
    assert found["mean_effect"] == pytest.approx(effect, rel=0.25)
    assert abs(nothing["mean_effect"]) < 0.2 * effect


@pytest.mark.parametrize("habit", [0, 0.7, 2])
def test_a_planted_term_is_as_common_and_as_much_a_habit_as_the_real_one(habit):
    usage = simulated(habit=habit).usage()
    (planted,) = DataProcess(study_of(usage), "A:").planted(np.zeros(1), np.random.default_rng(0))

    def likeness(uses):
        frame = pl.DataFrame({"user": usage.user, "uses": uses.astype(float)})
        return frame.select(pl.corr("uses", pl.col("uses").shift().over("user"))).item()

    real = usage.uses("A:")
    assert planted.mean() == pytest.approx(real.mean(), abs=0.015)
    assert likeness(planted) == pytest.approx(likeness(real), abs=0.035)
    assert (planted != real).mean() > 0.15


def test_the_logs_own_contagion_is_not_planted_again():
    reviews = simulated(contagion=2, herding=0.4)
    for outcome, most in [(None, 0.15), ("rating", 0.03)]:
        table = sx.influence_power(reviews.usage(), outcome=outcome, effects=0, draws=10).to_frame()
        assert abs(table["mean_association"].item()) < most


@pytest.mark.parametrize("outcome", [None, "rating"])
@pytest.mark.parametrize(
    "rule", [sx.ExposureRule(), sx.ExposureRule(page_size=None, product_decay=0)]
)
def test_a_page_plants_what_its_listed_edges_do(outcome, rule):
    reviews = sx.simulate_reviews(3_000, n_products=20, text=False, rng=4)
    by_month = reviews.usage().to_frame().with_columns(pl.col("time").dt.truncate("1mo"))
    usage = sx.usage_from_columns(by_month.drop("row", "length"), ["A:"])
    page = sx.ExposureView(usage, rule=rule).where(pl.col("gap") <= 200 * 86_400)
    listed = page.where(pl.col("source") >= 0)
    found, expected = (
        DataProcess(study_of(view, outcome=outcome), outcome or "A:").planted(
            np.array([0.0, 0.6]), np.random.default_rng(0)
        )
        for view in (page, listed)
    )
    np.testing.assert_allclose(np.array(found, float), np.array(expected, float), atol=1e-5)


def test_planting_on_a_crowded_page_lists_no_edge(crowded_usage):
    process = DataProcess(study_of(crowded_usage), "half")
    (planted,) = process.planted(np.array([2.0]), np.random.default_rng(0))
    first_day, second_day = planted.reshape(2, -1).mean(axis=1)
    # With the average effect taken off, the first day is at -1 log-odds.
    assert first_day == pytest.approx(0.3, abs=0.05)
    assert second_day > first_day + 0.05


def test_missing_numbers_stay_missing():
    frame = simulated(3_000).frame.with_columns(pl.when(pl.col("row") % 3 > 0).then("rating"))
    study = study_of(sx.read_reviews(frame), outcome="rating")
    (planted,) = DataProcess(study, "rating").planted(np.array([0.3]), np.random.default_rng(0))
    assert np.isnan(planted).tolist() == frame["rating"].is_null().to_list()


def test_nothing_can_be_planted_where_no_review_has_a_value(usage):
    with pytest.raises(sx.DataError, match="No review has a value of 'A:'"):
        sx.influence_power(usage.filter(pl.lit(False)))
    unrated = sx.read_reviews(sx.example_reviews().frame.drop("rating"))
    with pytest.raises(sx.DataError, match="rating"):
        sx.influence_power(unrated, outcome="rating")


def test_the_pool_has_more_power_and_leads_the_printout_and_the_plot(usage):
    power = sx.influence_power(usage, effects=[0.6, 0.1], draws=20)
    assert power.to_frame()["effect"].to_list() == [0.1, 0.6] * 2
    assert power.pooled()["power"][1] > power.to_frame()["power"].max()
    assert repr(power).splitlines()[2].startswith("(all 2 pooled)")
    ax = sx.plots.plot_power(power, ax=Figure().subplots())
    drawn = {line.get_label(): line.get_ydata() for line in ax.lines}
    assert drawn["cream"].tolist() == power.to_frame()["power"][2:].to_list()


def test_a_seed_fixes_the_result_for_each_group(usage):
    first, again, other = (
        sx.influence_power(usage, effects=1, draws=2, by=pl.col("row") % 2, rng=seed).to_frame()
        for seed in (1, 1, 2)
    )
    assert first["group"].to_list() == [0, 0, 1, 1]
    assert first.equals(again) and not first.equals(other)


def test_terms_that_cannot_be_tested_have_no_power():
    absent = [f"absent{number}" for number in range(30)]
    power = sx.influence_power(sx.find_usage(sx.example_reviews(), ["cream", *absent]), draws=1)
    assert power.to_frame().select("power", "tested", "mean_association").unique().rows() == [
        (0, 0, None)
    ]
    assert "Too little data to test in any draw: cream" in repr(power)
    assert power.summary()["convention"].to_list()[2:4] == ["(all 31 pooled)", "(the median term)"]


@pytest.mark.parametrize(
    "option",
    [
        {"effects": []},
        {"effects": "strong"},
        {"effects": [float("nan")]},
        {"effects": [1], "outcome": "rating"},
        {"draws": 0},
        {"draws": 10**9},
        {"confidence": 95},
        {"rng": -1},
    ],
)
def test_bad_options_are_refused(usage, option):
    with pytest.raises(sx.DataError, match=next(iter(option))):
        sx.influence_power(usage, **option)


@pytest.mark.parametrize("outcome", [None, "rating"])
def test_a_seed_gives_one_result_whatever_the_order_of_the_file(outcome):
    frame = simulated(4_000, daily=True).usage().to_frame().drop("row", "length")
    first, second = (
        sx.influence_power(sx.usage_from_columns(one, "A:"), outcome=outcome, effects=0.3, draws=2)
        for one in (frame, frame.sample(fraction=1, shuffle=True, seed=0))
    )
    assert_frame_equal(first.to_frame(), second.to_frame(), rel_tol=1e-3)
