"""Test whether conventions spread from review to review."""

from __future__ import annotations

import argparse
from typing import Any

import snapexposure as sx
from snapexposure.cli import inputs, options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    inputs.add_file_arguments(parser)
    inputs.add_convention_arguments(parser)
    group = parser.add_argument_group("in place of a row for each convention")
    instead = group.add_mutually_exclusive_group()
    instead.add_argument("--pooled", action="store_true", help="one estimate over all of them")
    instead.add_argument(
        "--curve",
        type=int,
        nargs="?",
        const=6,
        metavar="N",
        help="the pooled effect at each of the first N positions on the page (default: 6)",
    )
    instead.add_argument(
        "--placebo",
        type=int,
        nargs="?",
        const=40,
        metavar="N",
        help="check the test on N ordinary words of the log, not the conventions (default: 40)",
    )
    inputs.add_subgroup_arguments(parser)
    options.add_rule_arguments(parser)
    parser.add_argument(
        "--confidence",
        type=float,
        default=0.95,
        metavar="X",
        help="the coverage of the intervals (default: 0.95)",
    )
    options.add_output_argument(parser)


def run(arguments: argparse.Namespace) -> None:
    options.check_output(arguments)
    settings: dict[str, Any] = {
        "rule": options.rule_from(arguments),
        "confidence": arguments.confidence,
        **inputs.subgroup_options(arguments),
    }
    if arguments.placebo is not None:
        reviews, studied = inputs.load_reviews(arguments), inputs.conventions_from(arguments)
        placebo = sx.placebo_test(reviews, words=arguments.placebo, exclude=studied, **settings)
        options.show(placebo, arguments)
        return
    influence = sx.influence_test(inputs.load_usage(arguments), **settings)
    if arguments.curve is None:
        options.show(influence.pooled() if arguments.pooled else influence, arguments)
        return
    from snapexposure.output.display import text_table
    from snapexposure.output.export import write_table

    pooled = influence.pooled()
    curve = pooled.curve(positions=arguments.curve)
    if arguments.output is not None:
        write_table(curve, arguments.output)
        options.say_written(arguments)
    print(pooled, "", "Log-odds that a use adds, by its position on the page", sep="\n")
    print(text_table(curve))
