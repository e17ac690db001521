"""Evaluating, fitting, predicting and saving adoption models."""

from dataclasses import replace

import naive
import numpy as np
import polars as pl
import pytest
from hypothesis import assume, given
from logs import logs, usage_of
from polars.testing import assert_frame_equal
from sklearn.metrics import average_precision_score, roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC

import snapexposure as sx
from snapexposure.adoption.task import train_and_test

BASELINES = ["frequency", "last_use", "user_rate", "product_rate"]
ROOTS = ["decent", "stick", "cream", "grass", "butter", "skunk"]


@pytest.fixture(scope="module")
def usage():
    return sx.simulate_reviews(12_000, daily=True, text=False).usage()


@pytest.fixture(scope="module")
def scores(usage):
    return sx.evaluate_adoption(usage)


def line(scores, convention, model):
    frame = scores.to_frame().filter(convention=convention, model=model)
    return frame.row(0, named=True)


def with_uses(usage, **uses):
    lines = [np.packbits(uses.get(name, usage.uses(name))) for name in usage.names]
    return replace(usage, bits=np.stack(lines))


def test_the_split_is_a_cut_in_time(usage, scores):
    cut = scores.train_reviews
    assert usage.time[cut - 1] < usage.time[cut]
    assert cut + scores.test_reviews == len(usage)
    assert cut / len(usage) == pytest.approx(0.7, abs=0.002)


def test_the_svm_agrees_with_scikit_learn(usage, scores):
    matrix, uses = sx.exposure_features(usage).matrix("cream"), usage.uses("cream")
    cut = scores.train_reviews
    peer = make_pipeline(StandardScaler(), LinearSVC(dual=False)).fit(matrix[:cut], uses[:cut])
    expected = roc_auc_score(uses[cut:], peer.decision_function(matrix[cut:]))
    assert line(scores, "cream", "svm")["roc_auc"] == pytest.approx(expected, abs=0.005)


def test_baselines_agree_with_plain_counting(usage, scores):
    uses, cut = usage.uses("A:"), scores.train_reviews
    p, q = uses[:cut].mean(), uses[cut:].mean()
    frequency = line(scores, "A:", "frequency")
    expected = [p * q + (1 - p) * (1 - q), q, p, q, 0.5]
    names = ["accuracy", "precision", "recall", "pr_auc", "roc_auc"]
    assert [frequency[name] for name in names] == pytest.approx(expected)

    rates, lasts, firsts = [], [], 0
    for at in range(cut, len(usage)):
        own = np.flatnonzero((usage.user == usage.user[at]) & (usage.time < usage.time[at]))
        rates.append((uses[own].sum() + 3 * p) / (len(own) + 3))
        lasts.append(uses[own[usage.time[own] == usage.time[own[-1]]]].mean() if len(own) else 0)
        firsts += not uses[own].any()
    for model, score in [("user_rate", rates), ("last_use", lasts)]:
        expected = average_precision_score(uses[cut:], score)
        assert line(scores, "A:", model)["pr_auc"] == pytest.approx(expected)
    assert line(scores.first_adoptions(), "A:", "svm")["reviews"] == firsts


def test_planted_effects_are_learned(usage, scores):
    assert (scores.differences().filter(pl.col("convention").is_null())["low"] > 0).all()
    assert scores.to_frame().filter(model="svm")["recall"].min() > 0.1
    curves = scores.fitted["extended"].edge_weights().filter(kind="product", axis="ranks")
    nearest = dict(curves.filter(distance=1).select("convention", "log_odds").rows())
    assert nearest["A:"] > 0.5 > abs(nearest["decent"])


def test_test_reviews_change_no_trained_number(usage, scores):
    is_test = np.arange(len(usage)) >= scores.train_reviews
    flipped = with_uses(usage, **{name: usage.uses(name) ^ is_test for name in usage.names})
    for name, model in sx.evaluate_adoption(flipped).fitted.items():
        assert_frame_equal(model.to_frame(), scores.fitted[name].to_frame(), check_exact=True)
        assert model.classifiers["A:"][2:] == scores.fitted[name].classifiers["A:"][2:]


def test_unlearnable_conventions_are_reported_and_the_rest_scored(usage):
    position = np.arange(len(usage))
    odd = with_uses(usage, cream=position > 11_000, grass=position >= 0, skunk=position < 100)
    scores = sx.evaluate_adoption(odd)
    assert line(scores, "cream", "svm")["note"] == "no training review uses it"
    assert line(scores, "grass", "svm")["note"] == "all training reviews use it"
    assert line(scores, "skunk", "svm")["note"] == "no test review uses it"
    assert line(scores, "A:", "svm")["roc_auc"] > 0.6
    assert "no training review uses it" in str(scores)


@given(logs(min_size=2))
def test_tiny_logs_give_numbers_or_notes(reviews):
    assume(len({review.time for review in reviews}) > 1)
    scores = sx.evaluate_adoption(usage_of(reviews))
    for frame in (scores.to_frame(), scores.first_adoptions().to_frame()):
        assert len(frame) == 18
        assert (frame["pr_auc"].is_null() == frame["note"].is_not_null()).all()
        assert all(column.is_finite().all() for column in frame if column.dtype.is_float())


@given(logs(min_size=12))
def test_the_paper_protocol_keeps_reviews_with_edges_in_and_out(reviews):
    edges = naive.edges(reviews)
    expected = {edge[0] for edge in edges} & {edge[1] for edge in edges}
    assume(len(expected) > 2)
    usage = usage_of(reviews)
    train, test = train_and_test(usage, "paper", 0.3, 0)
    assert set(usage.row[train ^ test]) == expected


def test_the_paper_protocol_cuts_at_zero_and_compares_kernels(usage):
    scores = sx.evaluate_adoption(usage, protocol="paper", models=["frequency", "svm"])
    assert scores.fitted["svm"].classifiers["skunk"].threshold == 0
    assert line(scores, "A:", "frequency")["recall"] == pytest.approx(usage.uses("A:").mean())
    kernels = sx.compare_kernels(usage, sample=2000, protocol="paper")
    assert (kernels.train_reviews, kernels.test_reviews) == (1400, 600)
    assert min(line(kernels, "A:", model)["roc_auc"] for model in ("linear", "cubic")) > 0.6


def test_features_that_do_not_fit_are_refused(usage):
    with pytest.raises(sx.DataError, match="paper protocol"):
        sx.evaluate_adoption(usage, features=sx.exposure_features(usage, protocol="paper"))
    with pytest.raises(sx.DataError, match="other reviews"):
        sx.fit_adoption(usage.filter(usage.user > 0), features=sx.exposure_features(usage))


def test_either_engine_gives_the_same_scores(snap, usage):
    small = usage.filter(np.arange(len(usage)) < 2000)
    traversed = sx.network_features(sx.ExposureNetwork(small))
    found = sx.evaluate_adoption(small, features=traversed, models=["svm"]).to_frame()
    expected = sx.evaluate_adoption(small, models=["svm"]).to_frame()
    assert found["roc_auc"].to_list() == pytest.approx(expected["roc_auc"].to_list(), abs=2e-3)


@pytest.mark.parametrize("name", ["svm", "extended"])
def test_an_unwritten_review_is_scored_as_the_written_one_was(usage, name):
    days = np.unique(usage.time)
    usage = usage.filter(usage.time <= days[-30])
    latest = usage.review_frame().filter(usage.time == days[-30])
    scores = sx.evaluate_adoption(usage, models=[name], test_share=len(latest) / len(usage))
    predicted = scores.fitted[name].predict(
        usage, user=latest["user"], product=latest["product"], time=latest["time"][0]
    )
    chance = predicted.filter(convention="cream")["probability"].to_numpy()
    loss = -np.log(np.where(usage.uses("cream")[-len(latest) :], chance, 1 - chance)).mean()
    assert loss == pytest.approx(line(scores, "cream", name)["log_loss"], rel=1e-9)


@pytest.mark.parametrize("name", ["svm", "extended"])
def test_save_load_and_rank(usage, name, tmp_path):
    model = sx.fit_adoption(usage, model=name)
    model.save(tmp_path / "model")
    loaded = sx.AdoptionModel.load(tmp_path / "model")
    asked = {"user": ["user1", "a newcomer", None], "product": "a new product"}
    assert_frame_equal(loaded.predict(usage, **asked), model.predict(usage, **asked))

    ranked = loaded.rank_users(usage, "skunk", product="product3", top=10_000)
    never = usage.to_frame().group_by("user").agg(pl.col("skunk").any()).filter(skunk=False)
    assert set(ranked["user"]) == set(never["user"])
    assert ranked["probability"].is_sorted(descending=True)
    alone = loaded.predict(usage, user=ranked["user"][0], product="product3")
    assert alone.filter(convention="skunk")["probability"][0] == ranked["probability"][0]

    with pytest.raises(sx.DataError, match="not a saved adoption model"):
        sx.AdoptionModel.load(__file__)


def test_extended_leads_on_real_reviews(real_data):
    scores = sx.evaluate_adoption(sx.find_usage(real_data / "ratebeer.csv.gz", ROOTS))
    means = dict(scores.means().select("model", "pr_auc").rows())
    assert means["frequency"] == pytest.approx(0.025, abs=0.001)
    assert means["extended"] >= 0.115
    assert all(means["extended"] > means[other] for other in [*BASELINES, "svm"])
    assert (scores.differences()["high"] > 0).all()
