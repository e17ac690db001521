"""Field names, ids, ratings and scraped text."""

import polars as pl
import pytest
from review_files import DAY, in_file_order

import snapexposure as sx

# The user, product, time, text and rating; then the source's other, lesser names.
SOURCES = {
    "SNAP beer": "review/profileName beer/beerId review/time review/text review/overall beer/name",
    "UCSD beer": "user/profileName beer/beerId review/timeUnix review/text review/overall",
    "SNAP Amazon": "review/userId product/productId review/time review/text review/score "
    "review/profileName review/summary",
    "Kaggle beer": "review_profilename beer_beerid review_time - review_overall beer_name",
    "Kaggle Fine Foods": "UserId ProductId Time Text Score Id ProfileName Summary",
    "Amazon 2014": "reviewerID asin unixReviewTime reviewText overall reviewerName reviewTime",
    "Amazon 2023": "user_id parent_asin timestamp text rating asin title",
    "Yelp": "user_id business_id date text stars review_id",
    "MovieLens": "userId movieId timestamp - rating",
    "plain": "Username Item Date Comment Score",
    "an id over a name": "user_id product_id time review rating username beer",
}


def read_column(role, values, **options):
    columns = {"user": "ann", "product": "p", "time": DAY + pl.arange(0, len(values), eager=True)}
    return sx.read_reviews(pl.DataFrame({**columns, role: values}), **options)


@pytest.mark.parametrize("source", SOURCES)
def test_published_field_names(source):
    names = SOURCES[source].split()
    frame = pl.DataFrame({name: [str(DAY)] for name in reversed(names)})
    expected = dict(zip(["user", "product", "time", "text", "rating"], names))
    assert sx.read_reviews(frame).audit.columns == {r: n for r, n in expected.items() if n != "-"}


def test_columns_overrides_and_leaves_out():
    frame = pl.DataFrame(
        {"author": "a", "item": "b", "user": "c", "time": DAY, "score": 1, "stars": 2}
    )
    reviews = sx.read_reviews(frame, columns={"product": " AUTHOR", "rating": None})
    assert reviews.frame["user", "product", "rating"].rows() == [("c", "a", None)]


def test_ids_stay_as_written():
    ids = ["007", "7", "007.0", "7.5", "1e5", "ann", "Ann", "a&amp;b"]
    assert in_file_order(read_column("user", ids), "user") == ids
    assert in_file_order(read_column("product", ids), "product") == ids


@pytest.mark.parametrize("role", ["user", "product"])
def test_a_whole_number_has_one_spelling_also_in_a_join(role):
    reviews = read_column(role, ["1", "1.0", "100000", "1e+05", "1.2e+07"])
    assert in_file_order(reviews, role) == ["1", "1", "100000", "100000", "12000000"]
    joined = reviews.join(pl.DataFrame({role: ["1.0", "1e+05"], "n": [1, 2]}), on=role)
    assert in_file_order(joined, "n") == [1, 1, 2, 2, None]


@pytest.mark.parametrize("placeholders", ["unknown", ["unknown", "-"]])
def test_blank_and_placeholder_users_are_kept_without_a_user(placeholders):
    reviews = read_column("user", ["", " ", None, "unknown", "u"], placeholder_users=placeholders)
    assert in_file_order(reviews, "user") == [None, None, None, None, "u"]
    assert reviews.audit.blank_users == 4


def test_ratings():
    readable = {"4": 4, " 4,5 ": 4.5, "-1": -1, "13/20": 13, "4 stars": 4, "\uff14": 4, "": None}
    readable |= {"★★★☆☆": 3, "★★★½": 3.5, "⭐️⭐️": 2, "Five Stars": 5, "two and a half stars": 2.5}
    readable |= {"Rating: 4": 4, "3-star": 3, "Recommended": 1, "Not Recommended": 0, "4½": 4.5}
    unreadable = ["n/a", "#DIV/0!", "inf", "3/0", "1,2,3"]
    reviews = read_column("rating", [*readable, *unreadable])
    assert in_file_order(reviews, "rating") == [*readable.values(), *[None] * len(unreadable)]
    assert reviews.audit.unreadable_ratings == len(unreadable)


def test_fractions_are_put_on_the_commonest_scale():
    reviews = read_column("rating", ["13/20", "4 out of 5", "10 / 20", "7", "3,0 von 10 Sternen"])
    assert in_file_order(reviews, "rating") == [13, 16, 10, 7, 6]


@pytest.mark.parametrize(
    ("scraped", "text"),
    [
        ("gold<br />A: hazy<BR>cream</p><p class='x'>end", "gold\nA: hazy\ncream\n\nend"),
        ("A&#58; caf&eacute; &#x27;s&nbsp;&quot;x&quot;", 'A: café \'s "x"'),
        ("&amp;quot;twice&amp;quot;&lt;br /&gt;over", '"twice"\nover'),
        ('<b>A</b>: see <a href="http://cream.example/a?b=c">this</a>', "A: see this"),
        ("<puke> <3 M&M; a <b and c> d &notreal; &cream", None),
    ],
)
def test_html_is_resolved_and_other_text_is_left(scraped, text):
    assert in_file_order(read_column("text", [scraped]), "text") == [text or scraped]


def test_html_neither_hides_nor_invents_a_convention():
    hidden = ["x<br>cream", "&#99;ream", "A&nbsp;: gold", "&#8220;br&#8221;"]
    invented = ["s&#99;ream", "Grade A<br>- thin", "<br />&quot;", "s<i>cream</i>", "&Agrave;cream"]
    reviews = read_column("text", hidden + invented)
    usage = sx.find_usage(reviews, ["cream", "A:", "br", "quot"])
    used = sum(usage.uses(name) for name in usage.names)
    assert used.tolist() == [1] * len(hidden) + [0] * len(invented)


def test_length_is_that_of_the_clean_text():
    texts = ["plain", " a", "b\u2003", "e\u0301", "e&#769; <b>", "\u4e2d\u6587", " ", "", None]
    frame = pl.DataFrame({"user": "ann", "product": "p", "time": range(9), "text": texts})
    clean = ["plain", "a", "b", "\u00e9", "\u00e9", "\u4e2d\u6587", None, None, None]
    assert sx.read_reviews(frame).frame["text"].to_list() == clean
    assert sx.find_usage(frame, ["plain"]).length.tolist() == [len(one or "") for one in clean]
