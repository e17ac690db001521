from datetime import date

import polars as pl
import pytest

import snapexposure as sx


@pytest.fixture(scope="module")
def ratebeer(real_data):
    return sx.read_reviews(real_data / "ratebeer.csv.gz")


@pytest.fixture(scope="module")
def commits(real_data):
    return sx.read_reviews(real_data / "electron-commits.parquet")


def family_of(table):
    return {*table["convention"], *(name for names in table["variants"] for name in names)}


def test_other_languages_are_listed_apart_on_ratebeer(ratebeer):
    found = sx.discover_conventions(ratebeer)
    languages = family_of(found.newcomer_terms().filter(footing="language"))
    assert languages >= {"piana", "smak", "een", "en", "espuma", "med", "mousse", "bier"}
    assert {"cereal", "hay", "bottle from"} <= {convention.name for convention in found}
    # English reviews hold one of these words far more often than those in any other language.
    english = sx.Convention.regex(r"(?i)\b(the|and|with|of)\b")
    usage = sx.find_usage(ratebeer, [english, *found])
    for convention in found:
        assert usage.uses(english.name)[usage.uses(convention.name)].mean() > 0.5, convention


def test_aroma_rose_on_ratebeer(ratebeer):
    aroma = sx.discover_conventions(ratebeer, trend="rising").frame.filter(convention="aroma")
    assert aroma["later_rate"].item() > 1.5 * aroma["opening_rate"].item()


def test_the_commit_rule_is_dated_to_the_day_after_it_was_written(commits):
    table = sx.discover_conventions(commits, top=5).frame
    assert table.filter(convention="fix:")["take_off"].item().date() == date(2018, 5, 3)
    assert {"feat:", "chore:"} <= set(table["convention"])
    rising = sx.discover_conventions(commits, trend="rising").frame
    assert {"fix:", "feat:"} <= set(rising.filter(footing="users")["convention"])
    time = pl.col("time")
    backward = commits.frame.drop("row").with_columns(time=time.min() + (time.max() - time))
    falling = sx.discover_conventions(backward, trend="falling").frame
    assert {"fix:", "feat:"} <= set(falling.filter(footing="users")["convention"])


@pytest.mark.parametrize("trend", ["take-off", "rising", "falling"])
def test_shuffled_times_give_nothing(commits, trend):
    shuffled = commits.frame.drop("row").with_columns(pl.col("time").shuffle(seed=1))
    found = sx.discover_conventions(shuffled, trend=trend)
    assert len(found) == len(found.newcomer_terms()) == 0


def test_steams_template_takes_at_most_two_rows(real_data):
    recent = (pl.col("language") == "english") & (pl.col("time").dt.year() >= 2017)
    reviews = sx.read_reviews(pl.read_parquet(real_data / "steam.parquet").filter(recent))
    found = sx.discover_conventions(reviews)
    assert "whole site" in found.footing
    usage = sx.find_usage(reviews, [sx.Convention.word("nasa computer", name="copy"), *found])
    copied = [usage.uses("copy")[usage.uses(term.name)].mean() > 0.25 for term in found]
    assert 1 <= sum(copied) <= 2


def test_the_papers_labels_are_one_convention(real_data):
    found = sx.discover_conventions(real_data / "beeradvocate.json.gz")
    table = pl.concat([found.frame, found.newcomer_terms()])
    uses = {"A:": 461, "M:": 421, "S:": 465, "T:": 454}
    labels = table.filter(pl.col("convention").is_in(list(uses)))
    assert labels["uses"].item() == uses[labels["convention"].item()]
    assert family_of(labels) >= set(uses)
