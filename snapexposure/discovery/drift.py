"""Terms whose rate rose or fell over the whole log, however slowly."""

from __future__ import annotations

from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from snapexposure.data.timeline import periods, time_rank
from snapexposure.discovery.corpus import Corpus
from snapexposure.discovery.sides import Sides
from snapexposure.discovery.trend import CLEAR, MIN_SCORE, MINORITY, Change, Uptake

_LENGTH_KNOTS = 6
_STEP_PERIODS = 5
_LARGEST_VOICE = 0.005  # Of the log.
_NOTHING = 1e-9


class Drift:
    """A straight line through a term's use over time, among reviews of equal length.

    Time is the share of reviews that came earlier, turned round if ``direction`` is -1. Prolific
    users' reviews are weighted down, or a few of them would decide both the line and its error.
    """

    def __init__(self, corpus: Corpus, direction: int) -> None:
        self._corpus, self._direction = corpus, direction
        self._time = direction * time_rank(corpus.log.time) / len(corpus)
        self._lengths = _spline(np.log(corpus.log.length))
        self._written = np.bincount(corpus.author).clip(1)
        self._voice = np.minimum(_LARGEST_VOICE * len(corpus) / self._written, 1)[corpus.author]
        self._site = _Slope(self._time, self._lengths, self._voice)
        self._owners = [_members(owner) for owner in (corpus.author, corpus.log.product)]

    def screen(self, uses: csr_array) -> tuple[np.ndarray, np.ndarray]:
        score, since = np.zeros(uses.shape[0]), np.zeros(uses.shape[0], int)
        uses = uses.astype(float)
        slope, n_uses = uses @ self._site.weight, np.diff(uses.indptr)
        # A term that gains only against shrinking reviews has not become commoner.
        moved = (slope > 0) & (uses @ (self._time - self._time.mean()) > 0)
        by_chance = n_uses * (1 - n_uses / len(self._corpus)) * np.mean(self._site.weight**2)
        rows = np.flatnonzero(moved & (slope**2 > 2 * MIN_SCORE * by_chance))
        if len(rows):
            clustered = [clusters.variance(uses[rows]) for clusters in self._site_clusters]
            variance = np.max([by_chance[rows], *clustered], axis=0)
            score[rows] = slope[rows] ** 2 / variance.clip(_NOTHING**2) / 2
        return score, since

    def uptake(self, used: np.ndarray) -> Uptake:
        """The same line within each user's own reviews."""
        if not self._within.weight.any():
            return Uptake(0.0, False)
        uses = np.zeros(len(self._corpus))
        uses[used] = 1
        site, own = (line.weight[used].sum() for line in (self._site, self._within))
        moves = self._within.residuals(self._centred(uses)) * self._within.weight
        variance = max(np.sum((owners.T @ moves) ** 2) for owners in self._owners)
        evidence = max(own, 0) ** 2 / max(variance, _NOTHING**2) / 2
        if evidence < CLEAR:  # They may have changed all at once, which a line fits badly.
            steps = [sides.evidence(used) - np.log(len(self._steps)) for sides in self._steps]
            evidence = max([evidence, *steps])
        # Few returning users may all have missed a rare term by chance.
        variance = max(variance, uses.var() * np.sum(self._within.weight**2))
        is_less = site - own > np.sqrt(2 * CLEAR * variance)
        return Uptake(evidence, is_less and own < MINORITY * site)

    def change(self, used: np.ndarray) -> Change:
        corpus = self._corpus
        site, own = (line.weight[used].sum() for line in (self._site, self._within))
        is_known = site > 0 and self._within.weight.any()
        opening = max(np.count_nonzero(used < corpus.n_opening), 1) / corpus.n_opening
        closing = np.count_nonzero(used >= corpus.first_closing) / (
            len(corpus) - corpus.first_closing
        )
        share = float(np.clip(own / site, 0, 1)) if is_known else None
        return Change(corpus.first_closing, False, closing / opening, share)

    @cached_property
    def _site_clusters(self) -> list[_Clusters]:
        return [_Clusters(self._site, owners) for owners in self._owners]

    @cached_property
    def _steps(self) -> list[Sides]:
        starts = np.flatnonzero(np.diff(periods(self._corpus.log.time, _STEP_PERIODS))) + 1
        return [Sides(self._corpus, start, self._direction) for start in starts]

    @cached_property
    def _within(self) -> _Slope:
        lengths = np.column_stack([self._centred(column) for column in self._lengths.T])
        return _Slope(self._centred(self._time), lengths, self._voice)

    def _centred(self, values: np.ndarray) -> np.ndarray:
        """Each review's value less its user's mean."""
        author = self._corpus.author
        return values - (np.bincount(author, values) / self._written)[author]


class _Slope:
    """Weighted least squares on time and controls. A slope is ``outcome @ weight``."""

    def __init__(self, time: np.ndarray, controls: np.ndarray, voice: np.ndarray) -> None:
        spread, axes = np.linalg.eigh((controls.T * voice) @ controls)
        real = spread > _NOTHING * voice.sum()
        controls = controls @ (axes[:, real] / np.sqrt(spread[real]))
        free = time - controls @ ((voice * time) @ controls)
        size = voice @ free**2
        scale = size**-0.5 if size > _NOTHING else 0.0
        self.weight = voice * free * scale**2
        self.basis = np.column_stack([controls, free * scale])  # Orthonormal under the weights.
        self.projection = self.basis * voice[:, None]

    def residuals(self, outcome: np.ndarray) -> np.ndarray:
        return outcome - self.basis @ (outcome @ self.projection)


class _Clusters:
    """The slope's cluster-robust variance for many sparse outcomes, with no dense residuals."""

    def __init__(self, line: _Slope, members: csr_array) -> None:
        self._projection = line.projection
        self._weights = csr_array(members * line.weight[:, None])
        self._fitted = self._weights.T @ line.basis
        self._gram = self._fitted.T @ self._fitted

    def variance(self, uses: csr_array) -> np.ndarray:
        sums, fit = uses @ self._weights, uses @ self._projection
        cross = fit @ self._gram - 2 * (sums @ self._fitted)
        sums.data **= 2
        return sums @ np.ones(sums.shape[1]) + (cross * fit).sum(axis=1)


def _members(owner: np.ndarray) -> csr_array:
    """A row for each review, with a 1 in its owner's column."""
    return csr_array((np.ones(len(owner)), owner, np.arange(len(owner) + 1, dtype=np.int32)))


def _spline(values: np.ndarray) -> np.ndarray:
    """Columns whose sums are the broken lines with knots at quantiles of ``values``."""
    knots = np.unique(np.quantile(values, np.linspace(0, 1, _LENGTH_KNOTS)))
    return np.column_stack([np.interp(values, knots, peak) for peak in np.eye(len(knots))])
