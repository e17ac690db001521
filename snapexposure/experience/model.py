"""A fitted recommender."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl

from snapexposure.data.ids import codes_of, with_authors
from snapexposure.data.reviews import Reviews, require_reviews
from snapexposure.data.usage import Usage
from snapexposure.experience import description
from snapexposure.experience.alternation import has_converged
from snapexposure.experience.clocks import Clocks, levels_at
from snapexposure.experience.history import History
from snapexposure.experience.kernels import Parameters, estimate
from snapexposure.experience.settings import Penalties, is_learned
from snapexposure.output.archive import open_archive, save_archive
from snapexposure.output.atomic import FilePath
from snapexposure.output.result import Result
from snapexposure.runtime.errors import DataError, require_count

_KIND, _FORMAT_VERSION = "experience model", 1


class Scale(NamedTuple):
    """The mean, standard deviation and range of the training ratings."""

    mean: float
    deviation: float
    lowest: float
    highest: float

    def to_rating(self, standardised: np.ndarray) -> np.ndarray:
        return np.clip(self.mean + self.deviation * standardised, self.lowest, self.highest)


@dataclass(frozen=True, repr=False, eq=False)
class ExperienceModel(Result):
    """A latent-factor model for each level of experience, from :func:`fit_experience`."""

    schedule: str
    levels: np.ndarray
    """Each training review's level, from 0, in the order of the training frame."""
    penalties: Penalties
    validation: str | None
    """The split on which the penalties were chosen, or None if there was no search."""
    seed: int
    objective: tuple[float, ...]
    """The objective, on standardised ratings, after each sweep of the final descent."""
    parameters: Parameters
    """The arrays ``offset``, ``user`` and ``product``, for standardised ratings."""
    scale: Scale
    history: History
    """The training reviews, without their text."""

    @property
    def n_levels(self) -> int:
        """How many levels there are."""
        return len(self.parameters.offset)

    @property
    def converged(self) -> bool:
        """Whether the objective settled before the limit on sweeps."""
        return has_converged(self.objective)

    @property
    def off_uniform(self) -> float:
        """The share of training ratings whose level is not the uniform one on the same clock."""
        clocks, path = self._clocks_and_path
        moved = path != clocks.uniform_path(self.n_levels)
        return float(np.average(moved, weights=clocks.size))

    def predict(self, reviews: Reviews) -> np.ndarray:
        """A rating for each review, in the order of ``reviews.frame``. See :meth:`predictions`."""
        return self.predictions(reviews)["prediction"].to_numpy(writable=True)

    def predictions(self, reviews: Reviews) -> pl.DataFrame:
        """Columns ``row, level, prediction, unknown_user, unknown_product``.

        A review takes the level of the latest training rating on its clock at or before its time,
        or the first level if there is none. Its own rating is never read. A user or product
        without training ratings adds no terms. Predictions stay within the training ratings' range.
        """
        require_reviews(reviews)
        frame = reviews.frame
        user = codes_of(frame["user"], self.history.user_ids[: len(self.parameters.user)])
        product = codes_of(
            frame["product"], self.history.product_ids[: len(self.parameters.product)]
        )
        level = self._level_at(user, frame["time"].to_physical().to_numpy())
        return pl.DataFrame(
            {
                "row": frame["row"],
                "level": level,
                "prediction": self.scale.to_rating(estimate(self.parameters, user, product, level)),
                "unknown_user": user < 0,
                "unknown_product": product < 0,
            }
        )

    def recommend(self, user: str, *, top: int = 10, level: int | None = None) -> pl.DataFrame:
        """The best products that ``user`` has not reviewed.

        Args:
            user: A user's id. An unknown one gets the products that are best for users at large.
            top: How many products to list.
            level: The level to recommend at. By default it is the user's present one.

        Returns:
            Columns ``product, level, prediction, unknown_user``, best first.
        """
        require_count("top", top)
        code = int(codes_of(pl.Series([str(user)]), self.history.user_ids)[0])
        seen = self.history.product[self.history.user == code] if code >= 0 else []
        product = np.setdiff1d(np.arange(len(self.parameters.product)), seen).astype(np.int32)
        if code >= len(self.parameters.user):
            code = -1
        if level is None:
            level = int(self._level_at(np.array([code]), self.history.time[-1:])[0])
        require_count("level", level, minimum=0)
        if level >= self.n_levels:
            raise DataError(f"level must be from 0 to {self.n_levels - 1}; got {level}.")
        values = estimate(
            self.parameters, np.full_like(product, code), product, np.full_like(product, level)
        )
        best = np.argsort(-values, kind="stable")[:top]
        return pl.DataFrame(
            {
                "product": self.history.product_ids.gather(product[best]),
                "level": np.full(len(best), level, np.int32),
                "prediction": self.scale.to_rating(values[best]),
                "unknown_user": np.full(len(best), code < 0),
            }
        )

    def to_frame(self) -> pl.DataFrame:
        """Columns ``row, user, product, time, rating, level``, for each training review."""
        return self.history.to_frame().with_columns(level=self.levels)

    def paths(self) -> pl.DataFrame:
        """Each user's way through the levels, with a line for each level that they reviewed at.

        Returns:
            Columns ``user, level, reviews``, then the times of the ``first`` and ``last``.
        """
        return (
            self.to_frame()
            .drop_nulls("user")
            .group_by("user", "level")
            .agg(reviews=pl.len(), first=pl.col("time").min(), last=pl.col("time").max())
            .sort("user", "level")
        )

    def acquired_tastes(self, *, min_ratings: int = 10) -> pl.DataFrame:
        """Products, from the one that gains most with experience to the one that loses most.

        ``gain`` is the model's rating at the last level less that at the first, averaged over the
        same users: all of them, weighted by their numbers of ratings.

        Args:
            min_ratings: The ratings that a product needs at the first level, and at the last.

        Returns:
            Columns ``product, gain``, then what was observed at the two ends: ``beginner_mean,
            beginner_ratings, experienced_mean, experienced_ratings``.
        """
        require_count("min_ratings", min_ratings)
        if self.n_levels == 1:
            raise DataError(
                "Acquired tastes compare two levels, and this model has one. "
                "Fit a schedule other than static, with levels of 2 or more."
            )
        gain = self.scale.deviation * description.product_gains(self.parameters, self.history)
        return description.acquired_tastes(
            self.history, self.levels, self.n_levels, gain, min_ratings
        )

    def convention_use(self, usage: Usage) -> pl.DataFrame:
        """How often the training reviews at each level use each convention.

        Levels are fitted on whole histories, so this describes a log. It must not feed a
        prediction of adoption.

        Args:
            usage: From :func:`find_usage` on the log that the training reviews came from.

        Returns:
            Columns ``convention, level, reviews, share, low, high``. The 95% interval is clustered
            by user, and takes the levels as given.
        """
        return description.convention_use(self.history, self.levels, usage)

    def save(self, path: FilePath) -> None:
        """Write one file, without pickle. It holds the training ids, times and ratings."""
        header = {
            "schedule": self.schedule,
            "penalties": asdict(self.penalties),
            "validation": self.validation,
            "seed": self.seed,
            "objective": self.objective,
            "scale": self.scale,
            "user_ids": self.history.user_ids.to_list(),
            "product_ids": self.history.product_ids.to_list(),
        }
        arrays = {name: getattr(self.history, name) for name in History.COLUMNS}
        arrays |= {f"{name}_terms": terms for name, terms in self.parameters._asdict().items()}
        arrays["levels"] = self.levels
        save_archive(path, kind=_KIND, version=_FORMAT_VERSION, header=header, arrays=arrays)

    @classmethod
    def load(cls, path: FilePath) -> ExperienceModel:
        """Read a file written by :meth:`save`."""
        with open_archive(path, kind=_KIND, version=_FORMAT_VERSION) as (header, arrays):
            model = cls(
                schedule=header["schedule"],
                levels=arrays["levels"],
                penalties=Penalties(**header["penalties"]),
                validation=header["validation"],
                seed=header["seed"],
                objective=tuple(header["objective"]),
                parameters=Parameters(*(arrays[f"{name}_terms"] for name in Parameters._fields)),
                scale=Scale(*header["scale"]),
                history=History(
                    **{name: arrays[name] for name in History.COLUMNS},
                    user_ids=pl.Series(header["user_ids"], dtype=pl.String),
                    product_ids=pl.Series(header["product_ids"], dtype=pl.String),
                ),
            )
            # The kernels do not check their indices.
            offset, users, products = model.parameters
            shapes_agree = users.shape[1:] == products.shape[1:] == (len(offset), users.shape[2])
            if not shapes_agree or not np.isin(model.levels, range(len(offset))).all():
                raise ValueError("its arrays do not fit together")
            return model

    @cached_property
    def _clocks_and_path(self) -> tuple[Clocks, np.ndarray]:
        rated = self.history.rated
        user = with_authors(self.history.user[rated], len(self.parameters.user))
        clocks = Clocks.of(self.schedule, user, self.history.time[rated])
        path = np.empty(len(clocks.time), np.int32)
        path[clocks.moment] = self.levels[rated]
        return clocks, path

    def _level_at(self, user: np.ndarray, time: np.ndarray) -> np.ndarray:
        clocks, path = self._clocks_and_path
        return levels_at(path, clocks.latest_moment(user, time))

    def _title(self) -> str:
        return (
            f"Experience model, {self.schedule}, of {self.history.rated.sum():,} ratings "
            f"(levels: {self.n_levels}, factors: {self.parameters.user.shape[2] - 1})"
        )

    def summary(self) -> pl.DataFrame:
        users = pl.col("user").drop_nulls().n_unique()
        by_level = self.to_frame().group_by("level")
        return by_level.agg(reviews=pl.len(), users=users, mean_rating=pl.mean("rating")).sort(
            "level"
        )

    def _notes(self) -> list[str]:
        notes = [
            f"Penalties were chosen on a {self.validation} split of the training ratings."
            if self.validation
            else "Penalties were fixed, not chosen on validation ratings."
        ]
        if is_learned(self.schedule):
            notes.append(f"{self.off_uniform:.1%} of levels differ from the uniform ones.")
        if not self.converged:
            notes.append(f"The objective was still falling after {len(self.objective)} sweeps.")
        return notes
