"""Whatever the standard library writes, the parsers read back, wherever the pieces are cut."""

import ast
import csv
import json
from functools import partial

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from review_files import DAY, as_csv, as_lines, in_file_order, read, tiny_pieces

import snapexposure as sx

AWKWARD = [
    *"\"'\\,;|\t\n :{}[]u/é中😀\x00\x7f\u2028",
    '""',
    "\\n",
    "\\x41",
    "', 'user': 'x",
    "\n\n",
]
texts = st.lists(st.sampled_from([*AWKWARD, "a", "Aroma: "]), max_size=12).map("".join)
scalars = (
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False)
)
keys = st.sampled_from(["user", "text", "time"]) | texts
extras = st.recursive(
    scalars | texts,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(keys, inner, max_size=2),
    max_leaves=6,
)
reviews = st.lists(st.tuples(texts, texts, extras), min_size=1, max_size=4)
sizes = st.sampled_from([61, 64, 97, 10_000])
RENDERERS = [
    json.dumps,
    partial(json.dumps, ensure_ascii=False, separators=(",", ":")),
    repr,
    ascii,
]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("round-trip")


def assert_read_back(result, written):
    def trimmed(text):
        return text.strip() or None

    assert in_file_order(result, "row") == list(range(len(written)))
    assert in_file_order(result, "user") == [trimmed(user) for user, *_ in written]
    assert in_file_order(result, "text") == [trimmed(text) for _, text, *_ in written]


@settings(max_examples=20)
@given(reviews, st.sampled_from(RENDERERS), sizes, st.randoms())
def test_json_and_python_literals(folder, written, render, size, random):
    records = []
    for index, (user, text, extra) in enumerate(written):
        fields = {"user": user, "product": "p", "time": DAY + index, "text": text, "extra": extra}
        records.append(dict(random.sample(list(fields.items()), len(fields))))
    with tiny_pieces(size):
        assert_read_back(read(folder, as_lines(records, render)), written)


@settings(max_examples=20)
@given(reviews, st.sampled_from(",;\t|"), st.sampled_from(["\n", "\r\n"]), st.booleans(), sizes)
def test_delimited(folder, written, separator, end, quote_all, size):
    rows = [(text, user, "p", DAY + index) for index, (user, text, _) in enumerate(written)]
    rows = [[str(cell).replace("\0", "~") for cell in row] for row in rows]  # csv writes no NUL.
    table = as_csv(
        [("text", "user", "product", "time"), *rows],
        delimiter=separator,
        lineterminator=end,
        quoting=csv.QUOTE_ALL if quote_all else csv.QUOTE_MINIMAL,
    )
    with tiny_pieces(size):
        result = read(folder, table.removesuffix(end) if size == 64 else table)
    assert_read_back(result, [(user, text) for text, user, *_ in rows])


@settings(max_examples=20)
@given(reviews, st.sampled_from(["\n", "\r\n"]), st.integers(1, 3), sizes)
def test_blocks(folder, written, end, gap, size):
    # Outside a text, a line such as "Aroma: malt" is a field.
    written = [(user.replace(":", ""), text) for user, text, _ in written]
    blocks = [
        f"product/productId: p\nreview/time: {DAY + index}\n"
        f"review/userId: {user.rstrip()}\nreview/text: {text}"
        for index, (user, text) in enumerate(written)
    ]
    with tiny_pieces(size):
        result = read(folder, ("\n" * (gap + 1)).join(blocks).replace("\n", end))
    assert_read_back(result, written)


@pytest.mark.filterwarnings("ignore:.*invalid escape sequence")
@settings(max_examples=40)
@given(texts, extras, st.sampled_from(RENDERERS), st.data())
def test_a_damaged_line_is_refused_or_read_as_the_standard_library_reads_it(
    folder, text, extra, render, data
):
    start = render({"user": "ann", "product": "p", "time": DAY})[:-1]
    rest = ", " + render({"extra": extra, "text": text})[1:]
    cut = data.draw(st.integers(0, len(rest) - 1))
    line = start + rest[:cut] + data.draw(st.sampled_from(["", rest[cut + 1 :]]))
    expected = None
    for parse in (partial(json.loads, strict=False), ast.literal_eval):
        try:
            expected = parse(line)
            break
        except (ValueError, SyntaxError, TypeError):
            continue
    try:
        result = read(folder, line)
    except sx.DataError:
        assert expected is None
    else:
        # The grammar is looser only in taking 007 as a number, and true beside 'quotes'.
        assert expected is not None or rest[cut] not in "\"'{}[]:,"
        if expected is not None:
            assert result.frame["text"].item() == (expected.get("text", "").strip() or None)
