"""The SNAP network: its attributes, formulas, statistics and saved files."""

import subprocess
import sys
from collections import Counter

import naive
import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings
from logs import CONVENTIONS, SECOND, logs, rules, usage_of
from polars.testing import assert_frame_equal

import snapexposure as sx
from snapexposure import network as formulas


@pytest.fixture
def worked(snap, inputs):
    usage = sx.find_usage(inputs / "worked.csv", ["A:", "cream"])
    return sx.ExposureNetwork(usage, rule=sx.ExposureRule(page_size=2))


@settings(max_examples=25)
@given(logs(max_size=12), rules)
def test_each_formula_agrees_with_brute_force(snap, reviews, rule):
    network = sx.ExposureNetwork(usage_of(reviews), rule=sx.ExposureRule(**rule))
    for (review, convention), expected in naive.features(reviews, CONVENTIONS, **rule).items():
        found = [getattr(formulas, name)(network, review, convention) for name in sx.FEATURE_NAMES]
        assert found == pytest.approx(expected, abs=1e-11)


@given(logs(), rules)
def test_statistics_agree_with_networkx(snap, reviews, rule):
    whole = sx.ExposureNetwork(usage_of(reviews), rule=sx.ExposureRule(**rule))
    oracle = nx.MultiDiGraph()
    oracle.add_nodes_from(range(len(reviews)))
    oracle.add_edges_from((x, r, {"w": w}) for x, r, _, w in naive.edges(reviews, **rule))
    adopters = oracle.subgraph(i for i, review in enumerate(reviews) if "amber" in review.uses)
    for network, expected in [(whole, oracle), (whole.adopters("amber"), adopters)]:
        assert network.graph.IsOk()
        assert sorted(network.sources()) == sorted(x for x, d in expected.in_degree if d == 0)
        assert sorted(network.sinks()) == sorted(x for x, d in expected.out_degree if d == 0)
        assert dict(network.fan_out().rows()) == {x: len(expected[x]) for x in expected}
        for direction, degrees in [("in", expected.in_degree), ("both", expected.degree)]:
            found = dict(network.degree_distribution(direction).rows())
            assert found == Counter(degree for _, degree in degrees)
        components = sorted(map(sorted, nx.weakly_connected_components(expected)))
        assert sorted(network.components()) == components
        weights = [edge.weight for x in network.reviews() for edge in network.in_edges(x)]
        assert sorted(weights) == pytest.approx(sorted(w for *_, w in expected.edges(data="w")))


def test_attributes_past_31_conventions_and_past_2038(snap):
    names = [f"term{number:02}" for number in range(70)]
    late = 4_200_000_000
    reviews = [
        naive.Review("u", "p", late * SECOND, {"term00", "term31", "term69"}),
        naive.Review("u", "q", (late + 4) * SECOND, {"term30", "term69"}),
    ]
    network = sx.ExposureNetwork(usage_of(reviews, names))
    graph = network.graph
    assert isinstance(graph, type(snap.TNEANet.New()))
    assert graph.GetFltAttrDatN(1, "time") == late + 4
    assert [graph.GetIntAttrDatN(1, name) for name in ("user", "product")] == [0, 1]
    assert [graph.GetIntAttrDatN(0, f"conventions_{i}") for i in range(3)] == [1, 1, 1 << 7]
    assert [graph.GetIntAttrDatE(0, f"conventions_{i}") for i in range(3)] == [0, 0, 1 << 7]
    assert network.exposures(1).rows() == [(0, "user", 0.25, ["term00", "term31", "term69"])]
    swept = sx.exposure_features(network.usage).to_frame()
    assert_frame_equal(sx.network_features(network).to_frame(), swept)


def test_values_are_read_from_the_graph(worked):
    graph = worked.graph
    graph.AddFltAttrDatE(graph.GetEI(0, 3).GetId(), np.exp(-1), "weight")
    assert formulas.product_exposure(worked, 3, "A:") == pytest.approx(0.5)
    assert sx.network_features(worked).matrix("A:")[3, 1] == pytest.approx(0.5)
    graph.AddIntAttrDatN(1, 0b11, "conventions_0")
    assert formulas.product_exposure(worked, 3, "A:") == 1
    assert sx.network_features(worked).matrix("A:")[3, 1] == 1


def test_the_graph_can_be_extended_through_snap(worked):
    worked.graph.AddNode(500)
    worked.graph.AddEdge(10, 500)
    assert worked.graph.IsOk()
    assert worked.out_neighbours(10) == {500}


@pytest.mark.parametrize("review", [11, -1, 2**40, "3", None])
def test_an_unknown_review_is_an_error(worked, review):
    with pytest.raises(sx.DataError, match="no review"):
        worked.exposures(review)


def test_features_refuse_a_subgraph_and_an_unknown_convention(worked):
    with pytest.raises(sx.DataError, match="whole network"):
        sx.network_features(worked.adopters("cream"))
    with pytest.raises(sx.DataError, match="no convention 'foam'"):
        formulas.user_exposure(worked, 0, "foam")


def test_a_huge_network_is_refused_but_its_subgraph_is_built(snap, crowded_usage):
    with pytest.raises(sx.DataError, match=r"10,000,000,000 edges.*GB.*exposure_features"):
        sx.ExposureNetwork(crowded_usage)
    assert sx.ExposureNetwork(crowded_usage, adopters_of="rare").graph.GetEdges() == 100


def test_save_and_load(worked, tmp_path):
    worked.save(tmp_path / "network")
    loaded = sx.ExposureNetwork.load(tmp_path / "network")
    assert loaded.rule == worked.rule
    assert_frame_equal(loaded.usage.to_frame(), worked.usage.to_frame())
    expected = sx.network_features(worked).to_frame()
    assert_frame_equal(sx.network_features(loaded).to_frame(), expected)


def test_foreign_and_damaged_files_are_errors(snap, worked, tmp_path):
    path = tmp_path / "network"
    worked.save(path)
    whole = path.read_bytes()
    graph_start = whole.index(b"graph.npy")
    flipped = [
        whole[:at] + bytes([whole[at] ^ 0x55]) + whole[at + 1 :]
        for at in range(graph_start + 40, graph_start + 2000, 97)
    ]
    worked.graph.Save(snap.TFOut(str(path)))
    for content in [b"", b"user,product\n", path.read_bytes(), whole[:-30], *flipped]:
        path.write_bytes(content)
        with pytest.raises(sx.DataError, match="not a saved exposure network"):
            sx.ExposureNetwork.load(path)


def test_without_snap_the_error_names_the_way_out(inputs, monkeypatch):
    monkeypatch.setitem(sys.modules, "snap", None)
    with pytest.raises(ImportError, match=r"3\.9.*exposure_features"):
        sx.ExposureNetwork(sx.find_usage(inputs / "worked.csv", ["cream"]))


def test_importing_the_package_loads_no_heavy_library():
    heavy = {"snap", "liblinear", "dask", "distributed", "numba", "matplotlib", "polars"}
    code = "import sys, snapexposure.cli as cli; cli.build_parser(); print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    )
    assert not heavy & set(loaded.stdout.split())


def test_an_installed_snap_is_found(snap):
    assert formulas.snap_is_installed()
