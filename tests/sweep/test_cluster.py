"""The same results from a real cluster of worker processes on loopback."""

import os

import polars as pl
import pytest
from distributed import Client, LocalCluster, WorkerPlugin
from polars.testing import assert_frame_equal

import snapexposure as sx
from snapexposure.cli import main

CONVENTIONS = ["A:", "cream", "grass", "decent", "stick", "skunk"]
LOOPBACK = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": 50}


@pytest.fixture(scope="module")
def client():
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **LOOPBACK) as cluster,
        Client(cluster) as c,
    ):
        yield c


@pytest.fixture(scope="module")
def shards(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shards")
    frame = sx.simulate_reviews(3000).frame.drop("row").sample(fraction=1, shuffle=True, seed=0)
    for number in range(3):  # They overlap, so duplicates span shards.
        frame.slice(1000 * number, 1050).write_csv(folder / f"part{number}.csv")
    return str(folder / "part*.csv")


@pytest.fixture(scope="module")
def usage(shards):
    return sx.find_usage(shards, CONVENTIONS)


@pytest.fixture(scope="module")
def expected(usage):
    return sx.exposure_features(usage).to_frame()


def test_extra_features_equal_the_local_ones(client, usage, tmp_path):
    few = usage.filter(pl.int_range(pl.len()) < 60)
    few = few.join(pl.DataFrame({"row": few.row, "votes": few.row % 7, "note": "x"}), on="row")
    extra = {
        "exposers": sx.Aggregate("uses", "product", "sum"),
        "name": lambda network, review, convention: review * len(convention),
        "votes": sx.Aggregate("votes", "user", "weighted_mean"),
    }
    options = {"extra": extra, "rule": sx.ExposureRule(2, 0.5), "protocol": "paper"}
    local = sx.exposure_features(few, **options).to_frame()
    gathered = sx.exposure_features(few, client=client.scheduler.address, **options)
    assert_frame_equal(gathered.to_frame(), local, check_exact=True)
    sx.write_features(few, tmp_path / "features.parquet", client=client.cluster, **options)
    assert_frame_equal(pl.read_parquet(tmp_path / "features.parquet"), local, check_exact=True)


def test_a_folder_that_holds_the_log_is_never_replaced(client, inputs, tmp_path):
    part = tmp_path / "log.parquet" / "convention-00000.parquet"
    part.parent.mkdir()
    pl.read_csv(inputs / "worked.csv").write_parquet(part)
    with pytest.raises(sx.DataError, match="is the input"):
        sx.write_features(sx.find_usage(part, ["cream"]), part.parent, client=client)
    assert "text" in pl.read_parquet_schema(part)


def test_a_cluster_without_workers_says_so(usage, tmp_path, monkeypatch):
    monkeypatch.setattr("snapexposure.runtime.cluster.WORKER_PATIENCE", 0.1)
    with Client(n_workers=0, set_as_default=False, **LOOPBACK) as idle:
        with pytest.raises(sx.DataError, match=r"no workers.*dask worker tcp://127"):
            sx.write_features(usage, tmp_path / "features.parquet", client=idle)
        assert not list(tmp_path.iterdir())
    with pytest.raises(sx.DataError, match="client is closed"):
        sx.exposure_features(usage, client=idle)


def test_results_equal_the_local_ones(client, shards, usage, expected):
    scanned = sx.find_usage(shards, CONVENTIONS, client=client)
    assert_frame_equal(scanned.to_frame(), usage.to_frame())
    assert len(scanned) == 3000
    assert str(scanned.audit) == str(usage.audit)
    swept = sx.exposure_features(scanned, client=client)
    assert_frame_equal(swept.to_frame(), expected, check_exact=True)


def test_the_command_writes_a_folder_and_replaces_only_its_own(client, shards, expected, tmp_path):
    output = tmp_path / "features.parquet"
    command = ["features", shards, "-o", str(output), "--scheduler", client.scheduler.address]
    assert main([*command, "--preset", "paper"]) == 0
    assert main([*command, *(f"-c{name}" for name in CONVENTIONS)]) == 0
    assert_frame_equal(pl.read_parquet(output), expected, check_exact=True)
    (output / "notes.txt").write_text("mine")
    assert main([*command, "-c", "cream"]) == 1
    assert (output / "notes.txt").read_text() == "mine"


def test_a_bad_shard_is_a_data_error(client, inputs):
    with pytest.raises(sx.DataError, match="refuse-open-quote"):
        sx.find_usage(inputs / "refuse-open-quote.csv", ["cream"], client=client)


def test_a_mistyped_address_gets_one_message(shards, capsys):
    assert main(["features", shards, "-c", "cream", "--scheduler", "tpc://127.0.0.1"]) == 1
    assert "no Dask scheduler at tpc://" in capsys.readouterr().err


def test_a_worker_killed_mid_run_changes_nothing(client, usage, expected, tmp_path):
    marker = tmp_path / "killed"

    class DieOnce(WorkerPlugin):
        """Ends the worker that built the shared arrays, just as it finishes its first part."""

        built = False

        def transition(self, key, start, finish, **_):
            if (start, finish) == ("executing", "memory"):
                self.built |= "shared_task" in key
                if self.built and "write_part" in key and not marker.exists():
                    marker.touch()
                    os._exit(1)

    client.register_plugin(DieOnce(), name="die-once")
    sx.write_features(usage, tmp_path / "features.parquet", client=client)
    client.unregister_worker_plugin("die-once")
    assert marker.exists()
    assert_frame_equal(pl.read_parquet(tmp_path / "features.parquet"), expected, check_exact=True)


def test_an_interrupted_run_leaves_no_table(client, usage, tmp_path, monkeypatch):
    def press_ctrl_c(*_):
        assert list(tmp_path.glob("*/*")), "a part should be on disk by now"
        raise KeyboardInterrupt

    monkeypatch.setattr("tqdm.tqdm.update", press_ctrl_c)
    with pytest.raises(KeyboardInterrupt):
        sx.write_features(usage, tmp_path / "features.parquet", client=client)
    assert not list(tmp_path.rglob("*.parquet"))
