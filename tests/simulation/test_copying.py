"""Herding, ties, replies, windows and languages, against edges that are found by brute force."""

import naive
import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import snapexposure as sx

DAY = 86_400
EDGES = [
    {},
    {"window_days": 200},
    {"novice_copying": 2},
    {"languages": 3, "novice_copying": 1.5},
    {"along": "tie", "friends": 3, "circle_size": 8},
    {"along": "tie", "friends": 5, "mutual": False, "window_days": 400, "languages": 2},
    {"along": "reply", "replies": 0.8, "topic_choice": 2},
]


def simulated(n_reviews=20_000, **world):
    quiet = {"n_conventions": 1, "base_rate": 0.3, "contagion": 0, "innovations": 0, "text": False}
    return sx.simulate_reviews(n_reviews, **{**quiet, **world})


def shares(reviews):
    """Each source's share of each target's exposure, a row a target."""
    world, frame = reviews.settings, reviews.frame
    seconds = frame["time"].dt.epoch("s").to_numpy()
    gap = seconds[:, None] - seconds
    weights = np.zeros(gap.shape)
    if world.along == "tie":
        ties = set(reviews.friends.rows())
        users = frame["user"].to_list()
        weights += [[(reader, author) in ties for author in users] for reader in users]
    elif world.along == "reply":
        weights += frame["parent"].to_numpy()[:, None] == frame["id"].to_numpy()
    else:
        log = [naive.Review(None, *row, ()) for row in zip(frame["product"], seconds.tolist())]
        for source, target, _, weight in naive.edges(log):
            weights[target, source] = weight
    weights *= (gap > 0) & (gap <= (world.window_days or np.inf) * DAY)
    if world.languages > 1:
        language = frame["language"].to_numpy()
        weights *= language[:, None] == language
    is_novice = frame.select(pl.int_range(pl.len()).over("user") < 10).to_numpy()
    openness = np.where(is_novice, world.novice_copying, 1)
    return openness * weights / weights.sum(axis=1, keepdims=True).clip(1e-300)


@pytest.mark.parametrize("edges", EDGES)
def test_outcomes_follow_the_edges_as_defined(edges):
    world = {"n_products": 5, "n_users": 20, "daily": True, "growth": 10, **edges}
    calm = simulated(200, **world, scores={"score": 0})
    copied = simulated(200, **world, scores={"score": 0.4}, herding=0.3, contagion=20)
    exposure = shares(copied)
    assert exposure.any(axis=1).mean() > 0.5

    score = copied.frame["score"].to_numpy()
    assert score == pytest.approx(calm.frame["score"].to_numpy() + 0.4 * exposure @ score)
    rating = copied.frame["rating"].to_numpy()
    expected = calm.frame["rating"].to_numpy() + 0.3 * exposure @ (rating - 3.2)
    assert np.quantile(np.abs(rating - expected.clip(1, 5)), 0.9) < 0.1  # Both are rounded.
    uses = copied.truth["A:"].to_numpy()
    unexposed = exposure @ uses == 0
    assert (uses == calm.truth["A:"].to_numpy())[unexposed].all()
    assert uses[exposure @ uses > 0.8].all()


def test_a_seed_keeps_its_log():
    world = {"product_drift": 1, "batch_effect": 1, "tasting_parties": 0.2, "influencers": 3}
    reviews = sx.simulate_reviews(2_000, **world, active_share=0.5, daily=True, rng=7)
    assert reviews.truth.drop("row").sum().row(0) == (
        3898,
        769,
        495,
        374,
        513,
        276,
        217,
        50,
        28,
        20,
        28,
    )
    assert reviews.frame["rating"].sum() == pytest.approx(6014.1)
    assert reviews.frame.columns == ["row", "user", "product", "time", "text", "rating"]
    assert reviews.friends.is_empty()


@settings(max_examples=15)
@given(n_reviews=st.integers(1, 80), n_ids=st.integers(1, 9), edges=st.sampled_from(EDGES))
def test_any_small_log_is_whole(n_reviews, n_ids, edges):
    reviews = simulated(n_reviews, n_users=n_ids, n_products=n_ids, herding=0.4, **edges)
    assert reviews.frame["rating"].is_between(1, 5).sum() == n_reviews


@pytest.mark.parametrize("mutual", [False, True])
def test_friends_are_others_of_ones_circle(mutual):
    friends = simulated(100, n_users=90, friends=5, mutual=mutual).friends
    user, friend = friends.select(pl.all().str.strip_prefix("user").cast(int)).to_numpy().T
    assert (user != friend).all() and (user // 30 == friend // 30).all()
    assert not friends.is_duplicated().any()
    assert np.bincount(user).min() >= 5 and (len(friends) > 90 * 5) == mutual
    assert (set(zip(user, friend)) == set(zip(friend, user))) == mutual


def in_circles(reviews):
    return reviews.frame.with_columns(
        circle=pl.col("user").str.strip_prefix("user").cast(int) // 30,
        uses=reviews.truth["A:"].cast(float),
    )


@pytest.mark.parametrize("outcome", ["uses", "rating"])
@pytest.mark.parametrize(("habit", "shocks"), [(2, 0), (0, 1.5)])
def test_circles_are_alike_for_good_or_for_a_while(outcome, habit, shocks):
    reviews = simulated(friends=5, habit=habit, circle_shocks=shocks, rating_confounding=0.25)

    def likeness(lag):
        earlier = pl.col(outcome).shift(lag).over("circle")
        return in_circles(reviews).select(pl.corr(outcome, earlier)).item()

    assert likeness(1) > 0.1
    assert (likeness(100) > 0.1) == bool(habit)


def test_circles_join_together():
    reviews = simulated(friends=5, active_share=0.3, circles_join=True)
    day = pl.col("time").dt.epoch("d")
    spans = in_circles(reviews).group_by("circle").agg(days=day.max() - day.min(), first=day.min())
    assert spans["days"].max() <= 0.3 * 3653 and np.ptp(spans["first"].to_numpy()) > 1_500


def with_parents(**world):
    reviews = simulated(n_products=3_000, replies=0.9, product_effect=0, **world)
    posts = in_circles(reviews)
    return posts.join(posts, left_on="parent", right_on="id", suffix="_parent")


def test_a_reply_answers_an_earlier_post_of_its_thread():
    pairs = with_parents(habit=0, daily=True)
    assert len(pairs) == pytest.approx(0.9 * 17_200, rel=0.03)
    assert (pairs["product"] == pairs["product_parent"]).all()
    assert (pairs["time"] > pairs["time_parent"]).all()
    assert abs(pairs.select(pl.corr("uses", "uses_parent")).item()) < 0.03


def test_roles_and_topics_tie_replies_to_parents_without_copying():
    likeness = pl.corr("uses", "uses_parent")
    assert with_parents(habit=0, role_effect=2).select(likeness).item() < -0.1
    assert with_parents(habit=0, topic_effect=1.5).select(likeness).item() > 0.1
    # Circles are numbered by trait.
    assert with_parents(topic_choice=3).select(pl.corr("circle", "circle_parent")).item() > 0.1
    asked = with_parents(novices_ask=2)
    assert asked["circle"].mean() > asked["circle_parent"].mean() + 3


def test_the_columns_reach_the_usage():
    reviews = simulated(200, replies=0.5, languages=2, scores={"toxicity": 0.2})
    assert reviews.usage().kept.columns == ["id", "parent", "language", "toxicity"]
    assert "toxicity 0.2" in repr(reviews)


@pytest.mark.parametrize(
    "option",
    [
        {"along": "user"},
        {"along": "tie"},
        {"along": "reply"},
        {"herding": 1},
        {"scores": ["toxicity"]},
        {"scores": {"rating": 0.1}},
        {"scores": {"toxicity": 2}},
        {"window_days": -1},
        {"languages": 0},
        {"novice_copying": 2, "herding": 0.5},
        {"friends": 30},
        {"mutual": "no"},
        {"circle_shocks": 1},
        {"circles_join": True, "friends": 5},
        {"topic_effect": 1},
    ],
)
def test_bad_options_are_refused(option):
    with pytest.raises(sx.DataError, match=next(iter(option))):
        sx.simulate_reviews(50, **option)
