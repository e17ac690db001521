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
    (["--control", "odd"], {"controls": ["odd"]}),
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


def test_a_number_needs_no_convention(run, reviews, capsys):
    expected = sx.influence_test(reviews, outcome=["rating", "odd"], controls="length")
    words = ["--outcome", "rating", "--outcome", "odd", "--control", "length"]
    assert_frame_equal(run(*words), expected.to_frame())
    placebo = sx.placebo_test(reviews, outcome="rating", shuffles=2)
    assert_frame_equal(run("--outcome", "rating", "--placebo", "2"), placebo.to_frame())
    run("--outcome", "rating", "--curve", "1")
    assert "excess that passes on" in capsys.readouterr().out


def test_edits_and_ties_reach_the_test(run, reviews, tmp_path):
    friends = sx.simulate_reviews(4_000, friends=5, text=False).friends
    friends.write_csv(tmp_path / "friends.csv")
    view = sx.ExposureView(sx.find_usage(reviews, "A:"))
    along_ties = sx.influence_test(view.with_ties(friends), along="tie").to_frame()
    words = ["-c", "A:", "--ties", str(tmp_path / "friends.csv"), "--along", "tie"]
    assert_frame_equal(run(*words), along_ties)
    recent = sx.influence_test(view.where(pl.col("gap") <= 200 * 86_400)).to_frame()
    assert_frame_equal(run("-c", "A:", "--window", "200d"), recent)


def test_groups_are_compared_and_effects_planted(run, reviews):
    usage = sx.find_usage(reviews, "A:")
    compared = sx.pooled_influence(usage, by="odd").compare().to_frame()
    assert_frame_equal(run("-c", "A:", "--by", "odd", "--compare"), compared)
    power = sx.influence_power(usage, effects=[2]).to_frame()
    assert_frame_equal(run("-c", "A:", "--power", "2"), power)
