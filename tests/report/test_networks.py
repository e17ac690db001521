"""A report obeys its network, whichever way that is given."""

import polars as pl
import pytest
from polars.testing import assert_frame_equal
from report_pages import Page

import snapexposure as sx
from snapexposure.report import samples, wording

RECENT = pl.col("gap") <= 20 * 86_400
ONLY_TESTS = ["adoption", "diffusion", "experience"]


@pytest.fixture(scope="module")
def log():
    shape = {"n_users": 300, "n_products": 60, "n_conventions": 2}
    return sx.simulate_reviews(6000, **shape, friends=5, replies=0.8, along="tie", herding=0.5)


@pytest.fixture(scope="module")
def view(log):
    return sx.ExposureView(log).with_ties(log.friends).with_replies().where(RECENT)


@pytest.fixture(scope="module")
def report(view):
    return sx.make_report(view, ["A:", "cream"], common_words=12, skip="experience")


def said(report):
    return {topic: f"{answer} {evidence}" for topic, answer, evidence in report.to_frame().rows()}


def test_every_result_is_that_of_the_edited_network(log, view, report):
    found, marked = report.analyses, view.on(sx.find_usage(log, ["A:", "cream"]))
    words = [*map(sx.Convention.word, found.common.frame["convention"])]
    ordinary = found.placebo.to_frame()["convention"].to_list()
    expected = [
        (found.features, sx.network_features(marked)),
        (found.influence, sx.influence_test(marked)),
        (found.common, sx.influence_test(view.on(sx.find_usage(log, words)))),
        (found.placebo, sx.placebo_test(view, words=ordinary)),
        (found.herding, sx.influence_test(view, outcome="rating")),
        (found.along["tie"].herding, sx.influence_test(view, outcome="rating", along="tie")),
        (found.along["reply"].influence, sx.influence_test(marked, along="reply")),
        (found.adoptions, sx.adoptions(marked)),
        (found.user_graph, sx.user_graph(marked)),
    ]
    for result, direct in expected:
        assert_frame_equal(result.to_frame(), direct.to_frame())
    assert found.adoption.edits == found.trees.edits == found.spreaders.edits == view.edits


def test_the_common_words_and_the_placebo_share_the_vocabulary(log, report):
    pooled = report.analyses.common.frame["convention"].to_list()
    ordinary = report.analyses.placebo.to_frame()["convention"].to_list()
    assert sorted(pooled + ordinary) == sorted(
        sx.common_words(log, top=12, exclude=["A:", "cream"]).names
    )
    assert len(ordinary) == 6


def test_the_page_names_its_edits_and_has_a_section_for_each_kind(view, report, tmp_path):
    page = Page(report, tmp_path)
    first_screen = page.text[: page.text.index("Is it contagion?")]
    assert all(edit in first_screen and edit in report.provenance["value"] for edit in view.edits)
    assert "The network was edited" in str(report)
    assert page.sections[:4] == ["contagion", "herding", "ties", "replies"]


def test_herding_between_friends_is_found_there_and_not_on_the_page(view, report):
    found = said(report)
    assert "evidence of herding from friends'" in found["Ties: ratings"]
    assert "of 20 shuffles of the ratings pass" in found["Ties: ratings"]
    assert "evidence of herding" not in found["Ratings"]
    assert "No verdict here can be contagion" in found["Replies: ratings"]
    ties = view.to_frame().filter(kind="tie")
    assert found["Ties"].startswith(f"{ties['target'].n_unique() / 6000:.0%} of reviews")
    assert f"{len(ties):,} edges" in found["Ties"]


def test_along_chooses_the_edges_of_the_main_sections(view):
    skip = ["adoption", "experience", "replies"]
    found = sx.make_report(view, "cream", along="tie", common_words=2, skip=skip).analyses
    results = [found.influence, found.common, found.herding, found.trees, found.spreaders]
    assert {result.along for result in results} == {"tie"}
    assert not found.along
    with pytest.raises(sx.DataError, match="colleague"):
        sx.make_report(view, along="colleague")


@pytest.mark.parametrize("held_as", ["usage", "view", "snap"])
def test_a_usage_brings_its_conventions_and_says_what_needs_the_text(held_as, request, tmp_path):
    usage = sx.find_usage(sx.example_reviews(), ["A:", "cream"])
    network = usage if held_as == "usage" else sx.ExposureView(usage).where(pl.col("gap") < 2e5)
    if held_as == "snap":
        request.getfixturevalue("snap")
        network = sx.ExposureNetwork(network)
    report = sx.make_report(network)
    assert report.analyses.usage.names == ("A:", "cream")
    direct = sx.exposure_features(usage) if held_as == "usage" else sx.network_features(network)
    assert_frame_equal(report.analyses.features.to_frame(), direct.to_frame())
    assert "holds no text" in Page(report, tmp_path).text
    assert sx.make_report(network, "cream").analyses.usage.names == ("cream",)


def test_a_log_with_ties_and_no_text(log, tmp_path):
    ratings = sx.read_reviews(log.frame.select("user", "product", "time", "rating"))
    report = sx.make_report(sx.ExposureView(ratings).with_ties(log.friends), skip="experience")
    page = Page(report, tmp_path)
    assert page.sections == ["herding", "ties", "log", "settings"]
    assert page.text.count("The log has no text") == 1
    assert "Ratings and taste in" in page.text


def test_a_network_that_sees_the_future_is_refused():
    view = sx.ExposureView(sx.example_reviews()).where(pl.col("target_rating") > 3)
    with pytest.raises(sx.DataError, match="future"):
        sx.make_report(view)


def test_a_large_log_has_its_common_words_tested_on_whole_pages(log, monkeypatch):
    monkeypatch.setattr(samples, "FEWEST_FOR_WORDS", 3000)
    monkeypatch.setattr(wording, "_WORDS_OF_A_LARGE_LOG", 4)
    skip = [*ONLY_TESTS, "herding"]
    report = sx.make_report(log, "cream", skip=skip)
    sample = report.analyses.common._study.usage.review_frame()
    assert 2500 < len(sample) < 3500
    assert len(log.filter(pl.col("product").is_in(sample["product"].to_list()))) == len(sample)
    assert f"with {len(sample):,} of the 6,000 reviews" in said(report)["Common words"]
    assert report.analyses.influence.n_reviews == 6000
    assert sx.make_report(log, "cream", common_words=4, skip=skip).analyses.common.n_reviews == 6000


def test_a_claim_that_a_sampled_placebo_holds_back_is_judged_on_the_whole_log(monkeypatch):
    log = sx.simulate_reviews(30_000, contagion={"cream": 0.6}, rng=1)
    monkeypatch.setattr(samples, "FEWEST_FOR_WORDS", 3000)
    monkeypatch.setattr(wording, "_WORDS_OF_A_LARGE_LOG", 24)
    skip = [*ONLY_TESTS, "herding"]
    by_default = sx.make_report(log, "cream", skip=skip)
    assert by_default.analyses.common.n_reviews == len(log)
    assert by_default.analyses.placebo.influence.n_reviews == len(log)


def test_along_ties_a_large_log_has_its_common_words_tested_on_its_latest_period(log, monkeypatch):
    monkeypatch.setattr(samples, "FEWEST_FOR_WORDS", 3000)
    monkeypatch.setattr(wording, "_WORDS_OF_A_LARGE_LOG", 4)
    stored = sx.read_reviews(log.frame.drop("row"), hold_text=False)
    view = sx.ExposureView(stored).with_ties(log.friends).with_replies()
    report = sx.make_report(view, "cream", skip=[*ONLY_TESTS, "herding", "replies"])
    tied = report.analyses.along["tie"]
    assert tied.common._study.usage.row.tolist() == report.analyses.usage.row[3000:].tolist()
    assert tied.influence.n_reviews == 6000
    assert "for the latest period, with 3,000 of the 6,000" in said(report)["Ties: words"]


def test_a_large_log_has_its_models_fitted_to_whole_users(log, monkeypatch):
    monkeypatch.setattr(samples, "FEWEST_FOR_MODELS", 2000)
    stored = sx.read_reviews(log.frame.drop("row"), hold_text=False)
    report = sx.make_report(stored, "cream", skip=["contagion", "herding", "diffusion"])
    chosen = log.subset(samples.whole_users(log.log))
    assert len(log.filter(pl.col("user").is_in(chosen.frame["user"].to_list()))) == len(chosen)
    scores = report.analyses.adoption
    assert scores.train_reviews + scores.test_reviews == len(chosen)
    assert scores.predictions()["row"].is_in(log.split()[1].frame["row"].to_list()).all()
    assert report.analyses.experience.predictions["row"].is_in(chosen.log.row.tolist()).all()
    for topic in ("Who adopts", "Taste"):
        assert f"whole users, with {len(chosen):,} of the 6,000 reviews" in said(report)[topic]
    backwards = sx.read_reviews(log.frame.drop("row").reverse())
    again = backwards.subset(samples.whole_users(backwards.log))
    assert set(again.frame["user"]) == set(chosen.frame["user"])
