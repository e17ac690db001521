"""The pooled closeness effect, with a free weight for each position on the page."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from snapexposure.influence.chances import with_page_chances
from snapexposure.influence.checks import Outcomes
from snapexposure.influence.contrast import PairBlock, page_contrast
from snapexposure.influence.estimate import Evidence, weigh
from snapexposure.influence.pages import Pages, full_page_shares
from snapexposure.influence.residuals import Residuals
from snapexposure.influence.study import Study
from snapexposure.runtime.progress import progress_bar

MAX_POSITIONS = 25
_RIDGE = 1e-9  # Positions that cannot be told apart then get very wide intervals.
_SCHEMA = {
    **dict.fromkeys(["group", "position"], pl.Int64),
    **dict.fromkeys(["effect", "low", "high", "expected"], pl.Float64),
}


def position_curve(
    study: Study,
    pools: Sequence[tuple[tuple[str, ...], Evidence | None]],
    positions: int,
    confidence: float,
    progress: bool,
) -> pl.DataFrame:
    """A row for each subgroup and position, from each one's conventions and pooled evidence."""
    rows: list[list[Any]] = [
        [group, position + 1, None, None, None, None]
        for group in range(len(pools))
        for position in range(positions)
    ]
    if any(names for names, _ in pools):
        for group, sums in _pair_sums(study, pools, positions, progress).items():
            pooled = pools[group][1]
            assert pooled is not None
            for at, evidence in enumerate(sums.by_position(pooled)):
                expected = sums.shares[at] * pooled.score / pooled.response
                rows[group * positions + at][2:] = *evidence.interval(confidence), expected
    return pl.DataFrame(rows, _SCHEMA, orient="row")


class _PairSums:
    """For each pair, the products of its residuals and of its variances, over conventions."""

    def __init__(self, outcomes: Outcomes, pooled: Evidence, positions: int) -> None:
        self._outcomes, self.shares = outcomes, full_page_shares(outcomes.pages.rule, positions)
        self._alike, self._variance = np.zeros((2, len(outcomes.pairs)), np.float32)
        product = outcomes.pages.product[outcomes.at]
        self._products, self._product_of = np.unique(product, return_inverse=True)
        self._weight = pooled.weighted / np.where(pooled.information, pooled.information, 1)

    def add(self, fit: Residuals) -> None:
        pairs, weight = self._outcomes.pairs, self._weight[self._product_of]
        residual, variance = self._outcomes.residuals(fit)
        pairs.add_products(self._alike, fit.residual, weight * residual)
        pairs.add_products(self._variance, fit.variance, weight * variance)

    def by_position(self, pooled: Evidence) -> list[Evidence]:
        """Least squares on all positions at once, scaled as the pooled effect is."""
        positions = len(self.shares)

        def totals(block: PairBlock) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
            # A tie or a short page changes every share alike, so it is no part of a weight.
            scale = block.top_share / self.shares[0]
            # Drift makes pairs alike in proportion to this, so as a weight it removes all of that.
            variance = self._variance[block.at].clip(0) * (block.n_pairs > 0).astype(float)
            shares = (scale * (block.distance == at + 1) for at in range(positions))
            contrasts = np.stack([page_contrast(block, share, variance) for share in shares])
            scores = np.add.reduceat(contrasts * self._alike[block.at], block.bounds[:-1], axis=1)
            return block.product, scores, contrasts * variance @ contrasts.T

        scores = np.zeros((positions, len(self._weight)))
        information = np.zeros((positions, positions))
        for product, block_scores, block_information in self._outcomes.pairs.map_blocks(totals):
            scores[:, np.searchsorted(self._products, product)] = block_scores
            information += block_information
        inverse = np.linalg.inv(information + _RIDGE * np.eye(positions))
        share, gain = (
            pooled.weighted / pooled.weighted.sum(),
            pooled.response / pooled.weighted.sum(),
        )
        precision = np.where(information.diagonal() > _RIDGE, 1 / inverse.diagonal(), 0)
        return [
            weigh(effects * precise, share * precise, share * precise * gain)
            for effects, precise in zip(inverse @ scores, precision)
        ]


def _pair_sums(
    study: Study,
    pools: Sequence[tuple[tuple[str, ...], Evidence | None]],
    positions: int,
    progress: bool,
) -> dict[int, _PairSums]:
    usage = study.usage
    pages = Pages(usage, study.rule)
    sums = {
        group: _PairSums(study.paired(pages, group, least_reach=2 * positions), pooled, positions)
        for group, (_, pooled) in enumerate(pools)
        if pooled
    }
    tested = [name for name in usage.names if any(name in names for names, _ in pools)]

    def residuals(name: str, chance: np.ndarray) -> tuple[str, Residuals]:
        return name, Residuals.of(usage.uses(name)[pages.groups.members], chance)

    with progress_bar("Weighing positions", total=len(tested), progress=progress) as bar:
        for name, fit in with_page_chances(usage, tested, residuals):
            for group in sums:
                if name in pools[group][0]:
                    sums[group].add(fit)
            bar.update()
    return sums
