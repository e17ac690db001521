"""Run the whole study and write it as one HTML page."""

from __future__ import annotations

import argparse

import snapexposure as sx
from snapexposure.cli import inputs, options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "With no conventions named, they are discovered in the training period."
    inputs.add_file_arguments(parser)
    inputs.add_convention_arguments(parser)
    parser.add_argument(
        "--skip",
        action="extend",
        type=lambda names: names.split(","),
        default=[],
        metavar="SECTION",
        help="leave out conventions, adoption, contagion, diffusion, experience, log or settings; "
        "repeatable, or several with commas",
    )
    parser.add_argument(
        "--replication", action="store_true", help="also run the two papers' own experiments"
    )
    options.add_rule_arguments(parser)
    options.add_engine_argument(parser)
    options.add_test_share_argument(parser)
    options.add_rng_argument(parser)
    options.add_page_argument(parser, "report.html")


def run(arguments: argparse.Namespace) -> None:
    from dataclasses import replace
    from pathlib import Path

    from snapexposure.report.page import chosen_sections
    from snapexposure.report.provenance import settings_table

    options.check_output(arguments, options.PAGE_SUFFIXES)
    chosen_sections(arguments.skip, arguments.replication)
    conventions, rule = inputs.conventions_from(arguments), options.rule_from(arguments)
    report = sx.make_report(
        inputs.load_reviews(arguments),
        conventions or None,
        rule=rule,
        skip=arguments.skip,
        replication=arguments.replication,
        engine=arguments.engine,
        test_share=arguments.test_share,
        rng=arguments.rng,
    )
    joins = [(Path(path).name, key) for path, key in zip(arguments.join, arguments.on)]
    reading = {**inputs.reading_options(arguments), "join": joins, "filter": arguments.filter}
    given = settings_table(
        (name, value) for name, value in reading.items() if value and value != "utf-8"
    )
    replace(report, provenance=given.vstack(report.provenance)).save(arguments.output)
    print(report)
    options.say_written(arguments)
