"""Whether wording is copied."""

from __future__ import annotations

from collections.abc import Iterator

import polars as pl

from snapexposure import plots
from snapexposure.influence import Influence, Placebo, PooledInfluence
from snapexposure.influence.verdicts import SMALL_EFFECT
from snapexposure.report.analyses import Analyses, Maybe, Missing
from snapexposure.report.blocks import Block, Figures, Finding, Folded, Text, figure, listed, table

TITLE = "Is it contagion?"
_VERDICTS = {
    "contagion": "There is evidence of contagion for {}: earlier reviews sway later ones.",
    "alike": "Neighbouring reviews are alike in {}, and the log cannot say why.",
    "none": f"Even modest contagion ({SMALL_EFFECT} log-odds) is ruled out for {{}}.",
    "inconclusive": "The log can neither show contagion nor rule it out for {}.",
}


def findings(analyses: Analyses) -> list[Finding]:
    influence, pooled = analyses.influence, analyses.pooled
    if isinstance(analyses.usage, Missing):
        return []
    if isinstance(influence, Missing):
        return [Finding.missing("Contagion", influence)]
    found = [_each_term(influence, analyses.placebo)]
    if isinstance(pooled, PooledInfluence) and pooled.to_frame()["conventions"].item() > 1:
        found.append(_all_terms(pooled))
    return found


def blocks(analyses: Analyses) -> Iterator[Block]:
    influence, pooled, placebo = analyses.influence, analyses.pooled, analyses.placebo
    if isinstance(influence, Missing):
        yield influence
        return
    yield from findings(analyses)
    frame = influence.to_frame()
    details: list[Block] = [table("contagion", frame, influence.summary())]
    if (tested := frame["effect"].count()) and isinstance(pooled, PooledInfluence):
        each = "Each term by both tests, with 95% intervals. Contagion needs both above zero."
        curve = "All terms together: what one use adds, by how far up the page it stands."
        yield Figures(
            [
                figure(each, plots.plot_influence, influence, height=max(1.5 + 0.36 * tested, 2.6)),
                figure(curve, plots.plot_page_curve, pooled),
            ]
        )
        details += [
            Text("All terms together:"),
            table("pooled", pooled.to_frame(), pooled.summary()),
            table("page-curve", pooled.curve()),
        ]
    for name, reason in frame.select("convention", "reason").drop_nulls().iter_rows():
        details.append(Missing(f"“{name}” was not tested: {reason}."))
    method = Text(
        "Closeness asks whether, among reviews of one product that are equally far apart in time, "
        "those closer on the page are more alike. Any cause that consecutive reviews share fools "
        "it. Direction asks whether it matters who wrote just before a review, and not who wrote "
        "just after. Contagion is claimed only when both pass, at a false discovery rate of 5%. An "
        "effect is the log-odds of use that a whole page of uses adds."
    )
    yield Folded("How this was tested, and every estimate", [method, *details])
    if isinstance(placebo, Placebo) and placebo.n_tested:
        words = table("placebo", placebo.to_frame(), placebo.summary())
        yield Folded("The same test on ordinary words", [words])


def _each_term(influence: Influence, placebo: Maybe[Placebo]) -> Finding:
    frame = influence.to_frame()
    tested, untested = frame.drop_nulls("p_value"), frame.filter(pl.col("p_value").is_null())
    answer = [
        sentence.format(listed(names, most=4))
        for verdict, sentence in _VERDICTS.items()
        if len(names := tested.filter(verdict=verdict)["convention"])
    ]
    if len(untested):
        answer.append(f"There is too little data to test {listed(untested['convention'], most=4)}.")
    evidence = []
    if len(tested):
        best = tested.sort(pl.col("verdict") != "contagion", "closeness_p_value").row(0, named=True)
        lead = "comes nearest" if best["verdict"] in ("none", "inconclusive") else "is clearest"
        evidence.append(f"“{best['convention']}” {lead}. {_effects(best)}")
    if isinstance(placebo, Placebo) and placebo.n_tested:
        evidence.append(
            f"As a check, {placebo.n_passed} of {placebo.n_tested} ordinary words pass the same "
            f"test, where chance allows {placebo.n_allowed}."
        )
        if not placebo.holds:
            answer.insert(0, "Treat this with caution: too many ordinary words pass the test here.")
    return Finding("Contagion", " ".join(answer), " ".join(evidence))


def _all_terms(pooled: PooledInfluence) -> Finding:
    row = pooled.to_frame().row(0, named=True)
    answer = _VERDICTS[row["verdict"]].format(
        f"the {row['conventions']} tested terms taken together"
    )
    return Finding("All terms", answer, _effects(row))


def _effects(row: dict) -> str:
    closeness = "By closeness the effect is {effect:.2f} (95% interval {low:.2f} to {high:.2f})"
    direction = "by direction {direction_effect:.2f} ({direction_low:.2f} to {direction_high:.2f})"
    if row["direction_low"] is None:
        direction = "direction cannot be tested, since users show no habits"
    return f"{closeness}, and {direction}.".format(**row).replace("-0.00", "0.00")
