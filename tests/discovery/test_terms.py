import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from snapexposure.data.conventions import find_uses
from snapexposure.data.tokens import cut
from snapexposure.discovery import terms
from snapexposure.discovery.tokens import join_pieces


def listed(*slices):
    """Each term of these texts, with the reviews that the index gives it."""
    tokens = join_pieces(cut(pl.Series(texts).str.normalize("NFC")) for texts in slices)
    index = terms.Index(tokens)
    found = {}
    for block in range(index.n_blocks):
        for batch in index.batches(block):
            for term, uses in zip(
                batch.terms(tokens, np.arange(batch.uses.shape[0])), batch.uses.toarray()
            ):
                assert term not in found
                if term.is_wording:
                    found[term] = uses.tolist()
    return found


PIECES = [
    "a",
    "A",
    "Bé",
    "bé",
    "İ",
    "好",
    "喝",
    "0",
    "_",
    "😀",
    "。",
    *" \n\t'\u2019-:.,",
    " ",
    "  ",
]
TEXTS = st.lists(
    st.lists(st.sampled_from(PIECES), min_size=1, max_size=14).map("".join), min_size=1
)


@settings(max_examples=40)
@given(TEXTS, TEXTS)
def test_the_index_gives_each_term_just_the_reviews_that_matching_does(first, second):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(terms, "FEWEST_USES", 2)
        patch.setattr(terms, "_TOKENS_A_BLOCK", 30)
        found = listed(first + second, second)
    text = pl.Series(first + second + second)
    for term, uses in found.items():
        assert find_uses(text, [term.convention()])[0].tolist() == uses, term


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("A: Hop \n bomb, 2012", {"a", "A:", "hop", "bomb", "hop bomb"}),
        ("don\u2019t like", {"don't", "like", "don't like"}),
        ("(Co-authored-by: me)", {"co-authored-by", "Co-authored-by:", "me"}),
        ("0,33l. 12 oz", {"0,33l", "oz"}),
        ("head T - malt - so", {"head", "t", "T:", "malt", "so"}),
        ("这款IPA很", {"这", "款", "ipa", "很", "这款", "款ipa", "ipa很"}),
        ("İyi, i\u0307yi, IYI", {"İyi", "i\u0307yi", "iyi"}),
        ("x" * 41, set()),
    ],
)
def test_the_terms_of_a_text(text, expected):
    assert {term.name for term in listed([text] * 10)} == expected


def test_a_term_needs_ten_reviews():
    assert {term.name for term in listed(["hop"] * 10 + ["malt malt"] * 9)} == {"hop"}
