"""One fit at fixed settings on 1.6M simulated ratings, against Surprise's static SVD."""

from __future__ import annotations

import resource
import sys
import time

import numpy as np
import surprise
from paper_shape import paper_frame

import snapexposure as sx
from snapexposure.data.ids import encode_ids
from snapexposure.experience import Penalties
from snapexposure.simulation.ratings import plant_ratings


def planted_log(scale: float) -> sx.Reviews:
    """The paper's shape, with levels to find: ratings that are pure noise converge at once."""
    frame = paper_frame(scale, conventions=0).sort("time", maintain_order=True)
    user, product = (encode_ids(frame[name])[0] for name in ("user", "product"))
    rating, _ = plant_ratings(user, product, taste_change=1, rng=np.random.default_rng(0))
    return sx.read_reviews(frame.with_columns(rating=rating))


if __name__ == "__main__":
    sx.fit_experience(planted_log(0.01), penalties=Penalties())  # Compiles the kernels.
    reviews = planted_log(1)

    started = time.process_time()
    model = sx.fit_experience(reviews, levels=5, factors=5, penalties=Penalties())
    ours = time.process_time() - started
    unit = 1 if sys.platform == "darwin" else 1024
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e9

    frame = reviews.frame.select("user", "product", "rating").to_pandas()
    ratings = surprise.Dataset.load_from_df(frame, surprise.Reader()).build_full_trainset()
    started = time.process_time()
    surprise.SVD(n_factors=5, n_epochs=60, random_state=0).fit(ratings)
    theirs = time.process_time() - started

    print(f"{len(reviews):,} ratings; converged: {model.converged}")
    print(f"user-learned, with its preparation: {ours:.1f} CPU-s; process peak {peak:.2f} GB")
    print(f"Surprise SVD, without its preparation: {theirs:.1f} CPU-s")
    print(f"Ratio: {ours / theirs:.2f}")
