"""Trace who passed conventions to whom."""

from __future__ import annotations

import argparse
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import snapexposure as sx
from snapexposure.cli import edits, inputs, options

if TYPE_CHECKING:
    from snapexposure.exposure.view import ExposureView
    from snapexposure.output.result import Result

TABLES = ("adoptions", "trees", "spreaders", "links")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    inputs.add_file_arguments(parser)
    inputs.add_convention_arguments(parser)
    options.add_rule_arguments(parser)
    edits.add_arguments(parser)
    edits.add_along_argument(parser)
    parser.add_argument(
        "--among",
        metavar="SQL",
        help="study only these reviews' outcomes, while every review still counts as exposure",
    )
    parser.set_defaults(by=None)  # The shared options read it.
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
    if arguments.output is not None and arguments.table is None:
        raise sx.DataError(f"Say which table to write, with --table {' | '.join(TABLES)}.")
    _require_one_for_trees(arguments, len(inputs.conventions_from(arguments)))
    among = inputs.subgroup_options(arguments)["among"]
    scope = {"along": edits.along_from(arguments), "among": among}
    view = edits.load_view(arguments)
    _require_one_for_trees(arguments, len(view.conventions))  # Common words are known only now.
    for table in [arguments.table] if arguments.table else TABLES:
        for result in _results(table, view, scope, arguments):
            options.show(result, arguments)
            print()


def _require_one_for_trees(arguments: argparse.Namespace, conventions: int) -> None:
    if arguments.output is not None and arguments.table == "trees" and conventions > 1:
        raise sx.DataError("Trees are written for one convention. Name one, or write links.")


def _results(
    table: str, view: ExposureView, scope: dict[str, Any], arguments: argparse.Namespace
) -> Iterator[Result]:
    if table == "adoptions":
        yield sx.adoptions(view, **scope)
    elif table == "trees":
        null = {"redraws": arguments.redraws, "rng": arguments.rng}
        for name in view.conventions:
            yield sx.cascade_trees(view, name, **scope, **null)
    elif table == "spreaders":
        yield sx.spreaders(view, **scope)
    else:
        yield sx.user_graph(view, **scope)
