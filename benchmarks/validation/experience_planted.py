"""False claims, power and the recovery of planted levels. Simulated data.

python -m benchmarks.validation.experience_planted [claims | levels | few]
"""

from __future__ import annotations

import itertools
import sys

import polars as pl
from scipy.stats import spearmanr

import snapexposure as sx
from benchmarks.validation.experience_claims import live_scores
from snapexposure.output.display import text_table

PLAIN = {"n_products": 200, "n_conventions": 1, "innovations": 0, "text": False}
STAGGERED = {"n_reviews": 40_000, "n_users": 500, "user_spread": 0, "active_share": 0.55}
LONG_HISTORIES = {"n_reviews": 45_000, "n_users": 300, "user_spread": 0.5}
WORLDS = {
    "drift alone": {"taste_change": 0, "rating_drift": 1},
    "experience": {"taste_change": 1, "rating_drift": 0},
    "both": {"taste_change": 1, "rating_drift": 1},
}
FEW_PRODUCTS = {
    "10 products": {"n_reviews": 6_000, "n_users": 300, "n_products": 10, "active_share": 0.5},
    "20 products, same years": {"n_reviews": 4_000, "n_users": 40, "n_products": 20},
}
CLAIM_SEEDS, LEVEL_SEEDS, FEW_SEEDS = range(2_000, 2_040), range(3_000, 3_030), range(5_000, 5_050)


def recovery(model: sx.ExperienceModel, reviews: sx.Reviews) -> float:
    both = model.to_frame().join(reviews.truth, on="row")
    return spearmanr(both["level"], both["level_right"]).statistic


def intervals(model: sx.ExperienceModel, reviews: sx.Reviews) -> dict[str, object]:
    tastes = model.acquired_tastes().join(reviews.product_truth, on="product", suffix=" planted")
    return {
        "gains that exclude 0": ((tastes["low"] > 0) | (tastes["high"] < 0)).mean(),
        "gains covered": tastes["gain planted"].is_between(tastes["low"], tastes["high"]).mean(),
        "half width": (tastes["high"] - tastes["low"]).mean() / 2 if len(tastes) else None,
    }


def claim_trial(world: str, seed: int) -> dict[str, object]:
    reviews = sx.simulate_reviews(**STAGGERED, **PLAIN, **WORLDS[world], rng=seed)
    scores = sx.evaluate_experience(reviews, schedules="calendar-learned", rng=seed)
    model = scores.models["calendar-learned"]
    return {
        "world": world,
        "claims": scores.levels_help,
        "live claims": live_scores(scores, reviews).levels_help,
        "error / control's": scores.mse() / scores.mse("calendar"),
        "Spearman": recovery(model, reviews) if WORLDS[world]["taste_change"] else None,
        **intervals(model, reviews),
    }


def few_products_trial(shape: str, world: str, seed: int) -> dict[str, object]:
    reviews = sx.simulate_reviews(**PLAIN | FEW_PRODUCTS[shape], **WORLDS[world], rng=seed)
    model = sx.fit_experience(reviews, rng=seed)
    return {"shape": shape, "world": world, **intervals(model, reviews)}


def level_trial(seed: int) -> dict[str, object]:
    reviews = sx.simulate_reviews(**LONG_HISTORIES, **PLAIN, rng=seed)
    split, share = [("time", 0.3), ("user-latest", 0.1)][seed % 2]
    train, _ = reviews.split(split=split, test_share=share, rng=seed)
    return {"split": split, "Spearman": recovery(sx.fit_experience(train, rng=seed), reviews)}


if __name__ == "__main__":
    parts = sys.argv[1:] or ["levels", "few", "claims"]
    if "levels" in parts:
        found = pl.DataFrame([level_trial(seed) for seed in LEVEL_SEEDS])
        rho = pl.col("Spearman")
        spread = {"logs": pl.len(), "least": rho.min(), "mean": rho.mean(), "most": rho.max()}
        print(text_table(found.group_by("split").agg(**spread).sort("split")), flush=True)
    if "few" in parts:
        cases = itertools.product(FEW_PRODUCTS, WORLDS, FEW_SEEDS)
        found = pl.DataFrame([few_products_trial(*case) for case in cases])
        print(text_table(found.group_by("shape", "world", maintain_order=True).mean()), flush=True)
    trials = []
    for count, seed in enumerate(CLAIM_SEEDS if "claims" in parts else [], start=1):
        trials += [claim_trial(world, seed) for world in WORLDS]
        if count % 10 == 0:
            means = pl.DataFrame(trials).group_by("world", maintain_order=True).mean()
            print(f"\nAfter {count} logs a world:\n{text_table(means)}", flush=True)
