"""Pairs of reviews by different users that are close on one product's page.

They depend on who reviewed what and when, never on wording, so all conventions share them.
Reviews tied in time are taken as a group: over all pairs between two groups, the products of a
value add up to the product of the groups' sums. A user's pairs with themselves are then taken off.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import TypeVar

import numpy as np

from snapexposure.data.timeline import page_distance, page_start, pairs_back_to
from snapexposure.exposure.rule import ExposureRule
from snapexposure.influence.contrast import PairBlock
from snapexposure.influence.pages import Pages
from snapexposure.runtime.capacity import require_memory
from snapexposure.runtime.compiling import kernel
from snapexposure.runtime.threads import map_in_threads

T = TypeVar("T")
_REACH = (12, 100)
_FADED = 6  # A weight of exp(-6) is as good as none.
_BLOCK_PAIRS = 60_000


def reach_of(rule: ExposureRule) -> int:
    """The greatest distance of a pair: twice as far as the rule has weight, for comparison."""
    weighted = min(rule.page_size, _FADED / max(rule.product_decay, 1e-9))
    return int(np.clip(np.ceil(2 * weighted), *_REACH))


class Pairs:
    """The pairs within ``reach`` whose later review is counted; the earlier may be any.

    A *source* has a value for every review, and a *target* for the counted ones.
    """

    def __init__(self, pages: Pages, counted: np.ndarray, reach: int) -> None:
        self._pages = pages
        self.counted = slice(None) if counted.all() else np.flatnonzero(counted)
        group = pages.group[self.counted]
        opens = np.diff(group, prepend=-1) > 0
        self._later, self._later_of = group[opens], np.cumsum(opens) - 1
        first = page_start(pages.groups, reach)
        self._first = first[self._later].astype(np.intp)
        self._first_pair = np.r_[0, np.cumsum(self._later - self._first)]
        require_memory(
            12 * len(self),
            what="Pairing these reviews",
            way_out="Use a smaller page or a faster product decay, or narrow it with among=.",
        )

        own = pages.own
        self._own_is_counted = counted[own.review]
        self._own_targets = (np.cumsum(counted) - 1)[own.review[self._own_is_counted]]
        self._own_target_set = own.of_review[self._own_is_counted]
        n_counted = np.bincount(self._own_target_set, minlength=len(own.group))
        own_first = np.where(n_counted, own.first_from(first), np.arange(len(own.group)))
        self._own_earlier, self._own_later, _ = pairs_back_to(own_first)
        at = np.searchsorted(self._later, own.group[self._own_later])
        self._own_pair = self._first_pair[at] + own.group[self._own_earlier] - self._first[at]

    def __len__(self) -> int:
        return int(self._first_pair[-1])

    def map_blocks(self, job: Callable[[PairBlock], T]) -> Iterator[T]:
        """A job's result for each block of pairs, small enough to stay in the processor's cache."""
        owner = self._pages.groups.owner[self._later]
        opening = np.flatnonzero(np.diff(owner, prepend=-1))
        cuts = opening[np.diff(self._first_pair[opening] // _BLOCK_PAIRS, prepend=-1) > 0]
        cuts = np.r_[cuts[self._first_pair[cuts] < len(self)], len(owner)]
        n_pairs = np.zeros(len(self), np.float32)
        self.add_products(n_pairs, np.ones(len(self._pages.group)), np.ones(len(self._later_of)))
        return map_in_threads(lambda cut: job(self._block(n_pairs, *cut)), zip(cuts, cuts[1:]))

    def weighted_sums(self, weights: np.ndarray, source: np.ndarray, power: int = 1) -> np.ndarray:
        """For each counted review, the sum over its pairs of weight ** power times the source."""
        sums = np.empty(len(self._later))
        totals = self._pages.totals(source)
        _sum_pairs(self._first, self._first_pair, weights, power == 2, totals, sums)
        sums = sums[self._later_of]
        own = self._pages.own
        terms = weights[self._own_pair] ** power * own.totals(source)[self._own_earlier]
        own_sums = np.bincount(self._own_later, terms, len(own.group))
        sums[self._own_targets] -= own_sums[self._own_target_set]
        return sums

    def add_products(self, by_pair: np.ndarray, source: np.ndarray, target: np.ndarray) -> None:
        """Add to each entry the sum over its pairs of reviews of the source times the target."""
        targets = np.bincount(self._later_of, target).astype(float)
        _add_pairs(self._first, self._first_pair, self._pages.totals(source), targets, by_pair)
        own = self._pages.own
        own_targets = np.bincount(self._own_target_set, target[self._own_targets], len(own.group))
        terms = own.totals(source)[self._own_earlier] * own_targets[self._own_later]
        np.subtract.at(by_pair, self._own_pair, terms.astype(by_pair.dtype))

    def _block(self, n_pairs: np.ndarray, start: int, stop: int) -> PairBlock:
        groups, offset = self._pages.groups, self._first[start]
        first = np.arange(self._later[stop - 1] + 1 - offset)
        first[self._later[start:stop] - offset] = self._first[start:stop] - offset
        earlier, later, _ = pairs_back_to(first)
        product = groups.owner[offset:][later]
        starts = np.r_[0, np.flatnonzero(product[1:] != product[:-1]) + 1]
        time = groups.time[offset:].view(np.uint64)  # A gap can overflow the signed type.
        at = slice(self._first_pair[start], self._first_pair[stop])
        local = groups._replace(reviews_before=groups.reviews_before[offset:])
        return PairBlock(
            at=at,
            product=product[starts],
            bounds=np.r_[starts, len(later)],
            earlier=earlier,
            later=later,
            n_pairs=n_pairs[at].astype(float),
            log_gap=np.log((time[later] - time[earlier]) / 1e9),
            distance=page_distance(local, earlier, later),
            top_share=self._pages.top_share[offset:][later],
        )


@kernel(fastmath={"reassoc"})
def _sum_pairs(
    first: np.ndarray,
    first_pair: np.ndarray,
    weights: np.ndarray,
    squared: bool,
    source: np.ndarray,
    sums: np.ndarray,
) -> None:
    for later in range(len(first)):
        total, shift = 0.0, first[later] - first_pair[later]
        for pair in range(first_pair[later], first_pair[later + 1]):
            weight = weights[np.uint64(pair)]
            total += (weight * weight if squared else weight) * source[np.uint64(pair + shift)]
        sums[later] = total


@kernel()
def _add_pairs(
    first: np.ndarray,
    first_pair: np.ndarray,
    source: np.ndarray,
    target: np.ndarray,
    by_pair: np.ndarray,
) -> None:
    for later in range(len(first)):
        shift = first[later] - first_pair[later]
        for pair in range(first_pair[later], first_pair[later + 1]):
            by_pair[np.uint64(pair)] += source[np.uint64(pair + shift)] * target[later]
