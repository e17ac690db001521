"""The commands, run as a user would."""

import os
import shutil
import signal
import subprocess
import sys
from subprocess import PIPE

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import snapexposure as sx
from snapexposure.cli import COMMANDS, main


@pytest.mark.parametrize("command", COMMANDS)
def test_help(command, capsys):
    with pytest.raises(SystemExit, match="0"):
        main([command, "--help"])
    assert f"snapexposure {command}" in capsys.readouterr().out


@pytest.mark.parametrize("engine", ["sweep", "network"])
@pytest.mark.parametrize(("suffix", "read"), [("csv", pl.read_csv), ("parquet", pl.read_parquet)])
def test_features_from_either_engine(engine, suffix, read, inputs, tmp_path, request):
    if engine == "network":
        request.getfixturevalue("snap")
    output = tmp_path / f"features.{suffix}"
    options = ["-c", "A:", "-c", "cream", "--page-size", "2", "--engine", engine]
    assert main(["features", str(inputs / "worked.csv"), *options, "-o", str(output)]) == 0
    expected = pl.read_csv(inputs / "worked.features.csv")
    assert_frame_equal(read(output).sort("row", "convention"), expected, check_dtypes=False)


def test_adoption_on_real_reviews(real_data, tmp_path, capsys):
    dump, output = real_data / "beeradvocate.json.gz", tmp_path / "scores.csv"
    assert main(["adoption", str(dump), "--preset", "paper", "-o", str(output)]) == 0
    printed = capsys.readouterr()
    assert "2,469 reviews kept" in printed.err
    assert "Mean PR-AUC" in printed.out
    assert pl.read_csv(output)["pr_auc"].count() == 60


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ([], "Name at least one convention"),
        (["--regex", "("], "not valid"),
        (["-c", "cream", "--page-size", "0"], "page_size"),
        (["-c", "cream", "--models", "forest"], "forest"),
        (["-c", "cream", "--test-share", "1"], "one side empty"),
        (["-c", "cream", "-o", "scores.xlsx"], "must end in"),
        (["-c", "cream", "-o", "nowhere/scores.csv"], "does not exist"),
    ],
)
def test_bad_options_get_one_message(inputs, options, cause, capsys):
    assert main(["adoption", str(inputs / "worked.csv"), *options]) == 1
    assert cause in capsys.readouterr().err


@pytest.mark.parametrize("source", ["log.csv", "lo*.csv"])
def test_the_input_is_never_overwritten(inputs, tmp_path, source):
    log = shutil.copy(inputs / "worked.csv", tmp_path / "log.csv")
    assert main(["features", str(tmp_path / source), "-c", "cream", "-o", str(log)]) == 1
    assert log.read_bytes() == (inputs / "worked.csv").read_bytes()


def test_a_terminal_that_lacks_a_letter_still_gets_the_table(inputs):
    command = [sys.executable, "-m", "snapexposure", "influence", str(inputs / "worked.csv")]
    ascii_only = {**os.environ, "PYTHONIOENCODING": "ascii"}
    done = subprocess.run(
        [*command, "-c", "kölsch"], env=ascii_only, capture_output=True, check=True
    )
    assert rb"k\xf6lsch was not tested" in done.stdout


def test_the_demo_runs_the_whole_job(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main(["demo"]) == 0
    printed = capsys.readouterr()
    assert printed.err == ""
    found = " ".join(printed.out.split())
    assert "These reviews are simulated" in found
    assert f"Engine: {'network' if sx.network.snap_is_installed() else 'sweep'}" in found
    assert "There is evidence of contagion for “A:”" in found
    assert "Taste: Taste changes with experience" in found
    assert "Is it contagion?" in (tmp_path / "snapexposure-demo.html").read_text(encoding="utf-8")


def test_the_demo_outlives_its_reader(tmp_path):
    shrunk = "from snapexposure.cli import demo, run; demo.LOG['n_reviews'] = 200; run()"
    command = [sys.executable, "-c", shrunk, "demo", "--rng", "7", "-o", "page.html"]
    with subprocess.Popen(command, cwd=tmp_path, stdout=PIPE, stderr=PIPE) as demo:
        demo.stdout.close()
        assert (demo.stderr.read(), demo.wait()) == (b"", 0)
    assert "seed=7" in (tmp_path / "page.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(("sent", "status"), [("SIGTERM", -signal.SIGTERM), ("SIGINT", 130)])
def test_a_stopped_command_leaves_nothing_behind(inputs, tmp_path, sent, status):
    interrupted = f"""
import os, signal, time
from snapexposure.cli import run
from snapexposure.output import export
def write(frames, path):
    path.write_text("half")
    os.kill(os.getpid(), signal.{sent})
    time.sleep(60)
export.STREAM_WRITERS[".csv"] = write
run()
"""
    command = ["concordance", str(inputs / "worked.csv"), "-c", "cream", "-o", "found.csv"]
    done = subprocess.run([sys.executable, "-c", interrupted, *command], cwd=tmp_path, stderr=PIPE)
    assert (done.returncode, list(tmp_path.iterdir())) == (status, [])
    assert b"Traceback" not in done.stderr
