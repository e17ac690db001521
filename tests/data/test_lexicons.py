"""Lexicons: as a dict, and in the files that people keep them in."""

import pytest

import snapexposure as sx
from snapexposure import Convention
from snapexposure.data import lexicons
from snapexposure.data.conventions import as_conventions

LEXICON = {"praise": ["good", "très bon"], "joy": ["happ*"]}
LISTED = {term: [term] for term in ["good", "#ipa", ";)", "well, well"]}


def saved(tmp_path, name, text, encoding="utf-8"):
    (tmp_path / name).write_bytes(text.encode(encoding))
    return tmp_path / name


def test_a_dict_looks_for_its_terms_and_not_for_its_names():
    given = {"praise": ["good", Convention.word("great")], "joy": "happ*", "look": {"A:"}}
    texts = ["praise and joy", "Goodness", "greater", "great, Happy", "A - amber"]
    assert {one.name: one.matches(texts) for one in as_conventions(given)} == {
        "praise": [False, True, False, True, False],
        "joy": [False, False, False, True, False],
        "look": [False, False, False, False, True],
    }


@pytest.mark.parametrize("term", ["happ*", "no countr*", "пив*", "खुश*", "can't*", "cafe\u0301*"])
def test_a_star_after_three_letters_marks_a_root(term):
    assert as_conventions(term) == (Convention.root(term[:-1], name=term),)


@pytest.mark.parametrize("term", ["*", "A*", "ok*", "555*", "grade A*", "wow**", "f*ck", "abc *"])
def test_any_other_star_is_literal(term):
    assert as_conventions(term) == (Convention.root(term),)


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({}, "No conventions"),
        ({"joy": []}, "'joy' has no terms"),
        ({"good": 1.9}, "terms of 'good'"),
        ({"affect": {"joy": "happ*"}}, "has a dict"),
        ({1: "good"}, "as its name"),
    ],
)
def test_bad_dicts(given, cause):
    with pytest.raises(sx.DataError, match=cause):
        as_conventions(given)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", "name,term\npraise,good\npraise,très bon\njoy,happ*\npraise,good\n"),
        ("a.csv", "praise, good\npraise, très bon\njoy, happ*"),
        ("a.CSV", '\ufeffWord;Category;\r\ngood;praise;\r\n"très bon";praise;\r\nhapp*;joy;\r\n;;'),
        ("a.csv", ",word,sentiment,n\n0,good,praise,1\n1,très bon,praise,0\n2,happ*,joy,1\n"),
        ("a.csv", "word,kind\ngood,praise\ntrès bon,praise\nhapp*,joy\n"),
        ("a.csv", "DicTerm,praise,joy\ngood,X,\ntrès bon,X,\nhapp*,,X\n"),
        ("a.tsv", "# Mine.\n\npraise\tgood\npraise\ttrès bon\njoy\thapp*\n"),
        ("a.txt", "name,term\npraise,good\npraise,très bon\njoy,happ*\n"),
        ("a.txt", "good\tpraise\t1\ngood\tjoy\t0\ntrès bon\tpraise\t1\nhapp*\tjoy\t1\n"),
        ("a.json", '{"praise": ["good"], "joy": "happ*", "praise": "très bon"}'),
    ],
)
def test_every_layout_gives_the_same_lexicon(tmp_path, name, text):
    assert sx.read_lexicon(saved(tmp_path, name, text)) == LEXICON


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.txt", ";;;;\n; A list\n;\n\ngood \r\n#ipa\r\n;)\r\nwell, well\r\ngood"),
        ("a.csv", 'word,score\ngood,2\n#ipa,2\n;),1\n"well, well",-1\n'),
        ("a.csv", 'good\n#ipa\n;)\n"well, well"\n'),
        ("a.json", '["good", "#ipa", ";)", "well, well"]'),
    ],
)
def test_in_a_plain_list_each_term_is_its_own_name(tmp_path, name, text):
    assert sx.read_lexicon(saved(tmp_path, name, text)) == LISTED


def test_in_a_dic_a_term_with_no_star_is_a_whole_word(tmp_path):
    text = "%\n01\tpraise\n2\tjoy\n%\ngood\t1\t\nhapp*\t01\t2\nok*\t1\nover the moon 2\n"
    praise, joy = as_conventions(sx.read_lexicon(saved(tmp_path, "a.dic", text)))
    texts = ["good", "goodbye", "Happy", "okay", "over the moon"]
    assert praise.matches(texts) == [True, False, True, True, False]
    assert joy.matches(texts) == [False, False, True, False, True]


def test_whole_words_and_another_encoding(tmp_path):
    path = saved(tmp_path, "a.txt", "été\nhapp*\nA:", "utf-16")
    found = sx.read_lexicon(path, whole_words=True, encoding="utf-16")
    assert found == {"été": [Convention.word("été")], "happ*": ["happ*"], "A:": ["A:"]}
    with pytest.raises(sx.DataError, match="give its encoding"):
        sx.read_lexicon(path)


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.txt", "# Nothing yet\n", "no terms"),
        ("a.csv", "positive,negative\ngood,bad\ngreat,awful\n", "which column"),
        ("a.csv", "positive,negative\ngood,bad\n,awful\n,poor\n", "lacks its name"),
        ("a.csv", "good,praise\ngreat,praise\n", "which column"),
        ("a.txt", "good\t3\nbad\t-3\n", "which column"),
        ("a.csv", "name,term\npraise,good,great\n", "more cells"),
        ("a.csv", 'name,term\npraise,"good\njoy,happy\n', "end of data"),
        ("a.json", '{"good": 3}', "holds 3"),
        ("a.json", "{'a': 'b'}", "not valid JSON"),
        ("a.dic", "%\n1\tjoy\nhapp*\t1\n", "line of %"),
        ("a.dic", "%\n1\tjoy\n%\nhapp*\t7\n", "numbers of its categories"),
        ("a.dic", "%\n1\tjoy\n%\n(i) like*\t1\n", "neighbouring words"),
    ],
)
def test_an_unclear_file_is_refused_with_the_cause(tmp_path, name, text, cause):
    with pytest.raises(sx.DataError, match=f"{name}: .*{cause}"):
        sx.read_lexicon(saved(tmp_path, name, text))


def test_a_missing_or_huge_file_is_refused(tmp_path, monkeypatch):
    with pytest.raises(sx.DataError, match="cannot be read"):
        sx.read_lexicon(tmp_path / "none.csv")
    monkeypatch.setattr(lexicons, "SIZE_LIMIT", 3)
    with pytest.raises(sx.DataError, match="at most 3 bytes"):
        sx.read_lexicon(saved(tmp_path, "a.txt", "good"))
