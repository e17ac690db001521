"""Output never takes the place of its input, and keeps the permissions of what it replaces."""

import shutil
import stat

import pytest

import snapexposure as sx

RESULTS = {
    "reviews": lambda reviews, usage: reviews.filter([True] * 5 + [False] * 6),
    "usage": lambda reviews, usage: usage,
    "features": lambda reviews, usage: sx.exposure_features(usage),
    "scores": lambda reviews, usage: sx.evaluate_adoption(usage, models=["frequency"]),
    "model": lambda reviews, usage: sx.fit_adoption(usage),
    "influence": lambda reviews, usage: sx.influence_test(usage),
    "discovery": lambda reviews, usage: sx.discover_conventions(reviews),
    "experience": lambda reviews, usage: sx.fit_experience(reviews),
    "adoptions": lambda reviews, usage: sx.adoptions(usage),
    "trees": lambda reviews, usage: sx.cascade_trees(usage, "cream", redraws=0),
    "spreaders": lambda reviews, usage: sx.spreaders(usage),
    "links": lambda reviews, usage: sx.user_graph(usage),
    "report": lambda reviews, usage: sx.make_report(reviews, ["cream"]),
}


@pytest.mark.parametrize("name", RESULTS)
def test_no_result_replaces_its_input(inputs, tmp_path, name):
    log = shutil.copy(inputs / "worked.csv", tmp_path / "log.csv")
    (tmp_path / "link.csv").symlink_to(log)
    result = RESULTS[name](sx.read_reviews(log), sx.find_usage(log, ["cream"]))
    for path in (log, tmp_path / "link.csv"):
        for method in {"write", "save"} & set(dir(result)):
            with pytest.raises(sx.DataError, match="is the input"):
                getattr(result, method)(path)
    assert log.read_bytes() == (inputs / "worked.csv").read_bytes()


def test_a_private_file_stays_private(tmp_path):
    path = tmp_path / "private.csv"
    path.touch(0o600)
    sx.example_reviews().write(path)
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    assert path.read_text().startswith("row,")


@pytest.mark.parametrize("path", [None, 7])
def test_an_output_that_is_no_path_is_refused(path):
    with pytest.raises(sx.DataError, match="must be a path"):
        sx.example_reviews().write(path)
