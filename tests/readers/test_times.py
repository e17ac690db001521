import time
from datetime import date, datetime, timedelta, timezone

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from review_files import DAY, HEADER, write

import snapexposure as sx

SECOND = 10**9
AFTERNOON = (DAY + 14 * 3600 + 47 * 60) * SECOND


def log(times):
    times = times if isinstance(times, pl.Series) else pl.Series(times)
    return pl.DataFrame({"time": times}).with_columns(user=None, product=pl.lit("p"))


def nanoseconds(times, **options):
    frame = sx.read_reviews(log(times), **options).frame
    return frame.sort("row")["time"].to_physical().to_list()


@pytest.mark.parametrize(
    "written",
    [
        *[DAY, float(DAY), DAY * 10**3, DAY * 10**6, DAY * 10**9, 20100113, date(2010, 1, 13)],
        *[f"{DAY}.0", "1.263340800000e+09", "20100113", "201001130000", "20100113000000"],
        *["2010/1/13", "13.01.2010", "1/13/2010", "1/13/10", "01 13, 2010", "2010-Jan-13"],
        *[
            "January 13th, 2010",
            "13-JAN-10",
            "13jan2010",
            "Wed, 13 Jan. 2010",
            "1/13/2010 12:00 AM",
        ],
    ],
    ids=str,
)
def test_spellings_of_a_day(written):
    assert nanoseconds([written]) == [DAY * SECOND]


@pytest.mark.parametrize(
    "written",
    [
        "2010-01-13 14:47",
        "2010-01-13T14:47:00Z",
        "2010-01-13T20:17:00+05:30",
        "2010-01-14 00:47:00 +1000",
        "2010-01-13 09:47:00-05",
        "2010-01-13 14:47:00.000 UTC",
        "20100113T144700Z",
        "Jan 13, 2010 at 02:47 PM",
        "13/01/2010 2:47:00 p.m.",
        "Wed Jan 13 14:47:00 +0000 2010",
        "Wed Jan 13 06:47:00 2010 -0800",
        "Wednesday, 13 January 2010 16:47:00 GMT+2",
    ],
)
def test_spellings_of_a_moment(written):
    assert nanoseconds([written]) == [AFTERNOON]


def test_full_precision_is_kept():
    exact = DAY * SECOND + 123_456_789
    for written in ["2010-01-13T00:00:00.123456789", f"{DAY}.123456789", exact, str(exact)]:
        assert nanoseconds([written]) == [exact]
    assert nanoseconds([DAY + 0.123]) == nanoseconds([DAY * 1000 + 123]) == [exact - 456_789]


@settings(max_examples=20)
@given(
    st.lists(st.datetimes(datetime(1900, 1, 1), datetime(2150, 1, 1)), min_size=1, max_size=4),
    st.integers(-14 * 60, 14 * 60),
    st.sampled_from(
        ["%Y-%m-%dT%H:%M:%S.%f%z", "%a, %d %b %Y %I:%M:%S.%f %p %z", "%B %d %Y %X,%f%z"]
    ),
)
def test_round_trip(moments, offset, layout):
    moments = [moment.replace(tzinfo=timezone(timedelta(minutes=offset))) for moment in moments]
    frame = sx.read_reviews(log([moment.strftime(layout) for moment in moments])).frame
    assert frame.sort("row")["time"].to_list() == moments


@pytest.mark.skipif(not hasattr(time, "tzset"), reason="the zone cannot be changed here")
def test_the_machines_zone_does_not_matter(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "JST-9")
        time.tzset()
        found = [
            *nanoseconds(["2010-01-13 14:47"]),
            *nanoseconds([datetime(2010, 1, 13, 14, 47)]),
            *nanoseconds(["47:14 13|01|2010"], time_format="%M:%H %d|%m|%Y"),
        ]
    time.tzset()
    assert found == [AFTERNOON] * 3


def test_one_date_in_any_shard_settles_the_order(tmp_path):
    write(tmp_path, f"{HEADER}ann,p,01/02/2010,,\n", "a.csv")
    for settling, month in [("13/02/2010", 2), ("02/13/2010", 1)]:
        write(tmp_path, f"{HEADER}bob,p,{settling},,\n", "b.csv")
        assert sx.read_reviews(tmp_path / "*.csv").frame["time"][0].month == month


def test_dates_that_read_the_same_both_ways_are_not_ambiguous():
    assert nanoseconds(["01/01/2010", "02/02/2010"]) == nanoseconds(["2010-01-01", "2010-02-02"])


@pytest.mark.parametrize(
    ("written", "cause"),
    [
        (["13/01/2010", "01/14/2010"], "mix orders.*13/01/2010"),
        (["13/01/10"], "13 January 2010.*10 January 2013"),
        ([20100113, DAY], "mixed with seconds"),
        ([DAY * 10**3, DAY * 10**6], "milliseconds.*mixed with microseconds"),
        ([40191, 40192], "spreadsheet"),
        ([14622, 0, 14623], "days since 1970 or days since 1960"),
        ([2455209.5], "Julian"),
        ([2009, 2010], "years"),
        (["201001"], "months"),
        (["1700-01-01", "2010-01-13"], "1700-01-01 in row 0.*292 years"),
    ],
)
def test_columns_that_do_not_settle_their_meaning(written, cause):
    with pytest.raises(sx.DataError, match=cause):
        nanoseconds(written)


@pytest.mark.parametrize(
    ("written", "time_format", "seconds"),
    [
        ("40191.25", "spreadsheet", DAY + 6 * 3600),
        (14622, "days", DAY),
        (18275, "stata", DAY),
        ("734151.5", "matlab", DAY + 12 * 3600),
        (2455209.5, "julian", DAY),
        (40191, "seconds", 40191),
        (5000, "milliseconds", 5),
        ("10/01/13", "year-first", DAY),
        (13012010, "%d%m%Y", DAY),
        ("2010-013 +0100", "%Y-%j %z", DAY - 3600),
    ],
)
def test_time_format_decides(written, time_format, seconds):
    assert nanoseconds([written], time_format=time_format) == [seconds * SECOND]


@pytest.mark.parametrize(
    ("usual", "odd"),
    [
        *[("2010-01-13", odd) for odd in ["Yesterday at 02:47 AM", "2010-02-30", "0001-01-01"]],
        *[("2010-01-13", odd) for odd in ["2010-01-13 25:00", "2010-01-13 10:00 EST", "4.5"]],
        *[
            (str(DAY), odd)
            for odd in ["1.26334E+09", "9" * 30, "inf", str(DAY * 10), str(DAY // 10)]
        ],
        (20100113, 20101313),
        (float(DAY), float("inf")),
        (date(2010, 1, 13), date(9999, 12, 31)),
    ],
    ids=str,
)
def test_unreadable_times_are_set_aside_while_under_one_percent(usual, odd):
    audit = sx.read_reviews(log([usual] * 100 + [odd])).audit
    assert audit.set_aside.rows() == [(100, "unreadable time")]
    with pytest.raises(sx.DataError, match=r"1 of 100 times cannot be read.*row 99"):
        nanoseconds([usual] * 99 + [odd])


@pytest.mark.parametrize("layout", ["%Y-%m-%d", "%m/%d/%Y", "%Y-%m-%d %H:%M:%S", "%Y%m%d"])
def test_a_last_time_that_is_cut_short_is_refused(tmp_path, layout):
    rows = (f"\nann,p,{datetime(2010, 1, day):{layout}}" for day in range(20, 28))
    table = "user,product,time" + "".join(rows)
    assert len(sx.read_reviews(write(tmp_path, table))) == 8
    for lost in (1, 2, 3):
        with pytest.raises(sx.DataError, match=r"cut short.*line 9"):
            sx.read_reviews(write(tmp_path, table[:-lost]))


def test_a_log_may_reach_back_to_the_1970s():
    years = [31_557_600 * year for year in (2, 15, 30, 45)]
    assert nanoseconds(years) == [time * SECOND for time in years]


def test_an_edit_dates_the_text_unless_the_first_time_is_asked_for():
    created = [DAY, DAY + 10, DAY + 20]
    frame = pl.DataFrame(
        {"timestamp_created": created, "timestamp_updated": [DAY + 99, DAY + 10, 0]}
    )
    frame = frame.with_columns(user=1, app_id=1, review=pl.lit("good"))
    reviews = sx.read_reviews(frame)
    assert reviews.frame["time"].dt.epoch("s").to_list() == [DAY + 10, DAY + 20, DAY + 99]
    assert "1 review moved" in str(reviews.audit)
    first = sx.read_reviews(frame, columns={"time": "timestamp_created"})
    assert (first.frame["time"].dt.epoch("s").to_list(), first.audit.redated) == (created, 0)


def test_the_first_unreadable_time_is_shown_with_its_shard(tmp_path):
    write(tmp_path, f"{HEADER}ann,p,{DAY},,\n", "a.csv")
    write(tmp_path, f"{HEADER}ann,p,Today,,\nann,p,Later,,\n", "b.csv")
    with pytest.raises(sx.DataError, match=r"'Today', in row 0 \(from 0\) of .*b\.csv"):
        sx.read_reviews(tmp_path / "*.csv")


@pytest.mark.parametrize(
    "written", [[DAY, -1, None], [DAY, -1.5, float("nan")], [str(DAY), " ", "-1", "NA"]]
)
def test_missing_times_are_set_aside_however_many(written):
    audit = sx.read_reviews(log(pl.Series(written, strict=False))).audit
    assert audit.rows_by_reason == {"no time": tuple(range(1, len(written)))}
