"""Every model obeys a network's edits, when it learns and when it predicts."""

import math
from dataclasses import replace
from datetime import timedelta
from pathlib import Path

import naive
import networkx as nx
import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from logs import logs, usage_of
from polars.testing import assert_frame_equal

import snapexposure as sx
from snapexposure.adoption import GROUPS, adopter_statistics, cascades
from snapexposure.adoption.features.edited import EditedKinds, added_features
from snapexposure.adoption.features.past import DECAYS, EarlierReviews, EarlierUses
from snapexposure.adoption.training.folds import make_folds
from snapexposure.exposure.neighbours.runs import DAY
from snapexposure.exposure.studied import graph_of

MODELS = ["svm", "extended"]
SAVED = Path(__file__).parents[1] / "saved"
ASKED = {"user": ["user1", "new"], "product": "product3"}
MONTH = pl.col("gap") <= timedelta(days=30)
SAME_LANGUAGE = pl.col("source_language") == pl.col("target_language")
ODD_SOURCE = pl.col("source") % 2 == 1


def simulated(reviews, **world):
    return sx.simulate_reviews(
        reviews, n_conventions=1, base_rate=0.2, contagion=2.5, daily=True, text=False, **world
    )


@pytest.fixture(scope="module")
def social():
    return simulated(3000, along="tie", friends=5, window_days=30, languages=2)


@pytest.fixture(scope="module")
def threads():
    return sx.ExposureView(simulated(3000, along="reply", replies=0.7).usage()).with_replies()


def weights_of(model):
    return dict(model.to_frame().select("feature", "weight").rows())


def last_day(usage):
    reviews = usage.review_frame()
    return reviews.filter(time=reviews.filter(pl.len().over("time") > 2)["time"][-1])


@settings(max_examples=20)
@given(logs(), st.booleans())
def test_decays_run_over_the_edited_edges(reviews, is_weighted):
    view = sx.ExposureView(usage_of(reviews), rule=sx.ExposureRule(page_size=3)).where(ODD_SOURCE)
    frozen = graph_of(view.with_weights(pl.col("source") % 3) if is_weighted else view)
    wanted = np.flatnonzero(np.arange(len(reviews)) % 3)
    edited = EditedKinds.of(frozen)
    past = EarlierReviews(frozen, wanted, extended=True, edited=edited, progress=False)
    tally, links = EarlierUses(past, "brisk", wanted), naive.edges(reviews, page_size=3)

    def expected(target, kind, decay):
        r, weight, uses = reviews[target], 0, 0
        sources = [x for x, y, k, _ in links if (y, k) == (target, kind) and x % 2]
        for source in sources:
            x = reviews[source]
            own = [y for y in reviews if getattr(y, kind) == getattr(x, kind)]
            between = sum(x.time < y.time < r.time for y in own)
            one = math.exp(-(r.time - x.time) / DAY / decay.days - between / decay.ranks)
            if is_weighted:
                one *= naive.share(source % 3, max(other % 3 for other in sources))
            weight, uses = weight + one, uses + one * ("brisk" in x.uses)
        return weight, uses

    for kind, decays in DECAYS.items():
        for decay in decays.values():
            found = np.ravel(list(zip(tally.reviews(kind, decay), tally.uses(kind, decay))))
            brute = [expected(row, kind, decay) for row in frozen.nodes.row[wanted]]
            np.testing.assert_allclose(found, np.ravel(brute), atol=1e-11)


@settings(max_examples=15)
@given(logs())
def test_an_added_kinds_features_agree_with_brute_force(reviews):
    pairs = [("7", "007"), ("7", "NA"), ("NA", "7")]
    friends = pl.DataFrame(pairs, ["user", "friend"], orient="row")
    reviews = [reviews[0]._replace(user="7"), *reviews[1:]]
    view = sx.ExposureView(usage_of(reviews)).with_ties(friends, kind="pal")
    found = added_features(graph_of(view), ["pal"], np.arange(len(reviews)), progress=False)
    links, uses = naive.ties(reviews, pairs, 30 * DAY), ["brisk" in r.uses for r in reviews]
    share, count = (
        [naive.over_in_edges(links, uses, row, "tie", how) for row in view.usage.row]
        for how in ("weighted_mean", "count")
    )
    np.testing.assert_allclose(found["pal_exposure"][1], share)
    np.testing.assert_allclose(found["pal_edges"][1], np.log1p(count))


@pytest.mark.parametrize("way", ["plain", "compiled"])
@settings(max_examples=12)
@given(logs(), st.sampled_from([None, "user", "product"]), st.sampled_from(["user", "product", ""]))
def test_an_edited_subgraph_agrees_with_networkx(way, reviews, along, spared):
    links = [
        e for e in naive.edges(reviews) if (e[0] % 2 or e[2] == spared) and along in (None, e[2])
    ]
    graph = nx.MultiDiGraph([link[:2] for link in links])
    graph.add_nodes_from(range(len(reviews)))
    adopters = [i for i, x in enumerate(reviews) if "amber" in x.uses]
    view = sx.ExposureView(usage_of(reviews)).where(ODD_SOURCE | (pl.col("kind") == spared))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SNAPEXPOSURE_KERNELS", way)
        patch.setattr("snapexposure.exposure.graph.edges._EDGES_AT_ONCE", 40)
        statistics = adopter_statistics(view, "amber", along=along)
        members = cascades(view, "amber", along=along).group_by("cascade").agg("row")["row"]
    for row, *found in statistics.iter_rows():
        past = graph.subgraph(i for i in adopters if reviews[i].time < reviews[row].time)
        sizes = [len(component) for component in nx.weakly_connected_components(past)]
        in_degree = sum(source in past for source, _ in graph.in_edges(row))
        assert found == [len(past), past.size(), len(sizes), max(sizes, default=0), in_degree]
    expected = nx.weakly_connected_components(graph.subgraph(adopters))
    assert set(map(frozenset, members.to_list())) == set(map(frozenset, expected))


@pytest.mark.parametrize("how", ["where", "with_weights"])
def test_cut_edges_do_not_come_back(how):
    """Wording is copied from the page and nothing else, so without its edges little is left."""
    usage = simulated(6000, habit=0, product_effect=0).usage()
    view = sx.ExposureView(usage)
    cut = getattr(view, how)(pl.col("kind") != "product")
    whole, edited = (sx.evaluate_adoption(one, models=["extended"]) for one in (view, cut))
    assert edited.means()["roc_auc"].item() < whole.means()["roc_auc"].item() - 0.1
    weights = weights_of(edited.fitted["extended"])
    assert [weights[name] for name in DECAYS["product"]] == [0] * 5
    assert edited.edits == cut.edits != whole.edits == ()
    assert cut.edits[0] in str(edited)
    assert cut.edits[0] in str(edited.fitted["extended"])


def test_with_no_edge_the_network_statistics_see_none(small):
    model = sx.fit_adoption(sx.ExposureView(small).where(False), groups=GROUPS)
    weights = weights_of(model)
    assert weights["adopter_in_degree"] == weights["adopter_mean_degree"] == 0
    assert weights["user_rate"] != 0  # It describes the log.


def test_a_view_and_a_table_of_it_give_the_same(small):
    view = sx.ExposureView(small).where(MONTH)
    features = sx.network_features(view)
    expected = sx.evaluate_adoption(view).to_frame()
    for network in (small, view):
        assert_frame_equal(sx.evaluate_adoption(network, features=features).to_frame(), expected)
    unedited = sx.evaluate_adoption(sx.ExposureView(small)).to_frame()
    assert_frame_equal(unedited, sx.evaluate_adoption(small).to_frame())
    assert sx.compare_kernels(view, sample=300).edits == view.edits
    with pytest.raises(sx.DataError, match="lack this network's edits"):
        sx.fit_adoption(view, features=sx.exposure_features(small))


def test_snaps_graph_gives_what_its_view_does(snap, small):
    view = sx.ExposureView(small).where(MONTH)
    for ask in (sx.fit_adoption, lambda network: sx.fit_adoption(network, model="svm")):
        found, expected = ask(sx.ExposureNetwork(view)), ask(view)
        assert_frame_equal(found.predict(small, **ASKED), expected.predict(view, **ASKED))


def test_the_paper_protocol_keeps_reviews_with_edited_edges_in_and_out(small):
    view = sx.ExposureView(small).where(MONTH)
    edges = view.to_frame()
    ((fold,),) = make_folds(graph_of(view), small.subgroups(None, None), "paper", 0.3, (), 0)
    assert set(small.row[[*fold.train, *fold.test]]) == set(edges["source"]) & set(edges["target"])


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("kind", ["tie", "reply"])
def test_contagion_along_an_added_kind_is_picked_up(social, threads, kind, model):
    view = threads if kind == "reply" else sx.ExposureView(social.usage()).with_ties(social.friends)
    aware, blind = (sx.evaluate_adoption(one, models=[model]) for one in (view, view.usage))
    assert aware.means()["roc_auc"].item() > blind.means()["roc_auc"].item()
    assert aware.means()["log_loss"].item() < blind.means()["log_loss"].item()
    weights = weights_of(aware.fitted[model])
    exposures = [name for name in weights if name.endswith("_exposure")]
    assert max(exposures, key=weights.get) == f"{kind}_exposure"
    if kind == "tie":
        strangers = social.friends.with_columns(pl.col("friend").shuffle(seed=0))
        placebo = sx.fit_adoption(sx.ExposureView(view.usage).with_ties(strangers), model=model)
        assert abs(weights_of(placebo)["tie_exposure"]) < weights["tie_exposure"] / 3


@pytest.mark.parametrize("model", MODELS)
def test_unwritten_reviews_are_exposed_as_written_ones_were(social, threads, model, tmp_path):
    def edit(view):
        return view.with_ties(social.friends).where(SAME_LANGUAGE).with_weights(1 / pl.col("gap"))

    by_language = edit(sx.ExposureView(social.usage(), known=["language"]))
    for view, column, function in [
        (by_language, "language", edit),
        (threads, "parent", sx.ExposureView.with_replies),
    ]:
        day = last_day(view.usage)
        scores = sx.evaluate_adoption(view, models=[model], groups=GROUPS)
        expected = day.join(scores.predictions(), "row", maintain_order="left")["probability"]
        asked = {"user": day["user"], "product": day["product"], "time": day["time"][0]}
        fitted, known = scores.fitted[model], {column: day[column]}
        fitted.save(tmp_path / "model.npz")
        loaded = sx.AdoptionModel.load(tmp_path / "model.npz")
        for found in [
            fitted.predict(view.usage, **asked, known=known),
            loaded.predict(view, **asked, known=known),
            loaded.predict(view.usage, **asked, known=known, edit=function),
        ]:
            np.testing.assert_allclose(found["probability"], expected, rtol=1e-8)
        with pytest.raises(sx.DataError, match=f"known={{'{column}'"):
            fitted.predict(view, **asked)
        with pytest.raises(sx.DataError, match="it needs edit="):
            loaded.predict(view.usage, **asked, known=known)


def test_a_reply_is_likelier_to_adopt_under_an_adopter(threads):
    model, posts = sx.fit_adoption(threads), threads.usage.to_frame()
    parents = [posts.filter(pl.col("A:") == uses)["id"][-1] for uses in (True, False)]
    asked = {"user": "new", "product": "new"}
    found = model.predict(threads, **asked, known={"parent": [*parents, None]})["probability"]
    assert found[0] > 1.5 * max(found[1:])
    ranked = model.rank_users(threads, "A:", known={"parent": parents[0]}, top=1)
    alone = model.predict(threads, user=ranked["user"], product=None, known={"parent": parents[0]})
    assert ranked["probability"].item() == pytest.approx(alone["probability"].item())
    for known, cause in [
        ({"parent": 10**9}, "not the id of any post"),
        ({"parnet": 1}, "has kept"),
        ({"parent": object()}, "values of type"),
        (["parent"], "known"),
    ]:
        with pytest.raises(sx.DataError, match=cause):
            model.predict(threads, **asked, known=known)
    with pytest.raises(sx.DataError, match="one value"):
        model.rank_users(threads, "A:", known={"parent": parents})


def test_other_edits_are_refused_and_newer_friends_are_not(social, tmp_path):
    usage, users = social.usage(), [f"user{number}" for number in range(100)]

    def edit(friends=social.friends[:300], users=users, **options):
        chosen = pl.col("source_user").is_in(users)
        return lambda view: view.where(chosen).with_ties(friends, **options)

    view = edit()(sx.ExposureView(usage))
    sx.fit_adoption(view).save(tmp_path / "model.npz")
    model = sx.AdoptionModel.load(tmp_path / "model.npz")
    for other in [edit(mutual=True), edit(users=[*users[:50], "x", *users[51:]])]:
        with pytest.raises(sx.DataError, match="edit must make the edits"):
            model.predict(usage, **ASKED, edit=other)
        with pytest.raises(sx.DataError, match="history must have the edits"):
            model.predict(other(sx.ExposureView(usage)), **ASKED)
    everyone, newer = {"user": usage.user_ids, "product": "product3"}, edit(social.friends)
    found = model.predict(usage, **everyone, edit=newer)
    assert_frame_equal(
        sx.fit_adoption(view).predict(newer(sx.ExposureView(usage)), **everyone), found
    )
    assert not found.equals(model.predict(view, **everyone))
    for call, cause in [
        (lambda: sx.fit_adoption(usage).predict(view, **ASKED), "learned from: none"),
        (lambda: model.predict(view, **ASKED, edit=newer), "already has"),
        (lambda: model.predict(usage, **ASKED, edit=lambda _: view), "network that it is given"),
    ]:
        with pytest.raises(sx.DataError, match=cause):
            call()
    with pytest.raises(sx.DataError, match="the model's rule"):
        model.predict(sx.ExposureView(usage, rule=sx.ExposureRule(page_size=2)), **ASKED)


def test_edits_that_call_other_functions_are_told_apart(small, tmp_path):
    def by(function):
        return lambda view: view.with_weights(function(pl.col("gap") + 1))

    fitted = sx.fit_adoption(by(np.log)(sx.ExposureView(small)))
    fitted.save(tmp_path / "model.npz")
    model = sx.AdoptionModel.load(tmp_path / "model.npz")
    found = model.predict(small, **ASKED, edit=by(np.log))
    assert_frame_equal(found, fitted.predict(small, **ASKED))
    for other in (np.sqrt, np.log1p, lambda gap: np.minimum(np.log(gap), 9)):
        with pytest.raises(sx.DataError, match="must make the edits"):
            model.predict(small, **ASKED, edit=by(other))


def test_a_function_that_cannot_be_tried_counts_as_unchecked(small):
    has_one = pl.col("source_user").map_batches(
        lambda ids: ids.str.contains("1"), pl.Boolean, is_elementwise=True
    )
    view = sx.ExposureView(small).where(has_one)
    with pytest.warns(UserWarning, match="cannot be checked"):
        sx.fit_adoption(view).predict(view, **ASKED)


def test_a_function_that_edits_by_hand_gets_snaps_graph(snap, small):
    def by_hand(network):
        for edge in np.flatnonzero(network.to_frame()["kind"] == "product"):
            network.graph.DelEdge(int(edge))
        return network

    tiny = small.filter(pl.col("row") < 400)
    model = sx.fit_adoption(by_hand(sx.ExposureNetwork(tiny)))
    assert weights_of(model)["product_last_review"] == 0
    assert len(model.predict(tiny, **ASKED, edit=by_hand)) == 4
    with pytest.raises(sx.DataError, match="it needs edit="):
        model.predict(tiny, **ASKED)


def befriend(network, **options):
    friends = pl.DataFrame({"user": ["007", "7"], "friend": ["7", "NA"]})
    return network.where(pl.col("gap") <= 400_000).with_ties(friends, **options)


@pytest.mark.parametrize(
    ("name", "options", "expected"),
    [
        ("edited-2.npz", {"mutual": True}, [0.512173629, 0.639697925]),
        ("edited-3.npz", {}, [0.571936095, 0.62896916]),
        ("edited-4.npz", {}, [0.664111122, 0.728743844]),
    ],
)
@pytest.mark.filterwarnings("ignore:An edit was saved only")
def test_a_saved_model_of_an_edited_network_predicts_what_it_did(inputs, name, options, expected):
    model = sx.AdoptionModel.load(SAVED / name)
    usage = sx.find_usage(inputs / "worked.csv", model.conventions, real_users=True)
    asked = {"user": "007", "product": "stout"}
    found = model.predict(usage, **asked, edit=lambda view: befriend(view, **options))
    assert found["probability"].to_list() == pytest.approx(expected)
    with pytest.raises(sx.DataError, match="must make the edits"):
        model.predict(usage, **asked, edit=lambda view: befriend(view, window=timedelta(2)))


def test_an_edit_that_a_file_holds_only_in_words_counts_as_unchecked(inputs):
    model = sx.AdoptionModel.load(SAVED / "edited-2.npz")
    usage = sx.find_usage(inputs / "worked.csv", model.conventions, real_users=True)
    with pytest.warns(UserWarning, match="saved only as it is printed"):
        model.predict(usage, user="7", product="a", edit=lambda view: befriend(view, mutual=True))


@pytest.mark.parametrize("analysis", [sx.evaluate_adoption, sx.fit_adoption, sx.compare_kernels])
def test_no_analysis_takes_what_would_give_the_answer_away(small, analysis):
    view = sx.ExposureView(small)
    for network in (small, view.where(MONTH)):
        for options in ({"among": pl.col("cream")}, {"by": "cream"}):
            with pytest.raises(sx.DataError, match="by their outcome"):
                analysis(network, **options)
    with pytest.raises(sx.DataError, match="future"):
        analysis(view.where(pl.col("passes cream")))
    backwards = replace(small, row=small.row[::-1])
    with pytest.raises(sx.DataError, match="order"):
        analysis(backwards, among=np.arange(len(small)) % 2 == 0)
