"""What was read."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import polars as pl

from snapexposure.output.display import counted
from snapexposure.report.analyses import Analyses
from snapexposure.report.blocks import Block, Finding, Folded, Text, table

TITLE = "What was loaded"


def findings(analyses: Analyses) -> list[Finding]:
    log, time = analyses.reviews.log, analyses.reviews.frame["time"]
    users = np.count_nonzero(np.bincount(log.user + 1)[1:])
    products = np.count_nonzero(np.bincount(log.product))
    preposition = "of" if analyses.settings.nouns.review == "review" else "on"
    answer = (
        f"{counted(len(log), 'review')} by {counted(int(users), 'user')} {preposition} "
        f"{counted(int(products), 'product')}, from {time[0]:%Y-%m-%d} to {time[-1]:%Y-%m-%d}."
    )
    return [Finding("The log", answer, _about_nouns(analyses))]


def _about_nouns(analyses: Analyses) -> str:
    column = analyses.reviews.audit.columns.get("product")
    if analyses.settings.nouns.product == "product" or column is None:
        return ""
    return f"A product is a value of the column “{column}”. --nouns chooses these names."


def blocks(analyses: Analyses) -> Iterator[Block]:
    audit = analyses.reviews.audit
    yield from findings(analyses)
    yield from map(Text, str(audit).splitlines())
    if len(analyses.reviews) != audit.kept:
        yield Text(f"This report covers {len(analyses.reviews):,} of the {audit.kept:,} kept.")
    columns = pl.DataFrame([*audit.columns.items()], ["role", "column"], orient="row")
    yield Folded("The columns that were read", [table("columns", columns)])
    if audit.rows_by_reason:
        yield Folded("The rows set aside, counted from 0", [table("set-aside", audit.set_aside)])
