"""The researcher's own columns, and reading back what we wrote."""

from datetime import date

import polars as pl
import pytest
from review_files import DAY, as_lines, read, tiny_pieces, write

import snapexposure as sx

OWN = pl.DataFrame(
    {
        "language": ["en", "de", None, "en"],
        "votes": [3, None, -1, 0],
        "abv": [5.0, 6.0, 7.0, 8.5],
        "zip": ["100", "200", "300", "007"],
        "edited": [True, False, None, True],
        "joined": [date(2009, 1, n) for n in (1, 2, 3, 4)],
    }
)
LOG = pl.DataFrame(
    {"user": [*"abcd"], "item": "p", "time": [DAY + n for n in (3, 2, 1, 0)], "text": "cream"}
).hstack(OWN.with_columns(flag=1))


def saved(folder, kind):
    rows = LOG.with_columns(pl.col("joined").cast(pl.String)).to_dicts()
    if kind == "literals":
        return write(folder, as_lines(rows, repr))
    if kind == "blocks":
        blocks = ("".join(f"{k}: {'' if v is None else v}\n" for k, v in r.items()) for r in rows)
        return write(folder, "\n".join(blocks))
    getattr(LOG, f"write_{kind}")(folder / "log")
    return folder / "log"


@pytest.mark.parametrize("kind", ["csv", "ndjson", "json", "parquet", "literals", "blocks", None])
def test_kept_columns_arrive_with_their_types(tmp_path, kind):
    source, keep = saved(tmp_path, kind) if kind else LOG, OWN.columns
    with tiny_pieces(130):  # So that no single piece could settle a type.
        frame = sx.read_reviews(source, keep=keep).frame
        usages = [
            sx.find_usage(source, "a", keep=keep),
            sx.usage_from_columns(source, "flag", keep=keep),
        ]
    assert frame.columns == ["row", "user", "product", "time", "text", "rating", *keep]
    for kept in (frame[keep], *(usage.kept for usage in usages)):
        assert (kept.schema, kept.rows()) == (OWN.schema, OWN.reverse().rows())


@pytest.mark.parametrize(
    ("written", "values"),
    [
        (["1", "NA"], [1, None]),
        (["4,5", "3"], [4.5, 3.0]),
        (["76561197960287931", "1"], [76561197960287931, 1]),
        *[(odd, odd) for odd in (["1,234", "5"], ["NA", "DE"], ["1e5", "2"], ["9" * 21, "1"])],
    ],
)
def test_text_becomes_numbers_only_when_nothing_is_lost(tmp_path, written, values):
    table = "user;item;time;x\n" + "".join(f"{n};p;{DAY};{x}\n" for n, x in enumerate(written))
    assert read(tmp_path, table, keep="x").frame["x"].to_list() == values


def test_keeping_a_column_changes_nothing_else():
    frame = pl.DataFrame({"user": "a", "item": "p", "time": DAY, "id": [1, 2], "length": 9})
    reviews = sx.read_reviews(frame, keep={"n": "id", "cm": "length", "item": "item"})
    assert reviews.frame["product", "n", "cm", "item"].rows() == [("p", 1, 9, "p")]
    assert sx.find_usage(sx.read_reviews(LOG, keep="zip"), "a", keep="zip").kept.columns == ["zip"]
    usage = sx.usage_from_columns(sx.read_reviews(LOG, keep=["edited", "zip"]), "edited")
    assert (usage.uses("edited").tolist(), usage.kept.columns) == ([1, 0, 0, 1], ["zip"])


@pytest.mark.parametrize(
    ("keep", "cause"),
    [("text", "one of our columns.*my_text"), ("tongue", "'tongue'.*'language'"), ([[1]], "names")],
)
def test_bad_columns_to_keep(keep, cause):
    with pytest.raises(sx.DataError, match=cause):
        sx.read_reviews(LOG, keep=keep)


@pytest.fixture(scope="module")
def subset():
    awkward = ["x", "-5xY", "'-5xY", "''=1", "'tis", "@a", "007"]
    frame = pl.DataFrame({"user": awkward, "item": awkward, "time": DAY, "=note": awkward})
    frame = frame.with_columns(text=pl.col("user") + '\r\n"b"', user_id=-7, body=pl.lit("other"))
    reviews = sx.read_reviews(frame, columns={"user": "user"}, keep=["=note", "user_id", "body"])
    return reviews.filter(pl.col("row") > 0)


@pytest.mark.parametrize("suffix", ["csv", "json", "parquet"])
def test_what_we_write_reads_back_the_same(tmp_path, subset, suffix):
    subset.write(path := tmp_path / f"out.{suffix}")
    assert sx.read_reviews(path).frame.equals(subset.frame)
    (usage := sx.find_usage(subset, ["+1", "tis"])).write(path)
    assert sx.usage_from_columns(path, usage.names).to_frame().equals(usage.to_frame())


def test_our_frames_keep_their_rows_and_columns(subset):
    for frame in (subset.frame, subset.frame.reverse(), subset.frame.to_pandas()):
        assert sx.read_reviews(frame).frame.equals(subset.frame)
    assert sx.find_usage(pl.concat([subset.frame] * 2), "a").row.tolist() == [1, 2, 3, 4, 5, 6]


def test_a_csv_of_the_first_release_reads_back(tmp_path):
    table = "row,user,product,time,text,rating\n9,'-5xY,p,2010-01-13T00:00:00.000000000+0000,,\n"
    assert read(tmp_path, table).frame["row", "user"].rows() == [(9, "-5xY")]


def test_other_peoples_rows_and_apostrophes_are_not_taken_for_ours(tmp_path, subset):
    table = "row,user,product,time,text,rating\n9,'-5xY,p,2010-01-13,,\n"
    assert read(tmp_path, table).frame["row", "user"].rows() == [(0, "'-5xY")]
    seats = subset.frame.with_columns(row=pl.lit(3, pl.Int64))
    assert sx.read_reviews(seats).frame["row"].to_list() == [0, 1, 2, 3, 4, 5]
