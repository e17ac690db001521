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
