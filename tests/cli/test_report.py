"""The report command writes the page that the library would."""

import re

import polars as pl
import pytest

import snapexposure as sx
from snapexposure.cli import main


@pytest.fixture
def log(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    sx.example_reviews().write("log.csv")
    return "log.csv"


def test_the_page_is_written_and_its_findings_printed(log, tmp_path, capsys):
    assert main(["report", log, "-c", "cream"]) == 0
    printed, expected = capsys.readouterr(), sx.make_report(log, "cream")
    assert printed.out == f"{expected}\n"
    assert "6 reviews kept" in printed.err and "Wrote report.html" in printed.err
    expected.save("expected.html")
    assert (tmp_path / "report.html").read_bytes() == (tmp_path / "expected.html").read_bytes()


@pytest.mark.parametrize("engine", ["sweep", "network"])
def test_every_option_takes_effect_and_is_recorded(log, tmp_path, request, engine):
    if engine == "network":
        request.getfixturevalue("snap")
    pl.DataFrame({"user": ["ann", "bob"], "age": [30, 40]}).write_csv("users.csv")
    options = "--page-size 3 --user-decay 0.5 --product-decay 2 --test-share 0.4 --rng 9"
    options += " --join users.csv --on user --filter age>20 --column rating= --replication"
    options += " --skip contagion,diffusion --skip experience --nouns note,beer"
    options += f" --engine {engine} -o page.html"
    assert main(["report", log, "--word", "black", *options.split()]) == 0
    page = (tmp_path / "page.html").read_text(encoding="utf-8")
    sections = re.findall(r'<h2 id="(\w+)"', page)
    assert sections == ["conventions", "log", "settings"]
    assert "replication&#x27;, &#x27;log" in page
    assert "5 notes by 2 users on 2 beers" in page
    settings = dict(re.findall(r"<tr><td[^>]*>([^<]*)</td><td[^>]*>([^<]*)</td></tr>", page))
    expected = {"page_size": "3", "user_decay": "0.5", "product_decay": "2.0", "rng": "9"}
    assert settings.items() >= {**expected, "test_share": "0.4", "engine": engine}.items()
    assert settings.keys() >= {"filter", "join", "columns", "pattern of black"}


def test_the_edits_reach_the_page(log, tmp_path, capsys):
    friends = pl.DataFrame({"user": ["cat"], "friend": ["ann"]})
    friends.write_csv("friends.csv")
    options = "--ties friends.csv --where source_rating>2 --along tie --common-words 2"
    assert main(["report", log, "-c", "cream", *options.split()]) == 0
    view = sx.ExposureView(sx.read_reviews(log)).with_ties(friends)
    view = view.where(pl.col("source_rating") > 2)
    expected = sx.make_report(view, "cream", along="tie", common_words=2)
    assert capsys.readouterr().out == f"{expected}\n"
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert all(said in page for said in ("with_ties(1 pair", "friends.csv", "follow those edges"))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--along", "tie"], "needs --ties"),
        (["--nouns", "post"], "two singular words"),
        (["--skip", "plots"], "skip must be one of"),
        (["-o", "page.pdf"], "must end in .html"),
    ],
)
def test_bad_options_are_refused_before_reading(log, capsys, options, cause):
    assert main(["report", log, *options]) == 1
    message = capsys.readouterr().err
    assert cause in message and "reviews kept" not in message
