"""The options that say what to read, shared by the commands."""

from __future__ import annotations

import argparse
import sys
from typing import TYPE_CHECKING, Any

import snapexposure as sx

if TYPE_CHECKING:
    from snapexposure.data.conventions import Convention
    from snapexposure.data.reviews import Reviews
    from snapexposure.data.usage import Usage


def add_file_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("input")
    group.add_argument("file", metavar="FILE", help="a review log, or a quoted glob of shards")
    group.add_argument(
        "--column",
        action="append",
        default=[],
        metavar="ROLE=NAME",
        help="the column that holds the user, product, time, text or rating; repeatable",
    )
    group.add_argument(
        "--encoding", default="utf-8", metavar="NAME", help="of a text file (default: utf-8)"
    )
    group.add_argument(
        "--time-format",
        metavar="FORMAT",
        help="day-first, month-first, a unit such as seconds, or a format such as %%d/%%m/%%Y",
    )
    group.add_argument(
        "--placeholder-user",
        action="append",
        default=[],
        metavar="NAME",
        help="a name, such as unknown, that means the same as a blank user; repeatable",
    )


def add_convention_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("conventions")
    group.add_argument(
        "-c",
        "--convention",
        action="append",
        default=[],
        metavar="TEXT",
        help="a word root or phrase, or a label if it ends in a colon; repeatable",
    )
    group.add_argument(
        "--word", action="append", default=[], metavar="TEXT", help="a whole word; repeatable"
    )
    group.add_argument(
        "--regex",
        action="append",
        default=[],
        metavar="PATTERN",
        help="a regular expression; repeatable",
    )
    group.add_argument("--preset", choices=["paper"], help="the paper's ten conventions")


def conventions_from(arguments: argparse.Namespace) -> list[str | Convention]:
    """The conventions named on the command line; possibly none."""
    return [
        *(sx.PAPER_CONVENTIONS if arguments.preset else ()),
        *arguments.convention,
        *map(sx.Convention.word, arguments.word),
        *map(sx.Convention.regex, arguments.regex),
    ]


def reading_options(arguments: argparse.Namespace) -> dict[str, Any]:
    """The keywords for ``read_reviews`` and ``find_usage``."""
    columns: dict[str, str | None] = {}
    for pair in arguments.column:
        role, equals, name = pair.partition("=")
        if not equals or role in columns:
            raise sx.DataError(
                f"--column takes ROLE=NAME, once for a role, as in --column user=usr; got {pair!r}."
            )
        columns[role] = name or None
    return {
        "columns": columns,
        "encoding": arguments.encoding,
        "time_format": arguments.time_format,
        "placeholder_users": arguments.placeholder_user,
    }


def load_reviews(arguments: argparse.Namespace) -> Reviews:
    """Read the file, and print its audit."""
    reviews = sx.read_reviews(arguments.file, **reading_options(arguments))
    print(reviews.audit, file=sys.stderr)
    return reviews


def load_usage(arguments: argparse.Namespace, *, client: Any = None) -> Usage:
    """Stream the file for its conventions, and print its audit."""
    conventions = conventions_from(arguments)
    if not conventions:
        raise sx.DataError(
            "Name at least one convention with -c, --word or --regex, or use --preset paper. "
            "The discover command suggests some."
        )
    usage = sx.find_usage(arguments.file, conventions, client=client, **reading_options(arguments))
    print(usage.audit, file=sys.stderr)
    return usage
