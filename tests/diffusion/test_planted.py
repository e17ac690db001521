"""Planted truth, placebos and real logs."""

import networkx as nx
import numpy as np
import polars as pl
import pytest
from scipy.stats import false_discovery_control

import snapexposure as sx
from snapexposure.diffusion.null import with_chances


def simulated(**options):
    return sx.simulate_reviews(20_000, text=False, innovations=0, rng=11, **options)


@pytest.fixture(scope="module")
def calm():
    return simulated(contagion=0).usage()


@pytest.mark.parametrize("conventions", [None, "skunk"])
def test_with_no_contagion_few_users_stand_out(calm, conventions):
    frame = sx.spreaders(calm, conventions).to_frame()
    assert 0 < (frame["p_value"] < 0.05).mean() <= 0.08
    assert frame["q_value"].min() > 0.05
    assert ((frame["spread"] > frame["null_high"]) == (frame["p_value"] < 0.05)).all()
    followed = frame.filter(pl.col("null_high") != 0)
    np.testing.assert_allclose(followed["q_value"], false_discovery_control(followed["p_value"]))


def test_planted_influencers_lead_the_ranking():
    log = simulated(contagion=0, n_users=100, influencers=4, influence=3)
    frame = sx.spreaders(log.usage()).to_frame()
    found = set(frame.filter(pl.col("q_value") <= 0.05)["user"])
    assert len(found & set(log.influencers)) >= 3
    assert len(found - set(log.influencers)) <= 1


def test_spread_adds_up_over_conventions(calm):
    def spread(*names):
        return sx.spreaders(calm, names).to_frame().sort("user").select("spread", "uses").to_numpy()

    np.testing.assert_allclose(spread("A:", "cream"), spread("A:") + spread("cream"), atol=1e-12)


def test_the_null_is_the_same_figure_on_redrawn_uses(calm):
    (chance,) = with_chances(calm, ["cream"], lambda uses, chance: chance)
    generator = np.random.default_rng(3)
    drawn = {f"draw {n}": generator.random(len(calm)) < chance for n in range(12)}
    redrawn = sx.usage_from_columns(calm.review_frame()[:, 1:4].with_columns(**drawn), drawn)
    counts = sx.adoptions(redrawn).to_frame().select(pl.col("arrival", "conversion").sum() / 12)
    expected = sx.adoptions(calm).summary().filter(convention="cream")
    null_counts = expected.select("null_arrivals", "null_conversions").row(0)
    assert counts.row(0) == pytest.approx(null_counts, rel=0.06)
    summaries = [sx.cascade_trees(redrawn, name, redraws=0).summary() for name in drawn]
    observed = np.mean([summary["observed"] for summary in summaries], axis=0)
    null = sx.cascade_trees(calm, "cream").summary()
    assert (null["null_low"].to_numpy() < observed).all()
    assert (observed < null["null_high"].to_numpy()).all()
    assert summaries[0]["null"].is_null().all()


def test_a_term_that_nobody_uses_gives_empty_answers():
    usage = sx.find_usage(sx.example_reviews(), ["absent"])
    assert sx.adoptions(usage).summary().row(0) == ("absent", 3, 0, 0, 0, 0)
    assert sx.cascade_trees(usage, "absent").summary()["observed"].to_list() == [0, *[None] * 4]
    assert sx.spreaders(usage).to_frame()["p_value"].to_list() == [1, 1, 1]
    assert sx.user_graph(usage).degrees().is_empty()


def test_snaps_algorithms_agree_with_networkx(snap, calm):
    links = sx.user_graph(calm)
    graph = nx.MultiDiGraph(links.to_frame().select("target", "source").rows())
    graph.add_nodes_from(links.users)
    assert (links.graph.GetNodes(), links.graph.GetEdges()) == (len(graph), graph.size())
    ends = [(edge.GetDstNId(), edge.GetSrcNId()) for edge in links.graph.Edges()]
    assert sorted((links.users[a], links.users[b]) for a, b in ends) == sorted(graph.edges())
    expected = nx.pagerank(graph, alpha=0.7, tol=1e-13)
    assert dict(links.pagerank(damping=0.7).rows()) == pytest.approx(expected, abs=1e-8)
    plain = nx.Graph(graph)
    assert dict(links.cores().rows()) == nx.core_number(plain)
    parts = [set(part["user"]) for part in links.communities().partition_by("community")]
    assert [len(part) for part in parts] == sorted(map(len, parts), reverse=True)
    assert nx.community.modularity(plain, parts) > 0.25


def test_an_empty_graph_of_users_is_no_error_in_snap(snap):
    links = sx.user_graph(sx.find_usage(sx.example_reviews(), ["absent"]))
    assert [len(links.pagerank()), len(links.cores()), len(links.communities())] == [0, 0, 0]


def test_foreign_words_arrive_with_newcomers(real_data):
    words = [sx.Convention.word("de"), "cream"]
    counts = sx.adoptions(sx.find_usage(real_data / "ratebeer.csv.gz", words)).summary()
    foreign, native = counts["arrivals"] / (counts["arrivals"] + counts["conversions"])
    assert foreign > 0.6 > 0.4 > native


def test_remembered_chances_belong_to_one_usage_and_convention(calm):
    def chances(usage):
        return list(with_chances(usage, usage.names, lambda uses, chance: chance))

    half = calm.filter(calm.row % 2 == 0)
    sx.spreaders(calm), sx.spreaders(half)
    np.testing.assert_array_equal(chances(half), chances(calm.filter(calm.row % 2 == 0)))
    for name, chance in zip(half.names, chances(half)):
        assert chance.mean() == pytest.approx(half.uses(name).mean(), rel=0.03)


def test_the_range_of_39_redraws_is_their_95_percent_interval(calm):
    trees = sx.cascade_trees(calm, "cream", redraws=39)
    for row in trees.summary().iter_rows(named=True):
        drawn = trees.null_statistics[row["statistic"]]
        expected = drawn.mean(), drawn.min(), drawn.max()
        assert (row["null"], row["null_low"], row["null_high"]) == pytest.approx(expected)
