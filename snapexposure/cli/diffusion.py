"""Trace who passed conventions to whom."""

from __future__ import annotations

import argparse
from typing import TYPE_CHECKING

import snapexposure as sx
from snapexposure.cli import inputs, options

if TYPE_CHECKING:
    from snapexposure.data.usage import Usage
    from snapexposure.output.result import Result

TABLES = ("adoptions", "trees", "spreaders", "links")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    inputs.add_file_arguments(parser)
    inputs.add_convention_arguments(parser)
    options.add_rule_arguments(parser)
    parser.add_argument(
        "--table",
        choices=TABLES,
        help="show and write only this: each user's first uses, one convention's cascade trees, "
        "the users who are copied, or the graph of users",
    )
    parser.add_argument(
        "--redraws", type=int, default=39, metavar="N", help="for the trees' null (default: 39)"
    )
    options.add_rng_argument(parser)
    options.add_output_argument(parser)


def run(arguments: argparse.Namespace) -> None:
    options.check_output(arguments)
    if arguments.output is not None:
        if arguments.table is None:
            raise sx.DataError(f"Say which table to write, with --table {' | '.join(TABLES)}.")
        if arguments.table == "trees" and len(inputs.conventions_from(arguments)) > 1:
            raise sx.DataError("Trees are written for one convention. Name one, or write links.")
    usage = inputs.load_usage(arguments)
    for table in [arguments.table] if arguments.table else TABLES:
        for result in _results(table, usage, arguments):
            options.show(result, arguments)
            print()


def _results(table: str, usage: Usage, arguments: argparse.Namespace) -> list[Result]:
    rule = options.rule_from(arguments)
    if table == "trees":
        null = {"redraws": arguments.redraws, "rng": arguments.rng}
        return [sx.cascade_trees(usage, name, rule=rule, **null) for name in usage.names]
    if table == "adoptions":
        return [sx.adoptions(usage)]
    return [(sx.spreaders if table == "spreaders" else sx.user_graph)(usage, rule=rule)]
