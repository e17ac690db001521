import polars as pl
import pytest
from polars.testing import assert_frame_equal

import snapexposure as sx
from snapexposure.cli import main

SETTINGS = [
    ([], {}),
    (["--confidence", "0.8"], {"confidence": 0.8}),
    (["--page-size", "2"], {"rule": sx.ExposureRule(page_size=2)}),
    (["--product-decay", "0.4"], {"rule": sx.ExposureRule(product_decay=0.4)}),
    (["--among", "odd"], {"among": pl.col("odd")}),
    (["--by", "odd"], {"by": "odd"}),
]


@pytest.fixture(scope="module")
def log(tmp_path_factory):
    path = tmp_path_factory.mktemp("influence") / "log.parquet"
    frame = sx.simulate_reviews(4_000).frame
    frame.with_columns(odd=pl.col("row") % 2 == 1).drop("row").write_parquet(path)
    return path


@pytest.fixture(scope="module")
def reviews(log):
    return sx.read_reviews(log, keep=["odd"])


@pytest.fixture
def run(log, tmp_path):
    def written(*words):
        output = tmp_path / "out.parquet"
        assert main(["influence", str(log), *words, "-o", str(output)]) == 0
        return pl.read_parquet(output)

    return written


@pytest.mark.parametrize(("words", "options"), SETTINGS)
def test_every_setting_reaches_the_test_and_the_placebo(run, reviews, words, options):
    expected = sx.influence_test(sx.find_usage(reviews, ["A:", "absent"]), **options)
    assert_frame_equal(run("-c", "A:", "-c", "absent", *words), expected.to_frame())
    placebo = sx.placebo_test(reviews, words=2, **options)
    assert_frame_equal(run("--placebo", "2", *words), placebo.to_frame())


def test_the_table_and_its_refusals_are_printed(run, capsys):
    verdict = run("-c", "A:", "-c", "absent")["verdict"][0]
    printed = capsys.readouterr().out
    assert "absent was not tested" in printed and f"\n{verdict}: " in printed


def test_pooled_and_curve(run, reviews, capsys):
    pooled = sx.pooled_influence(sx.find_usage(reviews, ["A:", "cream"]))
    assert_frame_equal(run("-c", "A:", "-c", "cream", "--pooled"), pooled.to_frame())
    assert_frame_equal(run("-c", "A:", "-c", "cream", "--curve"), pooled.curve())
    assert_frame_equal(run("-c", "A:", "-c", "cream", "--curve", "2"), pooled.curve(positions=2))
    assert f"{pooled.curve()['effect'][5]:.3f}" in capsys.readouterr().out


def test_the_placebo_draws_forty_words_and_leaves_out_the_conventions(run):
    words = run("--placebo")["convention"]
    assert len(words) == 40
    assert words[0] not in run("--placebo", "--word", words[0])["convention"]
