"""The grouped pair arithmetic against the same definition worked out pair by pair."""

import naive
import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import snapexposure as sx
from snapexposure.influence import pairs

reviews = st.tuples(
    st.sampled_from(["ann", "bob", "cy", "di", None]),
    st.sampled_from(["ale", "ale", "stout"]),
    st.integers(1, 25),
)


def naive_totals(log, values):
    """Sums of contrast, and of its square, times both values, for one product's reviews."""
    edges = [edge for edge in naive.edges(log, page_size=12) if edge[2] == "product"]
    page = np.zeros(len(log))
    for _, r, _, weight in edges:
        page[r] += weight
    edges = [e for e in edges if log[e[0]].user is None or log[e[0]].user != log[e[1]].user]
    if not edges:
        return 0, 0
    x, r, _, weight = map(np.array, zip(*edges))
    time = np.array([review.time for review in log])
    log_gap = np.log((time[r] - time[x]) / 1e9)
    bins = np.floor(log_gap / 0.35)
    gap_terms = np.c_[bins[:, None] == np.unique(bins), log_gap]
    ends = 1.0 * (time[x][:, None] == np.unique(time)) + (time[r][:, None] == np.unique(time))

    def without_gap(column):
        return column - gap_terms @ np.linalg.lstsq(gap_terms, column, rcond=1e-9)[0]

    contrast = without_gap(weight / page[r])
    for _ in range(4):
        contrast = without_gap(contrast - 0.8 * ends @ (contrast @ ends / ends.sum(0).clip(1)))
    both = values[x] * values[r]
    return contrast @ both, contrast**2 @ both


@given(st.lists(reviews, min_size=1, max_size=45), st.sampled_from([3, 5_000]))
def test_groups_give_the_sums_over_single_pairs(rows, block_reviews):
    frame = pl.DataFrame(rows, {"user": str, "product": str, "time": int}, orient="row")
    frame = frame.with_columns(text=pl.int_range(pl.len()).cast(pl.String))
    usage = sx.find_usage(frame, "1")
    values = np.random.default_rng(0).normal(size=len(usage))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(pairs, "_BLOCK_REVIEWS", block_reviews)
        blocks = pairs.pair_blocks(usage, progress=False)
    found = [
        totals
        for block in blocks
        for totals in zip(
            block.totals(block.contrast, values), block.totals(block.squared_contrast, values)
        )
    ]
    expected = []
    for product in range(len(usage.product_ids)):
        own = usage.product == product
        log = [
            naive.Review(user if user >= 0 else None, product, int(time), ())
            for user, time in zip(usage.user[own], usage.time[own])
        ]
        expected.append(naive_totals(log, values[own]))
    np.testing.assert_allclose(found, expected, atol=1e-7)


def test_huge_tied_groups_are_stored_as_groups():
    position = np.arange(100_000)
    frame = pl.DataFrame(
        {"user": position, "product": "one", "time": 1 + position % 2, "x": position % 3 == 0}
    )
    usage = sx.usage_from_columns(frame, "x")
    (block,) = pairs.pair_blocks(usage, progress=False)
    assert block.contrast.nnz <= 1
    assert "too few products" in sx.influence_test(usage).to_frame()["reason"].item()
