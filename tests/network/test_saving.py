"""Saved networks keep every edit, and a save that fails says why."""

import shutil
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import snapexposure as sx

SAVED = Path(__file__).parents[1] / "saved"


def edited(usage):
    """What ``network-2.npz`` was saved from."""
    friends = pl.DataFrame({"user": ["cat"], "friend": ["ann"]})
    network = sx.ExposureNetwork(usage, rule=sx.ExposureRule(page_size=2)).with_ties(friends)
    network = network.with_weights(1 / pl.col("distance"))
    network.graph.DelEdge(0)
    network.graph.AddIntAttrDatN(0, 9, "votes")
    return network


def test_every_edit_is_kept(snap, described, tmp_path):
    network = edited(described)
    network.save(tmp_path / "network")
    extra = {"votes": sx.Aggregate("votes", over="tie"), "rating": sx.Aggregate("rating")}
    expected = sx.network_features(network, extra=extra)
    for path in (tmp_path / "network", SAVED / "network-2.npz"):
        loaded = sx.ExposureNetwork.load(path)
        assert (loaded.rule, len(loaded.edits)) == (network.rule, 3)
        assert_frame_equal(loaded.usage.to_frame(), described.to_frame())
        assert_frame_equal(loaded.to_frame(), network.to_frame())
        found = sx.network_features(loaded, extra=extra).to_frame()
        assert_frame_equal(found, expected.to_frame())
        assert found["votes"][3] == (9 + 2) / 2


def named(usage):
    """What ``network-3.npz`` was saved from."""
    posts = pl.DataFrame({"row": [3, 5], "parent": [1, 3]})
    view = sx.ExposureView(usage.join(posts, on="row"), known=["style"])
    view = view.with_ties(pl.DataFrame({"user": ["cat"], "friend": ["ann"]}), kind="colleague")
    return sx.ExposureNetwork(view.with_replies(id="row"))


def test_named_kinds_and_known_columns_are_kept(snap, described, tmp_path):
    network = named(described)
    network.save(tmp_path / "network")
    for path in (tmp_path / "network", SAVED / "network-3.npz"):
        loaded = sx.ExposureNetwork.load(path)
        assert loaded.kinds == ("user", "product", "colleague", "reply")
        assert (loaded.edits, loaded.known) == (network.edits, ("style",))
        assert_frame_equal(loaded.to_frame(), network.to_frame())
        alike = loaded.where(pl.col("source_style") == pl.col("target_style"))
        assert alike.in_edges(3, "reply") == [(1, 3, "reply", 1)]
        assert len(sx.network_features(alike).edits) == 3


def test_loading_is_no_edit(snap, described, tmp_path):
    whole = sx.ExposureNetwork(described)
    for network, edits in [(whole, 0), (whole.adopters("cream"), 0), (whole.with_weights(2), 1)]:
        network.save(tmp_path / "network")
        assert len(sx.ExposureNetwork.load(tmp_path / "network").edits) == edits


def test_a_subgraph_and_a_look_ahead_are_remembered(worked, tmp_path):
    path = tmp_path / "network"
    for network, message in [
        (worked.adopters("cream"), "whole network"),
        (worked.where(pl.col("passes cream")), "future"),
    ]:
        network.save(path)
        with pytest.raises(sx.DataError, match=message):
            sx.network_features(sx.ExposureNetwork.load(path))


def test_version_1_gains_gap_and_distance_and_can_be_edited(worked):
    old = sx.ExposureNetwork.load(SAVED / "network-1.npz")
    assert old.edits == ()
    assert repr(old.in_edges(9)[-1]).endswith("gap=86400.0, distance=1)")
    assert old.attributes(0) == {**worked.attributes(0), "rating": None}
    friends = pl.DataFrame({"user": ["u1"], "friend": ["u2"]})
    one, other = (n.with_ties(friends).where(pl.col("gap") < 5e5) for n in (old, worked))
    assert_frame_equal(one.to_frame(), other.to_frame())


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


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("reviews", [5, 200])  # SNAP fails on flushing, or on writing.
def test_a_full_disk_is_an_os_error_and_spares_the_old_file(snap, tmp_path, reviews):
    resource = pytest.importorskip("resource")
    frame = pl.DataFrame({"time": range(10**9, 10**9 + reviews), "x": True})
    usage = sx.usage_from_columns(frame.with_columns(user=1, product=1), ["x"])
    network, path = sx.ExposureNetwork(usage), tmp_path / "network"
    path.write_text("old")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    with pytest.raises(OSError, match="TMPDIR"):
        try:
            resource.setrlimit(resource.RLIMIT_FSIZE, (500, limits[1]))
            network.save(path)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("network", "old")]


def test_a_network_never_replaces_its_input(snap, inputs, tmp_path):
    path = shutil.copy(inputs / "worked.csv", tmp_path)
    with pytest.raises(sx.DataError, match="is the input"):
        sx.ExposureNetwork(sx.find_usage(path, ["cream"])).save(path)
