"""The extended model's features: against brute force and SNAP, and blind to the future."""

import math

import naive
import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from logs import CONVENTIONS, logs, rules, usage_of

import snapexposure as sx
from snapexposure.adoption import GROUPS, adopter_statistics, cascades
from snapexposure.adoption.earlier import DAY, Decay, earlier_sums
from snapexposure.adoption.extended import extended_features


def by_row(reviews, rule):
    usage = usage_of(reviews)
    options = {"related": {"brisk": 0.7, "clove": 0.3}, "groups": GROUPS, "rule": rule}
    table = extended_features(usage, "amber", np.ones(len(usage), bool), **options)
    return np.column_stack(list(table.columns.values()))[np.argsort(usage.row)]


@given(logs())
def test_decayed_sums_agree_with_brute_force(reviews):
    usage = usage_of(reviews)
    wanted = np.arange(len(usage)) % 3 > 0
    decay = Decay(days=5, ranks=2)
    found = earlier_sums(usage.user, usage.time, [usage.uses("amber")], [decay], wanted)[1, 0]
    expected = []
    for r in (reviews[row] for row in usage.row[wanted]):
        own = [x for x in reviews if r.user and x.user == r.user and x.time < r.time]
        expected.append(
            sum(
                math.exp(-(r.time - x.time) / DAY / 5 - sum(y.time > x.time for y in own) / 2)
                for x in own
                if "amber" in x.uses
            )
        )
    assert found == pytest.approx(expected, abs=1e-11)


@given(logs(), logs(), rules, st.data())
def test_the_future_and_own_text_change_nothing(reviews, others, rule, data):
    review = data.draw(st.sampled_from(reviews))
    past = [r for r in reviews if r.time < review.time]
    start = min(r.time for r in others)
    future = [r._replace(time=r.time - start + review.time) for r in others]
    rewritten = review._replace(uses=set(CONVENTIONS) - review.uses)
    rule = sx.ExposureRule(**rule)
    before = by_row([review, *past], rule)
    after = by_row([rewritten, *past, *future], rule)
    assert np.isfinite(after).all()
    np.testing.assert_allclose(after[: len(before)], before, atol=1e-11)


@given(logs(), rules, st.data())
def test_row_order_and_ids_change_nothing(reviews, rule, data):
    order = data.draw(st.permutations(range(len(reviews))))
    shuffled = [reviews[i] for i in order]
    renamed = [r._replace(user=r.user and f"{r.user}!", product=r.product * 2) for r in shuffled]
    rule = sx.ExposureRule(**rule)
    np.testing.assert_allclose(by_row(renamed, rule), by_row(reviews, rule)[order], atol=1e-11)


@given(logs(), rules)
def test_adopter_statistics_agree_with_networkx(reviews, rule):
    graph = nx.MultiDiGraph()
    graph.add_nodes_from(range(len(reviews)))
    graph.add_edges_from(edge[:2] for edge in naive.edges(reviews, **rule))
    found = adopter_statistics(usage_of(reviews), "amber", rule=sx.ExposureRule(**rule))
    for row, *statistics in found.iter_rows():
        past = graph.subgraph(
            i for i, x in enumerate(reviews) if x.time < reviews[row].time and "amber" in x.uses
        )
        sizes = [len(component) for component in nx.weakly_connected_components(past)]
        in_degree = sum(source in past for source, _ in graph.in_edges(row))
        assert statistics == [len(past), past.size(), len(sizes), max(sizes, default=0), in_degree]

    found = cascades(usage_of(reviews), "amber", rule=sx.ExposureRule(**rule))
    adopters = graph.subgraph(i for i, x in enumerate(reviews) if "amber" in x.uses)
    members = found.group_by("cascade").agg("row")["row"].to_list()
    assert set(map(frozenset, members)) == set(
        map(frozenset, nx.weakly_connected_components(adopters))
    )


def test_adopter_statistics_agree_with_snap(snap):
    usage = sx.simulate_reviews(1500, daily=True, text=False).usage()
    rule = sx.ExposureRule(page_size=3)
    found = adopter_statistics(usage, "cream", rule=rule)
    for at in range(0, len(usage), 50):
        past = usage.filter(usage.time < usage.time[at])
        network = sx.ExposureNetwork(past, rule=rule, adopters_of="cream")
        sizes = [len(component) for component in network.components()]
        expected = (network.graph.GetNodes(), network.graph.GetEdges(), len(sizes))
        assert found.row(at)[1:5] == (*expected, max(sizes, default=0))
