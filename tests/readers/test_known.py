"""Files whose answers are known: the invented ones in tests/inputs, and real published ones."""

import ast
import csv
import gzip
import json
from datetime import datetime, timezone
from pathlib import Path

import pytest
from review_files import content, in_file_order

import snapexposure as sx

SAME = sorted(path.name for path in (Path(__file__).parents[1] / "inputs").glob("same-*"))


def test_the_worked_example_is_read_as_written(inputs):
    with (inputs / "worked.csv").open(encoding="utf-8") as file:
        rows = list(csv.reader(file))[1:]
    expected = [
        (
            row,
            None if user == "NA" else user,
            product,
            datetime.fromisoformat(f"{day}T00:00+00:00"),
            text or None,
            float(score),
        )
        for row, (user, product, day, text, score) in enumerate(rows)
    ]
    assert sx.read_reviews(inputs / "worked.csv").frame.rows() == expected


@pytest.mark.parametrize("name", SAME)
def test_other_spellings_give_the_same_reviews_and_usage(inputs, name):
    def usage(path):
        return sorted(sx.find_usage(path, ["A:", "cream"]).to_frame().drop("row").rows(), key=repr)

    assert content(sx.read_reviews(inputs / name)) == content(
        sx.read_reviews(inputs / "worked.csv")
    )
    assert usage(inputs / name) == usage(inputs / "worked.csv")


@pytest.mark.parametrize(
    ("name", "duplicates", "reasons"),
    [
        ("same-duplicates.csv", 2, []),
        ("same-blank-time.csv", 0, ["no time"]),
        ("same-negative-time.csv", 0, ["no time"]),
        ("same-python-literals.json", 0, ["empty record"]),
        ("same-spreadsheet.csv", 0, ["empty record"]),
    ],
)
def test_extra_rows_are_counted(inputs, name, duplicates, reasons):
    audit = sx.read_reviews(inputs / name).audit
    assert (audit.duplicates, audit.set_aside["reason"].to_list()) == (duplicates, reasons)
    assert audit.records == 11 + duplicates + len(reasons)


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("refuse-ambiguous-dates.csv", ["1 February 2010", "2 January 2010", "time_format="]),
        ("refuse-mixed-units.csv", ["seconds", "mixed with milliseconds"]),
        ("refuse-no-time-column.csv", ["No time column", "'user', 'product', 'text'", "columns="]),
        ("refuse-cp1252.csv", ["not UTF-8", "line 4", "encoding="]),
        ("refuse-open-quote.csv", ["cut short", "line 13"]),
        ("refuse-truncated.csv.gz", ["cut short"]),
    ],
)
@pytest.mark.parametrize("reader", [sx.read_reviews, lambda path: sx.find_usage(path, "cream")])
def test_a_refusal_names_the_file_the_cause_and_the_way_out(inputs, reader, name, words):
    with pytest.raises(sx.DataError) as refusal:
        reader(inputs / name)
    assert [word for word in [name, *words] if word not in str(refusal.value)] == []


def test_the_ways_out_work(inputs):
    decoded = sx.read_reviews(inputs / "refuse-cp1252.csv", encoding="cp1252")
    assert decoded.frame.equals(sx.read_reviews(inputs / "worked.csv").frame)
    for time_format, month in [("day-first", 2), ("month-first", 1), ("%d/%m/%Y", 2)]:
        reviews = sx.read_reviews(inputs / "refuse-ambiguous-dates.csv", time_format=time_format)
        assert in_file_order(reviews, "time")[0].month == month


@pytest.mark.parametrize(
    ("name", "records", "kept", "users", "products"),
    [
        ("ratebeer.csv.gz", 92_531, 92_531, 17_270, 88),
        ("beeradvocate.json.gz", 2_469, 2_469, 1_331, 287),
        ("beeradvocate-blocks.txt", 13, 13, None, None),
        ("finefoods.txt.gz", 1_000, 999, 965, None),
        ("amazon-gift-cards.json.gz", 2_972, 2_972, None, None),
        ("amazon-appliances.json.gz", 2_277, 203, None, None),
    ],
)
def test_real_files_give_their_counts(real_data, name, records, kept, users, products):
    reviews = sx.read_reviews(real_data / name)
    audit = reviews.audit
    assert (audit.records, len(reviews), audit.duplicates) == (records, kept, records - kept)
    assert users in (None, reviews.frame["user"].n_unique())
    assert products in (None, reviews.frame["product"].n_unique())
    assert audit.escaped_bytes == (7 if name == "finefoods.txt.gz" else 0)


def test_real_ratings_without_text(real_data):
    audit = sx.read_reviews(
        real_data / "beeradvocate-ratings.csv.gz", columns={"user": "usr"}
    ).audit
    assert (audit.records, audit.kept, audit.blank_users) == (71_307, 71_181, 21)
    assert audit.set_aside["reason"].to_list() == ["no time"] * 126
    assert not audit.has_text


@pytest.mark.parametrize(
    ("name", "counts"),
    [
        ("beeradvocate.json.gz", [461, 421, 465, 454, 364, 237, 311, 235, 67, 152]),
        ("ratebeer.csv.gz", [3_119, 542, 4_184, 3_912, 609, 4_130]),
    ],
)
def test_real_files_give_their_convention_counts(real_data, name, counts):
    usage = sx.find_usage(real_data / name, sx.PAPER_CONVENTIONS[-len(counts) :])
    assert [usage.uses(name).sum() for name in usage.names] == counts


@pytest.mark.parametrize(
    ("name", "parse"),
    [("beeradvocate.json.gz", ast.literal_eval), ("amazon-gift-cards.json.gz", json.loads)],
)
def test_real_lines_agree_with_the_standard_library(real_data, name, parse):
    with gzip.open(real_data / name, "rt", encoding="utf-8") as file:
        records = list(map(parse, file))
    reviews = sx.read_reviews(real_data / name)
    names = reviews.audit.columns
    for review in reviews.frame.iter_rows(named=True):
        written = {role: records[review["row"]].get(name) for role, name in names.items()}
        written["time"] = datetime.fromtimestamp(written["time"], timezone.utc)
        text = (written.pop("text") or "").strip()
        assert written.items() <= review.items()
        assert (review["text"] or "") == text or set(text) & set("<&\xa0\xad")
