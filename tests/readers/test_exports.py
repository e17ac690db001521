"""The worked example as forums, chats and statistics packages export it."""

from pathlib import Path

import polars as pl
import pytest

import snapexposure as sx

EXPORTS = Path(__file__).parents[1] / "inputs" / "exports"
NUMBERED = {"u1": 1, "u2": 2, "007": 3, "7": 4}
NO_RATING = {"rating": None}


def users(new_names):
    return {"user": pl.col("user").replace_strict(new_names, return_dtype=pl.String)}


def blank(is_blank):
    return {"user": pl.when(~is_blank).then("user")}


def from_100000():
    names = {name: str(99_999 + number) for name, number in NUMBERED.items()}
    return {"user": users(names)["user"].fill_null("100004")}


NOBODY = blank(pl.col("user").is_in(["007", "7"]))
BY_PATH = {"product": pl.col("product").replace("kölsch", "koelsch")}
READ = {
    "nested-replies.json": {},
    "topics": NO_RATING,
    "channels": NO_RATING,
    "day-files": NO_RATING | BY_PATH,
    "text-in-pieces.json": NO_RATING,
    "bot-only-file": blank(pl.col("row") == 10),
    "nested-keys.jsonl": blank(pl.col("row") < 2),
    "float-ids": users({name: str(number) for name, number in NUMBERED.items()}),
    "r-exponent-id.csv": from_100000(),
    "r-missing.csv": NOBODY,
    "ghost-user.csv": NOBODY,
    "masked-user.csv": NOBODY,
    "scrape-time.csv": {},
    "renamed-key.jsonl": {},
    "r-row-names.tsv": {},
    "pandas-default.json": {},
    "owner-user-id.csv": NO_RATING,
    "git-dates.csv": {},
}
REFUSED = {
    "r-day-numbers.csv": 'days since 1970.*time_format="days"',
    "cut-in-last-time.csv": "cut short.*line 12",
    "one-time-for-all.csv": "same time.*no edge",
    "stata.dta": "This is a Stata file",
}


def roles(frame):
    return sorted(frame.select("user", "product", "time", "text", "rating").rows(), key=repr)


@pytest.fixture(scope="module")
def worked(inputs):
    return sx.read_reviews(inputs / "worked.csv").frame


def test_every_export_is_tried():
    assert {path.name for path in EXPORTS.iterdir()} == {*READ, *REFUSED}


@pytest.mark.parametrize("name", READ)
def test_each_gives_the_worked_example_with_no_option(worked, name):
    reviews = sx.read_reviews(EXPORTS / name)
    expected = worked.with_columns(**READ[name])
    assert roles(reviews.frame) == roles(expected)
    audit = reviews.audit
    assert (audit.records, audit.blank_users) == (11, expected["user"].null_count())
    assert (audit.without_text, audit.without_rating) == (1, expected["rating"].null_count())


@pytest.mark.parametrize("name", REFUSED)
def test_a_refusal_names_the_true_cause(name):
    with pytest.raises(sx.DataError, match=REFUSED[name]):
        sx.read_reviews(EXPORTS / name)


def test_the_ways_out_work(worked):
    assert sx.read_reviews(EXPORTS / "r-day-numbers.csv", time_format="days").frame.equals(worked)
    assert len(sx.read_reviews(EXPORTS / "one-time-for-all.csv", columns={"time": "time"})) == 11


@pytest.mark.parametrize("orient", ["columns", "index", "split", "records", "table"])
@pytest.mark.parametrize("indent", [0, 2])
def test_every_json_that_pandas_writes(tmp_path, worked, orient, indent):
    frame = worked.drop("row").to_pandas()
    frame.to_json(tmp_path / "log.json", orient=orient, indent=indent, date_format="iso")
    assert sx.read_reviews(tmp_path / "log.json").frame.equals(worked)


@pytest.mark.parametrize("separator", [" ", ",", ";"])
def test_rs_tables_with_any_separator(tmp_path, worked, separator):
    table = (EXPORTS / "r-row-names.tsv").read_text("utf-8").replace("\t", separator)
    (tmp_path / "log.txt").write_text(table, "utf-8")
    assert sx.read_reviews(tmp_path / "log.txt").frame.equals(worked)
