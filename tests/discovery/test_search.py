import re
from datetime import date, datetime, timedelta, timezone

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

import snapexposure as sx
from snapexposure.cli import main
from snapexposure.discovery import search
from snapexposure.discovery.terms import convention_for, terms_of

SIZE = 3_000
ROW = np.arange(SIZE)
LATE = ROW >= SIZE // 2
FILLER = np.array([first + second for first in "bcdfghjklm" for second in ("ao", "eu", "iy", "oa")])


def chance(rate, seed=1):
    return np.random.default_rng(seed).random(SIZE) < rate


def log_with(additions, *, user=None, product=None, n_words=None):
    """Filler reviews, an hour apart, with each addition put in the marked ones."""
    rng = np.random.default_rng(0)
    texts = [list(rng.choice(FILLER, count)) for count in n_words or [8] * SIZE]
    for addition, marked in additions.items():
        for row in np.flatnonzero(marked):
            texts[row].insert(4, addition)
    return pl.DataFrame(
        {
            "user": rng.integers(200, size=SIZE) if user is None else user,
            "product": rng.integers(100, size=SIZE) if product is None else product,
            "time": 10**9 + 3_600 * ROW,
            "text": [" ".join(words) for words in texts],
        }
    )


def names(source, **options):
    return [convention.name for convention in sx.discover_conventions(source, **options)]


@pytest.fixture(scope="module")
def planted():
    return sx.simulate_reviews(12_000, innovations=10, daily=True)


@pytest.fixture(scope="module")
def found(planted):
    return sx.discover_conventions(planted)


def test_planted_innovations_are_found_and_dated_and_nothing_else_is(planted, found):
    take_offs = dict(found.to_frame().select("convention", "take_off").iter_rows())
    assert set(take_offs) == set(planted.innovations)
    for name, start in planted.innovation_starts.items():
        assert start <= take_offs[name] < start + timedelta(days=300)
    assert set(found.to_frame()["kind"]) == {"word", "phrase", "label"}
    assert found.to_frame()["score"].is_sorted(descending=True)


def assert_counts_agree(found, reviews):
    usage = sx.find_usage(reviews, found).to_frame()
    for term in found.to_frame().iter_rows(named=True):
        uses = usage.filter(usage[term["convention"]])
        assert (term["uses"], term["products"]) == (len(uses), uses["product"].n_unique())
        assert term["users"] == uses["user"].n_unique()
        later = usage.filter(pl.col("time") >= term["take_off"])[term["convention"]]
        assert term["later_rate"] == pytest.approx(later.mean())
        assert len(term["snippets"]) == 3
        assert all(re.search(term["pattern"], snippet) for snippet in term["snippets"])


def test_the_counts_are_those_of_find_usage(planted, found):
    assert_counts_agree(found, planted)


def test_a_log_that_is_sampled_is_still_counted_whole(planted, monkeypatch):
    monkeypatch.setattr(search, "_SAMPLE_CHARACTERS", 1_200_000)
    found = sx.discover_conventions(planted)
    assert len(found) >= 9
    assert {convention.name for convention in found} <= set(planted.innovations)
    assert_counts_agree(found, planted)


@pytest.mark.parametrize("characters", [10**9, 1_200_000])
def test_row_order_and_the_spelling_of_ids_change_nothing(planted, characters, monkeypatch):
    monkeypatch.setattr(search, "_SAMPLE_CHARACTERS", characters)
    other = planted.frame.drop("row").sample(fraction=1, shuffle=True, seed=1)
    other = other.with_columns(pl.col("user", "product").str.reverse())
    assert_frame_equal(*(sx.discover_conventions(log).to_frame() for log in (planted, other)))


@pytest.mark.parametrize(
    "before",
    ["2009-01-01", date(2009, 1, 1), datetime(2009, 1, 1), "2009-01-01T02:00:00+02:00"],
)
def test_reviews_at_or_after_the_limit_have_no_effect(planted, before):
    limited = sx.discover_conventions(planted, before=before)
    early = planted.frame.filter(pl.col("time") < datetime(2009, 1, 1, tzinfo=timezone.utc))
    assert 0 < len(limited) < 10
    assert limited.n_reviews == len(early)
    assert_frame_equal(limited.to_frame(), sx.discover_conventions(early).to_frame())


def test_top_keeps_the_best(planted, found):
    assert names(planted, top=3) == found.to_frame()["convention"][:3].to_list()


def test_names_and_signatures_are_not_conventions():
    rng = np.random.default_rng(2)
    user = np.where(LATE & chance(0.3, 3), 999, rng.integers(200, size=SIZE))
    product = np.where(LATE & chance(0.3, 4), 999, rng.integers(100, size=SIZE))
    additions = {
        "cheerio": (user == 999) | chance(0.02, 5),
        "zorblax": (product == 999) | (LATE & chance(0.02, 6)),
        "dank": LATE & chance(0.05, 7),
    }
    assert names(log_with(additions, user=user, product=product)) == ["dank"]


def test_longer_reviews_make_no_word_rise():
    assert names(log_with({}, n_words=np.where(LATE, 40, 2).tolist())) == []


def test_shorter_reviews_make_no_word_rise():
    log = log_with({"cheers": chance(0.1)}, n_words=np.where(LATE, 2, 40).tolist())
    assert names(log) == []


def test_years_and_falling_terms_are_left_out():
    assert names(log_with({"2015": LATE & chance(0.2), "old": ~LATE & chance(0.2)})) == []


def test_a_passing_fad_is_found():
    assert names(log_with({"fad": (abs(ROW - 1_500) < 200) & chance(0.3)})) == ["fad"]


@pytest.mark.parametrize(
    ("written", "name"),
    [
        ("Dank", "dank"),
        ("hop bomb", "hop bomb"),
        ("hop-forward", "hop-forward"),
        ("Nose:", "Nose:"),
        ("N -", "N:"),
        ("пена", "пена"),
        ("好喝", "好喝"),
    ],
)
def test_one_innovation_gives_one_term(written, name):
    marked = LATE & chance(0.4)
    table = sx.discover_conventions(log_with({written: marked})).to_frame()
    assert table.select("convention", "uses").rows() == [(name, marked.sum())]


def test_a_new_language_is_one_term_but_each_label_of_a_set_is_its_own():
    polish, labelled = LATE & chance(0.08, 2), LATE & chance(0.08, 3)
    words = {word: polish & chance(0.7, 4 + i) for i, word in enumerate(["piwo", "piana", "smak"])}
    table = sx.discover_conventions(log_with({**words, "A:": labelled, "T:": labelled})).to_frame()
    assert len(table) == 3
    (language,) = table.filter(kind="word").iter_rows(named=True)
    assert {language["convention"], *language["variants"]} >= set(words)


@pytest.mark.parametrize(("old_rate", "new_rate"), [(0.3, 0), (0, 0.3), (0.2, 0.2)])
def test_the_rise_is_split_between_existing_users_and_newcomers(old_rate, new_rate):
    newcomer = LATE & chance(0.5, 2)
    user = np.random.default_rng(3).integers(100, size=SIZE) + 100 * newcomer
    marked = LATE & chance(np.where(newcomer, new_rate, old_rate))
    term = sx.discover_conventions(log_with({"dank": marked}, user=user)).to_frame()
    assert term["existing_share"].item() == pytest.approx(old_rate / (old_rate + new_rate), abs=0.1)
    assert term["existing_rate"].item() == pytest.approx(old_rate, abs=0.05)
    assert term["newcomer_rate"].item() == pytest.approx(new_rate, abs=0.05)


def test_reviews_with_no_user_count_as_different_users():
    log = log_with({"dank": LATE & chance(0.1)}).with_columns(user=pl.lit(None, pl.String))
    assert names(log) == ["dank"]


@given(st.lists(st.text("aBé '-:.,0_\n😀") | st.text("好喝 :。"), min_size=1, max_size=3))
def test_every_term_matches_the_review_it_was_cut_from(texts):
    for review, term in terms_of(pl.Series(texts)).iter_rows():
        assert pl.Series([texts[review]]).str.contains(convention_for(term).pattern).item()


@pytest.mark.parametrize(
    ("rows", "change", "options"),
    [
        (1, {}, {}),
        (2, {}, {}),
        (50, {"time": 5}, {}),
        (50, {"text": pl.lit("?!")}, {}),
        (50, {}, {"before": "1990-01-01"}),
    ],
)
def test_too_little_gives_an_empty_result_with_a_reason(rows, change, options):
    found = sx.discover_conventions(log_with({}).head(rows).with_columns(**change), **options)
    assert list(found) == []
    assert found.reason in repr(found)


@pytest.mark.parametrize(
    "option",
    [
        {"before": "01/02/2010"},
        {"before": 2010},
        {"top": 0},
        {"opening_share": 1},
        {"min_users": 0},
    ],
)
def test_bad_options_are_named(planted, option):
    with pytest.raises(sx.DataError, match=next(iter(option))):
        sx.discover_conventions(planted, **option)


def test_a_log_without_text_is_refused():
    with pytest.raises(sx.DataError, match="text"):
        sx.discover_conventions(sx.simulate_reviews(100, text=False))


def test_the_command_prints_and_writes_the_table(tmp_path, capsys):
    log, output = tmp_path / "log.csv", tmp_path / "terms.csv"
    log_with({"dank": LATE & chance(0.1)}).write_csv(log)
    assert main(["discover", str(log), "--before", "2030-01-01", "-o", str(output)]) == 0
    assert "dank" in capsys.readouterr().out
    assert pl.read_csv(output)["convention"].to_list() == ["dank"]


def test_the_papers_labels_are_found_in_real_reviews(real_data):
    reviews = sx.read_reviews(real_data / "beeradvocate.json.gz")
    found = sx.discover_conventions(reviews)
    uses = dict(found.to_frame().select("convention", "uses").iter_rows())
    assert [uses[label] for label in ("A:", "M:", "S:", "T:")] == [461, 421, 465, 454]


def test_a_site_that_starts_to_curl_apostrophes_has_no_new_words():
    old, new = chance(0.2), chance(0.2, seed=2) & LATE
    curled = ROW >= 3 * SIZE // 4
    log = log_with(
        {
            "it's": old & ~LATE,
            "it\u2019s": old & LATE,
            "y'all": new & ~curled,
            "y\u2019all": new & curled,
        }
    )
    assert sx.discover_conventions(log).frame["convention", "uses"].rows() == [("y'all", new.sum())]
