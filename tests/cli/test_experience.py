"""Every option of the experience command has its effect."""

import numpy as np
import polars as pl
import pytest

import snapexposure as sx
from snapexposure.cli import main


@pytest.fixture(scope="module")
def log(tmp_path_factory):
    path = tmp_path_factory.mktemp("experience") / "log.csv"
    sx.simulate_reviews(500, n_users=30, text=False).frame.drop("row", "text").write_csv(path)
    return str(path)


def test_by_default_it_prints_all_eight_schedules(log, capsys):
    assert main(["experience", log]) == 0
    scores = sx.evaluate_experience(sx.read_reviews(log))
    assert capsys.readouterr().out == f"{scores}\n" and len(scores.models) == 8


def test_options_reach_the_fit(log, tmp_path):
    options = {"split": "random", "test_share": 0.2, "levels": 3, "factors": 2, "rng": 4}
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
    flags += ["--schedule", "calendar-uniform", "--schedule", "calendar-learned"]
    assert main(["experience", log, *flags, "-o", str(tmp_path / "out.csv")]) == 0
    schedules = ["calendar-uniform", "calendar-learned"]
    scores = sx.evaluate_experience(sx.read_reviews(log), schedules=schedules, **options)
    np.testing.assert_allclose(pl.read_csv(tmp_path / "out.csv")["mse"], scores.to_frame()["mse"])
    model = scores.models["calendar-learned"]
    assert model.parameters.user.shape[1:] == (3, 3) and model.seed == 4
    assert len(scores.predictions) == 100 and scores.split == "random"


def test_the_live_split(log, capsys):
    assert main(["experience", log, "--split", "live", "--schedule", "calendar"]) == 0
    scores = sx.evaluate_experience(sx.read_reviews(log), schedules="calendar", split="live")
    assert capsys.readouterr().out == f"{scores}\n"


@pytest.mark.parametrize("option", ["--levels=0", "--schedule=best"])
def test_a_bad_value_is_named(log, capsys, option):
    assert main(["experience", log, option]) == 1
    assert "must be" in capsys.readouterr().err
