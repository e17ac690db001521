"""From reviews to fitted models."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

import numpy as np

from snapexposure.data.ids import with_authors
from snapexposure.data.reviews import Reviews, require_reviews
from snapexposure.data.splits import SPLITS
from snapexposure.experience.alternation import Problem
from snapexposure.experience.clocks import Clocks, levels_at
from snapexposure.experience.history import History
from snapexposure.experience.kernels import Parameters
from snapexposure.experience.model import ExperienceModel, Scale
from snapexposure.experience.ratings import Ratings
from snapexposure.experience.settings import SCHEDULES, Penalties, is_learned
from snapexposure.experience.tuning import Tuner, validation_rows
from snapexposure.runtime.capacity import require_memory
from snapexposure.runtime.errors import DataError, require_between, require_choice, require_count
from snapexposure.runtime.progress import progress_bar
from snapexposure.runtime.randomness import Rng, seed_from

MOST_LEVELS = MOST_FACTORS = 100
LARGEST_RATING = 1e50  # Intervals on squared errors take fourth powers.


def fit_experience(
    reviews: Reviews,
    *,
    schedule: str = "user-learned",
    levels: int = 5,
    factors: int = 5,
    penalties: Penalties | None = None,
    validation: str = "user-latest",
    rng: Rng = 0,
    progress: bool = True,
) -> ExperienceModel:
    r"""Fit a recommender in which taste depends on the user's level of experience.

    User :math:`u` rates product :math:`i` at level :math:`e` as
    :math:`\alpha(e) + \beta_u(e) + \beta_i(e) + \gamma_u(e) \cdot \gamma_i(e)`, and levels never
    fall (McAuley and Leskovec, "From Amateurs to Connoisseurs", 2013).

    Args:
        reviews: The training reviews. Those without a rating get a level and are not fitted.
        schedule: ``"static"`` has one level. The others are ``"community-uniform"``,
            ``"community-learned"``, ``"user-uniform"`` and ``"user-learned"``: levels follow the
            site's clock or each user's own, in equal shares or as fits the ratings best.
        levels: How many levels, up to 100.
        factors: How many latent factors, up to 100. With 0 there are only biases.
        penalties: Fixed regularisation. By default it is chosen on validation ratings cut from
            ``reviews``, and the model is then fitted on all of them.
        validation: How those are cut: ``"user-latest"``, ``"time"`` or ``"random"``.
        rng: Seed or generator for the random start and the validation cut.
        progress: Whether to show a progress bar.

    Example:
        >>> import snapexposure as sx
        >>> reviews = sx.simulate_reviews(2000, n_users=20, n_products=100, rng=0)
        >>> train, test = reviews.split()
        >>> model = sx.fit_experience(train, schedule="user-uniform", levels=2)
        >>> np.unique(model.levels).tolist(), len(model.predict(test)) == len(test)
        ([0, 1], True)
    """
    require_choice("schedule", schedule, SCHEDULES)
    return fit_schedules(
        reviews,
        [schedule],
        levels=levels,
        factors=factors,
        penalties=penalties,
        validation=validation,
        seed=seed_from(rng),
        progress=progress,
    )[schedule]


def fit_schedules(
    reviews: Reviews,
    schedules: Sequence[str],
    *,
    levels: int,
    factors: int,
    penalties: Penalties | None,
    validation: str,
    seed: int,
    progress: bool,
) -> dict[str, ExperienceModel]:
    """A model for each schedule: the one it would get alone, with the shared work done once."""
    _check_options(levels, factors, penalties, validation)
    require_ratings(reviews)
    history = History.of(reviews.frame)
    positions = history.rated_positions()
    n_named_users = int(history.user[positions].max()) + 1
    ratings, scale = _standardised(history, positions, n_named_users)
    terms = (ratings.n_users + ratings.n_products) * (1 + factors)
    require_memory(
        8 * levels * ((6 + len(schedules)) * terms + 4 * len(ratings)),
        what=f"Fitting {levels} levels and {factors} factors",
        way_out="Use fewer levels or factors.",
    )
    cut = None if penalties else validation_rows(ratings, validation, seed)

    with progress_bar("Fitting", total=None, progress=progress, unit=" sweeps") as bar:

        def problem_of(ratings: Ratings, schedule: str) -> Problem:
            clocks = Clocks.of(schedule, ratings.user, ratings.time)
            n_levels = 1 if schedule == "static" else int(levels)
            return Problem(ratings, clocks, n_levels, int(factors), seed, bar.update)

        split, tuner = None, None
        if cut is not None:
            split, rows = cut
            tuner = Tuner(partial(problem_of, ratings.filter(~rows)), ratings.filter(rows))

        models = {}
        for schedule in schedules:
            bar.set_description(f"Fitting {schedule}")
            chosen = tuner.best(schedule) if tuner else penalties or Penalties()
            problem = problem_of(ratings, schedule)
            (offset, users, products), path, objective = problem.fit(
                chosen, learn=is_learned(schedule)
            )
            models[schedule] = ExperienceModel(
                schedule=schedule,
                levels=_review_levels(history, positions, n_named_users, problem.clocks, path),
                penalties=chosen,
                validation=split,
                seed=seed,
                objective=objective,
                parameters=Parameters(offset, users[:n_named_users], products),
                scale=scale,
                history=history,
            )
    return models


def require_ratings(reviews: Reviews) -> None:
    require_reviews(reviews)
    reviews.require("rating", "The experience model")
    if (reviews.frame["rating"].abs() > LARGEST_RATING).any():
        raise DataError(f"Some ratings are beyond {LARGEST_RATING:g}. Rescale or remove them.")


def _check_options(levels: int, factors: int, penalties: Penalties | None, validation: str) -> None:
    require_count("levels", levels)
    require_between("levels", levels, 1, MOST_LEVELS)
    require_count("factors", factors, minimum=0)
    require_between("factors", factors, 0, MOST_FACTORS)
    require_choice("validation", validation, SPLITS)
    if penalties is not None and not isinstance(penalties, Penalties):
        raise DataError(f"penalties must be a Penalties or None; got {penalties!r}.")


def _standardised(
    history: History, positions: np.ndarray, n_named_users: int
) -> tuple[Ratings, Scale]:
    rating, product = history.rating[positions], history.product[positions]
    user = with_authors(history.user[positions], n_named_users)
    lowest, highest = float(rating.min()), float(rating.max())
    # The mean of equal ratings can round to another number, and their deviation to one above zero.
    mean = float(np.clip(rating.mean(), lowest, highest))
    deviation = float(np.sqrt(np.mean((rating - mean) ** 2))) or 1.0
    value, time = (rating - mean) / deviation, history.time[positions]
    ratings = Ratings(user, product, time, value, int(user.max()) + 1, int(product.max()) + 1)
    return ratings, Scale(mean, deviation, lowest, highest)


def _review_levels(
    history: History, positions: np.ndarray, n_named_users: int, clocks: Clocks, path: np.ndarray
) -> np.ndarray:
    """Fitted levels, and for a review without a rating the level that a new rating would take."""
    moment = np.empty(len(history.row), np.int64)
    moment[positions] = clocks.moment
    unrated = ~history.rated
    user = history.user[unrated]
    user[user >= n_named_users] = -1
    moment[unrated] = clocks.latest_moment(user, history.time[unrated])
    return levels_at(path, moment)
