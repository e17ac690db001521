"""Matching as people write, and matches in context."""

import unicodedata

import polars as pl
import pytest

import snapexposure as sx
from snapexposure import Convention
from snapexposure.data.conventions import restated

DECOMPOSED = unicodedata.normalize("NFD", "crème")


def reviews_of(*texts):
    times = range(1_600_000_000, 1_600_000_000 + len(texts))
    return sx.read_reviews(
        pl.DataFrame({"user": "u", "product": "p", "time": times, "text": texts})
    )


@pytest.mark.parametrize(
    ("term", "uses", "others"),
    [
        ("don't", ["I don't", "I Don\u2019t"], ["dont"]),
        ("don\u2019t", ["I don't"], ["do not"]),
        ("IPA", ["这款IPA很好", "ไอIPA", "(ipa)"], ["DIPA", "éIPA", "1IPA"]),
        (Convention.word("IPA"), ["这款IPA很好"], ["IPAs"]),
        ("A:", ["颜色A:金"], ["IPA: no"]),
        ("crème", [DECOMPOSED, "Crème"], ["creme"]),
        (DECOMPOSED, ["crème"], ["creme"]),
        (Convention.word("cre"), ["cre"], [DECOMPOSED]),
        ("no country", ["no\ncountry", "No \t country", "no\r\ncountry"], ["nocountry"]),
        (Convention.any_of("color", Convention.word("hue"), "A:"), ["Colors", "hue", "A-"], ["a:"]),
    ],
)
def test_a_term_matches_however_it_was_typed(term, uses, others):
    usage = sx.find_usage(reviews_of(*uses, *others), [term])
    expected = [True] * len(uses) + [False] * len(others)
    assert usage.uses(usage.names[0]).tolist() == expected
    assert usage.conventions[0].matches([*uses, *others]) == expected


def test_both_apostrophes_count_on_a_real_log(real_data):
    reviews = sx.read_reviews(real_data / "ratebeer.csv.gz")
    assert sx.find_usage(reviews, ["don't"]).uses("don't").sum() == 1933


def test_a_concordance_lists_every_match_with_its_own_context():
    reviews = reviews_of("scream", "Cream cream,\nand so on and on", "这款cream很好")
    found = reviews.concordance(Convention.word("cream"), context=12)
    assert found.select("row", "before", "match", "after").rows() == [
        (1, "", "Cream", " cream, and …"),
        (1, "Cream ", "cream", ", and so on …"),
        (2, "这款", "cream", "很好"),
    ]
    assert len(reviews.concordance("cream", limit=1)) == 1
    assert reviews.concordance("absent").columns == found.columns


def test_the_context_before_is_cut_at_a_space():
    found = reviews_of("one two three four 60 IBU").concordance(
        Convention.regex(r"\d+"), context=12
    )
    assert found.select("before", "match").row(0) == ("… three four ", "60")


@pytest.mark.parametrize(
    ("saved", "today"),
    [
        (r"(?i)\bno country", Convention.root("no country")),
        (r"(?i)\bc\+\+", Convention.root("c++")),
        ("(?i)\\bdon['\u2019]t\\b", Convention.word("don't")),
        (r"\bA ?[:-]", Convention.label("A:")),
        (r"(?i)\bcream|butter", Convention.regex(r"(?i)\bcream|butter")),
    ],
)
def test_patterns_in_version_1_files_are_recognised(saved, today):
    assert restated(Convention(today.name, saved)) == today == restated(today)
