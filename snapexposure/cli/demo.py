"""Simulate a review log, run the whole study on it, and write the report."""

from __future__ import annotations

import argparse
from typing import Any

import snapexposure as sx
from snapexposure.cli import options

# Each user writes in half of the log's years, so that beginners and veterans rate side by side.
LOG: dict[str, Any] = {
    "n_reviews": 20_000,
    "n_users": 400,
    "n_products": 200,
    "user_spread": 0.7,
    "active_share": 0.5,
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_rng_argument(parser)
    options.add_page_argument(parser, "snapexposure-demo.html")


def run(arguments: argparse.Namespace) -> None:
    from snapexposure.network import snap_is_installed

    options.check_output(arguments, options.PAGE_SUFFIXES)
    reviews = sx.simulate_reviews(**LOG, rng=arguments.rng)
    print(reviews, end="\n\n")
    print(sx.discover_conventions(reviews), end="\n\n")

    engine = "network" if snap_is_installed() else "sweep"
    how = {"network": "traversal of a SNAP TNEANet", "sweep": "SNAP is not installed"}[engine]
    edges = sx.count_edges(reviews.usage())
    print(f"Engine: {engine} ({how}), over {edges:,} edges.", end="\n\n", flush=True)
    report = sx.make_report(reviews, reviews.conventions, engine=engine, rng=arguments.rng)
    found = report.analyses
    print(found.adoption, found.influence, found.experience, report, sep="\n\n", flush=True)
    report.save(arguments.output)
    print(f"\nWrote {arguments.output}; open it in a browser.")
