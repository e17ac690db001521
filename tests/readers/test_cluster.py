"""Shards scanned by other processes make the same log."""

import polars as pl
import pytest
from review_files import HEADER, write

import snapexposure as sx

distributed = pytest.importorskip("distributed")


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    with (
        distributed.LocalCluster(n_workers=2, **options) as cluster,
        cluster.get_client() as client,
    ):
        yield client


def test_duplicates_and_date_order_are_decided_across_workers(client, tmp_path):
    for shard in range(6):
        rows = f"ann,p,01/02/2010,Creamy,4\nuser{shard},p,{8 + shard}/02/2010,A: gold,3\n"
        write(tmp_path, HEADER + rows, f"{shard}.csv")
    local = sx.find_usage(tmp_path / "*.csv", ["cream", "A:"])
    spread = sx.find_usage(tmp_path / "*.csv", ["cream", "A:"], client=client)
    assert spread.to_frame().equals(local.to_frame())
    assert spread.audit == local.audit
    assert spread.audit.duplicates == 5


def test_workers_whose_hashes_differ_still_find_duplicates(client, tmp_path):
    def salt_the_hash(dask_worker):
        plain, salt = pl.Series.hash, hash(dask_worker.address) % 1000
        pl.Series.hash = lambda self, *_, **__: plain(self, salt)

    client.run(salt_the_hash)
    for shard in range(8):
        write(tmp_path, f"user,item,date,text,n\nann,p,2010-01-13,Creamy,{shard}\n", f"{shard}.csv")
    usage = sx.find_usage(tmp_path, "cream", keep="n", client=client)
    assert (usage.audit.duplicates, usage.kept.rows()) == (7, [(0,)])


def test_a_workers_refusal_reaches_the_caller(client, inputs):
    with pytest.raises(sx.DataError, match=r"refuse-open-quote\.csv: .*cut short"):
        sx.find_usage(inputs / "refuse-open-quote.csv", "cream", client=client)
