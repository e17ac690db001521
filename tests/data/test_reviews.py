"""The table of reviews, and the audit that accounts for every record."""

import json
from collections import Counter
from datetime import datetime, timezone

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from review_files import DAY, HEADER, as_csv, read, tiny_pieces, write

import snapexposure as sx

records = st.tuples(
    st.sampled_from(["ann", "bob", ""]),
    st.sampled_from(["p", "p", "q", ""]),
    st.sampled_from([DAY, DAY, DAY + 1, -1]),
    st.sampled_from(["cream", "scream", "creak", ""]),
    st.sampled_from(["4", "4.0", "5", ""]),
)


@settings(max_examples=25)
@given(st.lists(st.lists(records, max_size=20), min_size=1, max_size=3))
def test_every_record_is_accounted_for_as_a_plain_loop_would(tmp_path_factory, shards):
    shards[-1].append(("cy", "p", DAY + 2, "cream", "1"))
    folder = tmp_path_factory.mktemp("shards")
    paths = [write(folder, HEADER + as_csv(rows), f"{i}.csv") for i, rows in enumerate(shards)]
    everything = [record for rows in shards for record in rows]
    seen, kept, aside = set(), [], []
    for row, (user, product, time, text, rating) in enumerate(everything):
        identity = (user, product, time, text, rating[:1])
        if not product or time < 0:
            aside.append(row)
        elif not user or identity not in seen:
            seen.add(identity)
            kept.append((time, row))
    ties = Counter((time, everything[row][1]) for time, row in kept)

    with tiny_pieces(200):
        reviews, streamed = sx.read_reviews(paths), sx.find_usage(paths, ["cream"])
    audit = reviews.audit
    assert reviews.frame["row"].to_list() == [row for _, row in sorted(kept)]
    assert audit.set_aside["row"].to_list() == aside
    assert audit.records == len(everything) == audit.kept + audit.duplicates + len(aside)
    assert audit.blank_users == sum(not everything[row][0] for _, row in kept)
    assert audit.tied_share == sum(count for count in ties.values() if count > 1) / len(kept)
    assert streamed.audit == audit
    assert streamed.to_frame().equals(sx.find_usage(reviews, ["cream"]).to_frame())


def test_the_schema_is_the_same_without_text_or_rating():
    reviews = sx.read_reviews(pl.DataFrame({"user": 1, "product": 2, "time": DAY}))
    assert reviews.frame.schema == {
        "row": pl.Int64,
        "user": pl.String,
        "product": pl.String,
        "time": pl.Datetime("ns", "UTC"),
        "text": pl.String,
        "rating": pl.Float64,
    }
    assert not (reviews.audit.has_text or reviews.audit.has_rating)
    with pytest.raises(sx.DataError, match=r"Fitting needs each review's rating.*columns="):
        reviews.require("rating", "Fitting")


def test_the_audit_prints_a_summary_and_survives_json(tmp_path):
    rows = [
        *[("ann", "p", DAY, "a", "good")] * 2,
        ("", "p", DAY, "b", 4),
        ("bob", "p", DAY + 86_400, "c", 4),
        ("bob", "", DAY, "d", 4),
        *[("bob", "p", "", "e", 4)] * 5,
    ]
    audit = read(tmp_path, HEADER + as_csv(rows)).audit
    assert str(audit) == (
        "Read 10 records: 3 reviews kept, 1 duplicate dropped, "
        "6 set aside (no product: row 4; no time: rows 5, 6, 7 and 2 more).\n"
        "Dated 2010-01-13 to 2010-01-14, 66.7% simultaneous on a page, 1 blank user, "
        "1 unreadable rating. The busiest account, 'ann', wrote 33.3%.\n"
        "Columns: user='user', product='product', time='time', text='text', rating='rating'. "
        "No rating in 1 review."
    )
    assert audit.first_time == datetime(2010, 1, 13, tzinfo=timezone.utc)
    assert sx.Audit.from_dict(json.loads(json.dumps(audit.to_dict()))) == audit


def test_a_split_keeps_rows_and_does_not_divide_a_tie(inputs):
    reviews = sx.read_reviews(inputs / "worked.csv")
    train, test = reviews.split(test_share=0.65)
    assert train.frame["time"].max() < test.frame["time"].min()
    assert pl.concat([train.frame, test.frame]).equals(reviews.frame)
