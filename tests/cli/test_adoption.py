"""Each option of the adoption command gives what its keyword gives in Python."""

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import snapexposure as sx
from snapexposure.cli import main

QUICK = ["--models", "user_rate", "svm"]
STRONG = pl.col("strength") == "strong"


@pytest.fixture(scope="module")
def log(tmp_path_factory):
    path = tmp_path_factory.mktemp("adoption") / "log.parquet"
    frame = sx.simulate_reviews(600, n_conventions=2).frame.drop("row")
    strength = pl.when(pl.col("product").str.contains("[13579]$")).then(pl.lit("strong"))
    frame = frame.with_columns(strength=strength.otherwise(pl.lit("weak")), votes=pl.int_range(600))
    frame.write_parquet(path)
    return path


@pytest.fixture(scope="module")
def usage(log):
    return sx.find_usage(log, ["cream"], keep=["strength", "votes"])


@pytest.fixture
def run(log, tmp_path):
    def scores_of(*options):
        output = tmp_path / "scores.parquet"
        assert main(["adoption", str(log), "-c", "cream", "-o", str(output), *options]) == 0
        return pl.read_parquet(output)

    return scores_of


def evaluate(usage, **options):
    return sx.evaluate_adoption(usage, models=QUICK[1:], **options)


@pytest.mark.parametrize(
    ("options", "keywords"),
    [
        (["--among", "strength = 'strong'"], {"among": STRONG}),
        (["--by", "strength"], {"by": "strength"}),
        (["--test-share", "0.5"], {"test_share": 0.5}),
        (["--protocol", "paper", "--rng", "3"], {"protocol": "paper", "rng": 3}),
        (["--page-size", "1"], {"rule": sx.ExposureRule(page_size=1)}),
        (["--user-decay", "2"], {"rule": sx.ExposureRule(user_decay=2)}),
        (["--product-decay", "0"], {"rule": sx.ExposureRule(product_decay=0)}),
    ],
)
def test_an_option_is_its_keyword(run, usage, options, keywords):
    found = run(*QUICK, *options)
    assert_frame_equal(found, evaluate(usage, **keywords).to_frame())
    assert not found.equals(evaluate(usage).to_frame())


def test_subsets(run, usage, capsys):
    scores, counts = evaluate(usage), []
    for options, view in [
        ([], scores),
        (["--first-adoptions"], scores.first_adoptions()),
        (["--conversions"], scores.conversions()),
    ]:
        found = run(*QUICK, *options)
        assert_frame_equal(found, view.to_frame())
        assert capsys.readouterr().out == f"{view}\n"
        counts.append(found["reviews"][0])
    assert counts[0] > counts[1] > counts[2]


def test_cuts_and_predictions(run, usage, tmp_path):
    cuts = [str(time.date()) for time in usage.review_frame()["time"].gather([300, 450])]
    path = tmp_path / "predictions.parquet"
    run(*QUICK, "--cut", cuts[0], "--cut", cuts[1], "--conversions", "--predictions", str(path))
    assert_frame_equal(
        pl.read_parquet(path), evaluate(usage, cuts=cuts).conversions().predictions()
    )


def test_an_aggregate_is_learned_and_its_weight_printed(run, usage, capsys):
    found = run(*QUICK, "--aggregate", "page_votes=votes:product:sum", "--weights")
    features = sx.exposure_features(usage, extra={"page_votes": sx.Aggregate("votes", how="sum")})
    scores = evaluate(usage, features=features)
    assert_frame_equal(found, scores.to_frame())
    assert str(scores.fitted["svm"]) in capsys.readouterr().out


def test_edits(run, usage, tmp_path, capsys):
    friends = pl.DataFrame({"user": usage.user_ids[:-1], "friend": usage.user_ids[1:]})
    ties = tmp_path / "friends.csv"
    friends.write_csv(ties)
    found = run(*QUICK, "--ties", str(ties), "--where", "kind <> 'product'", "--weights")
    view = sx.ExposureView(usage).with_ties(friends).where(pl.col("kind") != "product")
    assert_frame_equal(found, evaluate(view).to_frame())
    assert "tie_exposure" in capsys.readouterr().out
    with pytest.raises(AssertionError):
        run(*QUICK, "--ties", str(ties), "--predictions", str(ties))
    assert "is the input" in capsys.readouterr().err
    assert_frame_equal(pl.read_csv(ties), friends)


def test_kernels(run, usage):
    found = run("--compare-kernels", "--among", "strength = 'strong'")
    assert_frame_equal(found, sx.compare_kernels(usage, among=STRONG).to_frame())


def test_the_network_engine(snap, run, monkeypatch):
    engines, evaluate_adoption = [], sx.evaluate_adoption

    def spy(usage, features, **options):
        engines.append(features.engine)
        return evaluate_adoption(usage, features=features, **options)

    monkeypatch.setattr(sx, "evaluate_adoption", spy)
    assert_frame_equal(run(*QUICK, "--engine", "network"), run(*QUICK))
    assert engines == ["network", "sweep"]


def test_bad_outputs_and_cuts_are_refused_before_reading(log, tmp_path, capsys):
    same, before = str(tmp_path / "out.csv"), log.read_bytes()
    for options, cause in [
        (["--predictions", str(log)], "is the input"),
        (["--predictions", str(tmp_path / "out.xlsx")], "must end in"),
        (["--predictions", same, "-o", same], "the same file"),
        (["--cut", "soon"], "must be a date"),
    ]:
        assert main(["adoption", str(log), "-c", "cream", *options]) == 1
        printed = capsys.readouterr().err
        assert cause in printed
        assert "reviews kept" not in printed
    assert log.read_bytes() == before
