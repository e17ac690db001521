"""Choosing whose outcomes count, and where time is cut."""

from dataclasses import replace
from datetime import date

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from sklearn.metrics import average_precision_score

import snapexposure as sx

ODD = pl.col("product").str.contains("[13579]$")


def time_at(usage, share):
    return usage.review_frame()["time"][int(share * len(usage))]


def test_among_chooses_outcomes_while_every_review_exposes(small):
    chosen, uses = small.mask(ODD), small.uses("cream")
    scores = sx.evaluate_adoption(small, among=ODD, models=["frequency", "user_rate"])
    train, test = np.split(np.flatnonzero(chosen), [scores.train_reviews])
    assert len(test) == scores.test_reviews == pytest.approx(0.3 * chosen.sum(), abs=3)
    rate, expected = uses[train].mean(), []
    for at in test:
        own = uses[(small.user == small.user[at]) & (small.time < small.time[at])]
        expected.append((own.sum() + 3 * rate) / (len(own) + 3))
    found = scores.predictions(convention="cream", model="user_rate")
    assert found["row"].to_list() == small.row[test].tolist()
    assert found["probability"].to_list() == pytest.approx(expected)
    assert f"Among {chosen.sum():,} of 1,500 reviews" in str(scores)


@pytest.mark.parametrize("model", ["svm", "extended"])
def test_a_fit_among_some_learns_their_rate_alone(small, model):
    odd = small.mask(ODD)
    uses = np.random.default_rng(0).random(len(small)) < np.where(odd, 0.5, 0.02)
    planted = replace(small, conventions=small.conventions[:1], bits=np.packbits(uses)[None])
    fitted = sx.fit_adoption(planted, model=model, by=ODD)
    # A product with no reviews gives nothing away, so only the groups' own fits can differ.
    found = fitted.predict(planted, user="new", product="new")
    assert found["group"].to_list() == [False, True]
    assert found["probability"][0] < 0.1 < 0.3 < found["probability"][1]
    among = sx.fit_adoption(planted, model=model, among=odd.astype(int))
    assert_frame_equal(among.to_frame(), fitted.of_group(True).to_frame())


def test_among_may_be_a_late_period(small):
    scores = sx.evaluate_adoption(small, among=pl.col("time") >= time_at(small, 0.75))
    assert scores.train_reviews == pytest.approx(0.7 * 375, abs=4)
    assert not scores.unscored()


@pytest.mark.parametrize("how", ["share", "cuts", "paper", "kernels"])
def test_by_is_among_for_each_group(small, how):
    evaluate = sx.compare_kernels if how == "kernels" else sx.evaluate_adoption
    options = {
        "cuts": {"cuts": [time_at(small, 0.5), time_at(small, 0.8)]},
        "paper": {"protocol": "paper"},
        "kernels": {"sample": 300},
    }.get(how, {})
    grouped = evaluate(small, by=pl.when(ODD).then(pl.lit("odd")), **options)
    for label, chosen in [("odd", ODD), (None, ~ODD)]:
        alone = evaluate(small, among=chosen, **options)
        for table in ("to_frame", "predictions", "curves", "means", "splits"):
            whole, expected = getattr(grouped, table)(), getattr(alone, table)()
            assert whole.columns[0] == "group"
            found = whole.filter(pl.col("group").eq_missing(label)).drop("group")
            assert_frame_equal(found, expected)
            assert_frame_equal(getattr(grouped.of_group(label), table)(), expected)
        model = "cubic" if how == "kernels" else "svm"
        found = grouped.conversions().of_group(label).differences(model)
        assert_frame_equal(found, alone.conversions().differences(model))
    assert "Mean PR-AUC, odd: " in str(grouped)


def test_a_group_too_small_to_split_gets_a_note(small):
    labels = np.where(np.arange(len(small)) == 7, "lone", "rest")
    scores = sx.evaluate_adoption(small, by=labels)  # Bare labels fit no other log.
    assert scores.unscored() == {
        ("lone", n): "the split leaves one side empty" for n in small.names
    }
    with pytest.warns(UserWarning, match="needs by="):
        found = scores.fitted["svm"].predict(small, user=1, product=1)
    assert found["group"].to_list() == ["rest"] * 2
    with pytest.raises(sx.DataError, match="one side empty"):
        sx.evaluate_adoption(small, among=labels == "lone")
    with pytest.raises(sx.DataError, match="lone, rest"):
        scores.of_group("other")


def test_rolling_cuts_refit_on_the_past_and_score_each_review_once(small):
    cuts, time = [time_at(small, share) for share in (0.4, 0.6, 0.8)], pl.col("time")
    scores = sx.evaluate_adoption(small, cuts=[cuts[2], cuts[0].date(), str(cuts[1]), cuts[2]])
    found = scores.predictions()
    later = small.filter(time >= cuts[0])
    assert found.filter(convention="A:", model="svm")["row"].to_list() == later.row.tolist()
    assert (scores.train_reviews, scores.test_reviews) == (len(small) - len(later), len(later))
    assert scores.splits()["cut"].to_list() == list(scores.cuts) == cuts
    # A log that stops at the next cut gives the same answers, so none of them used the future.
    for cut, log in zip(cuts, [*(small.filter(time < stop) for stop in cuts[1:]), small]):
        alone = sx.evaluate_adoption(log, cuts=cut)
        assert_frame_equal(found.filter(cut=cut).drop("cut"), alone.predictions())
    past = sx.fit_adoption(small.filter(time < cuts[2]))
    assert_frame_equal(scores.fitted["extended"].to_frame(), past.to_frame())
    svm = found.filter(convention="cream", model="svm")
    assert scores.to_frame().filter(convention="cream", model="svm")["pr_auc"].item() == (
        pytest.approx(average_precision_score(svm["uses"], svm["probability"]))
    )


def test_a_convention_that_arrives_late_is_scored_from_then_on(small):
    uses = small.uses("A:") & (np.arange(len(small)) > 800)
    late = replace(small, conventions=small.conventions[:1], bits=np.packbits(uses)[None])
    cuts = [time_at(small, 0.4), time_at(small, 0.8)]
    scores, last = sx.evaluate_adoption(late, cuts=cuts), sx.evaluate_adoption(late, cuts=cuts[1])
    assert_frame_equal(scores.to_frame(), last.to_frame())
    assert f"scored on {last.test_reviews} of {scores.test_reviews} test reviews" in str(scores)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"cuts": date(1990, 1, 1)}, "1990-01-01 leaves one side empty"),
        ({"cuts": ["2099-01-01"]}, "2099-01-01 leaves one side empty"),
        ({"cuts": []}, "at least one date"),
        ({"cuts": 0.5}, "cut"),
        ({"cuts": "2015-01-01", "protocol": "paper"}, "takes no cuts"),
        ({"by": "style"}, "style"),
    ],
)
def test_bad_cuts_and_groups_are_refused(small, options, cause):
    with pytest.raises(sx.DataError, match=cause):
        sx.evaluate_adoption(small, **options)


def test_english_reviews_on_steam_with_every_language_as_exposure(real_data):
    path = real_data / "steam.parquet"
    usage = sx.find_usage(path, ["10/10"], keep=["language"])
    english, models = pl.col("language") == "english", ["product_rate", "extended"]
    scores = sx.evaluate_adoption(usage, among=english, models=models)
    source = pl.read_parquet(path).with_row_index("row").cast({"row": pl.Int64})
    joined = scores.predictions(model="extended").join(source, on="row", validate="1:1")
    assert len(joined) == scores.test_reviews > 10_000
    assert set(joined["language"]) == {"english"}
    assert (joined["uses"] == joined["text"].str.contains(r"(?-u:\b)10/10")).mean() > 0.9999
    assert joined.filter("uses")["probability"].mean() > joined["probability"].mean()

    last = scores.predictions(model="product_rate").row(-1, named=True)
    at, uses = usage.row.tolist().index(last["row"]), usage.uses("10/10")
    on_page = (usage.product == usage.product[at]) & (usage.time < usage.time[at])
    assert not usage.mask(english)[on_page].all()
    rate = uses[usage.mask(english)][: scores.train_reviews].mean()
    expected = (uses[on_page].sum() + 20 * rate) / (on_page.sum() + 20)
    assert last["probability"] == pytest.approx(expected)
