"""The sweep at sizes past the oracle's reach, its limits, and streaming its table."""

import signal
from types import SimpleNamespace

import numpy as np
import polars as pl
import pyarrow.parquet
import pytest
from polars.testing import assert_frame_equal

import snapexposure as sx
from snapexposure.sweep import writing


@pytest.fixture(scope="module")
def usage():
    return sx.simulate_reviews(3000, daily=True, text=False).usage()


def test_chunk_boundaries_change_nothing(usage, monkeypatch):
    whole = sx.exposure_features(usage)
    monkeypatch.setattr("snapexposure.runtime.threads.CHUNK", 37)
    np.testing.assert_array_equal(sx.exposure_features(usage).own, whole.own)


def test_large_tie_groups(crowded_usage):
    features = sx.exposure_features(crowded_usage).matrix("half")
    assert not features[:100_000].any()
    assert np.unique(features[100_000:], axis=0).tolist() == [[0, 0.5, 0, 0, 0.5, 0, 1, 1, 0]]


def test_a_table_too_large_for_memory_is_refused(usage, monkeypatch):
    monkeypatch.setattr("psutil.virtual_memory", lambda: SimpleNamespace(available=10**6))
    with pytest.raises(sx.DataError, match="write_features"):
        sx.exposure_features(usage)


def test_a_disk_too_small_is_reported_before_the_work(usage, tmp_path, monkeypatch):
    monkeypatch.setattr("shutil.disk_usage", lambda _: SimpleNamespace(free=10**5))
    monkeypatch.delattr(writing, "compute_shared")
    with pytest.raises(sx.DataError, match="of disk"):
        sx.write_features(usage, tmp_path / "features.parquet")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(("suffix", "read"), [("parquet", pl.read_parquet), ("csv", pl.read_csv)])
def test_the_streamed_table_equals_the_one_in_memory(usage, tmp_path, suffix, read):
    path = tmp_path / f"features.{suffix}"
    sx.write_features(usage, path)
    expected = sx.exposure_features(usage).to_frame()
    assert_frame_equal(read(path), expected, check_dtypes=False, check_exact=True)
    assert list(tmp_path.iterdir()) == [path]
    if suffix == "parquet":
        assert pyarrow.parquet.read_metadata(path).metadata[b"snapexposure_format_version"] == b"1"


def test_ctrl_c_keeps_the_earlier_output(usage, tmp_path, monkeypatch):
    path = tmp_path / "features.parquet"
    path.write_text("earlier")
    sweep = writing.sweep_convention

    def interrupted(shared, name, *others):
        if name == usage.names[4]:
            signal.raise_signal(signal.SIGINT)
        return sweep(shared, name, *others)

    monkeypatch.setattr(writing, "sweep_convention", interrupted)
    with pytest.raises(KeyboardInterrupt):
        sx.write_features(usage, path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["earlier"]
