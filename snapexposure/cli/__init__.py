"""The command line: a thin layer over the library, and the only code that prints.

Each command is a module with ``add_arguments`` and ``run``. They reach the library through the
lazy top-level names, so ``--help`` loads nothing heavy.
"""

from __future__ import annotations

import argparse
import io
import sys
from collections.abc import Sequence
from importlib import import_module

from snapexposure.runtime.errors import DataError
from snapexposure.runtime.version import __version__

COMMANDS = (
    "demo",
    "report",
    "features",
    "adoption",
    "discover",
    "influence",
    "diffusion",
    "experience",
)


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="snapexposure",
        description="How wording spreads between reviews, and how taste changes with experience.",
    )
    parser.add_argument("--version", action="version", version=f"snapexposure {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name in COMMANDS:
        module = import_module(f"{__name__}.{name}")
        command = commands.add_parser(name, help=module.__doc__, description=module.__doc__)
        module.add_arguments(command)
        command.set_defaults(run=module.run)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command and return its exit status."""
    arguments = build_parser().parse_args(argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # Reviews come in every script.
    try:
        arguments.run(arguments)
    except BrokenPipeError:
        return 1
    except (DataError, ImportError, OSError) as error:
        print(f"snapexposure: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("snapexposure: interrupted", file=sys.stderr)
        return 130
    return 0
