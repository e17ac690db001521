"""Comparing the five schedules on held-out ratings."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import polars as pl

from snapexposure.data.ids import encode_ids
from snapexposure.data.intervals import Interval, clustered_mean, user_clusters
from snapexposure.data.reviews import Reviews
from snapexposure.experience.fitting import fit_schedules, require_ratings
from snapexposure.experience.model import ExperienceModel
from snapexposure.experience.settings import SCHEDULES, Penalties, is_learned
from snapexposure.output.result import Result
from snapexposure.runtime.errors import DataError, require_choice
from snapexposure.runtime.randomness import Rng, seed_from

SMALLEST_GAIN = 0.01
FEWEST_USERS = 20
_COMMUNITY_SCHEDULES = ("community-uniform", "community-learned")
_USER_SCHEDULES = ("user-uniform", "user-learned")
_SPLIT_NAMES = {
    "time": "one cut in time",
    "user-latest": "each user's latest ratings",
    "random": "random ratings",
}


@dataclass(frozen=True, repr=False, eq=False)
class ExperienceScores(Result):
    """How well each schedule predicts held-out ratings, from :func:`evaluate_experience`."""

    models: dict[str, ExperienceModel]
    """Each schedule's model, fitted on the training reviews."""
    predictions: pl.DataFrame
    """Columns ``row, user, rating, unknown_user, unknown_product`` and one for each schedule."""
    split: str
    test_share: float
    seed: int

    def mse(self, schedule: str) -> float:
        """A schedule's mean squared error on the held-out ratings."""
        return float(self._squared_errors(schedule).mean())

    def difference(self, schedule: str, baseline: str = "static") -> Interval:
        """One schedule's MSE less another's, with a paired 95% interval clustered by user."""
        paired = self._squared_errors(schedule) - self._squared_errors(baseline)
        return clustered_mean(paired, self._users())

    def to_frame(self) -> pl.DataFrame:
        """Columns ``schedule, mse, difference, low, high, off_uniform, split``.

        ``difference``, ``low`` and ``high`` are :meth:`difference` from ``static``. ``off_uniform``
        is the share of a learned schedule's training levels that are not the uniform ones.
        """
        lines = [
            (
                schedule,
                self.mse(schedule),
                *self.difference(schedule),
                model.off_uniform if is_learned(schedule) else None,
            )
            for schedule, model in self.models.items()
        ]
        numbers = dict.fromkeys(("mse", "difference", "low", "high", "off_uniform"), pl.Float64)
        frame = pl.DataFrame(lines, {"schedule": pl.String, **numbers}, orient="row")
        return frame.with_columns(split=pl.lit(self.split))

    @property
    def levels_help(self) -> bool:
        """Whether a schedule on users' own clocks is clearly better than ``static``.

        *Clearly* means by 1% or more, with an interval below zero, over at least 20 users.
        """
        return any(self._beats(schedule, "static") for schedule in _USER_SCHEDULES)

    @property
    def verdict(self) -> str:
        """What the comparison shows, in plain sentences."""
        return " ".join(self._findings())

    def _findings(self) -> list[str]:
        if not self._has_enough_users():
            return [
                f"With under {FEWEST_USERS} users held out, the schedules cannot be told apart."
            ]
        community, user = self._best(_COMMUNITY_SCHEDULES), self._best(_USER_SCHEDULES)
        if self.levels_help:
            findings = [
                f"Letting taste change with each user's experience helps: {self._gain(user)}.",
                "Learning each user's pace beats assuming a uniform one."
                if self._beats("user-learned", "user-uniform")
                else "Learning each user's pace is not clearly better than assuming a uniform one.",
            ]
        else:
            findings = [
                "No clear sign that taste changes with experience: letting it do so does not "
                f"reliably cut the error by {SMALLEST_GAIN:.0%}."
            ]
        # Users' clocks can track a site-wide drift too, and even extrapolate it better.
        if self._beats(community, "static"):
            findings.append(f"There may be site-wide drift: {self._gain(community)}.")
        return findings

    def _best(self, schedules: tuple[str, ...]) -> str:
        """The one with the least error, among those that clearly beat static if any does."""
        return min(schedules, key=lambda name: (not self._beats(name, "static"), self.mse(name)))

    def _gain(self, schedule: str) -> str:
        gain = 1 - self.mse(schedule) / self.mse("static")
        return f"the {schedule} model has {gain:.1%} less error than one with fixed taste"

    def _beats(self, schedule: str, baseline: str) -> bool:
        estimate, _, high = self.difference(schedule, baseline)
        if high is None or not self._has_enough_users():
            return False
        return high < 0 and -estimate >= SMALLEST_GAIN * self.mse(baseline)

    def _has_enough_users(self) -> bool:
        return bool(user_clusters(self._users()).max() + 1 >= FEWEST_USERS)

    def _users(self) -> np.ndarray:
        return encode_ids(self.predictions["user"])[0]

    def _squared_errors(self, schedule: str) -> np.ndarray:
        require_choice("schedule", schedule, SCHEDULES)
        return (self.predictions[schedule] - self.predictions["rating"]).to_numpy() ** 2

    def _title(self) -> str:
        return (
            f"Mean squared error on {len(self.predictions):,} held-out ratings "
            f"({_SPLIT_NAMES[self.split]})"
        )

    def summary(self) -> pl.DataFrame:
        percent = 100 / self.mse("static") if self.mse("static") else None
        return self.to_frame().select(
            "schedule",
            "mse",
            (pl.col("difference", "low", "high") * percent).name.suffix(" %"),
            (pl.col("off_uniform") * 100).name.suffix(" %"),
        )

    def _notes(self) -> list[str]:
        users, products = self.predictions.select("unknown_user", "unknown_product").mean().row(0)
        notes = [
            "difference is relative to static, with a paired 95% interval clustered by user.",
            "off_uniform is the share of learned levels that differ from the uniform ones.",
            f"{users:.0%} of ratings have an unknown user, {products:.0%} an unknown product.",
        ]
        if self.split != "time":
            notes.append("This split trains on later ratings than it tests, so it is no forecast.")
        return notes + self._findings()


def evaluate_experience(
    reviews: Reviews,
    *,
    split: str = "time",
    test_share: float = 0.3,
    levels: int = 5,
    factors: int = 5,
    penalties: Penalties | None = None,
    rng: Rng = 0,
    progress: bool = True,
) -> ExperienceScores:
    """Fit all five schedules on training reviews, and score them on the same held-out ratings.

    Args:
        reviews: The whole log.
        split: As in :meth:`Reviews.split`. ``"user-latest"`` and ``"random"`` are usual in the
            literature, and train on later ratings than they test. Validation ratings are cut from
            the training ones in the same way.
        test_share: The share of reviews to hold out.
        levels: As in :func:`fit_experience`.
        factors: As in :func:`fit_experience`.
        penalties: As in :func:`fit_experience`.
        rng: Seed or generator for the split and the fits.
        progress: Whether to show a progress bar.
    """
    require_ratings(reviews)
    seed = seed_from(rng)
    train, test = reviews.split(split=split, test_share=test_share, rng=seed)
    for name, part in [("training", train), ("held-out", test)]:
        if part.frame["rating"].null_count() == len(part):
            raise DataError(f"No {name} review has a rating. Try another split or test_share.")
    models = fit_schedules(
        train,
        SCHEDULES,
        levels=levels,
        factors=factors,
        penalties=penalties,
        validation=split,
        seed=seed,
        progress=progress,
    )
    predictions = test.frame.select("row", "user", "rating").with_columns(
        *models["static"].predictions(test).select("unknown_user", "unknown_product"),
        *(pl.Series(schedule, model.predict(test)) for schedule, model in models.items()),
    )
    return ExperienceScores(models, predictions.drop_nulls("rating"), split, test_share, seed)
