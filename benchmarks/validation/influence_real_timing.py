"""The contagion test on simulated wording, planted on a real log's users, products and times.

Real reviews arrive in bursts that the simulator lacks. This shows how often the test errs on such
timing, with a trend and product drift as confounders, and what effect it could find there.
"""

import argparse

import numpy as np
import polars as pl

import snapexposure as sx
from benchmarks.validation.influence_worlds import CONTAGION, planted, settings, usage_of
from snapexposure.output.display import text_table
from snapexposure.simulation.activity import NO_PARTY, Activity

NAMES = ["A:", "cream", "grass"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", help="a review log")
    parser.add_argument("--logs", type=int, default=400, help="plantings (default: 400)")
    arguments = parser.parse_args()
    log = sx.read_reviews(arguments.file).filter(pl.col("user").is_not_null()).log
    user, product, seconds = log.user, log.product, log.time // 10**9
    world = settings(
        n_users=len(log.user_ids),
        n_products=len(log.product_ids),
        base_rate=dict.fromkeys(NAMES, 0.1),
        trend=2,
        product_drift=0.7,
    )

    uses = {}
    for seed in range(arguments.logs):
        rng = np.random.default_rng(seed)
        trait = rng.standard_normal(world.n_users)[user]
        activity = Activity(user, product, seconds, trait, np.full(len(user), NO_PARTY))
        for name, used in planted(activity, world, rng).items():
            uses[f"{CONTAGION[name]} {seed}"] = used
    results = sx.influence_test(usage_of(user, product, seconds, log.length, uses)).to_frame()
    effect = pl.col("convention").str.split(" ").list.first().alias("planted")
    summary = results.group_by(effect).agg(
        (pl.col("p_value", "closeness_p_value") <= 0.05)
        .fill_null(False)
        .mean()
        .name.suffix(" passes"),
        pl.col("effect", "direction_effect").mean().name.prefix("mean "),
        refused=pl.col("p_value").is_null().mean(),
    )
    print(text_table(summary.sort("planted")))


if __name__ == "__main__":
    main()
