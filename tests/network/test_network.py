"""The SNAP network: its attributes and statistics, and finding SNAP."""

import datetime as dt
import subprocess
import sys
from collections import Counter

import naive
import networkx as nx
import polars as pl
import pytest
from hypothesis import given, settings
from logs import SECOND, logs, rules, usage_of
from polars.testing import assert_frame_equal

import snapexposure as sx
from snapexposure import network as formulas


@settings(max_examples=20)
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


@pytest.mark.parametrize("file", ["notes.txt", "__init__.py"])
def test_a_folder_named_snap_is_not_snap(tmp_path, monkeypatch, inputs, file):
    usage, _ = sx.find_usage(inputs / "worked.csv", ["cream"]), sx.ExposureNetwork
    (tmp_path / "snap").mkdir()
    (tmp_path / "snap" / file).touch()
    monkeypatch.setitem(sys.modules, "snap", None)  # So that whatever was there comes back.
    del sys.modules["snap"]
    monkeypatch.setattr(sys, "path", [str(tmp_path)])
    assert not formulas.snap_is_installed()
    with pytest.raises(ImportError, match="needs SNAP"):
        sx.ExposureNetwork(usage)


def test_kept_columns_are_node_attributes(snap, described):
    network = sx.ExposureNetwork(described)
    graph = network.graph
    assert [graph.GetStrAttrDatN(row, "città") for row in (0, 1)] == ["Köln", ""]
    assert [graph.GetIntAttrDatN(2, name) for name in ("votes", "paid", "length")] == [2, 1, 15]
    assert [graph.GetFltAttrDatN(2, name) for name in ("rating", "large")] == [2.0, 2.0**40 + 2]
    assert graph.GetStrAttrDatN(1, "huge") == str(2**60 + 1)
    assert graph.GetFltAttrDatN(1, "joined") == 86_400
    assert [graph.GetIntAttrDatN(1, name) for name in ("moment", "kept moment")] == [1, 71]
    expected = described.review_frame().drop("row").to_dicts()
    for reader in (network, network.where(True), sx.ExposureView(described)):
        assert [reader.attributes(row) for row in range(6)] == expected
    assert network.edits == ()


def test_edited_node_attributes_reach_every_answer(snap, described):
    network = sx.ExposureNetwork(described)
    graph = network.graph
    graph.AddStrAttrDatN(0, "Bonn", "città")
    graph.AddIntAttrDatN(0, 50, "votes")
    graph.AddIntAttrDatN(0, 0, "paid")
    graph.AddFltAttrDatN(0, 1.5, "rating")
    graph.AddFltAttrDatN(0, 3 * 86_400, "joined")
    graph.AddFltAttrDatN(1, 0.25, "rank")
    changed = {"città": "Bonn", "votes": 50, "paid": False, "rating": 1.5}
    changed["joined"] = dt.date(1970, 1, 4)
    assert changed.items() <= network.attributes(0).items()
    assert network.attributes(1)["rank"] == 0.25
    extra = {name: sx.Aggregate(name, how="sum") for name in ("votes", "rating", "rank")}
    extra["bonn"] = lambda past, review, _: sum(
        past.attributes(x)["città"] == "Bonn" for x in past.reviews()
    )
    features = sx.network_features(network, extra=extra)
    assert features.to_frame().select(*extra).row(3) == (51, 4.5, 0.25, 1)
    assert "votes" in features.edits[0]
    assert network.where(pl.col("source_città") == "Bonn").to_frame()["source"].to_list() == [0] * 4
