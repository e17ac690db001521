"""Both tests of one outcome in one subgroup, with the work that outcomes share done once."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from snapexposure.influence.association.form import Association, association_for
from snapexposure.influence.inference.clusters import default_clusters
from snapexposure.influence.inference.evidence import Evidence, weigh
from snapexposure.influence.null_model.copies import Copies
from snapexposure.influence.null_model.logistic import ChanceFit
from snapexposure.influence.null_model.model import NoContagionModel
from snapexposure.influence.null_model.residuals import Fit, Residuals, ScoreTerms, index_of
from snapexposure.influence.peers import Peers, why_no_instrument
from snapexposure.influence.regression.estimator import fit_columns
from snapexposure.influence.regression.habits import Habits
from snapexposure.influence.regression.instrument import HabitGap, Recentring, has_turnover
from snapexposure.influence.regression.model import ExposureTerm, Regression
from snapexposure.influence.regression.variables import Variables
from snapexposure.runtime.compiling import kernel
from snapexposure.runtime.threads import stop_if_cancelled

_PRODUCT_PRIOR = 10  # In reviews.


class Measure(NamedTuple):
    """One outcome in one subgroup."""

    uses: int = 0
    reason: str | None = None
    """Why it is not tested."""
    association: Evidence | None = None
    effect: Evidence | None = None
    method: str | None = None
    """The form of the association."""
    unit_lift: float = 0.0
    """The probability that a use in the nearest review adds, at an effect of 1."""
    left_out: tuple[str, ...] = ()
    """The controls that were not used, because they are the outcome or all but determine it."""


class Subgroup:
    """The reviews whose outcomes count together, with their clusters."""

    def __init__(self, peers: Peers, counted: np.ndarray) -> None:
        stop_if_cancelled()
        self.counted, self.at = counted, index_of(counted)
        self.clusters = default_clusters([peers], counted)
        self.has_instrument = not why_no_instrument(peers.graph) and has_turnover(peers, counted)
        self._peers, self._cluster = peers, self.clusters.of_review[self.at]

    def association(self) -> Association:
        """The form of the test of association that suits these reviews, made anew."""
        return association_for(self._peers, self.counted)

    def usual_terms(self, fit: Fit, exposure: np.ndarray) -> ScoreTerms:
        """The residuals and their derivative, with the exposure itself as the signal."""
        residuals, exposure = fit.residuals(self.at), exposure[self.at]
        return ScoreTerms(exposure, residuals, fit.derivative(exposure, residuals))

    def evidence(self, terms: ScoreTerms) -> Evidence:
        sums = np.zeros((self.clusters.size, 3))
        signal, derivative = (np.asarray(one, float) for one in (terms.signal, terms.derivative))
        _add_by_cluster(self._cluster, signal, terms.residuals, derivative, sums)
        return weigh(*sums.T)

    def instrument(self, gap: HabitGap) -> np.ndarray:
        """0 for a review with no edge."""
        is_exposed = self._peers.before.has_edge[self.at]
        instrument = np.zeros(len(is_exposed))
        instrument[is_exposed] = self._recentring.of(gap.value)
        return instrument

    @cached_property
    def top_share(self) -> float:
        return self._peers.typical(self._peers.before.top_share, self.counted)

    @cached_property
    def follows_quickly(self) -> np.ndarray:
        """1 for the half of the exposed reviews whose neighbours are most recent, and else 0."""
        gap, has_edge = self._peers.gap[self.at].round(), self._peers.before.has_edge[self.at]
        longest = np.median(gap[has_edge]) if has_edge.any() else 0
        return (has_edge & (gap <= longest)).astype(np.float32)

    @cached_property
    def _recentring(self) -> Recentring:
        rows = np.flatnonzero(self.counted & self._peers.before.has_edge)
        return Recentring(self._peers.owner, rows, self._peers.after.has_edge)


class AssociationNull(NamedTuple):
    """What the tests of association share among outcomes. It is over a third of their memory."""

    model: NoContagionModel
    forms: Mapping[Subgroup, Association]

    @classmethod
    def of(
        cls, model: Callable[[], NoContagionModel], subgroups: Iterable[Subgroup]
    ) -> AssociationNull:
        forms = {subgroup: subgroup.association() for subgroup in subgroups}
        return cls(model(), forms)


class ConventionTests:
    """A convention's effect is in log-odds: the instrument's score, over its derivative."""

    def __init__(self, peers: Peers, null: AssociationNull) -> None:
        self._peers = peers
        self._model, self._forms = null
        self._visits = None if peers.on_pages else _visits(peers)

    def measures(self, uses: np.ndarray, subgroups: Sequence[Subgroup]) -> list[Measure]:
        left_out = self._model.makers(uses)
        fit = self._model.fit(uses, left_out)
        assert isinstance(fit, ChanceFit)
        exposure = self._exposure(fit)
        is_instrumented = any(subgroup.has_instrument for subgroup in subgroups)
        gap = HabitGap.of(self._peers, self._habit(fit)) if is_instrumented else None
        measures = (self._measure(fit, exposure, gap, subgroup) for subgroup in subgroups)
        return [measure._replace(left_out=left_out) for measure in measures]

    def _measure(
        self, fit: ChanceFit, exposure: np.ndarray, gap: HabitGap | None, subgroup: Subgroup
    ) -> Measure:
        stop_if_cancelled()
        usual, form = subgroup.usual_terms(fit, exposure), self._forms[subgroup]
        association = subgroup.evidence(form.terms(fit, usual))
        effect = Evidence.none(subgroup.clusters.size)
        if gap is not None and subgroup.has_instrument:
            effect = subgroup.evidence(usual._replace(signal=subgroup.instrument(gap)))
        best = effect if effect.is_usable else association
        drift = _drift(usual, subgroup.follows_quickly, best.estimate) if best.is_usable else 0.0
        flatter = fit.flattening(subgroup.at, usual.residuals, drift)
        return Measure(
            association=association.flattened(flatter),
            effect=effect.flattened(flatter),
            method=form.method,
            unit_lift=subgroup.top_share * float(usual.residuals.variance.mean()) / flatter,
        )

    def _exposure(self, fit: ChanceFit) -> np.ndarray:
        """The neighbours' uses, less what the review's own product and period explain."""
        neighbours = self._peers.before
        if self._peers.on_pages:
            return neighbours.sums(fit.excess)
        centred = fit.uses - fit.uses.mean()
        return neighbours.sums(centred) - neighbours.same_page_share * (centred - fit.excess)

    def _habit(self, fit: ChanceFit) -> np.ndarray:
        """A word is copied whatever put it there, so a friend's product matters too."""
        if self._visits is None:
            return fit.habit
        product, visit, n_others = self._visits
        left = fit.uses - fit.habit
        left -= left.mean()
        return fit.habit + (_totals(left, product) - _totals(left, visit)) / (
            n_others + _PRODUCT_PRIOR
        )


def _visits(peers: Peers) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each review's product, a code for that and its user, and others' reviews of it."""
    product = peers.log.product.take(peers.members)
    _, visit = np.unique(product.astype(np.int64) << 32 | peers.owner, return_inverse=True)
    return product, visit, np.bincount(product)[product] - np.bincount(visit)[visit]


class NumberTests:
    """A number's effect is the peer-effects regression's."""

    def __init__(
        self,
        peers: Peers,
        null: Callable[[], AssociationNull],
        copies: Copies,
        controls: Sequence[str],
    ) -> None:
        self._peers, self._null, self._controls = peers, null, controls
        self._variables = Variables(peers.log)
        self._habits = Habits(peers.log, copies)

    def measures(self, numbers: np.ndarray, subgroups: Sequence[Subgroup]) -> list[Measure]:
        measures = self._associations(numbers, subgroups)
        controls = [name for name in self._controls if name not in measures[0].left_out]
        effects = self._effects(numbers.take(self._peers.members), controls, subgroups)
        return [measure._replace(effect=effect) for measure, effect in zip(measures, effects)]

    def _associations(self, numbers: np.ndarray, subgroups: Sequence[Subgroup]) -> list[Measure]:
        model, forms = self._null()
        left_out = model.makers(numbers)
        fit = model.fit(numbers, left_out)
        exposure = fit.absorbing(self._peers.before.sums(fit.excess))

        def measure(subgroup: Subgroup) -> Measure:
            form = forms[subgroup]
            association = subgroup.evidence(form.terms(fit, subgroup.usual_terms(fit, exposure)))
            return Measure(association=association, method=form.method, left_out=left_out)

        return list(map(measure, subgroups))

    def _effects(
        self, numbers: np.ndarray, controls: Sequence[str], subgroups: Sequence[Subgroup]
    ) -> list[Evidence]:
        if not any(subgroup.has_instrument for subgroup in subgroups):
            return [Evidence.none(one.clusters.size) for one in subgroups]
        regression = Regression.of(
            self._variables, [ExposureTerm(self._peers)], self._habits, controls=controls
        )
        columns = regression.columns(numbers)

        def effect(subgroup: Subgroup) -> Evidence:
            stop_if_cancelled()
            counted, clusters = subgroup.counted, subgroup.clusters
            fit = fit_columns(columns, counted, clusters, instrumented=subgroup.has_instrument)
            if fit.instrumented is None:
                return Evidence.none(clusters.size)
            return Evidence.of(fit.instrumented[0], fit.variance)

        return list(map(effect, subgroups))


def _drift(usual: ScoreTerms, chosen: np.ndarray, effect: float) -> float:
    """The variance, in log-odds, of what close neighbours share beyond what the effect explains."""
    (residual, variance), exposure = usual.residuals, usual.signal * chosen
    alike = exposure @ residual - effect * (exposure @ usual.derivative)
    return max(float(alike / (variance.mean() * (variance @ chosen))), 0)


def _totals(values: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """For each review, the sum over those with its code."""
    return np.bincount(codes, values).take(codes)


@kernel()
def _add_by_cluster(
    cluster: np.ndarray,
    signal: np.ndarray,
    residuals: Residuals,
    derivative: np.ndarray,
    sums: np.ndarray,
) -> None:
    """A cluster's reviews mostly come in a run, which is quicker to add up apart."""
    score = information = first_stage = 0.0
    for review in range(len(cluster)):
        score += signal[review] * residuals.residual[review]
        information += signal[review] ** 2 * residuals.variance[review]
        first_stage += signal[review] * derivative[review]
        if review + 1 == len(cluster) or cluster[review + 1] != cluster[review]:
            sums[cluster[review], 0] += score
            sums[cluster[review], 1] += information
            sums[cluster[review], 2] += first_stage
            score = information = first_stage = 0.0
