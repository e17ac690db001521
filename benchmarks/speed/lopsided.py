"""Analyses of a log of which one account, or one page with five dates, has a fifth.

    python -m benchmarks.speed.lopsided [--reviews 200000] [--share 0.2]

The logs are simulated, and span ten years. The limit is four times an even log's CPU time.
"""

import argparse
import sys
from datetime import timedelta
from functools import partial
from itertools import product

import numpy as np
import polars as pl

import snapexposure as sx
from benchmarks.measuring import cost_of

LIMIT = 4
RATES = {"common": 0.3, "usual": 0.1, "rare": 0.02}
ANALYSES = {
    "evaluate_adoption": sx.evaluate_adoption,
    "influence_test": sx.influence_test,
    "influence_power": partial(sx.influence_power, effects=[0.3], draws=5),
}
gap, kind = pl.col("gap"), pl.col("kind")
EDITS = {
    "no edit": lambda view, _: view,
    "ties": lambda view, friends: view.with_ties(friends),
    "a window of 30 days": lambda view, _: view.where(gap <= timedelta(days=30)),
    "a window of 3 years": lambda view, _: view.where(gap <= timedelta(days=1096)),
    "ties and a year": lambda view, friends: view.with_ties(friends).where(gap <= timedelta(365)),
    "an edit of the page": lambda view, _: view.where((kind == "user") | (gap > 3600)),
    "an edit of every edge": lambda view, _: view.where(gap > 3600),
}


def edited(reviews, account_share, page_share, edit):
    generator, users = np.random.default_rng(0), reviews // 10
    log = {
        "user": generator.integers(users, size=reviews),
        "product": generator.integers(reviews // 50, size=reviews),
        "time": 10**9 + generator.integers(3652 * 86_400, size=reviews),
        **{name: generator.random(reviews) < rate for name, rate in RATES.items()},
    }
    log["user"][generator.random(reviews) < account_share] = 0
    on_page = np.flatnonzero(generator.random(reviews) < page_share)
    log["product"][on_page] = 0
    log["time"][on_page] = 10**9 + 86_400 * generator.integers(5, size=len(on_page))
    usage = sx.usage_from_columns(pl.DataFrame(log), list(RATES), real_users=True)
    friends = pl.DataFrame(generator.integers(users, size=(5 * users, 2)), ["user", "friend"])
    return EDITS[edit](sx.ExposureView(usage), friends)


def prepared(analysis, *log):
    """It is run once beforehand on a small log, so that its kernels are ready."""
    refusal((analysis, edited(5_000, 0, 0, log[-1])))
    return analysis, edited(*log)


def refusal(job):
    """Run an analysis, and give the reason for a refusal, if there is one."""
    analysis, view = job
    try:
        ANALYSES[analysis](view, progress=False)
    except sx.DataError as error:
        return str(error).partition(":")[0]
    return None


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--reviews", type=int, default=200_000)
    parser.add_argument("--share", type=float, default=0.2, help="of the account or the page")
    parser.add_argument("--only", choices=ANALYSES, action="append")
    arguments, missed = parser.parse_args(), []
    shapes = {"one account": (arguments.share, 0), "one page": (0, arguments.share)}
    for analysis, edit in product(arguments.only or ANALYSES, EDITS):
        even = cost_of(refusal, prepared, analysis, arguments.reviews, 0, 0, edit)
        print(f"{analysis} with {edit}: even {even}", flush=True)
        for name, shares in shapes.items():
            cost = cost_of(refusal, prepared, analysis, arguments.reviews, *shares, edit)
            ratio = cost.cpu_seconds / even.cpu_seconds
            outcome = f"refused: {cost.result}" if cost.result else f"{ratio:.2f} times"
            print(f"  {name}: {cost}; {outcome}", flush=True)
            if ratio > LIMIT:
                missed.append(f"{analysis} with {edit} and {name}")
    sys.exit(f"Past {LIMIT} times the even log: {'; '.join(missed)}" if missed else 0)


if __name__ == "__main__":
    main()
