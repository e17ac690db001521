"""What a fitted model promises, on ordinary and on awkward logs."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

import snapexposure as sx
from snapexposure.experience import SCHEDULES, Penalties


def log_of(lines):
    """Reviews from (user, product, day, rating)."""
    schema = {"user": pl.String, "product": pl.String, "time": pl.Int64, "rating": pl.Float64}
    frame = pl.DataFrame(lines, schema, orient="row")
    return sx.read_reviews(frame.with_columns(time=10**9 + 86_400 * pl.col("time")))


def changed(reviews, **columns):
    return sx.Reviews(reviews.frame.with_columns(**columns), reviews.audit)


@pytest.fixture(scope="module")
def reviews():
    return sx.simulate_reviews(4000, n_users=50, n_products=60, daily=True, text=False, rng=1)


@pytest.fixture(scope="module")
def train(reviews):
    return reviews.split()[0]


@pytest.fixture(scope="module")
def later(reviews):
    return reviews.split()[1]


@pytest.fixture(scope="module")
def model(train):
    return sx.fit_experience(train)


small_logs = st.lists(
    st.tuples(
        st.sampled_from(["a", "b", "c", None]),
        st.sampled_from("pqrs"),
        st.integers(0, 6),
        st.sampled_from([1.0, 2.5, 5.0, None]),
    ),
    min_size=1,
    max_size=25,
).filter(lambda lines: any(line[3] for line in lines))


@settings(max_examples=30)
@given(small_logs, small_logs, st.sampled_from(SCHEDULES), st.integers(1, 7))
def test_levels_follow_the_clock_on_any_log(lines, new_lines, schedule, levels):
    train, new = log_of(lines), log_of(new_lines)
    model = sx.fit_experience(
        train, schedule=schedule, levels=levels, penalties=Penalties(pull=0.1)
    )
    fitted = model.to_frame()
    assert fitted["row"].equals(train.frame["row"])
    rated = fitted.drop_nulls("rating")

    def expected_level(user, time):
        earlier = rated.filter(pl.col("time") <= time)
        if schedule.startswith("user"):
            earlier = earlier.filter(pl.col("user") == (user or ""))
        return earlier["level"].max() or 0

    # Equal to the highest level so far: levels never fall, and tied times share one.
    for user, time, level in fitted.drop_nulls("user").select("user", "time", "level").rows():
        assert level == expected_level(user, time)
    found = model.predictions(new)
    assert found["level"].to_list() == [
        expected_level(*line) for line in new.frame.select("user", "time").rows()
    ]
    assert found["prediction"].is_between(rated["rating"].min(), rated["rating"].max()).all()
    for role in ("user", "product"):
        known = set(rated[role].drop_nulls())
        assert found[f"unknown_{role}"].to_list() == [id not in known for id in new.frame[role]]


def test_uniform_levels_are_equal_shares_of_each_clock():
    log = log_of([("a" if day < 4 else "b", f"p{day}", day, 1.0 + day % 3) for day in range(12)])

    def levels(schedule):
        return sx.fit_experience(log, schedule=schedule, levels=4).levels.tolist()

    assert levels("static") == [0] * 12
    assert levels("community-uniform") == [0, 0, 0, 1, 1, 1, 2, 2, 2, 3, 3, 3]
    assert levels("user-uniform") == [0, 1, 2, 3, 0, 0, 1, 1, 2, 2, 3, 3]


def test_unknown_users_and_products_fall_back_to_the_known_terms(model):
    user, product = model.history.user_ids[0], model.history.product_ids[0]
    found = model.predictions(
        log_of(
            [
                (u, p, 9000 + day, None)
                for day, (u, p) in enumerate(
                    [(user, product), (user, "?"), ("?", product), (None, "?")]
                )
            ]
        )
    )
    offset, users, products = model.parameters
    e = found["level"][0]
    u, p = users[0, e], products[0, e]
    terms = [
        offset[e] + u[0] + p[0] + u[1:] @ p[1:],
        offset[e] + u[0],
        offset[0] + products[0, 0, 0],
        offset[0],
    ]
    np.testing.assert_allclose(
        found["prediction"], model.scale.mean + model.scale.deviation * np.array(terms)
    )


def test_a_prediction_never_reads_a_new_rating(model, later):
    blank = changed(later, rating=pl.lit(None, pl.Float64))
    np.testing.assert_array_equal(model.predict(blank), model.predict(later))
    assert model.predict(sx.Reviews(later.frame.clear(), later.audit)).shape == (0,)


def test_a_fit_repeats_whatever_the_file_order(model, train, later):
    shuffled = sx.read_reviews(
        train.frame.drop("row", "text").sample(fraction=1, shuffle=True, seed=0)
    )
    np.testing.assert_array_equal(sx.fit_experience(shuffled).predict(later), model.predict(later))
    assert not np.array_equal(sx.fit_experience(train, rng=1).predict(later), model.predict(later))


@pytest.mark.parametrize(("factor", "shift"), [(20, -60), (1e-6, 0), (1e9, 1e9)])
def test_the_rating_scale_does_not_matter(model, train, later, factor, shift):
    scaled = sx.fit_experience(changed(train, rating=pl.col("rating") * factor + shift))
    np.testing.assert_array_equal(scaled.levels, model.levels)
    np.testing.assert_allclose((scaled.predict(later) - shift) / factor, model.predict(later))


def test_constant_ratings_are_predicted_exactly(train, later):
    model = sx.fit_experience(changed(train, rating=pl.lit(3.7)))
    assert (model.predict(later) == 3.7).all()
    assert model.converged


def test_one_user_and_no_user(train, later):
    for user in ("only", None):
        model = sx.fit_experience(changed(train, user=pl.lit(user, pl.String)))
        assert np.isfinite(model.predict(later)).all()
        assert model.acquired_tastes()["gain"].is_finite().all()
        assert model.recommend("nobody")["unknown_user"].all()


def test_recommendations_are_the_best_unseen_products(model, train):
    user = train.frame["user"].value_counts(sort=True)["user"][20]
    unseen = set(train.frame["product"]) - set(train.frame.filter(user=user)["product"])
    candidates = log_of([(user, product, 9000, None) for product in sorted(unseen)])
    ranked = candidates.frame.with_columns(rating=model.predict(candidates)).sort(
        "rating", descending=True
    )
    found = model.recommend(user, top=5)
    assert found["product"].to_list() == ranked["product"][:5].to_list()
    np.testing.assert_allclose(found["prediction"], ranked["rating"][:5])
    assert set(model.recommend(user, top=1000)["product"]) == unseen
    first, last = (model.recommend(user, level=level)["product"] for level in (0, 4))
    assert not first.equals(last)
    with pytest.raises(sx.DataError, match="from 0 to 4"):
        model.recommend(user, level=5)


def test_paths_summarise_each_users_levels():
    log = log_of([("a", "p", 0, 1.0), ("a", "q", 1, 2.0), (None, "p", 1, 2.0), ("a", "r", 2, 3.0)])
    paths = sx.fit_experience(log, schedule="user-uniform", levels=2).paths()
    days = (pl.col("last") - pl.col("first")).dt.total_days()
    assert paths.select("user", "level", "reviews", days).rows() == [("a", 0, 2, 1), ("a", 1, 1, 0)]


def test_acquired_tastes_find_the_planted_products():
    rng = np.random.default_rng(0)
    gains = {"bitter": 1.0, "sweet": -1.0, **{f"plain{n}": 0.0 for n in range(8)}}
    lines = [
        (f"u{user}", str(product), day, 3 + gains[product] * (day >= 5) + rng.normal(0, 0.1))
        for user in range(100)
        for day, product in enumerate(rng.permutation(list(gains)))
    ]
    log = log_of([*lines, ("u0", "rare", 0, 1.0), ("u1", "rare", 9, 5.0)])
    tastes = sx.fit_experience(log, schedule="user-uniform", levels=2).acquired_tastes()
    assert tastes["product"].gather([0, -1]).to_list() == ["bitter", "sweet"]
    np.testing.assert_allclose(
        tastes["gain"], [gains[name] for name in tastes["product"]], atol=0.15
    )
    assert tastes["experienced_mean"][0] == pytest.approx(4, abs=0.1)
    with pytest.raises(sx.DataError, match="two levels"):
        sx.fit_experience(log, schedule="static").acquired_tastes()


def test_convention_use_counts_training_reviews_by_level(model, reviews):
    expected = (
        model.to_frame()
        .join(reviews.truth.select("row", "cream"), on="row")
        .group_by("level")
        .agg(reviews=pl.len(), share=pl.mean("cream"))
        .sort("level")
    )
    found = model.convention_use(reviews.usage()).filter(convention="cream")
    assert_frame_equal(found.select(expected.columns), expected, check_dtypes=False)
    assert found.select(pl.col("share").is_between("low", "high").all()).item()
    with pytest.raises(sx.DataError, match="same log"):
        model.convention_use(sx.simulate_reviews(500, text=False).usage())


def test_a_saved_model_is_the_same_model(model, later, tmp_path):
    model.save(tmp_path / "model")
    loaded = sx.ExperienceModel.load(tmp_path / "model")
    assert_frame_equal(loaded.predictions(later), model.predictions(later), check_exact=True)
    assert_frame_equal(loaded.to_frame(), model.to_frame())
    assert_frame_equal(loaded.acquired_tastes(), model.acquired_tastes())
    assert (repr(loaded), loaded.penalties) == (repr(model), model.penalties)


def test_damaged_files_are_refused(model, tmp_path):
    model.save(tmp_path / "cut")
    (tmp_path / "cut").write_bytes((tmp_path / "cut").read_bytes()[:-500])
    replace(model, levels=model.levels + 9).save(tmp_path / "inconsistent")
    for name in ("cut", "inconsistent"):
        with pytest.raises(sx.DataError, match="damaged"):
            sx.ExperienceModel.load(tmp_path / name)


@pytest.mark.parametrize(
    "option",
    [
        {"schedule": "learned"},
        {"levels": 0},
        {"levels": 2.5},
        {"levels": 10**9},
        {"factors": -1},
        {"factors": 101},
        {"penalties": 0.1},
        {"validation": "latest"},
        {"rng": -1},
    ],
)
def test_bad_options_are_named(train, option):
    with pytest.raises(sx.DataError, match=next(iter(option))):
        sx.fit_experience(train, **option)


def test_unusable_input_is_refused(train):
    with pytest.raises(sx.DataError, match="user_ridge"):
        Penalties(user_ridge=0)
    with pytest.raises(sx.DataError, match="read_reviews"):
        sx.fit_experience(train.frame)
    with pytest.raises(sx.DataError, match="Rescale"):
        sx.fit_experience(changed(train, rating=pl.col("rating") * 1e200))
    for unrated in (
        changed(train, rating=pl.lit(None, pl.Float64)),
        sx.Reviews(train.frame.clear(), train.audit),
    ):
        with pytest.raises(sx.DataError, match="rating"):
            sx.fit_experience(unrated)
