import datetime as dt

import polars as pl
import pytest

import snapexposure as sx


@pytest.fixture(scope="session")
def worked_usage(inputs):
    return sx.find_usage(inputs / "worked.csv", ["A:", "cream"])


@pytest.fixture
def worked(snap, worked_usage):
    return sx.ExposureNetwork(worked_usage, rule=sx.ExposureRule(page_size=2))


@pytest.fixture(scope="session")
def described():
    """The six example reviews, with a kept column of each type."""
    rows = range(6)
    columns = pl.DataFrame(
        {
            "row": rows,
            "città": ["Köln", None, "東京", "a", "b", "Köln"],
            "votes": [0, 1, 2, None, 4, 5],
            "paid": [True, False, True, None, False, True],
            "large": [2**40 + row for row in rows],
            "huge": [2**60 + row for row in rows],
            "joined": [dt.date(1970, 1, 1 + row) for row in rows],
            "moment": [70 + row for row in rows],
            "tags": [["x"] * row for row in rows],
            "style": pl.Series(["ale", "ale", "pils"] * 2, dtype=pl.Categorical),
        }
    )
    return sx.find_usage(sx.example_reviews(), ["cream"]).join(columns, on="row")
