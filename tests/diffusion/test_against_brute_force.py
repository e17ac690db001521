"""Each definition, written out pair by pair on generated logs with ties."""

import math
from itertools import combinations

import networkx as nx
import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from logs import usage_of
from naive import Review

import snapexposure as sx
from snapexposure.diffusion.following import Followers
from snapexposure.diffusion.forest import measure

TERM = "amber"
review = st.builds(
    Review,
    user=st.sampled_from([*"hgfedcba", "10", "9", None]),
    product=st.sampled_from("qp"),
    time=st.integers(1, 9).map(lambda day: (15_000 + day) * 86_400 * 10**9),
    uses=st.sampled_from([frozenset(), frozenset([TERM]), frozenset([TERM])]),
)
logs = st.integers(1, 30).flatmap(lambda size: st.lists(review, min_size=size, max_size=size))
page_sizes = st.sampled_from([1, 2, 4, 25])


def page(log, target, page_size):
    """Each review on the target's page, with its distance."""
    same = [(i, x) for i, x in enumerate(log) if x.product == target.product]
    found = {
        i: 1 + sum(x.time < y.time < target.time for _, y in same)
        for i, x in same
        if x.time < target.time
    }
    return {i: distance for i, distance in found.items() if distance <= page_size}


def first_uses(log):
    users = {r.user for r in log if r.uses} - {None}
    return {user: min(r.time for r in log if r.user == user and r.uses) for user in users}


def parents(log, page_size):
    adopted, found = first_uses(log), {}
    for user, time in adopted.items():
        candidates = [
            (distance, adopted[log[i].user], log[i].user)
            for r in log
            if (r.user, r.time) == (user, time) and r.uses
            for i, distance in page(log, r, page_size).items()
            if log[i].uses and log[i].user not in (None, user)
        ]
        found[user] = min(candidates)[2] if candidates else None
    return found


@settings(max_examples=40)
@given(logs)
def test_adoptions(log):
    frame = sx.adoptions(usage_of(log, [TERM])).to_frame()
    adopted = first_uses(log)
    assert frame["user"].to_list() == sorted({r.user for r in log} - {None})
    for row in frame.with_columns(pl.col(pl.Datetime).to_physical()).iter_rows(named=True):
        times, time = [r.time for r in log if r.user == row["user"]], adopted.get(row["user"])
        assert (row["time"], row["adopted"]) == (time, time is not None)
        assert row["arrival"] == (time == min(times))
        assert row["conversion"] == (time is not None and time > min(times))
        assert row["reviews"] == sum(time is None or other < time for other in times)
        assert (row["first_review"], row["last_review"]) == (min(times), max(times))
        assert row["days"] == ((time or max(times)) - min(times)) / 86_400e9
        if time is not None:
            assert log[row["row"]][::2] == (row["user"], time) and log[row["row"]].uses


@given(logs, page_sizes)
def test_parents_and_links(log, page_size):
    usage, rule = usage_of(log, [TERM]), sx.ExposureRule(page_size)
    expected = parents(log, page_size)
    frame = sx.cascade_trees(usage, TERM, rule=rule, redraws=0).to_frame()
    assert dict(frame.select("user", "parent").rows()) == expected
    assert len(frame) == len(expected)
    links = sx.user_graph(usage, rule=rule).to_frame().select("target", "source").rows()
    assert sorted(links) == sorted(link for link in expected.items() if link[1])


@settings(max_examples=40)
@given(st.lists(st.integers(0, 40), max_size=25))
def test_shapes(steps):
    parent = np.array([max(node - 1 - step**2 // 200, -1) for node, step in enumerate(steps)], int)
    graph = nx.DiGraph([(above, node) for node, above in enumerate(parent) if above >= 0])
    graph.add_nodes_from(range(len(parent)))
    shapes, plain = measure(parent), graph.to_undirected()
    for tree in nx.connected_components(plain):
        depth = nx.shortest_path_length(graph, min(tree))
        lengths = [nx.shortest_path_length(plain, *pair) for pair in combinations(tree, 2)]
        whole = (min(tree), len(tree), max(depth.values()), np.mean(lengths or np.nan))
        for node in tree:
            expected = (depth[node], len(nx.descendants(graph, node)), *whole)
            assert [column[node] for column in shapes] == pytest.approx(expected, nan_ok=True)


@given(logs, page_sizes, st.sampled_from([0, 0.3, 1]))
def test_spread_and_its_moments(log, page_size, decay):
    usage = usage_of(log, [TERM])
    chance = np.random.default_rng(0).random(len(log))
    followers = Followers(usage, sx.ExposureRule(page_size, product_decay=decay))
    found = np.array(followers.sums(usage.uses(TERM), chance[usage.row]))
    expected = np.zeros_like(found)
    for target, p in zip(log, chance):
        weights = {i: math.exp(-decay * d) for i, d in page(log, target, page_size).items()}
        for code, user in enumerate(usage.user_ids):
            own = sum(w for i, w in weights.items() if log[i].user == user and log[i].uses)
            if own and user != target.user:
                share, variance = own / sum(weights.values()), p * (1 - p)
                expected[0, code] += share * (bool(target.uses) - p)
                expected[1, code] += share**2 * variance
                expected[2, code] += share**3 * variance * (1 - 2 * p)
                expected[3, code] = max(expected[3, code], share)
    np.testing.assert_allclose(found, expected, atol=1e-12)
