"""From the two tests' evidence to a table of estimates and verdicts."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from snapexposure.data.intervals import q_values
from snapexposure.exposure.rule import DEFAULT_RULE
from snapexposure.influence.estimate import Evidence
from snapexposure.influence.study import Study
from snapexposure.output.display import format_cell

LEVEL = 0.05
SMALL_EFFECT = 0.3
VERDICTS = {
    "contagion": "both tests pass: neighbours share it, and it runs from earlier reviews to later",
    "alike": "neighbours share it, and the log cannot say why",
    "none": f"the closeness interval rules out an effect of {SMALL_EFFECT}",
    "inconclusive": "the log can neither show an effect nor rule one out",
}
"""What each verdict means."""

_CLOSENESS = ("effect", "low", "high")
_DIRECTION = ("direction_effect", "direction_low", "direction_high")
_TESTS = ("closeness_p_value", "closeness_q_value", *_DIRECTION, "direction_p_value")


def estimates(closeness: Evidence, direction: Evidence, confidence: float) -> dict[str, Any]:
    """Both effects with their intervals and p-values."""
    p_values = closeness.p_value(), direction.p_value()
    return {
        **dict(zip(_CLOSENESS, closeness.interval(confidence))),
        **dict(zip(_DIRECTION, direction.interval(confidence))),
        **dict(zip(("closeness_p_value", "direction_p_value"), p_values)),
        "p_value": max(p_values),
    }


def judged(
    rows: Sequence[dict[str, Any]], *, first: Mapping[str, Any], extra: Mapping[str, Any]
) -> pl.DataFrame:
    """The rows as a table, with q-values over the tested ones, and each one's verdict."""
    if tested := [row for row in rows if "p_value" in row]:
        for test in ("", "closeness_"):
            adjusted = q_values(np.array([row[f"{test}p_value"] for row in tested]))
            for row, q_value in zip(tested, adjusted):
                row[f"{test}q_value"] = float(q_value)
    schema = {
        "group": pl.Int64,
        **first,
        **dict.fromkeys([*_CLOSENESS, "p_value", "q_value"], pl.Float64),
        **extra,
        "uses": pl.Int64,
        "effective_products": pl.Float64,
        "reason": pl.String,
        "verdict": pl.String,
        **dict.fromkeys(_TESTS, pl.Float64),
    }
    verdict = (
        pl.when(pl.col("q_value") <= LEVEL)
        .then(pl.lit("contagion"))
        .when(pl.col("closeness_q_value") <= LEVEL)
        .then(pl.lit("alike"))
        .when(pl.col("high") < SMALL_EFFECT)
        .then(pl.lit("none"))
        .otherwise(pl.lit("inconclusive"))
    )
    return pl.DataFrame(rows, schema=schema).with_columns(verdict=verdict)


def printed(frame: pl.DataFrame, subject: str) -> pl.DataFrame:
    """The columns that fit a terminal."""
    return frame.select(
        *(["group"] if "group" in frame.columns else []),
        subject,
        "verdict",
        *_CLOSENESS,
        pl.col("direction_effect").alias("direction"),
        pl.col("direction_low").alias("from"),
        pl.col("direction_high").alias("to"),
        "p_value",
        "q_value",
        "uses",
    )


def scope(study: Study) -> str:
    """Which reviews were studied, and under what rule, for a title."""
    counted, total, rule = sum(study.counts()) + study.n_copies, len(study.usage), study.rule
    words = f"{total:,} reviews" if counted == total else f"{counted:,} of {total:,} reviews"
    if (rule.page_size, rule.product_decay) != (DEFAULT_RULE.page_size, DEFAULT_RULE.product_decay):
        words += f" (page size {rule.page_size}, product decay {rule.product_decay:g})"
    return words


def refusals(frame: pl.DataFrame) -> list[str]:
    """A sentence for each row that was not tested."""
    sentences = []
    for row in frame.drop_nulls("reason").iter_rows(named=True):
        where = f" in group {format_cell(row['group'])}" if "group" in row else ""
        sentences.append(
            f"{row.get('convention', 'Wording')}{where} was not tested: {row['reason']}."
        )
    return sentences


def key(frame: pl.DataFrame, study: Study, confidence: float) -> list[str]:
    """The lines that explain a printed table."""
    lines = []
    if verdicts := set(frame.drop_nulls("p_value")["verdict"]):
        lines += [
            "effect: log-odds of use per unit of product exposure, by the closeness test, with its "
            f"{100 * confidence:g}% interval. Any cause that consecutive reviews share biases it.",
            "direction: the same effect by the direction test, with its interval. "
            "p_value is the larger of the two tests'.",
            *(f"{name}: {meaning}." for name, meaning in VERDICTS.items() if name in verdicts),
        ]
    if study.n_copies:
        lines.append(f"Not counted again: {study.n_copies:,} copies of reviews on other products.")
    return lines
