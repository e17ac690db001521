"""The adoption plots show the results' own numbers, also when two share an Axes."""

import numpy as np
import polars as pl
import pytest
from matplotlib.figure import Figure

import snapexposure as sx


@pytest.fixture
def ax():
    return Figure().subplots()


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def assert_apart_and_in_view(ax, count):
    curves = [line for line in ax.lines if not line.get_label().startswith("_")]
    assert len({(c.get_color(), c.get_linestyle(), c.get_marker()) for c in curves}) == count
    assert len(set(legend(ax))) == len(curves) == count
    low, high = ax.get_ylim()
    assert all(low <= min(c.get_ydata()) and max(c.get_ydata()) <= high for c in curves)


def test_two_calls_give_curves_that_can_be_told_apart(scores, ax):
    sx.plots.plot_precision_recall(scores.conversions(), "skunk", ax=ax)
    assert legend(ax)[-1] == "extended"
    sx.plots.plot_precision_recall(scores, "A:", ax=ax)
    assert_apart_and_in_view(ax, 12)
    assert legend(ax)[5::6] == ["skunk, conversions, extended", "A:, extended"]
    expected = scores.curves().filter(convention="A:", model="extended")
    np.testing.assert_array_equal(ax.lines[-1].get_xydata(), expected["recall", "precision"])

    ax.clear()
    for name in ("decent", "A:"):
        sx.plots.plot_edge_weights(scores.fitted["extended"], name, ax=ax)
    assert_apart_and_in_view(ax, 4)
    expected = scores.fitted["extended"].edge_weights()
    expected = expected.filter(convention="A:", kind="product", axis="ranks")
    np.testing.assert_array_equal(ax.lines[-1].get_ydata(), expected["log_odds"])


def test_two_calls_give_bars_that_do_not_overlap(scores, ax):
    def assert_no_overlap():
        spans = sorted((bar.get_y(), bar.get_y() + bar.get_height()) for bar in ax.patches)
        assert all(one[1] <= other[0] + 1e-9 for one, other in zip(spans, spans[1:]))

    for view in (scores, scores.conversions()):
        sx.plots.plot_metric(view, "f1", models=["svm"], ax=ax)
        expected = view.to_frame().filter(model="svm")["f1"]
        np.testing.assert_array_equal(ax.containers[-1].datavalues, expected)
    assert legend(ax) == ["svm", "svm, conversions"]
    assert_no_overlap()

    ax.clear()
    for name in ("cream", "grass", "skunk"):
        sx.plots.plot_weights(scores.fitted["svm"], name, ax=ax)
    assert legend(ax) == ["cream", "grass", "skunk"]
    assert_no_overlap()


def test_groups_cuts_and_extra_features_are_drawn(small, ax):
    features = sx.exposure_features(small, extra={"$page$": sx.Aggregate("rating")})
    cuts = small.review_frame()["time"].gather([800, 1200])
    by = pl.when(pl.col("row") % 2 == 0).then(pl.lit("even")).otherwise(pl.lit("odd"))
    scores = sx.evaluate_adoption(small, features=features, by=by, cuts=cuts)
    sx.plots.plot_precision_recall(scores, "cream", models="extended", ax=ax)
    assert_apart_and_in_view(ax, 2)
    ax.clear()
    sx.plots.plot_edge_weights(scores.fitted["extended"], "cream", ax=ax)
    assert_apart_and_in_view(ax, 4)
    ax.clear()
    sx.plots.plot_metric(scores, "pr_auc", ax=ax)
    assert ax.get_yticklabels()[-1].get_text() == "cream, odd"
    ax.clear()
    sx.plots.plot_weights(scores.fitted["svm"], "cream", ax=ax)
    assert ax.get_yticklabels()[-1].get_text() == "$page$"
    weights = scores.fitted["svm"].to_frame().filter(group="odd", convention="cream")
    np.testing.assert_array_equal(ax.containers[1].datavalues, weights["weight"])
    with pytest.raises(sx.DataError, match="what fit_adoption returns"):
        sx.plots.plot_weights(scores, "cream", ax=ax)
