"""The pooled association, with a free weight for each position on the page."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from snapexposure.data.timeline import group_bounds, page_distance
from snapexposure.exposure.rule import DEFAULT_RULE
from snapexposure.influence.association.closeness import reach_of
from snapexposure.influence.association.contrast import page_contrast
from snapexposure.influence.association.pairs import PairBlock, Pairs
from snapexposure.influence.inference.evidence import Evidence, weigh
from snapexposure.influence.measures import Subgroup
from snapexposure.influence.null_model.residuals import Fit
from snapexposure.influence.peers import Peers, origin_of
from snapexposure.influence.study import THREADS, Study
from snapexposure.runtime.errors import DataError
from snapexposure.runtime.progress import progress_bar
from snapexposure.runtime.threads import map_in_threads

MAX_POSITIONS = 25
_NEAREST_ON_A_FULL_PAGE = 1 - np.exp(-DEFAULT_RULE.product_decay)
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
    """A row for each subgroup and position, from each one's outcomes and pooled evidence."""
    if origin_of(study.graph) != "product":
        raise DataError(
            "The curve gives each position on the page a weight of its own, so there is none along "
            "ties or replies."
        )
    rows: list[list[Any]] = [
        [group, position + 1, None, None, None, None]
        for group in range(len(pools))
        for position in range(positions)
    ]
    if any(names for names, _ in pools):
        for group, sums in _pair_sums(study, pools, positions, progress).items():
            pooled = pools[group][1]
            assert pooled is not None
            for at, (evidence, share) in enumerate(zip(*sums.by_position(pooled))):
                expected = share * pooled.estimate if pooled.is_usable else None
                rows[group * positions + at][2:] = *evidence.interval(confidence), expected
    return pl.DataFrame(rows, _SCHEMA, orient="row")


class _BlockSums(NamedTuple):
    cluster: np.ndarray
    scores: np.ndarray
    """A row for each position, and a column for each of those clusters."""
    information: np.ndarray
    shares: np.ndarray
    """For each position, the sum of its pairs' shares of exposure, and below it of their scales."""


class _PairSums:
    """For each pair, the products of its residuals and of its variances, over outcomes."""

    def __init__(self, peers: Peers, counted: np.ndarray, pooled: Evidence, positions: int) -> None:
        subgroup, self._groups = Subgroup(peers, counted), peers.log.by_product
        self._at, self._positions = subgroup.at, positions
        self._shares = peers.before.shares_between_groups()
        self._usual_shares = peers.under(DEFAULT_RULE).before.shares_between_groups()
        self._pairs = Pairs(peers.log, counted, max(reach_of(peers, counted), 2 * positions))
        self._ignores_time = subgroup.association().method != "closeness"
        self._alike, self._variance = np.zeros((2, len(self._pairs)), np.float32)

        cluster = subgroup.clusters.of_review
        self._cluster_of_group = cluster[self._groups.reviews_before[:-1]]
        weight = pooled.weighted / np.where(pooled.information, pooled.information, 1)
        self._weight = weight[cluster[self._at]]

    def add(self, fit: Fit) -> None:
        residual, variance = fit.residuals(self._at)
        self._pairs.add_products(self._alike, fit.residual, self._weight * residual)
        self._pairs.add_products(self._variance, fit.variance, self._weight * variance)

    def by_position(self, pooled: Evidence) -> tuple[list[Evidence], np.ndarray]:
        """Least squares on all positions at once, and each position's share of exposure."""
        positions, shares = self._positions, np.zeros((2, self._positions))
        scores = np.zeros((positions, len(pooled.information)))
        information = np.zeros((positions, positions))
        for block in self._pairs.map_blocks(self._block_sums):
            scores[:, block.cluster] += block.scores
            information += block.information
            shares += block.shares
        inverse = np.linalg.inv(information + _RIDGE * np.eye(positions))
        share, gain = (
            pooled.weighted / pooled.weighted.sum(),
            pooled.derivative / pooled.weighted.sum(),
        )
        precision = np.where(information.diagonal() > _RIDGE, 1 / inverse.diagonal(), 0)
        found = [
            weigh(effects * precise, share * precise, share * precise * gain)
            for effects, precise in zip(inverse @ scores, precision)
        ]
        return found, shares[0] / shares[1].clip(_RIDGE)

    def _block_sums(self, block: PairBlock) -> _BlockSums:
        ends = block.ends
        if self._ignores_time:
            ends = ends._replace(log_gap=np.zeros_like(ends.log_gap))
        # Simultaneous reviews or a short page change all shares alike: that is no part of a weight.
        nearest = self._usual_shares(block.later_group - 1, block.later_group)
        scale = nearest / _NEAREST_ON_A_FULL_PAGE
        distance = page_distance(self._groups, block.earlier_group, block.later_group)
        # Drift makes pairs alike in proportion to this, so as a weight it removes all of that.
        variance = self._variance[block.at].clip(0) * (block.n_pairs > 0).astype(float)
        at_position = [distance == at + 1 for at in range(self._positions)]
        contrasts = np.stack([page_contrast(ends, scale * one, variance) for one in at_position])
        share = self._shares(block.earlier_group, block.later_group)
        shares = np.array([[share[one].sum(), scale[one].sum()] for one in at_position]).T

        cluster = self._cluster_of_group[block.later_group]
        starts = group_bounds(cluster)[:-1]
        scores = np.add.reduceat(contrasts * self._alike[block.at], starts, axis=1)
        return _BlockSums(cluster[starts], scores, contrasts * variance @ contrasts.T, shares)


def _pair_sums(
    study: Study,
    pools: Sequence[tuple[tuple[str, ...], Evidence | None]],
    positions: int,
    progress: bool,
) -> dict[int, _PairSums]:
    peers, model = Peers(study.graph), study.model()
    code = study.subgroups.code.take(peers.members)
    sums = {
        group: _PairSums(peers, code == group, pooled, positions)
        for group, (_, pooled) in enumerate(pools)
        if pooled
    }
    tested = [name for name in study.outcomes if any(name in names for names, _ in pools)]

    def fitted(name: str) -> tuple[str, Fit]:
        return name, model.fit(study.outcomes[name])

    with progress_bar("Weighing positions", total=len(tested), progress=progress) as bar:
        for name, fit in map_in_threads(fitted, tested, threads=THREADS):
            for group in sums:
                if name in pools[group][0]:
                    sums[group].add(fit)
            bar.update()
    return sums
