"""The default fit, the test of the claim and recommendations, at a tenth of the paper's size and
at all of it. Simulated data. The ratio to the peer's time is in experience_real.py.
"""

from __future__ import annotations

import time
from collections.abc import Callable

import numpy as np

import snapexposure as sx
from benchmarks.paper_shape import paper_frame
from snapexposure.data.ids import encode_ids
from snapexposure.simulation.ratings import plant_ratings


def planted_log(scale: float) -> sx.Reviews:
    """The paper's shape, with levels to find."""
    frame = paper_frame(scale, conventions=0).sort("time", maintain_order=True)
    user, product = (encode_ids(frame[name])[0] for name in ("user", "product"))
    planted = plant_ratings(user, product, taste_change=1, rng=np.random.default_rng(0))
    return sx.read_reviews(frame.with_columns(rating=planted.rating))


def timed(label: str, work: Callable[[], object]) -> object:
    wall, cpu = time.perf_counter(), time.process_time()
    result = work()
    print(f"  {label:36}{time.perf_counter() - wall:8.3f} s{time.process_time() - cpu:8.3f} CPU-s")
    return result


def measure(reviews: sx.Reviews) -> None:
    print(f"{len(reviews):,} ratings", flush=True)
    users = reviews.frame["user"].unique(maintain_order=True).head(1000)
    model = timed("fit_experience", lambda: sx.fit_experience(reviews))
    timed("recommend, the first call", lambda: model.recommend(users[0]))
    timed(f"recommend, {len(users):,} calls", lambda: [model.recommend(user) for user in users])
    timed(f"recommend, {len(users):,} users at once", lambda: model.recommend(users))
    train, test = reviews.split()
    early = timed("fit_experience, on the first 70%", lambda: sx.fit_experience(train))
    timed("predict the rest, with a history", lambda: early.predict(test, history=reviews))
    timed(
        "the claim", lambda: sx.evaluate_experience(reviews, schedules="calendar-learned").verdict
    )


if __name__ == "__main__":
    # This compiles the kernels.
    sx.evaluate_experience(planted_log(0.01), schedules="calendar-learned", split="live")
    for scale in (0.1, 1):
        measure(planted_log(scale))
