"""The default recommender against a tuned Surprise SVD, with each user's latest tenth held out.

Give it review files, or set SNAPEXPOSURE_DATA to the folder with the two beer logs. Both sides
are tuned on the same share of the training ratings, and scored by one function on the same rows.
"""

from __future__ import annotations

import itertools
import os
import sys
from pathlib import Path

import numpy as np
import polars as pl
import surprise

import snapexposure as sx
from snapexposure.data.ids import encode_ids
from snapexposure.data.intervals import clustered_mean
from snapexposure.experience.tuning import VALIDATION_SHARE
from snapexposure.output.display import text_table

SEEDS = 3
GRID = {
    "n_factors": (5, 20),
    "n_epochs": (20, 60, 120),
    "lr_all": (0.005, 0.01),
    "reg_all": (0.02, 0.05, 0.1, 0.2, 0.4),
}


def squared_errors(predicted: np.ndarray, test: sx.Reviews) -> np.ndarray:
    return (predicted - test.frame["rating"].to_numpy()) ** 2


def svd_errors(train: sx.Reviews, test: sx.Reviews, setting: dict, seed: int) -> np.ndarray:
    frame = train.frame.select(pl.col("user").fill_null(""), "product", "rating")
    reader = surprise.Reader(rating_scale=(frame["rating"].min(), frame["rating"].max()))
    ratings = surprise.Dataset.load_from_df(frame.to_pandas(), reader).build_full_trainset()
    svd = surprise.SVD(**setting, random_state=seed).fit(ratings)
    pairs = test.frame.select("user", "product").rows()
    return squared_errors(np.array([svd.predict(*pair).est for pair in pairs]), test)


def tuned_svd_errors(train: sx.Reviews, test: sx.Reviews, seed: int) -> np.ndarray:
    inner = train.split(split="user-latest", test_share=VALIDATION_SHARE, rng=seed)
    settings = [dict(zip(GRID, values)) for values in itertools.product(*GRID.values())]
    best = min(settings, key=lambda setting: svd_errors(*inner, setting, seed).mean())
    print(f"Surprise chose {best}", file=sys.stderr)
    return svd_errors(train, test, best, seed)


def trial(reviews: sx.Reviews, seed: int) -> dict[str, object]:
    train, test = reviews.split(split="user-latest", test_share=0.1, rng=seed)
    schedules = ("static", "user-uniform", "user-learned")
    models = {name: sx.fit_experience(train, schedule=name, rng=seed) for name in schedules}
    errors = {name: squared_errors(model.predict(test), test) for name, model in models.items()}
    svd = tuned_svd_errors(train, test, seed)
    change = clustered_mean(errors["user-learned"] - svd, encode_ids(test.frame["user"])[0])
    return {
        "seed": seed,
        **{name: f"{values.mean():.4f}" for name, values in {"SVD": svd, **errors}.items()},
        "learned vs SVD": "{:+.1%} ({:+.1%} to {:+.1%})".format(*np.divide(change, svd.mean())),
        "off uniform": f"{models['user-learned'].off_uniform:.1%}",
    }


def sources() -> list[tuple[Path, dict[str, str] | None]]:
    if len(sys.argv) > 1:
        return [(Path(name), None) for name in sys.argv[1:]]
    if "SNAPEXPOSURE_DATA" not in os.environ:
        sys.exit(__doc__)
    folder = Path(os.environ["SNAPEXPOSURE_DATA"])
    return [
        (folder / "beeradvocate-ratings.csv.gz", {"user": "usr"}),
        (folder / "ratebeer.csv.gz", None),
    ]


if __name__ == "__main__":
    for path, columns in sources():
        log = sx.read_reviews(path, columns=columns)
        rated = sx.Reviews(log.frame.drop_nulls("rating"), log.audit)
        table = pl.DataFrame([trial(rated, seed) for seed in range(SEEDS)])
        print(path.name, text_table(table), sep="\n", flush=True)
