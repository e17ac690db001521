"""How often ratings with no experience in them yield a claim, on sparse and lopsided logs.

Simulated data. It takes about five CPU-minutes.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import polars as pl

import snapexposure as sx
from snapexposure.output.display import text_table

RATINGS, USERS, PRODUCTS = 6_000, 300, 100
SHAPES = ("one-off products", "one-off users", "one giant product", "one giant user")
WORLDS = ("noise", "habits and a trend")
SEEDS = range(4_000, 4_040)


def shaped_log(shape: str, world: str, seed: int) -> sx.Reviews:
    """Ratings that owe nothing to experience. Each user is active for half of the log."""
    rng = np.random.default_rng(seed)
    user, product = rng.integers(USERS, size=RATINGS), rng.integers(PRODUCTS, size=RATINGS)
    most = rng.random(RATINGS) < 0.8
    when = (rng.uniform(-0.5, 1, USERS)[user] + rng.uniform(0, 0.5, RATINGS)) % 1
    if shape == "one-off products":
        product = np.arange(RATINGS)
    elif shape == "one-off users":
        user = np.where(most, USERS + np.arange(RATINGS), user)
    elif shape == "one giant product":
        product[most] = 0
    elif shape == "one giant user":
        user[most] = 0
    rating = rng.normal(3, 0.95, RATINGS)
    if world == "habits and a trend":
        rating += rng.normal(0, 0.4, user.max() + 1)[user]
        rating += rng.normal(0, 0.4, product.max() + 1)[product]
        rating += when
    time = 10**9 + (10**8 * when).astype(np.int64)
    frame = pl.DataFrame({"user": user, "product": product, "time": time, "rating": rating})
    return sx.read_reviews(frame, real_users=["0"])


def live_scores(scores: sx.ExperienceScores, reviews: sx.Reviews) -> sx.ExperienceScores:
    """What ``split="live"`` gives, from the models that ``split="time"`` has already fitted."""
    _, test = reviews.split(test_share=scores.test_share)
    live = {name: model.predict(test, history=test) for name, model in scores.models.items()}
    return replace(scores, predictions=scores.predictions.with_columns(**live), split="live")


def trial(shape: str, world: str, seed: int) -> dict[str, float]:
    reviews = shaped_log(shape, world, seed)
    options = {"schedules": "calendar-learned", "rng": seed, "progress": False}
    frozen = sx.evaluate_experience(reviews, **options)
    latest = sx.evaluate_experience(reviews, split="user-latest", **options)
    train, test = reviews.split()
    plain_error = np.mean((test.log.rating - train.log.rating.mean()) ** 2)
    return {
        "time": frozen.levels_help,
        "live": live_scores(frozen, reviews).levels_help,
        "user-latest": latest.levels_help,
        "error / plain mean's": max(map(frozen.mse, frozen.models)) / plain_error,
    }


def claims(shape: str, world: str, seeds: Iterable[int]) -> pl.DataFrame:
    """The logs with a claim under each split, and the worst error of a frozen forecast."""
    trials = pl.DataFrame([trial(shape, world, seed) for seed in seeds])
    return trials.select(
        pl.lit(shape).alias("shape"),
        pl.lit(world).alias("world"),
        pl.len().alias("logs"),
        pl.col("time", "live", "user-latest").sum(),
        pl.col("error / plain mean's").max().name.prefix("worst "),
    )


if __name__ == "__main__":
    for world in WORLDS:
        found = pl.concat([claims(shape, world, SEEDS) for shape in SHAPES])
        print(text_table(found), flush=True)
