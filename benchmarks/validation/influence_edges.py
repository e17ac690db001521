"""The contagion test on numbers, ties, replies, edited pages, even clocks and a few long pages.

Every log is simulated, and has outcomes with no effect beside some with a planted one. A refusal
counts as a miss. The run fails if a target is missed.
"""

import argparse
import json
import sys
from datetime import timedelta
from functools import partial
from pathlib import Path
from typing import Callable, NamedTuple

import numpy as np
import polars as pl

import snapexposure as sx
from benchmarks.validation.influence_worlds import HERDING, MIX, WORLDS, draw_log

LEVEL = 0.05
LEAST_COVERAGE = 0.92
LEAST_TIE_POWER = 0.65
LEAST_MEAN_TIE_POWER = 0.85
MONTH = timedelta(days=30)

CONTAGION = {"A:": 0.0, "cream": 0.6}
PLANTED = {**CONTAGION, **HERDING}
SIZES = {"n_reviews": 60_000, "n_users": 3_000, "n_products": 1_500}
JOINING = {"active_share": 0.3, "circles_join": True}
ROLES = {"role_effect": 1, "novices_ask": 2}
TOPICS = {"topic_effect": 0.8, "topic_choice": 2}
CHAT = {"n_reviews": 20_000, "n_users": 1_000, "n_products": 4}


def simulated(seed, **settings):
    wording = {"n_conventions": 2, "base_rate": 0.18, "contagion": CONTAGION, "innovations": 0}
    return sx.simulate_reviews(
        **{**SIZES, **wording, **settings}, scores=HERDING, text=False, rng=seed
    )


def tested(network, *, numbers=True, **options):
    """A row for each convention and number."""
    outcomes = [None, list(HERDING)] if numbers else [None]
    results = (sx.influence_test(network, outcome=one, **options) for one in outcomes)
    return pl.concat(result.to_frame() for result in results)


def numbers(world, seed):
    usage = draw_log(world, seed, numbers=True)
    return sx.influence_test(usage, outcome=list(HERDING)).to_frame()


def ties(seed, **settings):
    reviews = simulated(seed, along="tie", friends=5, **settings)
    view = sx.ExposureView(reviews.usage()).with_ties(reviews.friends, window=MONTH)
    return tested(view, along="tie")


def replies(seed, **settings):
    reviews = simulated(seed, along="reply", replies=0.9, n_products=10_000, **settings)
    view = sx.ExposureView(reviews.usage()).with_replies(id="id", parent="parent")
    return tested(view, along="reply", numbers=False)


def edited(seed, *, keep, **settings):
    usage = simulated(seed, **settings).usage()
    known = [name for name in usage.kept.columns if name == "language"]
    return tested(usage if keep is None else sx.ExposureView(usage, known=known).where(keep))


def even_clock(seed, **settings):
    """Each page's times are replaced by 1, 2, 3 and so on."""
    frame = simulated(seed, **settings).usage().to_frame().drop("row", "length")
    frame = frame.with_columns(time=1 + pl.int_range(pl.len()).over("product"))
    return tested(sx.usage_from_columns(frame, list(CONTAGION), keep=list(HERDING)))


def long_pages(seed, **settings):
    return tested(simulated(seed, **{**CHAT, **settings}).usage())


class Suite(NamedTuple):
    worlds: dict[str, Callable]
    """A world's seeds follow from its position and its suite's, so a new one goes at the end."""
    logs: int = 400


IN_WINDOW = pl.col("gap") <= MONTH.total_seconds()
SAME_LANGUAGE = pl.col("source_language") == pl.col("target_language")
SUITES = {
    "numbers": Suite({world: partial(numbers, world) for world in WORLDS}),
    "ties": Suite(
        {
            "homophily": ties,
            "the same, directed": partial(ties, mutual=False),
            "shocks within circles": partial(ties, circle_shocks=0.7),
            "circles join together": partial(ties, **JOINING),
            "both": partial(ties, circle_shocks=0.7, **JOINING),
        }
    ),
    "replies": Suite(
        {
            "habit": replies,
            "answers follow questions": partial(replies, **ROLES),
            "people choose by topic": partial(replies, **TOPICS),
            "both": partial(replies, **ROLES, **TOPICS),
            "both, for a word of questions": partial(
                replies, **{**ROLES, "role_effect": -1}, **TOPICS
            ),
        },
        logs=50,
    ),
    "edits": Suite(
        {
            "a window, edited": partial(edited, keep=IN_WINDOW, window_days=30),
            "a window, unedited": partial(edited, keep=None, window_days=30),
            "languages, edited": partial(edited, keep=SAME_LANGUAGE, languages=3),
            "languages, unedited": partial(edited, keep=None, languages=3),
        },
        logs=100,
    ),
    "clocks": Suite(
        {
            "even steps": even_clock,
            "even steps, mix": partial(even_clock, **MIX),
            "four pages": long_pages,
            "four pages, mix with batches": partial(long_pages, batch_effect=0.7, **MIX),
            "one page, mix": partial(long_pages, n_products=1, **MIX),
            "four pages, even steps, mix": partial(even_clock, **CHAT, **MIX),
        },
        logs=100,
    ),
}
KEPT = pl.col("convention", "^(direction_)?(effect|low|high)$", "^.*p_value$")


def figures(rows):
    """For each world and kind of outcome, its rates and mean effects."""
    planted = pl.col("convention").replace_strict(PLANTED)
    kind = pl.when(pl.col("convention").is_in(list(HERDING))).then(pl.lit("number"))

    def passes(test):
        return (pl.col(f"{test}p_value") <= LEVEL).fill_null(False)

    def covers(test):
        return planted.is_between(f"{test}low", f"{test}high").mean()

    is_null = planted == 0
    return rows.group_by(
        "world", kind.otherwise(pl.lit("word")).alias("of"), maintain_order=True
    ).agg(
        logs=pl.col("seed").n_unique(),
        false=passes("").filter(is_null).mean(),
        false_first=passes("closeness_").filter(is_null).mean(),
        false_direction=passes("direction_").filter(is_null).mean(),
        power=passes("").filter(~is_null).mean(),
        first_covers=covers(""),
        direction_covers=covers("direction_"),
        first=pl.col("effect").filter(~is_null).mean(),
        direction=pl.col("direction_effect").filter(~is_null).mean(),
    )


def print_table(suite, found):
    print(f"\n{suite}, {found['logs'].min()} logs a world\n")
    print(
        "| World | Outcome | False claims | First test alone | Direction alone | Power "
        "| First covers | Direction covers | Mean first effect | Mean direction effect |"
    )
    print("|---" * 10 + "|")
    for world, of, _, *rates, first, direction in found.fill_null(np.nan).iter_rows():
        digits = 3 if of == "number" else 2
        effects = [f"{effect:.{digits}f}" for effect in (first, direction)]
        print(f"| {' | '.join([world, of, *(f'{rate:.1%}' for rate in rates), *effects])} |")


def misses(suite, found):
    if suite == "replies":  # No verdict there is above alike. The table shows why.
        return
    for row in found.iter_rows(named=True):
        world, where = row["world"], f"for a {row['of']} in {suite}: {row['world']}"
        sampling_error = np.sqrt(LEVEL * (1 - LEVEL) / row["logs"])
        false = max(row["false"], row["power"]) if world == "reversed time" else row["false"]
        if false > LEVEL + 2 * sampling_error:
            yield f"false claims {where}"
        has_other_effect = world == "reversed time" or world.endswith("unedited")
        if row["direction_covers"] < LEAST_COVERAGE and not has_other_effect:
            yield f"coverage {where}"
    if suite == "ties":
        power = found.filter(of="word")["power"]
        if power.min() < LEAST_TIE_POWER or power.mean() < LEAST_MEAN_TIE_POWER:
            yield "power along ties"


def run_suite(suite, logs, saved):
    """Each log's rows. ``saved`` is a file that keeps them, from which a run resumes."""
    lines = saved.read_text().splitlines() if saved and saved.exists() else []
    done = {rows[0]["seed"]: rows for rows in map(json.loads, lines)}
    first_seed = 100_000_000 * (list(SUITES).index(suite) + 1)
    for log in logs:
        for index, (world, test) in enumerate(SUITES[suite].worlds.items()):
            seed = first_seed + 1_000_000 * index + log
            if seed not in done:
                table = test(seed).select(KEPT, world=pl.lit(world), seed=seed)
                done[seed] = table.to_dicts()
                if saved:
                    with saved.open("a") as file:
                        print(json.dumps(done[seed]), file=file)
            yield from done[seed]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--suite", choices=SUITES, action="append", help="(default: all)")
    parser.add_argument("--logs", type=int, help="logs a world (default: 50 to 400, by suite)")
    parser.add_argument("--first", type=int, default=0, help="skip this many of each world's seeds")
    parser.add_argument("--rows", type=Path, help="keep each log's rows in this file, and resume")
    arguments = parser.parse_args()
    missed = []
    for suite in arguments.suite or SUITES:
        logs = range(arguments.first, arguments.first + (arguments.logs or SUITES[suite].logs))
        rows = list(run_suite(suite, logs, arguments.rows))
        found = figures(pl.DataFrame(rows, infer_schema_length=None))
        print_table(suite, found)
        missed += misses(suite, found)
    if missed:
        sys.exit(f"Targets missed: {'; '.join(missed)}")


if __name__ == "__main__":
    main()
