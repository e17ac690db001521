"""Who changed, and which terms are one convention."""

import numpy as np
import polars as pl
import pytest
from worded_logs import LATE, ROW, SIZE, chance, log_with, names, users

import snapexposure as sx

NEWCOMER = LATE & chance(0.5, 2)


def apart(found):
    return found.newcomer_terms().select("convention", "footing").rows()


@pytest.mark.parametrize(("old_rate", "new_rate"), [(0.3, 0), (0, 0.3), (0.2, 0.2), (0.1, 0.4)])
def test_the_rise_is_split_between_existing_users_and_newcomers(old_rate, new_rate):
    marked = LATE & chance(np.where(NEWCOMER, new_rate, old_rate))
    found = sx.discover_conventions(log_with({"dank": marked}, user=users(NEWCOMER)))
    term, other = found.to_frame(), found.newcomer_terms()
    if old_rate == 0:
        term, other = other, term
        assert list(found) == []
        assert "who writes" in found.reason
        assert "arrived with newcomers: dank" in repr(found)
    assert other.is_empty() and other.schema == term.schema
    assert term["footing"].item() == ("users" if old_rate else "newcomers")
    assert term["existing_share"].item() == pytest.approx(old_rate / (old_rate + new_rate), abs=0.1)
    assert term["existing_rate"].item() == pytest.approx(old_rate, abs=0.05)
    assert term["newcomer_rate"].item() == pytest.approx(new_rate, abs=0.05)


def test_terms_are_ranked_by_what_existing_users_did():
    additions = {
        "brought": LATE & chance(np.where(NEWCOMER, 0.5, 0.02), 4),
        "taken": LATE & ~NEWCOMER & chance(0.1, 5),
    }
    found = sx.discover_conventions(log_with(additions, user=users(NEWCOMER)))
    assert found.frame["convention"].to_list() == ["taken", "brought"]
    assert "users changed" in found.footing


@pytest.mark.parametrize("user", [ROW, pl.Series([None] * SIZE, dtype=pl.String)])
@pytest.mark.parametrize("trend", ["take-off", "rising"])
def test_a_log_with_no_repeat_users_gives_results_and_says_on_what_footing(user, trend):
    additions = {"dank": LATE & chance(0.1), "hazy": LATE & chance(0.3, 4)}
    found = sx.discover_conventions(log_with(additions, user=user), trend=trend)
    assert found.frame["convention", "footing"].rows() == [("hazy", "site"), ("dank", "site")]
    assert found.frame["score"].min() > 12
    assert found.repeat_share == 0
    assert "whole site" in found.footing
    assert found.footing in repr(found)


def in_another_language(log, marked):
    rng = np.random.default_rng(7)
    words = np.array([first + second for first in "nprstwz" for second in ("ać", "ów", "ię", "yk")])
    zipf = 1 / np.arange(2, len(words) + 2)
    texts = pl.Series([" ".join(row) for row in rng.choice(words, (SIZE, 8), p=zipf / zipf.sum())])
    return log.with_columns(text=pl.when(pl.Series(marked)).then(texts).otherwise("text"))


@pytest.mark.parametrize("who", ["one review each", "newcomers", "users switch"])
def test_another_language_is_set_apart(who):
    speaks = LATE & chance(0.2, 8)
    user = ROW if who == "one review each" else users(speaks)
    if who == "users switch":
        speaks |= LATE & (user < 30)
    log = in_another_language(log_with({"dank": LATE & chance(0.1)}, user=user), speaks)
    found = sx.discover_conventions(log)
    assert [convention.name for convention in found] == ["dank"]
    assert 1 <= len(apart(found)) <= 2
    assert {footing for _, footing in apart(found)} == {"language"}


def test_a_word_that_spreads_within_a_minority_language_is_taken_up():
    user = np.random.default_rng(3).integers(300, size=SIZE)
    speaks = user < 45
    log = in_another_language(log_with({}, user=user), speaks)
    marked = pl.Series(speaks & LATE & chance(0.4))
    log = log.with_columns(text=pl.when(marked).then(pl.col("text") + " sztos").otherwise("text"))
    assert names(log) == ["sztos"]


@pytest.mark.parametrize("user", [None, ROW])
@pytest.mark.parametrize(("rate", "n_words"), [(0.05, 8), (0.5, 8), (0.05, 0)])
def test_a_template_takes_one_row(user, rate, n_words):
    copied = LATE & chance(rate, 2)
    lines = ["Graphics: potato.", "Price: steal!", "Bugs: none,", "nasa computer;", "Grind -"]
    additions = {line: copied & chance(0.9, 10 + seed) for seed, line in enumerate(lines)}
    additions["dank"] = LATE & chance(0.05, 3)
    log = log_with(additions, user=user, n_words=np.where(copied, n_words, 8))
    found = sx.discover_conventions(log)
    assert len(found) == 2 and not apart(found)
    (template,) = found.frame.filter(pl.col("convention") != "dank").iter_rows(named=True)
    family = {template["convention"], *template["variants"]}
    assert family >= {"Graphics:", "Price:", "Bugs:", "Grind:", "nasa computer", "potato"}


def test_an_old_word_that_rose_only_with_a_template_is_part_of_it():
    copied = (ROW > 2_700) & chance(0.15, 2)
    old = chance(0.035, 3)
    log = log_with({"Graphics: potato.": copied, "quality,": copied | old})
    assert len(names(log)) == 1


def test_labels_that_exclude_each_other_are_each_a_convention():
    kind = np.where(LATE, np.random.default_rng(4).integers(4, size=SIZE), -1)
    log = log_with({"fix:": kind == 0, "feat:": kind == 1, "Fix:": (kind == 2) & chance(0.2)})
    table = sx.discover_conventions(log).frame.sort("convention")
    assert table["convention", "variants"].rows() == [("feat:", []), ("fix:", ["Fix:"])]


def test_terms_that_meet_only_in_long_reviews_are_not_one():
    long = chance(0.15, 2)
    rate = np.where(long, 0.75, 0.15)
    additions = {"dank": LATE & chance(rate, 3), "hazy": LATE & long & chance(0.5, 4)}
    assert set(names(log_with(additions, n_words=np.where(long, 60, 6)))) == {"dank", "hazy"}


def test_a_word_is_not_hidden_by_a_phrase_that_holds_a_few_of_its_uses():
    few = np.random.default_rng(5).integers(12, size=SIZE)
    additions = {"vr": (LATE & chance(0.3, 2)) | chance(0.05, 6), "bao vr": LATE & chance(0.08, 3)}
    assert names(log_with(additions, product=np.where(additions["vr"], few, ROW % 100))) == ["vr"]


def test_users_who_only_write_more_have_taken_nothing_up():
    # Old users write the word at a steady rate a character. Newcomers write it far more.
    n_words = np.where(LATE, 40, 4)
    marked = chance(np.where(NEWCOMER, 0.9, 0.002 * n_words))
    found = sx.discover_conventions(
        log_with({"dank": marked & (ROW > 600)}, user=users(NEWCOMER), n_words=n_words)
    )
    assert apart(found) == [("dank", "newcomers")]
