"""The contagion test on simulated wording, planted on a real log's users, products and times.

Real reviews arrive in bursts that the simulator lacks. This shows how often the test errs on such
timing, with a trend and product drift as confounders, and what effect it could find there.
"""

import argparse
from dataclasses import replace

import numpy as np
import polars as pl

import snapexposure as sx
from snapexposure.data.ids import encode_ids
from snapexposure.output.display import text_table
from snapexposure.simulation.activity import NO_PARTY, Activity
from snapexposure.simulation.wording import plant_conventions

CONTAGION = {"A:": 0.0, "cream": 0.3, "grass": 0.6}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", help="a review log")
    parser.add_argument("--logs", type=int, default=400, help="plantings (default: 400)")
    arguments = parser.parse_args()
    frame = sx.read_reviews(arguments.file).frame.drop_nulls("user")
    (user, users), (product, products) = encode_ids(frame["user"]), encode_ids(frame["product"])
    seconds = frame["time"].dt.epoch("s").to_numpy()
    template = sx.simulate_reviews(
        1, n_conventions=3, base_rate=0.1, contagion=CONTAGION, trend=2, product_drift=0.7
    ).settings
    world = replace(template, n_users=len(users), n_products=len(products))

    uses = {}
    for seed in range(arguments.logs):
        rng = np.random.default_rng(seed)
        trait = rng.standard_normal(len(users))[user]
        activity = Activity(user, product, seconds, trait, np.full(len(user), NO_PARTY))
        for name, used in plant_conventions(activity, world, rng).items():
            uses[f"{CONTAGION[name]} {seed}"] = pl.Series(used)
    usage = sx.usage_from_columns(frame.with_columns(**uses), list(uses))
    results = sx.influence_test(usage).to_frame()
    planted = pl.col("convention").str.split(" ").list.first().alias("planted")
    summary = results.group_by(planted).agg(
        rejected=(pl.col("p_value") <= 0.05).fill_null(False).mean(),
        refused=pl.col("p_value").is_null().mean(),
        mean_effect=pl.col("effect").mean(),
    )
    print(text_table(summary.sort("planted")))


if __name__ == "__main__":
    main()
