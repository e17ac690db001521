"""Edits that leave a kind of edge alone, or only cut it to a window, list no more than that."""

from datetime import timedelta

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from logs import SECOND, logs, rules, usage_of
from polars.testing import assert_frame_equal

import snapexposure as sx
from snapexposure.exposure.studied import graph_of

gap, kind, weight, distance = map(pl.col, ["gap", "kind", "weight", "distance"])
FRIENDS = pl.DataFrame({"user": ["cat"], "friend": ["ann"]})
UNTOUCHED, LISTED = None, "listed"

conditions = st.recursive(
    st.sampled_from(
        [
            *(gap <= limit for limit in (2e-9, 2, 2 * 86_400)),
            *(gap > limit for limit in (0, 1, 86_400)),
            gap / 86_400 < 3,
            gap.is_between(2, 86_400, closed="left"),
            kind == "user",
            distance <= 2,
            distance.is_null(),
            pl.col("source_uses amber"),
            gap.rank().over("target") <= 2,
            gap.rank(descending=True).over("target", "kind") <= 2,
        ]
    ),
    lambda inner: st.one_of(
        st.builds(pl.Expr.and_, inner, inner),
        st.builds(pl.Expr.or_, inner, inner),
        st.builds(pl.Expr.not_, inner),
        st.builds(lambda a, b, c: pl.when(a).then(b).otherwise(c), inner, inner, inner),
    ),
    max_leaves=4,
)


@settings(max_examples=80)
@given(logs(min_size=6), rules, st.lists(conditions, min_size=1, max_size=2))
def test_any_conditions_keep_what_a_filter_of_the_table_keeps(reviews, rule, keeps):
    view = plain = sx.ExposureView(usage_of(reviews), rule=sx.ExposureRule(**rule))
    uses = {row: "amber" in review.uses for row, review in enumerate(reviews)}
    amber = pl.col("source").replace_strict(uses, return_dtype=pl.Boolean)
    expected = plain.to_frame().with_columns(amber.alias("source_uses amber"))
    for keep in keeps:
        view, expected = view.where(keep), expected.filter(keep)
    assert_frame_equal(view.to_frame(), expected.drop("source_uses amber"))
    graph = view._as_it_is()
    for name in view.kinds:
        assert graph.along(name).edge_list.count() == len(expected.filter(kind=name))
        if edges := graph.plain_edges(name):
            longest = float("inf") if edges.longest_gap is None else edges.longest_gap / SECOND
            inside = plain.to_frame().filter(gap <= longest, kind=name)
            assert len(inside) == len(expected.filter(kind=name))


@pytest.mark.parametrize(
    ("edit", "user", "product"),
    [
        (lambda view: view.with_ties(FRIENDS), UNTOUCHED, UNTOUCHED),
        (lambda view: view.with_ties(FRIENDS).where(gap <= 9).where(gap < 5), 5e9 - 1, 5e9 - 1),
        (lambda view: view.where(gap.is_between(0, 5)), 5e9, 5e9),
        (lambda view: view.where(gap <= timedelta(seconds=5)), 5e9 + 500, 5e9 + 500),
        (lambda view: view.where((kind == "user") | (gap <= 5)), UNTOUCHED, 5e9),
        (lambda view: view.where(~((kind == "user") & (gap > 5))), 5e9, UNTOUCHED),
        (lambda view: view.where(kind.is_in(["product", "tie"])), 0, UNTOUCHED),
        (lambda view: view.where(distance.fill_null(0) <= 3), UNTOUCHED, LISTED),
        (lambda view: view.where((gap <= 5) & (weight > 0.1)), LISTED, LISTED),
        (lambda view: view.with_weights(weight / distance), UNTOUCHED, LISTED),
        (lambda view: view.with_weights(pl.when(kind == "user").then(1)), LISTED, UNTOUCHED),
    ],
)
def test_a_kind_stays_plain_under_a_window_or_an_edit_of_another(edit, user, product):
    graph = graph_of(edit(sx.ExposureView(sx.example_reviews())))
    for name, expected in [("user", user), ("product", product)]:
        plain = graph.plain_edges(name)
        found = LISTED if plain is None else plain.longest_gap
        assert found == expected or abs(found - expected) <= 1
        assert graph.follows_rule(name) == (expected is UNTOUCHED)


@pytest.fixture(scope="module")
def one_account():
    frame = pl.DataFrame({"time": range(10**9, 10**9 + 100_000)}).with_columns(user=1, product=1)
    return sx.ExposureView(sx.read_reviews(frame))


def test_a_window_lists_nothing_outside_it(one_account):
    heavy = weight > 0.3
    for view in [one_account.where(heavy & (gap <= 2)), one_account.where(heavy).where(gap <= 2)]:
        assert "at most 399,994 edges" in repr(view)
        assert sx.count_edges(view) == 199_997 + 99_999


@pytest.mark.parametrize("analysis", [sx.influence_test, sx.influence_power, sx.peer_effects])
def test_an_edited_crowd_is_refused_by_every_test_of_contagion(analysis):
    review = np.arange(24_000)
    crowd = {"user": review % 5_000, "product": 1, "time": 10**9 + 86_400 * (review % 2)}
    log = pl.DataFrame(crowd).with_columns(rating=np.random.default_rng(0).random(len(review)))
    view = sx.ExposureView(sx.read_reviews(log)).where(weight > 0.3)
    with pytest.raises(sx.DataError, match="would list 144,000,000 edges"):
        analysis(view, outcome="rating")


def test_what_must_be_quadratic_is_refused_with_its_size(one_account):
    with pytest.raises(sx.DataError, match="would list 5,002,449,675 edges"):
        sx.count_edges(one_account.where(weight > 0.3))
