"""The feature functions obey a view that they are given."""

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import snapexposure as sx

RULE = sx.ExposureRule(page_size=2)


@pytest.fixture
def usage():
    return sx.find_usage(sx.example_reviews(), ["cream", "A:"])


def test_an_unedited_view_is_swept_by_its_own_rule(usage):
    view = sx.ExposureView(usage, rule=RULE)
    features = sx.exposure_features(view)
    assert (features.engine, features.rule) == ("sweep", RULE)
    assert features.to_frame().equals(sx.exposure_features(usage, rule=RULE).to_frame())
    with pytest.raises(sx.DataError, match="leave out rule="):
        sx.exposure_features(view, rule=sx.ExposureRule())


def test_an_edit_is_obeyed(usage):
    view = sx.ExposureView(usage).where(pl.col("kind") == "user")
    features = sx.exposure_features(view)
    assert features.edits == view.edits
    assert features.to_frame()["product_exposure"].sum() == 0


@pytest.mark.parametrize("over", ["product", "tie"])
def test_a_view_is_written_as_its_edges_give_it(usage, tmp_path, over):
    view = sx.ExposureView(usage, rule=RULE)
    if over == "tie":
        view = view.with_ties(pl.DataFrame({"user": ["bob"], "friend": ["ann"]}))
    extra = {"seen": sx.Aggregate(over=over, how="sum")}
    sx.write_features(view, tmp_path / "features.parquet", extra=extra)
    written = pl.read_parquet(tmp_path / "features.parquet")
    assert_frame_equal(written, sx.network_features(view, extra=extra).to_frame())
    assert written["seen"].sum() > 0


def test_reviews_need_conventions_first(tmp_path):
    with pytest.raises(sx.DataError, match="find_usage first"):
        sx.write_features(sx.example_reviews(), tmp_path / "features.csv")
