"""Both ways to sum over neighbours, against a dense matrix of the brute-force edges."""

from datetime import timedelta

import naive
import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from logs import logs, usage_of

import snapexposure as sx
from snapexposure.data.timeline import page_start, pairs_back_to
from snapexposure.exposure.neighbours import neighbours_of
from snapexposure.exposure.neighbours.listed import ListedNeighbours
from snapexposure.exposure.neighbours.pages import PageNeighbours
from snapexposure.exposure.studied import graph_of

RULES = st.fixed_dictionaries(
    {"page_size": st.sampled_from([1, 3, 25, None]), "product_decay": st.sampled_from([1, 0, 8])}
)
DROPS_NOTHING = pl.col("weight") >= 0


def share_matrix(reviews, rule, *, others_only=False, mirrored=False, window=None):
    """A row for each target and a column for each source, in the order of the list."""
    if mirrored:
        reviews = [review._replace(time=-review.time) for review in reviews]
    weights = np.zeros((len(reviews), len(reviews)))
    sized = {**rule, "page_size": rule["page_size"] or len(reviews)}
    for x, r, kind, weight in naive.edges(reviews, **sized):
        is_own = reviews[x].user is not None and reviews[x].user == reviews[r].user
        is_recent = window is None or reviews[r].time - reviews[x].time <= window * 10**9
        if kind == "product" and is_recent and not (others_only and is_own):
            weights[r, x] = weight
    totals = weights.sum(axis=1, keepdims=True)
    return weights / np.where(totals > 0, totals, 1)


def both_ways(reviews, rule, window=None):
    view = sx.ExposureView(usage_of(reviews), rule=sx.ExposureRule(**rule))
    if window is not None:
        view = view.where(pl.col("gap") <= timedelta(seconds=window))
    return [graph_of(one).along("product") for one in (view, view.where(DROPS_NOTHING))]


@given(logs(max_size=12), RULES, st.booleans(), st.booleans(), st.sampled_from([None, 2, 200_000]))
def test_sums_agree_with_brute_force(reviews, rule, others_only, mirrored, window):
    options = {"others_only": others_only, "mirrored": mirrored}
    shares = share_matrix(reviews, rule, window=window, **options)
    values = np.random.default_rng(0).normal(size=len(reviews))
    graphs = both_ways(reviews, rule, window)
    for graph, kind in zip(graphs, [PageNeighbours, ListedNeighbours]):
        neighbours = neighbours_of(graph, order=np.argsort(graph.nodes.row), **options)
        assert isinstance(neighbours, kind)
        assert neighbours.has_edge.tolist() == shares.any(axis=1).tolist()
        np.testing.assert_allclose(neighbours.same_page_share, shares.sum(axis=1), atol=1e-6)
        np.testing.assert_allclose(neighbours.top_share, shares.max(axis=1), atol=1e-6)
        np.testing.assert_allclose(neighbours.sums(values), shares @ values, atol=1e-6)
        np.testing.assert_allclose(neighbours.passed_back(values), values @ shares, atol=1e-6)


@given(logs(max_size=12), RULES)
def test_shares_between_groups_agree_with_brute_force(reviews, rule):
    shares = share_matrix(reviews, rule)
    for graph in both_ways(reviews, rule):
        groups, row = graph.nodes.by_product, graph.nodes.row
        earlier, later, _ = pairs_back_to(page_start(groups, 5))
        expected = [
            shares[np.ix_(row[groups.of_review == h], row[groups.of_review == g])].mean()
            for g, h in zip(earlier, later)
        ]
        found = neighbours_of(graph).shares_between_groups()(earlier, later)
        np.testing.assert_allclose(found, expected, atol=1e-9)


@pytest.mark.parametrize("nth", [0, 1])
def test_a_mean_skips_missing_values_and_is_missing_with_none(nth):
    reviews = [naive.Review(f"u{at}", "p", (10**9 + at) * 10**9, frozenset()) for at in range(5)]
    graph = both_ways(reviews, {"page_size": 2, "product_decay": 0})[nth]
    means = neighbours_of(graph).means(np.array([4, np.nan, np.nan, 1, 9]))
    np.testing.assert_allclose(means, [np.nan, 4, 4, np.nan, 1])


def test_edges_that_are_too_many_to_keep_are_listed_again(monkeypatch):
    monkeypatch.setattr("snapexposure.exposure.graph.edges._EDGES_AT_ONCE", 500)
    monkeypatch.setattr("snapexposure.exposure.neighbours.listed._KEPT_EDGES", 1_000)
    view = sx.ExposureView(sx.simulate_reviews(400, text=False))
    plain, listed = (graph_of(one).along("product") for one in (view, view.where(DROPS_NOTHING)))
    rating = plain.nodes.rating
    np.testing.assert_allclose(
        neighbours_of(listed).means(rating), neighbours_of(plain).means(rating), rtol=1e-6
    )
