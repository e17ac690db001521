"""How often `spreaders` and the trees' null cry wolf, and how well planted influencers are found.

    python -m benchmarks.validation.diffusion_calibration [LOGS]

The placebo on real logs runs where SNAPEXPOSURE_DATA names their folder.
"""

import os
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.metrics import roc_auc_score

import snapexposure as sx
from snapexposure.output.display import text_table

LOGS = int(sys.argv[1]) if len(sys.argv) > 1 else 20
WORLDS = {
    "habit": {},
    "dated by the day": {"daily": True, "n_products": 88},
    "homophily": {"homophily": 2},
    "turnover and trend": {"cohort_turnover": 2, "trend": 2},
    "drift": {"product_drift": 0.7},
    "batches": {"batch_effect": 0.7},
}
REAL = {
    "ratebeer.csv.gz": ["decent", "stick", "cream", "grass", "butter", "skunk"],
    "electron-commits.parquet": ["fix:", "feat:", "chore:", "docs:"],
}


def logs(**options):
    for seed in range(5000, 5000 + LOGS):
        yield sx.simulate_reviews(60_000, text=False, contagion=0, rng=seed, **options)


def false_alarms(usage):
    frame = sx.spreaders(usage).to_frame()
    low = pl.col("p_value") < 0.05
    return frame.select(
        users=low.mean(),
        busy_users=low.filter(pl.col("uses") >= 20).mean(),
        any_discovery=(pl.col("q_value") <= 0.05).any(),
    )


def trees_above_null(usage):
    summary = sx.cascade_trees(usage, "cream").summary()
    above = summary.select("statistic", above=pl.col("observed") > pl.col("null_high"))
    return above.transpose(column_names="statistic")[:, 1:]


def recovery(log):
    frame = sx.spreaders(log.usage()).to_frame()
    planted = frame["user"].is_in(log.influencers).to_numpy()
    found = frame["q_value"].to_numpy() <= 0.05
    return {
        "auc": roc_auc_score(planted, -frame["p_value"].to_numpy()),
        "among_top_20": planted[:20].mean(),
        "found": found[planted].mean(),
        "false_discoveries": (found & ~planted).sum() / max(found.sum(), 1),
    }


def shuffled_within_users(usage, generator):
    """Each user keeps their wording, on other reviews of theirs."""
    by_user = np.argsort(usage.user, kind="stable")
    source = np.empty(len(usage), int)
    source[by_user] = np.lexsort((generator.random(len(usage)), usage.user))
    bits = np.stack([np.packbits(usage.uses(name)[source]) for name in usage.names])
    return replace(usage, bits=bits, length=usage.length[source])


def show(title, rows):
    print(f"\n{title}\n{text_table(pl.DataFrame(rows))}", flush=True)


def mean_over(frames):
    return pl.concat(frames).mean().row(0, named=True)


rows = []
for world, options in WORLDS.items():
    usages = [log.usage() for log in logs(**options)]
    found = mean_over(map(false_alarms, usages)) | mean_over(map(trees_above_null, usages))
    rows.append({"world": world, **found})
show("No contagion: shares with p < 0.05, and logs whose trees are above the null's range", rows)

rows = []
for influence in (1, 2, 3):
    found = (pl.DataFrame([recovery(log)]) for log in logs(influencers=20, influence=influence))
    rows.append({"influence": influence, **mean_over(found)})
show("20 planted influencers", rows)

if folder := os.environ.get("SNAPEXPOSURE_DATA"):
    rows = []
    for name, conventions in REAL.items():
        usage, generator = sx.find_usage(Path(folder) / name, conventions), np.random.default_rng(0)
        placebos = (shuffled_within_users(usage, generator) for _ in range(LOGS))
        rows.append({"log": name, "uses": "real", **mean_over([false_alarms(usage)])})
        rows.append({"log": name, "uses": "shuffled", **mean_over(map(false_alarms, placebos))})
    show("Real logs", rows)
