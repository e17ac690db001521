"""A simulated log, and the truth that was planted in it."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime
from typing import Any

import numpy as np
import polars as pl

from snapexposure.data.conventions import as_conventions
from snapexposure.data.reading import read_reviews
from snapexposure.data.reviews import Reviews
from snapexposure.data.usage import Usage
from snapexposure.runtime.capacity import require_memory
from snapexposure.runtime.errors import require_count
from snapexposure.runtime.randomness import Rng, seed_from
from snapexposure.simulation.activity import draw_activity
from snapexposure.simulation.ratings import plant_ratings
from snapexposure.simulation.text import write_text
from snapexposure.simulation.wording import (
    draw_influencers,
    innovation_starts,
    plant_conventions,
    plant_innovations,
)
from snapexposure.simulation.world import PerConvention, World, per_convention

_BYTES_A_REVIEW = 1_200
_BYTES_AN_ID = 100


@dataclass(frozen=True, repr=False, eq=False)
class SimulatedReviews(Reviews):
    """Reviews from :func:`simulate_reviews`, with the truth that was planted in them.

    Examples
    --------
    >>> sx.simulate_reviews(500, n_conventions=2, innovations=0).truth.columns
    ['row', 'level', 'A:', 'cream']
    """

    truth: pl.DataFrame
    """In the order of :attr:`frame`: ``row``, ``level``, and whether the review uses each
    convention and each innovation."""
    settings: World
    """Every argument, with defaults filled in, and the seed."""
    innovation_starts: dict[str, datetime]
    """The time before which each innovation is never used."""
    influencers: tuple[str, ...]
    """The users who are copied more than others."""
    product_truth: pl.DataFrame
    """Columns ``product``, the rating that it was to ``gain`` from the first level to the last, and
    its ``drift`` from the first day to the last. Ratings are then cut to the range 1 to 5."""

    @property
    def conventions(self) -> tuple[str, ...]:
        """The terms in use throughout the log, ready for :func:`find_usage`."""
        return tuple(self.settings.base_rate)

    @property
    def innovations(self) -> tuple[str, ...]:
        """The terms that arrive part of the way through, earliest first."""
        return tuple(self.innovation_starts)

    def usage(self) -> Usage:
        """What :func:`find_usage` finds for :attr:`conventions`, without needing any text.

        Returns
        -------
        ~snapexposure.Usage
            Which review uses which planted convention.

        Examples
        --------
        >>> sx.simulate_reviews(500, n_conventions=2, text=False).usage().names
        ('A:', 'cream')
        """
        uses = (self.truth[name].to_numpy() for name in self.conventions)
        return Usage.of(self.log, as_conventions(self.conventions), uses, self.audit)

    def _rows(self, keep: np.ndarray) -> dict[str, Any]:
        return {**super()._rows(keep), "truth": self.truth.filter(keep)}

    def _title(self) -> str:
        return f"{len(self):,} simulated reviews (seed {self.settings.seed})"

    def _notes(self) -> list[str]:
        planted = (f"{name} {value:g}" for name, value in self.settings.contagion.items())
        return [
            f"Planted conventions and their contagion: {', '.join(planted)}",
            f"Planted innovations: {', '.join(self.innovations) or 'none'}",
        ]


def simulate_reviews(
    n_reviews: int = 20_000,
    *,
    n_users: int | None = None,
    n_products: int | None = None,
    user_spread: float = 1.3,
    product_spread: float = 1.0,
    growth: float = 0.0,
    active_share: float = 1.0,
    daily: bool = False,
    n_conventions: int = 6,
    base_rate: PerConvention = None,
    contagion: PerConvention = None,
    habit: float = 1.2,
    product_effect: float = 0.7,
    homophily: float = 0.0,
    cohort_turnover: float = 0.0,
    trend: float = 0.0,
    product_drift: float = 0.0,
    drift_days: float = 365.0,
    tasting_parties: float = 0.0,
    batch_effect: float = 0.0,
    influencers: int = 0,
    influence: float = 2.0,
    innovations: int = 4,
    levels: int = 5,
    taste_change: float = 1.0,
    rating_drift: float = 0.0,
    text: bool = True,
    rng: Rng = 0,
) -> SimulatedReviews:
    """Simulate ten years of reviews, with known causes behind their wording and ratings.

    A review uses a convention with log-odds ``logit(base_rate) + habit + product effect +
    contagion * product_exposure``, plus whichever confounders are switched on. Effects are
    standard deviations of log-odds unless they say otherwise.

    Parameters
    ----------
    n_reviews : int, default 20,000
        The number of reviews.
    n_users : int, optional
        Users to draw from; by default one for 20 reviews. Some may write nothing.
    n_products : int, optional
        Products to draw from; by default one for 40 reviews.
    user_spread : float, default 1.3
        Sigma of users' log-normal activity.
    product_spread : float, default 1
        Sigma of products' log-normal popularity.
    growth : float, default 0
        Each product's rate of reviews is multiplied by ``exp(growth)`` over the log.
    active_share : float, default 1
        The share of the log for which each user is active, from a random start. Below 1,
        beginners and experts write side by side, so experience can be told from the calendar.
    daily : bool, default False
        Round times down to the day. Reviews of one day do not see each other.
    n_conventions : int, default 6
        How many to plant of ``A:``, cream, grass, decent, stick, skunk, butter, ``S:``, ``T:`` and
        ``M:``, in that order.
    base_rate : float or dict, optional
        The chance of use when every effect is zero: one number, or a mapping by convention. By
        default from 0.03 to 0.15.
    contagion : float or dict, optional
        Log-odds per unit of ``product_exposure``: one number, or a mapping in which a missing
        convention has none. By default ``A:`` has 2, cream 1.2 and grass 0.8.
    habit : float, default 1.2
        Users' lasting liking for each convention.
    product_effect : float, default 0.7
        Products' lasting pull toward each convention.
    homophily : float, default 0
        How strongly users with like habits choose the same products; chance weighs 1.
    cohort_turnover : float, default 0
        How strongly they are active in the same years, on the same scale.
    trend : float, default 0
        The site-wide change in log-odds from the first review to the last.
    product_drift : float, default 0
        Each product's own wandering of wording, in calendar time.
    drift_days : float, default 365
        The days in which that wandering's correlation falls to 1/e.
    tasting_parties : float, default 0
        The share of reviews written by parties of four, who review one product within two days
        and share a liking.
    batch_effect : float, default 0
        A pull shared by runs of about five consecutive reviews of a product, however long they
        take.
    influencers : int, default 0
        How many users are copied more than others. Each is the author of a random review, so busy
        users are likelier.
    influence : float, default 2
        What an influencer's use adds to ``contagion``, for every convention.
    innovations : int, default 4
        How many terms, up to 12, arrive between 30% and 75% of the way through.
    levels : int, default 5
        Levels of experience behind the ratings.
    taste_change : float, default 1
        The standard deviation, over products, of the rating that each gains from the first level
        to the last. With 0, nobody's taste changes.
    rating_drift : float, default 0
        The same for the rating that each gains from the log's first day to its last, whoever
        rates it: a changed recipe, or a fashion.
    text : bool, default True
        Write text. Without it the rest of the log is the same, and
        :meth:`~snapexposure.simulation.SimulatedReviews.usage` still works.
    rng : int or numpy.random.Generator, default 0
        The same seed gives the same log.

    Returns
    -------
    ~snapexposure.simulation.SimulatedReviews
        Reviews, with the truth that was planted in them.

    Examples
    --------
    >>> reviews = sx.simulate_reviews(500, contagion={"cream": 1.0})
    >>> len(reviews), reviews.conventions[:3]
    (500, ('A:', 'cream', 'grass'))
    """
    require_count("n_reviews", n_reviews)
    world = World(
        n_reviews=n_reviews,
        n_users=max(n_reviews // 20, 1) if n_users is None else n_users,
        n_products=max(n_reviews // 40, 1) if n_products is None else n_products,
        user_spread=user_spread,
        product_spread=product_spread,
        growth=growth,
        active_share=active_share,
        daily=daily,
        base_rate=per_convention("base_rate", base_rate, n_conventions, low=1e-9, high=0.999),
        contagion=per_convention("contagion", contagion, n_conventions, low=-20, high=20),
        habit=habit,
        product_effect=product_effect,
        homophily=homophily,
        cohort_turnover=cohort_turnover,
        trend=trend,
        product_drift=product_drift,
        drift_days=drift_days,
        tasting_parties=tasting_parties,
        batch_effect=batch_effect,
        influencers=influencers,
        influence=influence,
        innovations=innovations,
        levels=levels,
        taste_change=taste_change,
        rating_drift=rating_drift,
        text=text,
        seed=seed_from(rng),
    )
    require_memory(
        _BYTES_A_REVIEW * n_reviews + _BYTES_AN_ID * (world.n_users + world.n_products),
        what="This simulation",
        way_out="Ask for fewer reviews, users or products.",
    )
    return _simulate(world)


def _simulate(world: World) -> SimulatedReviews:
    # A stream for each stage, so that changing one stage's settings leaves the others alone.
    for_activity, for_conventions, for_innovations, for_ratings, for_text, for_users = (
        np.random.default_rng(world.seed).spawn(6)
    )
    activity = draw_activity(world, for_activity)
    influencers = draw_influencers(activity, world, for_users)
    uses = {
        **plant_conventions(activity, world, influencers, for_conventions),
        **plant_innovations(activity, world, for_innovations),
    }
    elapsed = (activity.seconds - activity.seconds[0]) / max(np.ptp(activity.seconds), 1)
    rating, level, gain, slope = plant_ratings(
        activity.user,
        activity.product,
        levels=world.levels,
        taste_change=world.taste_change,
        drift=world.rating_drift * (elapsed - 0.5),
        rng=for_ratings,
    )
    columns = {
        "user": _ids("user", activity.user),
        "product": _ids("product", activity.product),
        "time": pl.Series(activity.seconds * 10**9).cast(pl.Datetime("ns", "UTC")),
        "rating": pl.Series(rating),
    }
    if world.text:
        columns["text"] = write_text(activity, uses, rating, for_text)
    reviews = read_reviews(pl.DataFrame(columns), progress=False)
    truth = pl.DataFrame({"row": np.arange(world.n_reviews), "level": level, **uses})
    frame, names = reviews.frame, tuple(f"user{code}" for code in influencers)
    starts = {name: frame["time"][position] for name, position in innovation_starts(world).items()}
    ids = _ids("product", np.arange(len(gain)))
    products = pl.DataFrame({"product": ids, "gain": gain, "drift": world.rating_drift * slope})
    return SimulatedReviews(
        frame, reviews.audit, truth[frame["row"]], world, starts, names, products
    )


def _ids(prefix: str, codes: np.ndarray) -> pl.Series:
    return (prefix + pl.int_range(codes.max() + 1, eager=True).cast(pl.String)).gather(codes)
