"""The options that say who is exposed to whom, against the same edits made in Python."""

from datetime import date, timedelta

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import snapexposure as sx
from snapexposure.cli import build_parser, edits, main

POSTS = pl.DataFrame(
    {
        "user": ["ann", "bob", "cat", "ann", "bob", "cat", "bob"],
        "product": ["p", "p", "q", "q", "q", "p", "p"],
        "time": [date(2020, 1, 1) + timedelta(day) for day in (0, 1, 2, 4, 9, 50, 51)],
        "text": ["cream", "foam", "cream", "thin", "cream", "creamy foam", "thin"],
        "language": ["en", "de", "en", "en", "de", "en", "en"],
        "id": [10, 11, 12, 13, 14, 15, 16],
        "parent": [None, 10, None, 12, 13, 11, 15],
    }
)
TIES = pl.DataFrame({"user": ["bob", "cat"], "friend": ["ann", "bob"]})
DATED = TIES.with_columns(time=pl.Series([date(2020, 1, 3), date(2019, 1, 1)]), weight=2)
THREE_DAYS = pl.col("gap") <= 3 * 86_400
SAME_LANGUAGE = pl.col("source_language") == pl.col("target_language")


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    POSTS.write_csv("log.csv")
    POSTS.rename({"id": "post", "parent": "answers"}).write_csv("renamed.csv")
    TIES.write_csv("ties.csv")
    DATED.rename({"user": "a", "friend": "b", "time": "met", "weight": "w"}).write_csv("dated.csv")


@pytest.fixture
def view():
    usage = sx.find_usage(POSTS, ["cream"], keep=["language", "id", "parent"])
    return sx.ExposureView(usage, known=["language"])


def parsed(*options, command="features", log="log.csv"):
    return build_parser().parse_args([command, log, "-c", "cream", *options])


@pytest.mark.parametrize(
    ("options", "edit"),
    [
        (["--window=3d"], lambda view: view.where(THREE_DAYS)),
        (["--window=72 hours"], lambda view: view.where(THREE_DAYS)),
        (["--where=gap <= 259200"], lambda view: view.where(THREE_DAYS)),
        (["--where=gap <= INTERVAL '3 days'"], lambda view: view.where(THREE_DAYS)),
        (
            ["--where=source_language = target_language", "--known=language"],
            lambda view: view.where(SAME_LANGUAGE),
        ),
        (
            ['--where="source_uses cream"', "--where=source_time >= '2020-01-02'"],
            lambda view: view.where(pl.col("source_uses cream") & (pl.col("source") > 0)),
        ),
        (["--ties=ties.csv"], lambda view: view.with_ties(TIES)),
        (["--ties=ties.csv", "--mutual"], lambda view: view.with_ties(TIES, mutual=True)),
        (
            ["--ties=ties.csv", "--same-product", "--window=none"],
            lambda view: view.with_ties(TIES, same_product=True, window=None),
        ),
        (
            ["--ties=ties.csv", "--window=6w"],
            lambda view: view.with_ties(TIES, window=timedelta(42)).where(
                pl.col("gap") <= timedelta(42)
            ),
        ),
        (
            ["--ties=dated.csv"]
            + [f"--tie-column={pair}" for pair in ("user=a", "friend=b", "time=met", "weight=w")],
            lambda view: view.with_ties(DATED),
        ),
        (["--replies"], lambda view: view.with_replies()),
        (["--replies", "--window=3d"], lambda view: view.with_replies().where(THREE_DAYS)),
    ],
)
def test_each_option_makes_its_edit_and_keeps_its_columns(view, capsys, options, edit):
    made = edits.load_view(parsed(*options))
    assert not edit(view).to_frame().equals(view.to_frame())
    assert_frame_equal(made.to_frame(), edit(view).to_frame())
    printed = capsys.readouterr().err
    assert made.edits
    assert all(words in printed for words in made.edits)


def test_the_columns_of_replies_can_be_named(view):
    arguments = parsed("--replies", "--id=post", "--parent=answers", log="renamed.csv")
    assert_frame_equal(edits.load_view(arguments).to_frame(), view.with_replies().to_frame())


def test_a_joined_column_is_not_sought_in_the_log():
    pl.DataFrame({"user": ["ann", "bob", "cat"], "city": ["x", "x", "y"]}).write_csv("users.csv")
    joined = ["--join=users.csv", "--on=user", "--known=city"]
    made = edits.load_view(parsed(*joined, "--where=source_city <> target_city"))
    assert made.in_neighbours(3) == {2}


@pytest.mark.parametrize("engine", ["sweep", "network"])
def test_features_obey_the_edits_and_gain_the_exposure_to_friends(view, engine, request):
    if engine == "network":
        request.getfixturevalue("snap")
    options = ["--ties=ties.csv", "--window=3d", "--engine", engine, "-o", "out.parquet"]
    assert main(["features", "log.csv", "-c", "cream", *options]) == 0
    edited = view.with_ties(TIES).where(THREE_DAYS)
    expected = sx.network_features(edited, extra={"tie_exposure": sx.network.tie_exposure})
    assert_frame_equal(pl.read_parquet("out.parquet"), expected.to_frame())


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        *[([f"--window={length}"], "with its unit") for length in ("30", "1m", "0d", "-1d", "1y")],
        (["--mutual"], "--mutual goes with --ties"),
        (["--parent=answers"], "--parent goes with --replies"),
        (["--ties=dated.csv"], "--tie-column friend="),
        (["--ties=ties.csv", "--tie-column=pal=friend"], "ROLE=NAME"),
        (["--ties=ties.csv", "-o", "ties.csv"], "is the input"),
        (["--where=gap IN (SELECT 1)"], "no subquery"),
        (["--where=source_language = target_language"], "--known"),
        (["--where=language = 'en'"], "source_ or target_"),
        (["--replies", "--id=post"], "'post'"),
    ],
)
def test_a_bad_edit_gets_one_message(capsys, options, cause):
    assert main(["features", "log.csv", "-c", "cream", *options]) == 1
    assert cause in capsys.readouterr().err


@pytest.mark.parametrize("command", ["discover", "concordance", "experience"])
@pytest.mark.parametrize("option", ["--window=3d", "--where=gap < 9", "--ties=t.csv", "--replies"])
def test_a_command_that_reads_no_edge_refuses_an_edit(capsys, command, option):
    with pytest.raises(SystemExit, match="2"):
        main([command, "log.csv", option])
    assert "give --filter" in capsys.readouterr().err


def test_a_lexicon_and_the_common_words_join_the_named_conventions(tmp_path):
    (tmp_path / "lexicon.csv").write_text("name,term\nhead,foam\nhead,cream\n")
    usage = edits.load_view(parsed("--lexicon=lexicon.csv", "--common-words=1")).usage
    assert dict(usage.counts().select("convention", "reviews").rows()) == {
        "cream": 4,
        "head": 5,
        "thin": 2,
    }
    (tmp_path / "words.txt").write_text("foa\nthi*\n")
    usage = edits.load_view(parsed("--lexicon=words.txt", "--whole-words")).usage
    assert usage.counts()["reviews"].to_list() == [4, 0, 2]
