import polars as pl
import pytest
from worded_logs import LATE, ROW, chance, log_with, users

from snapexposure.cli import main

NEWCOMER = LATE & chance(0.2, 9)


@pytest.fixture(scope="module")
def log(tmp_path_factory):
    path = tmp_path_factory.mktemp("discover") / "log.csv"
    additions = {
        "dank": (ROW > 600) & chance(0.3),
        "hazy": (ROW > 2_200) & chance(0.08, 2),
        "smell": ~LATE & chance(0.3, 3),
        "skol": NEWCOMER & chance(0.5, 4),
    }
    log_with(additions, user=users(NEWCOMER)).write_csv(path)
    return str(path)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("", {"dank", "hazy"}),
        ("--trend falling", {"smell"}),
        ("--before 2001-12-01", {"dank"}),
        ("--top 1", {"hazy"}),
        ("--opening-share 0.5", {"hazy"}),
        ("--min-users 70", {"dank"}),
        ("--min-products 70", {"dank"}),
        ("--newcomer-terms", {"skol"}),
    ],
)
def test_each_option_chooses_the_terms(log, tmp_path, capsys, options, expected):
    output = tmp_path / "terms.csv"
    assert main(["discover", log, *options.split(), "-o", str(output)]) == 0
    assert set(pl.read_csv(output)["convention"]) == expected
    rows = capsys.readouterr().out.splitlines()
    assert expected <= {row.split()[0] for row in rows}
