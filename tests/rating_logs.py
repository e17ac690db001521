"""Small logs of ratings."""

import polars as pl
from hypothesis import strategies as st

import snapexposure as sx


def log_of(rows):
    """Reviews from (user, product, day, rating)."""
    schema = {"user": pl.String, "product": pl.String, "time": pl.Int64, "rating": pl.Float64}
    frame = pl.DataFrame(rows, schema, orient="row")
    return sx.read_reviews(frame.with_columns(time=10**9 + 86_400 * pl.col("time")))


def changed(reviews, **columns):
    return sx.Reviews(reviews.frame.with_columns(**columns), reviews.audit)


def small_logs(users="abc", products="pqrs"):
    """Rows for log_of, with blank users, blank ratings and simultaneous reviews."""
    row = st.tuples(
        st.sampled_from([*users, None]),
        st.sampled_from(products),
        st.integers(0, 6),
        st.sampled_from([1.0, 2.5, 5.0, None]),
    )
    return st.lists(row, min_size=1, max_size=25).filter(lambda rows: any(row[3] for row in rows))
