"""Each option of the features command, against the library."""

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import snapexposure as sx
from snapexposure.cli import main


@pytest.fixture
def log(inputs, tmp_path):
    frame = pl.read_csv(inputs / "worked.csv").with_row_index("votes:up")
    frame.write_csv(tmp_path / "log.csv")
    return str(tmp_path / "log.csv")


@pytest.mark.parametrize(
    ("option", "keywords"),
    [
        ("--page-size=1", {"rule": sx.ExposureRule(page_size=1)}),
        ("--user-decay=0.5", {"rule": sx.ExposureRule(user_decay=0.5)}),
        ("--product-decay=0.2", {"rule": sx.ExposureRule(product_decay=0.2)}),
        ("--protocol=paper", {"protocol": "paper"}),
        ("--aggregate=n=uses:user:sum", {"extra": {"n": sx.Aggregate("uses", "user", "sum")}}),
        ("--aggregate=v=votes:up:product:mean", {"extra": {"v": sx.Aggregate("votes:up")}}),
    ],
)
def test_each_option_reaches_the_file_and_the_screen(log, tmp_path, capsys, option, keywords):
    usage = sx.find_usage(log, ["cream"], keep=["votes:up"])
    expected, output = sx.exposure_features(usage, **keywords), tmp_path / "features.parquet"
    assert not expected.to_frame().equals(sx.exposure_features(usage).to_frame())
    command = ["features", log, "-c", "cream", "--keep", "votes:up", option]
    assert main([*command, "-o", str(output)]) == 0
    assert_frame_equal(pl.read_parquet(output), expected.to_frame())
    assert main(command) == 0
    assert capsys.readouterr().out.strip() == str(expected)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--aggregate=rating:product:mean"], "NAME=COLUMN:OVER:HOW"),
        (["--aggregate=a=rating:user:sum", "--aggregate=a=rating:user:mean"], "once for a name"),
        (["--aggregate=a=rating:page:mean"], "over must be one of"),
        (["--aggregate=prevalence=rating:user:mean"], "already has a column"),
        (["--engine=network", "--scheduler=tcp://127.0.0.1:0"], "leave out --engine"),
    ],
)
def test_a_bad_option_is_refused_before_the_log_is_read(log, capsys, options, cause):
    assert main(["features", log, "-c", "cream", *options]) == 1
    message = capsys.readouterr().err
    assert cause in message
    assert "kept" not in message
