"""The closeness and the direction test, as sums over one subgroup's reviews."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from snapexposure.influence.contrast import PairBlock, page_contrast
from snapexposure.influence.estimate import Evidence, weigh
from snapexposure.influence.pages import Pages, full_page_shares
from snapexposure.influence.pairs import Pairs
from snapexposure.influence.residuals import Fit, Residuals, levelled

_MOST_FLATTENING = 1.5


class Wording(NamedTuple):
    """What both tests need of one convention, page by page."""

    fit: Fit
    exposure: np.ndarray
    """How far use on the review's page is above what strangers would have written."""
    lean: np.ndarray
    """How far the habits of those who wrote just before exceed those of the next to write."""

    @classmethod
    def of(cls, fit: Fit, pages: Pages) -> Wording:
        lean = pages.past_less_future(pages.centred(fit.habit))
        return cls(fit, pages.exposure(fit.uses - fit.stranger), lean)


class Outcomes:
    """The reviews of one subgroup, with their pairs."""

    def __init__(self, pages: Pages, counted: np.ndarray, reach: int) -> None:
        self.pages, self.pairs = pages, Pairs(pages, counted, reach)
        self.at, self._reach = self.pairs.counted, reach
        self._product_start = np.flatnonzero(np.diff(pages.product[self.at], prepend=-1))

        # The quicker half of the reviews that follow another, for _flattening.
        group, groups = pages.group[self.at], pages.groups
        follows = np.flatnonzero(group > groups.first_of_owner[groups.owner[group]])
        time = groups.time.view(np.uint64)
        gap = time[group[follows]] - time[group[follows] - 1]
        self._quick = follows[gap <= np.median(gap)] if len(gap) else follows
        self._quick_previous = group[self._quick] - 1
        self._quick_share = pages.top_share[group[self._quick]]

    def contrast(self) -> np.ndarray:
        """For each pair, what is left of the earlier review's share of the later one's exposure."""
        shares = full_page_shares(self.pages.rule, self._reach)
        weight = np.r_[0, shares / shares[0]]
        contrast = np.empty(len(self.pairs), np.float32)

        def fill(block: PairBlock) -> None:
            share = weight[block.distance] * block.top_share
            contrast[block.at] = page_contrast(block, share, block.n_pairs)

        list(self.pairs.map_blocks(fill))
        return contrast

    def residuals(self, fit: Fit | Residuals) -> tuple[np.ndarray, np.ndarray]:
        """The counted reviews' residuals and variances, around the subgroup's own rate."""
        if isinstance(self.at, slice):
            return fit.residual, fit.variance
        uses = fit.uses[self.at]
        return Residuals.of(uses, levelled(fit.chance[self.at], int(np.count_nonzero(uses))))[2:]

    def evidence(self, wording: Wording, contrast: np.ndarray) -> tuple[Evidence, Evidence, float]:
        """The evidence of closeness and of direction, and the lift that an effect of 1 gives."""
        fit = wording.fit
        residual, variance = self.residuals(fit)
        pushed = variance * wording.exposure[self.at]
        nearby = self.pairs.weighted_sums(contrast, fit.residual)
        spread = self.pairs.weighted_sums(contrast, fit.variance, power=2)
        lean = wording.lean[self.at]
        closeness, direction = (
            weigh(
                self._by_product(signal * residual),
                self._by_product(noise * variance),
                self._by_product(signal * pushed),
            )
            for signal, noise in [(nearby, spread), (lean, lean * lean)]
        )
        flatter = self._flattening(fit, residual, variance, closeness)
        return (
            closeness._replace(response=closeness.response / flatter),
            direction._replace(response=direction.response / flatter),
            float(full_page_shares(self.pages.rule, 1)[0] * variance.mean()) / flatter,
        )

    def _flattening(
        self, fit: Fit, residual: np.ndarray, variance: np.ndarray, closeness: Evidence
    ) -> float:
        """How much less than their variance says reviews respond, as their true chances vary.

        They vary by what is unknown of the user, and by drift: the likeness of quick successors
        that contagion does not explain.
        """
        previous, drift = self._quick_previous, 0.0
        both = variance[self._quick] * self.pages.totals(fit.variance)[previous]
        if closeness.is_usable and both.any():
            alike = residual[self._quick] @ self.pages.totals(fit.residual)[previous]
            effect = closeness.score / closeness.response
            drift = max((alike - effect * (both @ self._quick_share)) / both.sum(), 0)
        unknown = variance * (fit.doubt[self.at] + drift)
        return min(1 + float(variance @ unknown / variance.sum()), _MOST_FLATTENING)

    def _by_product(self, values: np.ndarray) -> np.ndarray:
        return np.add.reduceat(values, self._product_start)
