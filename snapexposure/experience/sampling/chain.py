"""The sampler's state, and one sweep through it."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from snapexposure.data.timeline import simultaneous_groups, stable_order
from snapexposure.experience.calendar import DAY, ages, knots_at
from snapexposure.experience.clocks import Clocks
from snapexposure.experience.ratings import Ratings
from snapexposure.experience.sampling.kernels import Errors, LevelTerms, Normal
from snapexposure.experience.sampling.paths import Paths
from snapexposure.experience.sampling.priors import Prior, Walk, draw_variance, stretch
from snapexposure.experience.sampling.regressions import Columns, Regressions
from snapexposure.experience.settings import Penalties
from snapexposure.runtime.threads import Threads

SITE_KNOTS, AGE_KNOTS = 20, 8
FEWEST_PRODUCT_KNOTS, MOST_PRODUCT_KNOTS = 4, 12
LEARNED_DEFAULTS = Penalties(pull=3, climb=0)
_SITE_STEP_VARIANCE = 0.003
_SITE_EVERY, _LEVELS_EVERY = 3, 2  # Once settled, these two need drawing less often.
_LARGE_GAINS = 0.1  # Their variance, as a share of the noise's.
_NOISE_PRIOR_RATINGS = 10  # A user's own noise counts for half once they have this many ratings.


class Chain:
    """The latest draw of every unknown. Arrays with a value for each rating are grouped by user."""

    def __init__(
        self,
        ratings: Ratings,
        clocks: Clocks,
        levels: int,
        factors: int,
        penalties: Penalties | None,
        rng: np.random.Generator,
        threads: Threads,
        on_sweep: Callable[[], object],
    ) -> None:
        self._clocks, self._levels = clocks, levels
        self._rng, self._threads, self._on_sweep = rng, threads, on_sweep
        self.paths: Paths | None = None
        self.errors: list[float] = []
        self.penalties = penalties or LEARNED_DEFAULTS
        by_user, by_product = ratings.by_user, ratings.by_product
        user, product, time = (
            ratings.user[by_user.position],
            by_user.partner,
            ratings.time[by_user.position],
        )
        self._by_product = stable_order(product).astype(np.intp)
        self.residual = by_user.rating.copy()
        self.noise = 0.5
        """The variance of a typical user's errors."""
        self._weight = np.full(len(ratings), 1 / self.noise)
        self.level = np.repeat(clocks.uniform_path(levels), clocks.size).astype(np.uint8)

        self.joined = time[by_user.start[:-1]]
        self.launch = ratings.time[by_product.position[by_product.start[:-1]]]
        age = ages(time, self.launch[product])
        detail = round(np.sqrt(len(ratings) / ratings.n_products))
        self.product_knots = knots_at(
            time, min(max(detail, FEWEST_PRODUCT_KNOTS), MOST_PRODUCT_KNOTS)
        )
        self.site_knots, self.age_knots = knots_at(time, SITE_KNOTS), knots_at(age, AGE_KNOTS)

        by_level = {"levels": Columns.levels(levels)} if levels > 1 else {}
        own_calendar = {"calendar": Columns.curve(time[self._by_product], self.product_knots)}
        self.users = Regressions(by_user.start, product, 1 + factors, by_level)
        self.products = Regressions(
            by_product.start, user[self._by_product], 1 + factors, own_calendar | by_level
        )
        held = _held_penalties(penalties)
        self.user_prior = Prior(self.users, _traits(user, product, time), held[0])
        self.product_prior = Prior(self.products, _traits(product, user, time), held[1])
        site_groups = {
            "calendar": Columns.curve(time, self.site_knots),
            "age": Columns.curve(age, self.age_knots),
            "user traits": _trait_columns(self.user_prior.traits, user),
            "product traits": _trait_columns(self.product_prior.traits, product),
        }
        whole = np.array([0, len(ratings)], np.int32)
        self.site = Regressions(whole, np.zeros_like(user), 1, site_groups | by_level)
        self._has_factors = self._handed = False
        # Only those who stay reach the high levels. Starting one factor at each user's mean level
        # keeps their lasting tastes from passing for acquired ones. The control starts alike, or
        # the start alone would favour levels.
        fifth = np.repeat(clocks.uniform_path(5), clocks.size)
        usual = np.bincount(user, fifth) / np.diff(by_user.start) - fifth.mean()
        self._first_factors = np.outer(4 * usual / 5, np.arange(factors) == 0)

        self.days = simultaneous_groups(ratings.user, ratings.time // DAY)
        self._day = self.days.of_review[by_user.position].astype(np.intp)
        self._day_draw, self.day_mean = np.zeros((2, len(self.days.owner)))
        self._day_variance = 0.02

    def run(
        self,
        sweeps: int,
        *,
        handing: bool = False,
        settled: bool = False,
        favoured: str | None = None,
    ) -> bool:
        """Redraw everything so many times. Returns whether gains were handed over the last time.

        ``favoured`` names a curve of the products, ``"levels"`` or ``"calendar"``, to keep alive.
        """
        for sweep in range(len(self.errors), len(self.errors) + sweeps):
            self._handed = handing and self._hand_gains_to_levels()
            if self.paths and (not settled or sweep % _LEVELS_EVERY == 0):
                self._draw_levels(self.paths)
            if sweep < _SITE_EVERY or sweep % _SITE_EVERY == 0:
                self._draw_site()
            self._draw_users()
            if favoured:
                self.product_prior.favour(favoured)
            self._draw_products()
            self._draw_days()
            self._weigh_ratings()
            self.errors.append(self.noise)
            self._on_sweep()
        return self._handed

    def start_learning_levels(self) -> None:
        self.paths = Paths(self._clocks, self._levels, self.penalties, self.noise)

    def start_factors(self) -> None:
        """Until now users' factors were held, and their draws were of no account."""
        self.users.draw[:, 1 : self.users.width] = self._first_factors
        self.user_prior.centre[:, 1:] = self._first_factors
        self._has_factors = True

    def _draw_site(self) -> None:
        """The terms that all ratings share, and how biases depend on their owners' traits."""
        site = self.site
        site.set_levels(self.level)
        errors = Errors(self._weight, self.residual)
        site.redraw(np.ones((1, 1)), errors, self._site_prior(), self._rng, self._threads)
        # What traits explain moves into the biases, so that a prediction needs no traits.
        for name, owners in self._priors_by_traits.items():
            owners.add_to_slopes(site.draw[0, site.groups[name]])
            site.draw[0, site.groups[name]] = 0

    def _site_prior(self) -> Normal:
        site = self.site
        precision, score = np.eye(site.draw.shape[1]), np.zeros_like(site.draw)
        step_variances = dict.fromkeys(("calendar", "age"), _SITE_STEP_VARIANCE)
        step_variances["levels"] = self.noise / self.penalties.offset_smoothing
        for name, group in site.groups.items():
            if name in step_variances:
                evenly = np.arange(group.stop - group.start)
                precision[group, group] = Walk.plain(evenly, step_variances[name]).precision()
            else:
                # What is drawn is a change to the slopes, so its prior is centred on undoing them.
                # Traits that duplicate each other would otherwise wander apart without bound.
                owners = self._priors_by_traits[name]
                precision[group, group] *= owners.slope_precision
                score[0, group] = -owners.slope_precision * owners.bias_slopes
        return Normal(precision, score)

    @property
    def _priors_by_traits(self) -> dict[str, Prior]:
        return {"user traits": self.user_prior, "product traits": self.product_prior}

    def _draw_users(self) -> None:
        self.users.set_levels(self.level)
        self._draw_owners(self.user_prior, self.products, self._weight, self.residual)

    def _draw_products(self) -> None:
        order = self._by_product
        self.products.set_levels(self.level[order])
        residual = self.residual[order]
        self._draw_owners(self.product_prior, self.users, self._weight[order], residual)
        self.residual[order] = residual

    def _draw_days(self) -> None:
        """The term that one user's ratings of one day share."""
        day, weight, rng = self._day, self._weight, self._rng
        total = np.bincount(day, weight)
        precision = total + 1 / self._day_variance
        self.day_mean = (
            np.bincount(day, weight * self.residual) + total * self._day_draw
        ) / precision
        drawn = self.day_mean + rng.standard_normal(len(total)) / np.sqrt(precision)
        self.residual -= (drawn - self._day_draw)[day]
        self._day_draw = drawn * stretch(drawn[day], weight, self.residual, rng)
        self._day_variance = draw_variance(self._day_draw, rng)

    def _weigh_ratings(self) -> None:
        """Trust a rating by how well its user's other ratings are fitted.

        Its own error is left out, or skewed ratings would be fitted at their mode, not their mean.
        """
        squares, start = self.residual**2, self.users.start
        self.noise = float((squares.sum() + 0.1) / (len(squares) + 0.1))
        count, prior = np.diff(start), _NOISE_PRIOR_RATINGS
        total = np.add.reduceat(squares, start[:-1]) + prior * self.noise
        self._weight = np.repeat(count - 1 + prior, count) / (np.repeat(total, count) - squares)
        self._weight *= (len(squares) + 1) / (self._weight @ squares + 1)

    def _draw_levels(self, paths: Paths) -> None:
        site, users, products = (
            terms.draw[:, terms.groups["levels"]]
            for terms in (self.site, self.users, self.products)
        )
        terms = LevelTerms(users + site, products.copy(), self.users.partner)
        errors = Errors(self._weight, self.residual)
        paths.redraw(self.level, terms, errors, self._rng, self._threads)

    def gains(self, *, drawn: bool = True) -> np.ndarray:
        """What each product's own term gains from the first level to the last."""
        products = self.products
        if self._levels == 1:
            return np.zeros(len(products.draw))
        by_level = (products.draw if drawn else products.mean)[:, products.groups["levels"]]
        return by_level[:, -1] - by_level[:, 0]

    def _hand_gains_to_levels(self) -> bool:
        """If the products' gains are large, take whatever looks like them out of the factors.

        A factor can pass for a user's level, and would hold them at the wrong one for good. Beside
        a drift of each product, it can even explain all that steady experience does.
        """
        users, products, width = self.users, self.products, self.users.width
        count, gain = np.diff(products.start), self.gains(drawn=False)
        gain -= np.average(gain, weights=count)
        if np.average(gain**2, weights=count) < _LARGE_GAINS * self.noise:
            return False
        alike = (count * gain) @ products.draw[:, 1:width] / ((count * gain) @ gain)
        products.draw[:, 1:width] -= np.outer(gain, alike)
        of_user = users.draw[:, 1:width] @ alike
        self.residual += np.repeat(of_user, np.diff(users.start)) * gain[users.partner]
        return True

    def _draw_owners(
        self, prior: Prior, partners: Regressions, weight: np.ndarray, residual: np.ndarray
    ) -> None:
        normal = prior.normal(self.noise)
        factors = partners.draw[:, : partners.width].copy()
        factors[:, 0] = 1
        if not self._has_factors:
            factors[:, 1:] = self._first_factors if partners is self.users else 0
        prior.terms.redraw(factors, Errors(weight, residual), normal, self._rng, self._threads)
        # Factors that are cut back at every sweep would be stretched without end.
        prior.rescale(weight, residual, self._rng, factors=self._has_factors and not self._handed)
        prior.redraw(self._rng)


def _held_penalties(given: Penalties | None) -> list[dict[str, float]]:
    """For users, and then for products."""
    if given is None:
        return [{}, {}]
    return [
        {"bias": given.user_ridge, "factors": given.factor_ridge, "levels": given.user_smoothing},
        {
            "bias": given.product_ridge,
            "factors": given.factor_ridge,
            "levels": given.product_smoothing,
        },
    ]


def _traits(owner: np.ndarray, partner: np.ndarray, time: np.ndarray) -> np.ndarray:
    """For each owner: 1, then standardised, how busy it is, how busy its partners are, and when."""
    count = np.bincount(owner)
    busy = np.log(count)
    partner_busy = np.log(np.bincount(partner))[partner]
    partners_busy = np.bincount(owner, partner_busy - partner_busy.mean()) / count
    # With one rating, this would only repeat the partner's own trait and take half its credit.
    partners_busy *= 1 - 1 / count
    when = np.bincount(owner, time / DAY) / count
    traits = np.column_stack([busy, busy**2, partners_busy, when])
    traits = (traits - traits.mean(axis=0)) / (traits.std(axis=0) + 1e-6)
    return np.column_stack([np.ones(len(count)), traits])


def _trait_columns(traits: np.ndarray, owner: np.ndarray) -> Columns:
    loads = [trait.astype(np.float32)[owner] for trait in traits.T[1:]]
    return Columns(np.arange(len(loads)), range(len(loads)), loads)
