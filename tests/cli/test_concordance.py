"""The concordance command."""

import polars as pl

import snapexposure as sx
from snapexposure.cli import main


def test_matches_are_shown_and_written(tmp_path, capsys):
    log, output = tmp_path / "log.csv", tmp_path / "matches.csv"
    sx.example_reviews().write(log)
    terms = ["-c", "cream", "--word", "crisp"]
    assert main(["concordance", str(log), *terms, "--context", "4", "-o", str(output)]) == 0
    found = pl.read_csv(output)
    assert found["match"].to_list() == ["Cream", "cream", "cream", "Crisp", "Cream"]
    assert found["after"][0] == "y …"
    assert len(capsys.readouterr().out.splitlines()) == 6
    assert main(["concordance", str(log), *terms, "--limit", "2"]) == 0
    assert len(capsys.readouterr().out.splitlines()) == 3


def test_a_term_is_needed(inputs, capsys):
    assert main(["concordance", str(inputs / "worked.csv")]) == 1
    assert "Name what to look for" in capsys.readouterr().err
