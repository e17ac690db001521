"""The right column among several, keys that change, and the advice where none is known."""

import json

import polars as pl
import pytest
from review_files import DAY, as_lines, read, tiny_pieces, write

import snapexposure as sx

ROWS = pl.int_range(12, eager=True)
WEEKLY = DAY + 604_800 * ROWS
SCRAPED = DAY + 10**8 + ROWS
MEAN = 3.5 + ROWS % 2
OWN = 1 + ROWS % 5


def chosen(role, **columns):
    frame = pl.DataFrame({"user": ROWS % 5, **columns})
    for needed, values in [("product", ROWS % 2), ("time", WEEKLY)]:
        frame = frame if role == needed else frame.with_columns(values.alias(needed))
    return sx.read_reviews(frame).audit.columns[role]


@pytest.mark.parametrize(
    ("role", "columns"),
    [
        ("time", {"review_date": WEEKLY, "timestamp": SCRAPED}),
        ("time", {"reviewed_at": WEEKLY, "date": WEEKLY - 10**6}),
        ("time", {"timestamp": WEEKLY + 3600, "review_date": WEEKLY}),
        ("time", {"timestamp": WEEKLY, "review_date": "2 weeks ago"}),
        ("time", {"at": WEEKLY}),
        ("rating", {"stars": OWN, "rating": MEAN}),
        ("rating", {"user_rating": OWN, "rating": MEAN}),
        ("rating", {"rating": OWN, "user_rating": MEAN}),
        ("rating", {"review_rating": OWN, "rating": 6 - OWN}),
        ("text", {"review_content": "good", "comment": "thanks"}),
        *[("product", {f"{thing}_name": "p"}) for thing in ["hotel", "business", "Movie", "wine"]],
        ("product", {"hotel_id": 1, "hotel_name": "p"}),
    ],
)
def test_the_first_column_wins(role, columns):
    assert chosen(role, **columns) == next(iter(columns))


@pytest.mark.parametrize(
    ("role", "columns", "why"),
    [
        ("time", {"timestamp": SCRAPED, "date": WEEKLY}, "scraping"),
        ("time", {"review_date": SCRAPED, "timestamp": WEEKLY}, "scraping"),
        ("rating", {"review_rating": MEAN, "rating": OWN}, "constant for each product"),
        ("rating", {"rating": OWN, "stars": 6 - OWN}, ""),
    ],
)
def test_split_evidence_asks(role, columns, why):
    with pytest.raises(sx.DataError, match="could be in '{}' or '{}'.*{}".format(*columns, why)):
        chosen(role, **columns)


@pytest.mark.parametrize(("role", "name"), [("user", "c1"), ("product", "c2"), ("time", "c3")])
def test_the_message_suggests_the_column_whose_values_fit(role, name):
    log = {
        "user": "u" + (ROWS % 5).cast(str),
        "product": "p" + (ROWS % 2).cast(str),
        "time": WEEKLY,
    }
    others = {"serial": ROWS, "price": 2.5 + ROWS % 3, "note": "it was a fine day " * 4}
    with pytest.raises(sx.DataError, match=rf"it could be '{name}' \(such as") as refusal:
        sx.read_reviews(pl.DataFrame(others | log).rename({role: name}))
    assert not any(f"'{other}' (such" in str(refusal.value) for other in ["price", "note"])


def renamed(old, new):
    records = [
        {
            "user": f"u{n % 3}",
            "item": "p",
            "time": DAY + n,
            "text": f"fine {n}",
            "rating": 1 + n % 5,
        }
        for n in range(12)
    ]
    later = [{new if key == old else key: one[key] for key in one} for one in records[7:]]
    return sx.read_reviews(pl.DataFrame(records)).frame, records[:7], later


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("user", "author"),
        ("user", "user_id"),
        ("item", "asin"),
        ("time", "date"),
        ("rating", "stars"),
    ],
)
def test_a_key_that_changes_to_a_known_name_is_read(tmp_path, old, new):
    expected, early, late = renamed(old, new)
    assert read(tmp_path, json.dumps(early + late)).frame.equals(expected)
    assert sx.read_reviews(pl.DataFrame(early + late)).frame.equals(expected)
    with tiny_pieces(300):
        assert read(tmp_path, as_lines(early + late)).frame.equals(expected)


@pytest.mark.parametrize("in_one_file", [True, False])
@pytest.mark.parametrize("role", ["user", "product", "time", "text", "rating"])
def test_a_key_that_changes_to_another_name_is_refused_with_a_way_out(tmp_path, role, in_one_file):
    old = "item" if role == "product" else role
    expected, early, late = renamed(old, "zz")
    for name, records in (
        {"a": early + late}.items() if in_one_file else [("a", early), ("b", late)]
    ):
        write(tmp_path, as_lines(records), name)
    with pytest.raises(sx.DataError, match=rf'changes? partway.*"{old}\|zz"'):
        sx.read_reviews(tmp_path)
    assert sx.read_reviews(tmp_path, columns={role: f"{old}|zz"}).frame.equals(expected)


def test_ids_that_give_way_to_names_are_not_taken_for_more_people(tmp_path):
    records = [{"user_id": 1}, {"user_id": 2}, {"username": "ann"}]
    lines = as_lines({**one, "item": "p", "time": DAY} for one in records)
    with pytest.raises(sx.DataError, match="an id cannot be matched with a name"):
        read(tmp_path, lines)
