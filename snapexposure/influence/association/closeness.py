"""Closeness: among pairs equally far apart in time, are those closer on the page more alike?"""

from __future__ import annotations

import numpy as np

from snapexposure.influence.association.contrast import page_contrast
from snapexposure.influence.association.pairs import PairBlock, Pairs
from snapexposure.influence.null_model.residuals import Fit, ScoreTerms
from snapexposure.influence.peers import Peers

_REACH_IN_DISTANCES = 4  # Twice as far as a flat page goes, so that some pairs lie beyond it.
_LEAST_REACH = 12


def reach_of(peers: Peers, counted: np.ndarray) -> int:
    """The greatest distance of a pair."""
    return max(int(_REACH_IN_DISTANCES * peers.typical(peers.distance, counted)), _LEAST_REACH)


class Closeness:
    method = "closeness"

    def __init__(self, peers: Peers, counted: np.ndarray) -> None:
        shares_between = peers.before.shares_between_groups()
        self.pairs = Pairs(peers.log, counted, reach_of(peers, counted))
        self.contrast = np.empty(len(self.pairs), np.float32)
        """For each pair, what is left of the earlier review's share of the later one's exposure."""

        def fill(block: PairBlock) -> np.ndarray:
            share = shares_between(block.earlier_group, block.later_group)
            contrast = page_contrast(block.ends, share, block.n_pairs)
            self.contrast[block.at] = contrast
            return np.array([block.n_pairs @ contrast**2, block.n_pairs @ share**2])

        left, given = sum(self.pairs.map_blocks(fill), np.zeros(2))
        self.contrast_share = round(float(left / given), 4) if given else 0.0
        """How much of the shares' sum of squares is left in the contrast."""

    def terms(self, fit: Fit, usual: ScoreTerms) -> ScoreTerms:
        return usual._replace(signal=self.pairs.weighted_sums(self.contrast, fit.residual))
