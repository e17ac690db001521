import contextlib
import io
import os

from sphinx import addnodes

import snapexposure
from snapexposure.cli import COMMANDS, build_parser

project = "snapexposure"
author = "The snapexposure developers"
copyright = "2026-2027, the snapexposure developers"
release = snapexposure.__version__

extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
exclude_patterns = ["_build"]
html_theme = "furo"
myst_enable_extensions = ["dollarmath"]
myst_heading_anchors = 3
autodoc_member_order = "bysource"
autodoc_typehints = "none"  # Each docstring gives its types in words.
napoleon_google_docstring = False
napoleon_use_rtype = False


def add_command_help(app, name, source):
    """Append each command's --help to the CLI page, so that it cannot go stale."""
    if name != "cli":
        return
    os.environ["COLUMNS"] = "90"
    for command in COMMANDS:
        with contextlib.redirect_stdout(io.StringIO()) as text, contextlib.suppress(SystemExit):
            build_parser().parse_args([command, "--help"])
        source[0] += f"\n## {command}\n\n```text\n{text.getvalue()}```\n"


def keep_words_plain(app, tree):
    """A type such as "path or frame" must not link to whichever attribute has that name."""
    for link in tree.findall(addnodes.pending_xref):
        if link["reftype"] == "class" and link["reftarget"].islower():
            link.attributes.pop("refspecific", None)


def setup(app):
    app.connect("doctree-read", keep_words_plain)
    app.connect("source-read", add_command_help)
