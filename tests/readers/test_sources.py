"""Other sites' layouts and containers, and the right column among several."""

import json
import re
from datetime import datetime, timedelta
from pathlib import Path

import openpyxl
import polars as pl
import pytest
from review_files import DAY, HEADER, as_lines, content, in_file_order, read, tiny_pieces, write

import snapexposure as sx

SOURCES = Path(__file__).parents[1] / "inputs" / "sources"
READABLE = sorted(path.name for path in SOURCES.iterdir() if not path.name.startswith("refuse"))
RECORD = {"user": "ann", "product": "p", "time": DAY}


@pytest.fixture(scope="module")
def worked(inputs):
    return sx.read_reviews(inputs / "worked.csv")


@pytest.mark.parametrize("name", READABLE)
def test_each_source_gives_the_worked_example(worked, name):
    expected = worked.frame
    for pattern, column, is_lost in [
        ("steam|airbnb|reddit|convokit", "rating", True),
        ("recbole|movielens", "text", True),
        ("unrated", "rating", pl.col("row").is_in([1, 9])),
        ("deleted|unknown", "user", pl.col("user").is_in(["7"])),
    ]:
        if re.search(pattern, name):
            expected = expected.with_columns(
                pl.when(is_lost).then(None).otherwise(column).alias(column)
            )
    if "steam-api" in name:  # Each was edited, and so has the time of its edit.
        expected = expected.with_columns(pl.col("time") + timedelta(seconds=531_441))
    positions = {"user": 0, "product": 1, "rating": 2, "time": 3} if "movielens" in name else None
    reviews = sx.read_reviews(SOURCES / name, columns=positions)
    assert content(reviews) == sorted(expected.drop("row").rows(), key=repr)
    assert reviews.audit.blank_users == expected["user"].null_count()
    assert reviews.audit.redated == (11 if "steam-api" in name else 0)
    assert reviews.audit.rows_by_reason == ({"no time": (11,)} if "zero" in name else {})


@pytest.mark.parametrize(
    ("names", "chosen"),
    [
        (
            "author_name author_id thread_id created_at body score",
            "author_id thread_id created_at body",
        ),
        ("author_id reviewer book_id date", "reviewer book_id date"),
        ("user uid product app_id time", "user product time"),
        ("author username book_id date", "username book_id date"),
        ("author_id username item date", "author_id item date"),
        ("author link_id created_utc score rating", "author link_id created_utc rating"),
        ("UserId PostId CreationDate Text Score", "UserId PostId CreationDate Text"),
        ("user_name member_id app_name app_id date", "member_id app_id date"),
    ],
)
def test_the_right_column_wins(names, chosen):
    frame = pl.DataFrame({name: [str(DAY)] for name in names.split()})
    assert list(sx.read_reviews(frame).audit.columns.values()) == chosen.split()


def test_a_half_empty_id_loses_in_every_shard(tmp_path):
    def rows(ids):
        return as_lines({"user_id": i, "username": "ann", "item": n, "time": DAY} for n, i in ids)

    write(tmp_path, rows([(0, "1"), (1, "1")]), "a")
    assert sx.read_reviews(tmp_path).audit.columns["user"] == "user_id"
    write(tmp_path, rows([(2, None), (3, "")]), "b")
    assert sx.read_reviews(tmp_path).frame["user"].to_list() == ["ann"] * 4


def test_a_name_that_is_only_fuller_by_its_placeholders_does_not_win():
    frame = pl.DataFrame({"user_id": ["1", "2", None, None], "item": "p", "time": DAY})
    frame = frame.with_columns(username=pl.Series(["Sam", "Sam", "Guest", "Guest"]))
    assert sx.read_reviews(frame).frame["user"].to_list() == ["1", "2", None, None]


def test_an_author_who_never_varies_within_a_product_is_questioned():
    frame = pl.DataFrame({"author": [*"aaaabbbb"], "item": [*"ppppqqqq"], "time": range(8)})
    with pytest.raises(sx.DataError, match="Each product has one 'author'"):
        sx.read_reviews(frame)
    assert len(sx.read_reviews(frame, columns={"user": "author"})) == 8


def test_amazons_ratings_cannot_be_read_swapped(tmp_path):
    table = f"B000000001,A2B3C4D5E6F7G,5.0,{DAY}\n0439893577,A9B3C4D5E6F7G,4.0,{DAY}\n"
    with pytest.raises(sx.DataError, match="swapped"):
        read(tmp_path, table, columns={"user": 0, "product": 1, "time": 3})
    assert len(read(tmp_path, table, columns={"user": 1, "product": 0, "time": 3})) == 2


@pytest.mark.parametrize("kind", ["lines", "literals", "parquet", "frame", "pandas", "text"])
def test_nested_fields_have_dotted_names(tmp_path, kind):
    records = [
        {"author": {"steamid": str(n), "stats": {"games": n}}, "appid": 1, "timestamp_created": DAY}
        for n in (7, 8)
    ]
    source = frame = pl.DataFrame(records)
    if kind in ("lines", "literals"):
        source = write(tmp_path, as_lines(records, json.dumps if kind == "lines" else repr))
    if kind == "parquet":
        frame.write_parquet(source := tmp_path / "nested")
    if kind == "pandas":
        source = frame.to_pandas()
    if kind == "text":
        frame.to_pandas().to_csv(source := tmp_path / "nested")
    reviews = sx.read_reviews(source, keep={"games": "author.stats.games"})
    assert reviews.frame["user", "games"].rows() == [("7", 7), ("8", 8)]
    assert (
        sx.read_reviews(source, columns={"product": "author.stats.games"}).frame["product"][0]
        == "7"
    )


DOCUMENTS = {
    "compact": lambda rs: json.dumps(rs, separators=(",", ":")),
    "a record on each line": lambda rs: "\ufeff[\r\n" + ",\r\n".join(map(json.dumps, rs)) + "\r\n]",
    "objects in a row": lambda rs: "\n".join(json.dumps(r, indent=2) for r in rs),
    "a deep reply": lambda rs: json.dumps({"tags": [{"a": 1}], "data": {"hits": rs}, "time": 5}),
    "a reply on each line": lambda rs: as_lines(
        {"reviews": rs[at : at + 4]} for at in (0, 4, 8, 12)
    ),
    "an array of replies": lambda rs: json.dumps(
        [{"reviews": rs[:5]}, {"reviews": rs[5:]}, {"reviews": []}]
    ),
}


@pytest.mark.parametrize("variant", DOCUMENTS)
def test_json_documents(tmp_path, worked, variant):
    records = worked.frame.drop("row").with_columns(pl.col("time").dt.epoch("s")).to_dicts()
    for size in (99, 10**6):
        with tiny_pieces(size):
            assert read(tmp_path, DOCUMENTS[variant](records)).frame.equals(worked.frame)


def test_a_reply_can_name_the_product(tmp_path):
    replies = [{"item": item, "reviews": [{"user": "ann", "time": DAY}]} for item in "pq"]
    assert read(tmp_path, json.dumps(replies)).frame["product"].to_list() == ["p", "q"]


def test_a_product_that_only_its_file_names(tmp_path):
    review = {"recommendationid": 1, "author": {"steamid": 7}, "timestamp_created": DAY}
    for name, count in [("570_page1", 1), ("570_page2", 0), ("730", 1)]:
        write(tmp_path, json.dumps({"success": 1, "reviews": [review] * count}), f"{name}.json")
    assert sx.read_reviews(tmp_path).frame["product"].to_list() == ["570", "730"]
    for name in ("No. 5", "stout"):
        write(tmp_path, f"user,date,likes\nann,{DAY},1\n", f"{name}.csv")
    assert sx.read_reviews(tmp_path / "*.csv").frame["product"].to_list() == ["No. 5", "stout"]


def test_a_file_is_not_the_product_while_a_column_could_be(tmp_path):
    for year in ("2010", "2011"):
        write(tmp_path, f"user,date,wine\nann,{DAY},red\n", f"{year}.csv")
    with pytest.raises(sx.DataError, match=r"No product column.*<file>"):
        sx.read_reviews(tmp_path)
    products = sx.read_reviews(tmp_path, columns={"product": "<file>"}).frame["product"]
    assert products.to_list() == ["2010", "2011"]


def test_partitioned_parquet(tmp_path, worked):
    frame = worked.frame.drop("row").with_columns(year=2010)
    frame.to_pandas().to_parquet(tmp_path, partition_cols=["year", "product"])
    for litter in ("_SUCCESS", ".part.crc", "README.md"):
        write(tmp_path, "", litter)
    assert content(sx.read_reviews(tmp_path)) == content(worked)
    assert sx.read_reviews(tmp_path, keep="year").frame["year"].to_list() == [2010] * 11


def workbook(folder, **sheets):
    book = openpyxl.Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(folder / "book.xlsx")
    return folder / "book.xlsx"


def test_workbooks_as_people_keep_them(tmp_path):
    header, day = [None, "User", "Item", "Date", "Text"], datetime(2010, 1, 13, 12)
    rows = [
        ["My beers"],
        [],
        header,
        [None, 7, "007", day, 'a,"b"\nc'],
        [],
        [None, "x", 1.0, "2010-01-14"],
    ]
    reviews = sx.read_reviews(workbook(tmp_path, notes=[["About"]], data=rows))
    found = reviews.frame.select("user", "product", pl.col("time").dt.hour(), "text")
    assert found.rows() == [("7", "007", 12, 'a,"b"\nc'), ("x", "1", 0, None)]
    with pytest.raises(sx.DataError, match="both 'a' and 'b'"):
        sx.read_reviews(workbook(tmp_path, a=rows, b=rows))
    with pytest.raises(sx.DataError, match="rounded"):
        sx.read_reviews(workbook(tmp_path, a=[header, [None, 76561197960287930, "p", day]]))


@pytest.mark.parametrize("separator", ["\t", ","])
@pytest.mark.parametrize("texts", [['"Best', "plain", 'a 12"'], ['"Best', 'a 12"', "plain"]])
def test_stray_quotes_that_pair_up_swallow_no_row(tmp_path, separator, texts):
    table = HEADER + "".join(f"ann,p,{DAY},{text},4\n" for text in texts)
    assert in_file_order(read(tmp_path, table.replace(",", separator)), "text") == texts


@pytest.mark.parametrize("cells", [['"Best', 'a 12"'], ['"Best', "plain"]])
def test_stray_quotes_in_a_tsv_swallow_no_cell(tmp_path, cells):
    table = "user\titem\ttitle\ttext\ttime\n" + "\t".join(["ann", "p", *cells, f"{DAY}\n"])
    assert in_file_order(read(tmp_path, table), "text") == cells[1:]


def test_quoted_lines_that_only_look_like_rows_stay_text(tmp_path):
    text = "one\ntwo, three, four, five"
    assert in_file_order(
        read(tmp_path, f'user,item,time,text\nann,p,{DAY},"{text}"\n'), "text"
    ) == [text]
