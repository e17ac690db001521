"""Every schedule against myfm on real ratings, with default settings, on two splits.

Give it review files, or set SNAPEXPOSURE_DATA to the folder with the three logs. The peer's figure
is its best on the test rows, over five sets of inputs. One function scores all on the same rows.
"""

from __future__ import annotations

import sys
import time
from pathlib import Path

import numpy as np
import polars as pl

import snapexposure as sx
from benchmarks.real_logs import real_log
from benchmarks.validation.experience_peer import INPUTS, peer_predictions
from snapexposure.data.intervals import clustered_mean

SPLITS = {"user-latest": 0.1, "time": 0.3}
SEED = 0
LOGS = ("beeradvocate-ratings.csv.gz", "ratebeer.csv.gz", "boardgames.parquet")


def squared_errors(predicted: np.ndarray, test: sx.Reviews) -> np.ndarray:
    return (predicted - test.frame["rating"].to_numpy()) ** 2


def percent(errors: np.ndarray, rival: np.ndarray, test: sx.Reviews) -> str:
    change = np.divide(clustered_mean(errors - rival, test.log.user), rival.mean())
    return "{:+.1%} ({:+.1%} to {:+.1%})".format(*change)


def placebo(reviews: sx.Reviews, options: dict) -> str:
    """The claim once each user's ratings are dealt out over their dates at random."""
    frame = reviews.frame.sample(fraction=1, shuffle=True, seed=SEED)
    shuffled = sx.Reviews(frame.with_columns(pl.col("time").sort().over("user")), reviews.audit)
    scores = sx.evaluate_experience(shuffled, schedules="calendar-learned", **options)
    return f"{scores.levels_help} ({scores.mse() / scores.mse('calendar') - 1:+.1%})"


def trial(reviews: sx.Reviews, split: str) -> dict[str, str]:
    options = {"split": split, "test_share": SPLITS[split], "rng": SEED}
    train, test = reviews.split(**options)
    scores = sx.evaluate_experience(reviews, **options)
    errors = {
        name: squared_errors(model.predict(test), test) for name, model in scores.models.items()
    }
    started = time.process_time()
    default = sx.fit_experience(train)
    seconds = time.process_time() - started
    ours = squared_errors(default.predict(test), test)
    peers = {name: peer_predictions(train, test, inputs) for name, inputs in INPUTS.items()}
    peer = min((squared_errors(predicted, test) for predicted, _ in peers.values()), key=np.mean)
    return {
        **{name: f"{values.mean():.4f}" for name, values in {**errors, "myfm": peer}.items()},
        "default against myfm": percent(ours, peer, test),
        "default against calendar": percent(ours, errors["calendar"], test),
        "default against calendar-uniform": percent(ours, errors["calendar-uniform"], test),
        "levels help": str(scores.levels_help),
        "levels help, shuffled": placebo(reviews, options),
        "off uniform": f"{default.off_uniform:.0%}",
        "CPU time / myfm's with all inputs": f"{seconds / peers['all'][1]:.2f}",
    }


def rated_reviews(path: Path) -> sx.Reviews:
    columns = {"user": "usr"} if path.name == "beeradvocate-ratings.csv.gz" else None
    return sx.read_reviews(path, columns=columns).filter(pl.col("rating").is_not_null())


def sources() -> list[Path]:
    if len(sys.argv) > 1:
        return [Path(name) for name in sys.argv[1:]]
    return list(filter(None, map(real_log, LOGS)))


def main() -> None:
    paths = sources()
    for split in SPLITS:
        for path in paths:
            rated = rated_reviews(path)
            print(f"\n{path.name}, {split}")
            for name, value in trial(rated, split).items():
                print(f"  {name:34}{value}", flush=True)


if __name__ == "__main__":
    main()
