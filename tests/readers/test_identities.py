"""Nothing may merge many people into one, or pass damage off as data."""

import json
import sys
import unicodedata

import polars as pl
import pytest
from review_files import DAY, in_file_order, read

import snapexposure as sx


def log(users, **columns):
    times = DAY + pl.arange(0, len(users), eager=True)
    return pl.DataFrame({"user": users, "product": "p", "time": times, **columns})


def test_well_known_placeholders_are_blank_and_counted():
    nobody = ["[deleted]", "[deleted]", "Unknown", "anonymous", "A Google user", "Amazon Customer"]
    people = ["Nan", "unknown77", "Google", "mine"]
    reviews = sx.read_reviews(log(nobody + people), placeholder_users="mine")
    assert in_file_order(reviews, "user") == [*[None] * 6, *people[:3], None]
    assert (reviews.audit.blank_users, reviews.audit.placeholders["[deleted]"]) == (7, 2)
    assert "'[deleted]': 2" in str(reviews.audit)
    assert in_file_order(sx.read_reviews(log(nobody), real_users=True), "user") == nobody
    assert sx.read_reviews(log(nobody), real_users=["Unknown"]).audit.blank_users == 5


def test_missing_deleted_and_masked_names_are_nobody():
    nobody = ["NA", "NULL", "\\N", "nan", ".", "ghost", "q*****z", "abcd****", "김**"]
    people = ["Na", "Ghost", "ghost7", "***star***", "a*b", "..."]
    reviews = sx.read_reviews(log(nobody + people))
    assert in_file_order(reviews, "user") == [None] * len(nobody) + people
    assert reviews.audit.placeholders == dict.fromkeys(nobody, 1)
    assert "and 4 other names" in str(reviews.audit)
    assert in_file_order(sx.read_reviews(log(nobody), real_users="ghost"), "user")[5] == "ghost"


def test_only_an_unquoted_na_is_no_value(tmp_path):
    rows = ["p,NA,NA", '"NA","NA",4', 'p,"say ""NA"", or NA",4', "NA,fine,4"]
    table = "".join(f"{DAY + n},NA,{row}\n" for n, row in enumerate(rows))
    reviews = read(tmp_path, "time,user,product,text,rating\n" + table)
    assert reviews.frame["product", "text", "rating"].rows() == [
        ("p", None, None),
        ("NA", "NA", 4),
        ("p", 'say "NA", or NA', 4),
    ]
    audit = reviews.audit
    assert (audit.rows_by_reason, audit.unreadable_ratings) == ({"no product": (3,)}, 0)
    assert "No text in 1 review. No rating in 1 review." in str(audit)


def test_an_account_with_most_of_a_large_log_needs_a_decision():
    others = [f"u{n}" for n in range(30)]
    frame = log(["Pengguna Google"] * 70 + others)
    with pytest.raises(
        sx.DataError, match=r"'Pengguna Google'.*70%.*placeholder_users.*real_users"
    ):
        sx.read_reviews(frame)
    assert sx.read_reviews(frame, placeholder_users="Pengguna Google").audit.blank_users == 70
    audit = sx.read_reviews(frame, real_users="Pengguna Google").audit
    assert (audit.busiest_user, audit.busiest_share) == ("Pengguna Google", 0.7)
    assert sx.read_reviews(log(["lead"] * 20 + others)).audit.busiest_share == 0.4


@pytest.mark.parametrize("role", ["user", "product"])
@pytest.mark.parametrize("damaged", ["7.65612E+16", "7,66E+16", "#NAME?", "#N/A", "Err:508"])
def test_ids_that_a_spreadsheet_damaged(role, damaged):
    def frame(count):
        ids = pl.Series([damaged, *(f"1e{n}" for n in range(count))])
        return log(ids.clear(count + 1).fill_null("ann")).with_columns(ids.alias(role))

    with pytest.raises(sx.DataError, match=f"1 of 100 {role} ids.*spreadsheet"):
        sx.read_reviews(frame(99))
    audit = sx.read_reviews(frame(100)).audit
    expected = ({damaged: 1}, {}) if role == "user" else ({}, {"damaged product id": (0,)})
    assert (audit.placeholders, audit.rows_by_reason) == expected


def test_ids_that_lost_their_last_digits(tmp_path, inputs):
    whole = [76561197960287931 + 1234567 * n for n in range(9)]
    assert len(sx.read_reviews(log(whole))) == 9
    for source in (
        lambda: sx.read_reviews(log([n // 100 * 100 for n in whole])),
        lambda: read(tmp_path, json.dumps({"user": 7.65612e16, "product": 1, "time": DAY})),
        lambda: sx.read_reviews(inputs / "sources" / "refuse-steam-excel-ids.csv"),
    ):
        with pytest.raises(sx.DataError, match="rounded"):
            source()


@pytest.mark.parametrize(
    "times", [[0, DAY], [0, DAY * 1000], ["0", "2010-01-13"], ["1969-12-31 16:00", "2010-01-13"]]
)
def test_time_zero_among_real_dates_is_no_time(times):
    assert sx.read_reviews(log(["a", "b"], time=times)).audit.rows_by_reason == {"no time": (0,)}


def test_time_zero_is_a_time_where_the_clock_starts_there():
    assert len(sx.read_reviews(log(["a", "b", "c"], time=[0, 5, 86_400]))) == 3


def test_ids_and_text_leave_in_unicode_nfc():
    characters = (chr(c) for c in range(0xC0, sys.maxunicode) if not 0xD800 <= c < 0xE000)
    changing = (c for c in characters if not unicodedata.is_normalized("NFD", c))
    written = [f"a{form}a" for c in changing for form in (c, unicodedata.normalize("NFD", c))]
    expected = pl.Series(written).str.normalize("NFC")
    frame = sx.read_reviews(log(written, text=written)).frame
    assert (frame["user"] == expected).all()
    assert (frame["text"] == expected).all()


def test_an_audit_of_format_version_1_keeps_its_meaning():
    fields = sx.read_reviews(log(["a"])).audit.to_dict()
    for name in ("placeholders", "busiest_user", "busiest_share"):
        del fields[name]
    for name in ("without_text", "without_rating", "redated", "headings"):
        del fields[name]
    assert "tied in time" in str(sx.Audit.from_dict(fields))


def test_real_simultaneous_reviews_are_those_on_a_page(real_data):
    reviews = sx.read_reviews(real_data / "electron-commits.parquet")
    tied = reviews.frame.select(pl.len().over("product", "time") > 1).to_series().mean()
    assert reviews.audit.tied_share == pytest.approx(tied)
    assert reviews.audit.busiest_share > 0.1


def test_spellings_of_an_id_are_one_and_codes_follow_the_time():
    users = ["zoe", " Jose\u0301", "Jos\u00e9", "ann ", "ann", " ", "[deleted]"]
    frame = log(users, text="cream").with_columns(time=DAY + pl.Series([0, 1, 1, 2, 3, 4, 5]))
    usage = sx.find_usage(frame, ["cream"])
    assert usage.user_ids.to_list() == ["zoe", "Jos\u00e9", "ann"]
    assert usage.user.tolist() == [0, 1, 2, 2, -1, -1]
    assert (usage.audit.duplicates, usage.audit.busiest_user) == (1, "ann")


def test_simultaneous_reviews_stay_in_the_order_of_the_file():
    many = log(pl.arange(0, 50_000, eager=True)).with_columns(time=DAY + pl.col("time") % 7)
    frame = sx.read_reviews(many).frame
    assert frame.equals(frame.sort("time", "row"))
