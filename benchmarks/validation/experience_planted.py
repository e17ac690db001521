"""False claims, power and the recovery of planted levels. Simulated data.

python -m benchmarks.validation.experience_planted [claims | levels]
"""

from __future__ import annotations

import sys

import polars as pl
from scipy.stats import spearmanr

import snapexposure as sx
from snapexposure.output.display import text_table

PLAIN = {"n_products": 200, "n_conventions": 1, "innovations": 0, "text": False}
STAGGERED = {"n_reviews": 40_000, "n_users": 500, "user_spread": 0, "active_share": 0.55}
LONG_HISTORIES = {"n_reviews": 45_000, "n_users": 300, "user_spread": 0.5}
WORLDS = {
    "drift alone": {"taste_change": 0, "rating_drift": 1},
    "experience": {"taste_change": 1, "rating_drift": 0},
    "both": {"taste_change": 1, "rating_drift": 1},
}
CLAIM_SEEDS, LEVEL_SEEDS = range(2_000, 2_100), range(3_000, 3_030)


def recovery(model: sx.ExperienceModel, reviews: sx.Reviews) -> float:
    both = model.to_frame().join(reviews.truth, on="row")
    return spearmanr(both["level"], both["level_right"]).statistic


def claim_trial(world: str, seed: int) -> dict[str, object]:
    reviews = sx.simulate_reviews(**STAGGERED, **PLAIN, **WORLDS[world], rng=seed)
    scores = sx.evaluate_experience(reviews, schedules="calendar-learned", rng=seed)
    model = scores.models["calendar-learned"]
    tastes = model.acquired_tastes().join(reviews.product_truth, on="product", suffix=" planted")
    return {
        "world": world,
        "claims": scores.levels_help,
        "error / control's": scores.mse() / scores.mse("calendar"),
        "Spearman": recovery(model, reviews) if WORLDS[world]["taste_change"] else None,
        "gains that exclude 0": ((tastes["low"] > 0) | (tastes["high"] < 0)).mean(),
        "gains covered": tastes["gain planted"].is_between(tastes["low"], tastes["high"]).mean(),
    }


def level_trial(seed: int) -> dict[str, object]:
    reviews = sx.simulate_reviews(**LONG_HISTORIES, **PLAIN, rng=seed)
    split, share = [("time", 0.3), ("user-latest", 0.1)][seed % 2]
    train, _ = reviews.split(split=split, test_share=share, rng=seed)
    return {"split": split, "Spearman": recovery(sx.fit_experience(train, rng=seed), reviews)}


if __name__ == "__main__":
    parts = sys.argv[1:] or ["levels", "claims"]
    if "levels" in parts:
        found = pl.DataFrame([level_trial(seed) for seed in LEVEL_SEEDS])
        rho = pl.col("Spearman")
        spread = {"logs": pl.len(), "least": rho.min(), "mean": rho.mean(), "most": rho.max()}
        print(text_table(found.group_by("split").agg(**spread).sort("split")), flush=True)
    trials = []
    for count, seed in enumerate(CLAIM_SEEDS if "claims" in parts else [], start=1):
        trials += [claim_trial(world, seed) for world in WORLDS]
        if count % 10 == 0:
            means = pl.DataFrame(trials).group_by("world", maintain_order=True).mean()
            print(f"\nAfter {count} logs a world:\n{text_table(means)}", flush=True)
