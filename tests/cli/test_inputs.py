"""The reading options of the command line."""

import argparse

import pytest
from review_files import write

import snapexposure as sx
from snapexposure.cli import inputs as cli_inputs
from snapexposure.cli import main


def parse(*words):
    parser = argparse.ArgumentParser()
    cli_inputs.add_file_arguments(parser)
    cli_inputs.add_convention_arguments(parser)
    cli_inputs.add_subgroup_arguments(parser)
    return parser.parse_args(list(map(str, words)))


def test_every_option_reaches_the_reader(tmp_path, capsys):
    table = (
        "usr,item,date,text,score,stars\nzoë,p,01/02/2010,creamy,1,2\n?,p,02/02/2010,60 IBU,1,2\n"
    )
    arguments = parse(
        write(tmp_path, table.encode("cp1252")),
        *["--column", "user=usr", "--column", "rating=", "--encoding", "cp1252"],
        *["--time-format", "%d/%m/%Y", "--placeholder-user", "?"],
        *["-c", "crea", "--word", "cream", "--regex", r"\d+"],
    )
    assert cli_inputs.load_reviews(arguments).frame["user"].to_list() == ["zoë", None]
    usage = cli_inputs.load_usage(arguments)
    assert usage.to_frame().select(usage.names).rows() == [(1, 0, 0), (0, 0, 1)]
    assert capsys.readouterr() == ("", f"{usage.audit}\n" * 2)
    assert "2010-02-01 to 2010-02-02" in str(usage.audit)


def test_the_preset_comes_first():
    conventions = cli_inputs.conventions_from(parse("f", "-c", "hop", "--preset", "paper"))
    assert conventions == [*sx.PAPER_CONVENTIONS, "hop"]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["refuse-truncated.csv.gz", "-c", "a"], "cut short"),
        (["worked.csv"], "Name at least one convention"),
        (["worked.csv", "-c", "a", "--column", "usr"], "ROLE=NAME"),
    ],
)
def test_an_error_is_one_message_and_a_failing_status(inputs, capsys, words, cause):
    assert main(["influence", str(inputs / words[0]), *words[1:]]) == 1
    printed = capsys.readouterr()
    assert cause in printed.err
    assert (printed.out, printed.err.count("\n")) == ("", 1)


LOG = """user,item,date,text,language,shop
-7,p,2010-01-13,colour,en,007
007,p,2011-01-13,color,de,7
[deleted],q,2012-01-13,select,en,7
"""


def test_columns_are_kept_joined_and_filtered(tmp_path, capsys):
    ages = write(tmp_path, "id,age\n'-7,20\n007,30\n7,40\n", "ages.csv")
    shops = write(tmp_path, '{"shop": "7", "city": "Oslo"}\n', "shops.json")
    words = [write(tmp_path, LOG), "--any-of", "color,colour", "--keep", "tongue=language"]
    words += ["--join", ages, "--on", "user=id", "--join", shops, "--on", "shop"]
    usage = cli_inputs.load_usage(parse(*words))
    assert usage.to_frame()["tongue", "age", "city", "color|colour"].rows() == [
        ("en", 20, None, True),
        ("de", 30, "Oslo", True),
        ("en", None, "Oslo", False),
    ]
    assert "product='item'" in capsys.readouterr().err
    for sql, rows in [
        ("age > 25 OR user IS NULL", [1, 2]),
        ("language = 'en' AND time >= '2011-01-01'", [2]),
        ("time BETWEEN '2010-01-13' AND '2011-01-13 00:00'", [0, 1]),
        ("text = 'select'", [2]),
        ('"color|colour"', [0, 1]),
    ]:
        assert cli_inputs.load_usage(parse(*words, "--filter", sql)).row.tolist() == rows


def test_subgroups_bring_their_columns(tmp_path):
    arguments = parse(write(tmp_path, LOG), "--among", "language = 'en'", "--by", "shop")
    log = cli_inputs.load_reviews(arguments).log
    assert log.subgroups(**cli_inputs.subgroup_options(arguments)).code.tolist() == [0, -1, 1]


@pytest.mark.parametrize("words", [["--real-user", "[deleted]"], ["--all-users-real"]])
def test_a_placeholder_can_be_a_person(tmp_path, words):
    assert cli_inputs.load_reviews(parse(write(tmp_path, LOG), *words)).audit.blank_users == 0


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--filter", "user IN (SELECT user FROM read_csv('a.csv'))"], "no subquery"),
        (["--filter", "user /* ' */ IN (SELECT 1) /* ' */"], "no subquery"),
        (["--filter", "rating >"], "takes an SQL condition"),
        (["--filter", "language = 'fr'"], "leaves none"),
        (["--by", "colour"], "'colour'.*'language'"),
        (["--join", "ages.csv"], "needs one --on"),
    ],
)
def test_bad_subsets(tmp_path, words, cause):
    with pytest.raises(sx.DataError, match=cause):
        cli_inputs.load_reviews(parse(write(tmp_path, LOG), *words))
