"""Edits, by expression and by hand, reach every answer."""

import datetime as dt

import naive
import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from logs import CONVENTIONS, SECOND, logs, rules, usage_of
from polars.testing import assert_frame_equal

import snapexposure as sx

CODES = {"user": 0, "product": 1, "tie": 2, "other": 9}
FRIENDS = pl.DataFrame({"user": ["u2", "u1"], "friend": ["u1", "007"]})


def assert_is(network, reviews, links, rows=None):
    """Every way of reading the network agrees with brute force on these reviews and edges."""
    rows = rows or range(len(reviews))
    expected = sorted((rows[x], rows[y], kind, w) for x, y, kind, w in links)
    table = sorted(network.to_frame().select("source", "target", "kind", "weight").rows())
    assert table == [(*edge[:3], pytest.approx(edge[3])) for edge in expected]
    for listed in (network.in_edges, network.out_edges):
        found = sorted((*e, e.gap, e.distance or 0) for row in rows for e in listed(row))
        columns = ["source", "target", "kind", "weight", "gap", pl.col("distance").fill_null(0)]
        assert found == sorted(network.to_frame().select(columns).rows())
    answers = naive.features(reviews, CONVENTIONS, links=links)
    frame = sx.network_features(network).to_frame()
    assert len(frame) == len(answers)
    for row, name, uses, *values in frame.iter_rows():
        assert uses == (name in reviews[rows.index(row)].uses)
        np.testing.assert_allclose(values, answers[rows.index(row), name], atol=1e-11)
    called = [getattr(sx.network, name)(network, rows[-1], "amber") for name in sx.FEATURE_NAMES]
    np.testing.assert_allclose(called, answers[len(rows) - 1, "amber"], atol=1e-11)
    adopting = {row for row, review in zip(rows, reviews) if "amber" in review.uses}
    inside = network.adopters("amber").to_frame().select("source", "target", "kind", "weight")
    assert sorted(inside.rows()) == [edge for edge in table if adopting.issuperset(edge[:2])]


@settings(max_examples=20)
@given(logs(max_size=14), rules, st.data())
def test_expressions_and_ties_agree_with_brute_force(snap, reviews, rule, data):
    users = st.sampled_from(["007", "7", "NA"])
    friends = data.draw(st.lists(st.tuples(users, users), max_size=5))
    friends = [pair for pair in friends if {review.user for review in reviews} & set(pair)]
    mutual, days = data.draw(st.booleans()), data.draw(st.sampled_from([1, 3, 999_999]))
    whole = sx.ExposureNetwork(usage_of(reviews), rule=sx.ExposureRule(**rule))
    network = (
        whole.where((pl.col("kind") == "product") | pl.col("source_uses brisk"))
        .with_weights(1 / pl.col("distance"))
        .with_ties(
            pl.DataFrame(friends, {"user": str, "friend": str}, orient="row"),
            window=dt.timedelta(days=days),
            mutual=mutual,
        )
    )
    links = [
        (x, y, kind, 1 / naive.distance(reviews, x, y) if kind == "product" else weight)
        for x, y, kind, weight in naive.edges(reviews, **rule)
        if kind == "product" or "brisk" in reviews[x].uses
    ]
    pairs = friends + [pair[::-1] for pair in friends] * mutual
    links += naive.ties(reviews, pairs, days * 86_400 * SECOND)
    assert network.graph.IsOk()
    assert_is(network, reviews, links)
    assert whole.graph.GetEdges() == len(naive.edges(reviews, **rule))

    extra = {
        "called": sx.network.tie_exposure,
        "bulk": sx.Aggregate("uses", "tie", "weighted_mean"),
    }
    features = sx.network_features(network, extra=extra)
    assert [edit.split("(")[0] for edit in features.edits] == ["where", "with_weights", "with_ties"]
    for row, name, *found in features.to_frame().select("row", "convention", *extra).rows():
        uses = [name in review.uses for review in reviews]
        expected = naive.over_in_edges(links, uses, row, "tie", "weighted_mean")
        assert found == pytest.approx([expected] * 2)


@settings(max_examples=25)
@given(logs(min_size=3, max_size=12), st.data())
def test_hand_edits_agree_with_brute_force(snap, reviews, data):
    network = sx.ExposureNetwork(usage_of(reviews))
    graph, nodes = network.graph, dict(enumerate(reviews))
    edges = dict(enumerate(network.to_frame().select("source", "target", "kind", "weight").rows()))
    steps = st.sampled_from(["delete node", "add node", "delete", "add", "add", "weigh", "reword"])
    for nth, step in enumerate(data.draw(st.lists(steps, min_size=1, max_size=6))):
        x, y = (data.draw(st.sampled_from(sorted(nodes))) for _ in range(2))
        edge = data.draw(st.sampled_from(sorted(edges))) if edges else None
        if step == "delete node" and len(nodes) > 1:
            graph.DelNode(x)
            del nodes[x]
            edges = {key: link for key, link in edges.items() if x not in link[:2]}
        elif step == "add node":
            new, seconds = 2 * 10**9 + nth, nodes[x].time // SECOND + 1000 + nth
            graph.AddNode(new)
            graph.AddFltAttrDatN(new, seconds, "time")
            graph.AddIntAttrDatN(new, 0b001, "conventions_0")
            nodes[new] = naive.Review(None, None, seconds * SECOND, {"amber"})
        elif step == "add" and nodes[x].time < nodes[y].time:
            edge, kind = graph.AddEdge(x, y), data.draw(st.sampled_from(list(CODES)))
            graph.AddIntAttrDatE(edge, CODES[kind], "kind")
            graph.AddFltAttrDatE(edge, 0.5, "weight")
            edges[edge] = (x, y, kind, 0.5)
        elif step == "delete" and edges:
            graph.DelEdge(edge)
            del edges[edge]
        elif step == "weigh" and edges:
            graph.AddFltAttrDatE(edge, 3.0, "weight")
            edges[edge] = (*edges[edge][:3], 3.0)
        elif step == "reword":
            graph.AddIntAttrDatN(x, 0b101, "conventions_0")
            nodes[x] = nodes[x]._replace(uses={"amber", "clove"})
    rows = list(nodes)
    links = [(rows.index(x), rows.index(y), kind, w) for x, y, kind, w in edges.values()]
    assert_is(network, list(nodes.values()), links, rows)
    assert_frame_equal(network.where(True).to_frame(), network.to_frame())
    assert network.reviews() == sorted(rows, key=lambda row: nodes[row].time)


def test_edges_follow_a_reworded_node_and_a_repeated_edge_is_one_neighbour(snap):
    uses = [{"amber"}, set(), {"amber"}, set()]
    reviews = [naive.Review("u", "p", (10**9 + n) * SECOND, uses[n]) for n in range(4)]
    network = sx.ExposureNetwork(usage_of(reviews))
    graph = network.graph
    graph.AddIntAttrDatN(1, 0b001, "conventions_0")
    graph.AddIntAttrDatN(2, 0, "conventions_0")
    graph.AddIntAttrDatE(graph.AddEdge(0, 3), CODES["user"], "kind")
    reviews[1:3] = reviews[1]._replace(uses={"amber"}), reviews[2]._replace(uses=set())
    assert_is(network, reviews, [*naive.edges(reviews), (0, 3, "user", 0)])


def move_edge(graph):
    graph.DelEdge(0)
    graph.AddEdge(0, 10)


@pytest.mark.parametrize(
    ("edit", "words"),
    [
        (lambda graph: graph.AddFltAttrDatE(1, 3.85802470e-06, "weight"), "weight changed"),
        (lambda graph: graph.AddIntAttrDatE(1, 7, "kind"), "kind changed"),
        (lambda graph: graph.AddIntAttrDatE(0, 0, "conventions_0"), "conventions changed"),
        (lambda graph: graph.AddIntAttrDatN(10, 0, "conventions_0"), "conventions_0 changed"),
        (lambda graph: graph.DelEdge(3), "edges deleted"),
        (lambda graph: graph.AddEdge(0, 10), "edges added"),
        (lambda graph: graph.AddNode(500), "nodes added"),
        (lambda graph: graph.DelNode(10), "nodes deleted"),
        (move_edge, "ends changed"),
    ],
)
def test_every_hand_edit_is_recorded(worked, edit, words):
    graph, derived = worked.graph, worked.where(True)
    assert sx.network_features(worked).edits == ()
    edit(graph)
    edit(derived.graph)
    assert derived.edits[1].startswith("by hand")
    assert words in sx.network_features(worked).edits[0]
    assert words in worked.where(True).edits[0]


def test_a_site_feature_is_never_stale(worked):
    def both():
        table = sx.network_features(worked).matrix("cream")
        assert sx.network.propagation(worked, 10, "cream") == table[10, 5]
        return table[10, 5]

    seen = [both()]
    worked.graph.AddFltAttrDatE(0, 2.0, "weight")
    seen.append(both())
    set_weight = worked.graph.AddFltAttrDatE
    both()
    set_weight(0, 3.0, "weight")
    assert seen[0] < seen[1] < both()


def test_an_edges_own_conventions_are_read(worked):
    before = sx.network.propagation(worked, 2, "cream")
    worked.graph.AddIntAttrDatE(0, 0, "conventions_0")
    assert not worked.to_frame()["passes cream"][0]
    assert (before, sx.network.propagation(worked, 2, "cream")) == (1, 0)
    assert sx.network_features(worked).matrix("cream")[2, 5] == 0


def test_a_bare_node_and_edge_can_be_explored(worked):
    before = sx.network_features(worked).to_frame()
    worked.graph.AddNode(500)
    worked.graph.AddStrAttrDatE(worked.graph.AddEdge(10, 500), "mine", "note")
    assert worked.out_edges(10) == [(10, 500, "other", 0)]
    assert (worked.reviews()[-1], worked.attributes(500)["time"]) == (500, None)
    last = worked.with_weights(2).to_frame().select("target", "weight", "gap", "note").row(-1)
    assert last == (500, 2, None, "mine")
    assert_frame_equal(sx.network_features(worked).to_frame(), before)
    with pytest.raises(sx.DataError, match="no time attribute"):
        sx.network.prevalence(worked, 500, "cream")


def test_a_node_can_be_placed_by_its_moment(worked):
    worked.graph.AddNode(500)
    worked.graph.AddIntAttrDatN(500, 1, "moment")
    assert worked.reviews()[:3] == [0, 1, 500]
    assert sx.network.prevalence(worked, 2, "cream") == 2 / 3


@pytest.mark.parametrize(("source", "weight"), [(9, 1.0), (4, 1.0), (0, -1.0), (0, np.nan)])
def test_an_unfit_edge_stops_features(worked, source, weight):
    edge = worked.graph.AddEdge(source, 3)
    worked.graph.AddIntAttrDatE(edge, 1, "kind")
    worked.graph.AddFltAttrDatE(edge, weight, "weight")
    for call in (sx.network_features, lambda n: sx.network.product_exposure(n, 3, "cream")):
        with pytest.raises(sx.DataError, match=f"edge from row {source} to row 3"):
            call(worked)


@pytest.mark.parametrize(
    "keep",
    [
        pl.col("passes cream"),
        pl.any_horizontal(pl.col("^passes .*$")),
        pl.col("target_uses cream"),
        pl.col("target_rating") > 3,
        pl.len().over("source") > 3,
        pl.col("gap") < pl.col("gap").mean(),
    ],
)
def test_an_edit_that_looks_ahead_gives_no_features(worked, keep):
    network = worked.where(keep).with_weights(1)
    assert 0 < len(network.to_frame()) < len(worked.to_frame())
    for call in (sx.network_features, lambda n: sx.network.user_exposure(n, 9, "cream")):
        with pytest.raises(sx.DataError, match="would see the future"):
            call(network)


def test_an_edit_may_use_the_past(worked):
    share = pl.col("weight") / pl.col("weight").sum().over("target", "kind")
    network = worked.where(pl.col("source_user") != pl.col("target_user")).with_weights(share)
    assert sum(edge.weight for edge in network.in_edges(6)) == pytest.approx(1)
    assert sx.network_features(network).to_frame()["user_exposure"].sum() == 0


def test_a_window_is_seconds_or_a_duration_or_a_mask(worked):
    expected = worked.to_frame().filter(pl.col("gap") <= 3 * 86_400)
    assert 0 < len(expected) < worked.graph.GetEdges()
    for keep in [
        pl.col("gap") <= 3 * 86_400,
        pl.col("gap") <= dt.timedelta(days=3),
        pl.col("gap") <= pl.duration(days=3),
        pl.col("target_time") - pl.col("source_time") <= dt.timedelta(days=3),
        (worked.to_frame()["gap"] <= 3 * 86_400).to_numpy(),
    ]:
        assert_frame_equal(worked.where(keep).to_frame(), expected)


def test_ties_take_numeric_ids_and_default_to_30_days(snap):
    days = [0, 1, 31]
    reviews = [
        naive.Review(u, u, (20_000 + d) * 86_400 * SECOND, set()) for u, d in zip("778", days)
    ]
    friends = pl.DataFrame({"user": [8.0, 8.0, 9.0, None], "friend": [7, 7, 7, 7]})
    network = sx.ExposureNetwork(usage_of(reviews)).with_ties(friends.to_pandas())
    assert network.with_ties(friends).in_edges(2) == network.in_edges(2) == [(1, 2, "tie", 1)]


def test_a_network_with_no_edge_or_no_review_can_be_edited(worked, worked_usage):
    empty = sx.ExposureNetwork(worked_usage.filter(pl.col("row") < 0))
    for network, reviews in [(worked.where(False), 11), (empty, 0)]:
        network = network.with_weights(pl.col("gap")).with_ties(FRIENDS.clear())
        assert (len(network.to_frame()), len(network.reviews())) == (0, reviews)
        features = sx.network_features(network, extra={"x": sx.Aggregate(over="tie")}).to_frame()
        assert (len(features), features["fan_out"].sum()) == (2 * reviews, 0)


def test_bad_edits_are_errors(worked):
    for call, message in [
        (lambda: worked.where("kind == 1"), "polars expression"),
        (lambda: worked.where([True]), "a value for each"),
        (lambda: worked.where(pl.col("weight")), "true or false"),
        (lambda: worked.where(pl.col("age") > 1), "no column 'age'.*source_"),
        (lambda: worked.where(pl.col("weight").head(2) > 0), "a value for each"),
        (lambda: worked.with_weights(pl.col("kind")), "a number"),
        (lambda: worked.with_weights(-pl.col("weight")), "not negative"),
        (lambda: worked.with_weights(pl.col("weight") / 0), "finite"),
        (lambda: worked.with_ties([("u1", "u2")]), "with_ties takes"),
        (lambda: worked.with_ties(FRIENDS.drop("friend")), "user and friend"),
        (lambda: worked.with_ties(FRIENDS.select(pl.all() + "?")), "No id"),
        (lambda: worked.with_ties(FRIENDS, window=30), "timedelta"),
        (lambda: worked.with_ties(FRIENDS, window=dt.timedelta(0)), "longer than zero"),
    ]:
        with pytest.raises(sx.DataError, match=message):
            call()


def test_an_edited_real_network_matches_the_sweep(snap, real_data):
    usage = sx.find_usage(real_data / "beeradvocate.json.gz", sx.PAPER_CONVENTIONS)
    on_page = pl.col("distance").fill_null(0) <= 3
    network = (
        sx.ExposureNetwork(usage).where(on_page).with_weights((-0.2 * pl.col("distance")).exp())
    )
    rule = sx.ExposureRule(page_size=3, product_decay=0.2)
    swept = sx.exposure_features(usage, rule=rule).to_frame()
    assert_frame_equal(sx.network_features(network).to_frame(), swept, rel_tol=0, abs_tol=1e-11)
