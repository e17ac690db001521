"""Frozen and live forecasts of real ratings, after one cut in time, with default settings.

Set SNAPEXPOSURE_DATA to the folder with the logs. It takes about three CPU-minutes.
"""

from __future__ import annotations

import time

import numpy as np
import polars as pl

import snapexposure as sx
from benchmarks.real_logs import real_log
from benchmarks.validation.experience_claims import live_scores
from benchmarks.validation.experience_peer import INPUTS, peer_predictions
from benchmarks.validation.experience_real import percent, rated_reviews, squared_errors
from snapexposure.data.timeline import periods

LOGS = (
    "ratebeer.csv.gz",
    "boardgames.parquet",
    "beeradvocate-ratings.csv.gz",
    "ciao.parquet",
    "steam.parquet",
    "beeradvocate.json.gz",
    "amazon-gift-cards.json.gz",
    "finefoods.txt.gz",
)
WITH_PEER, REFITS = LOGS[:2], 10


def running_means(frozen: np.ndarray, test: sx.Reviews) -> np.ndarray:
    """A crude live forecast: add the product's earlier mean error, shrunk by 5, then the user's."""
    frame = test.frame.with_columns(error=pl.col("rating") - frozen)
    for owner in ("product", "user"):
        groups = frame.group_by(owner, "time").agg(pl.sum("error"), count=pl.len()).sort("time")
        total, count = (
            pl.col(name).cum_sum().over(owner) - pl.col(name) for name in ("error", "count")
        )
        shifts = groups.select(owner, "time", shift=total / (count + 5))
        shifted = frame.join(shifts, on=[owner, "time"], how="left", maintain_order="left")
        frame = frame.with_columns(pl.col("error") - shifted["shift"].fill_null(0))
    return test.log.rating - frame["error"].to_numpy()


def refitted_peer(reviews: sx.Reviews, test: sx.Reviews) -> tuple[np.ndarray, float]:
    """Each tenth of the test ratings, from a fit on all before it; and the fits' CPU-seconds."""
    period = periods(test.log.time, REFITS)
    predicted, seconds = np.empty(len(test)), 0.0
    for number in np.unique(period):
        part = test.subset(period == number)
        earlier = reviews.subset(reviews.log.time < part.log.time[0])
        predicted[period == number], spent = peer_predictions(
            earlier, part, INPUTS["calendar, count"]
        )
        seconds += spent
    return predicted, seconds


def trial(reviews: sx.Reviews, with_peer: bool) -> dict[str, str]:
    train, test = reviews.split()
    frozen = sx.evaluate_experience(reviews, schedules=["static", "calendar-learned"])
    live = live_scores(frozen, reviews)
    started = time.process_time()
    model = sx.fit_experience(train)
    fit_seconds = time.process_time() - started
    ours = squared_errors(model.predict(test, history=reviews), test)
    pass_seconds = time.process_time() - started - fit_seconds

    def errors(scores: sx.ExperienceScores, schedule: str) -> np.ndarray:
        return squared_errors(scores.predictions[schedule].to_numpy(), test)

    default = errors(frozen, "calendar-learned")
    crude = squared_errors(running_means(model.predict(test), test), test)
    found = {
        "frozen static": f"{frozen.mse('static'):.4f}",
        "frozen default": f"{default.mean():.4f}",
        "  against static": percent(default, errors(frozen, "static"), test),
        "  levels help": str(frozen.levels_help),
        "running means": f"{crude.mean():.4f}",
        "live static": f"{live.mse('static'):.4f}",
        "live default": f"{ours.mean():.4f}",
        "  against the live control": percent(ours, errors(live, "calendar"), test),
        "  levels help, live": str(live.levels_help),
        "CPU-seconds of a fit, and a pass": f"{fit_seconds:.2f}, {pass_seconds:.3f}",
    }
    if with_peer:
        predicted, seconds = refitted_peer(reviews, test)
        peer = squared_errors(predicted, test)
        found["myfm, refitted"] = f"{peer.mean():.4f} in {seconds:.0f} CPU-seconds"
        found["live default against it"] = percent(ours, peer, test)
    return found


def main() -> None:
    for path in filter(None, map(real_log, LOGS)):
        print(f"\n{path.name}")
        for label, value in trial(rated_reviews(path), path.name in WITH_PEER).items():
            print(f"  {label:34}{value}", flush=True)


if __name__ == "__main__":
    main()
