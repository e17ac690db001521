"""Pairs of reviews by different users that are close on one product's page.

They depend on who reviewed what and when, never on the outcome, so all outcomes share them.
Simultaneous reviews are taken as a group: over all pairs between two groups, the products of a
value add up to the product of the groups' sums. A user's pairs with themselves are then taken off.

So an *entry* stands for all the pairs between an earlier and a later group. A *source* has a value
for every review, page by page, and a *target* for the counted ones.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import NamedTuple, TypeVar

import numpy as np

from snapexposure.data.log import Log
from snapexposure.data.timeline import group_bounds, group_numbers, page_start, pairs_back_to
from snapexposure.exposure.neighbours.revisits import Revisits
from snapexposure.influence.association.contrast import PairEnds, block_cuts
from snapexposure.runtime.capacity import require_memory
from snapexposure.runtime.compiling import kernel
from snapexposure.runtime.threads import map_in_threads

T = TypeVar("T")


class PairBlock(NamedTuple):
    """The entries on a run of whole products."""

    at: slice
    """Where they stand among all entries."""
    ends: PairEnds
    earlier_group: np.ndarray
    later_group: np.ndarray
    n_pairs: np.ndarray
    """The pairs of reviews, by different users, that each entry stands for."""


class _Runs(NamedTuple):
    """For each group with a counted review, its entries, which pair it with a run of groups."""

    group: np.ndarray
    first_partner: np.ndarray
    """The run goes from this group up to the one just before."""
    first_entry: np.ndarray
    """Where its entries begin, and then the number of all."""


class _OwnPairs(NamedTuple):
    """The pairs of one user's own sets, which the entries include and must not."""

    earlier: np.ndarray
    later: np.ndarray
    entry: np.ndarray
    target: np.ndarray
    """The counted reviews that are in a set, as positions among the counted."""
    target_set: np.ndarray


class Pairs:
    """The pairs within ``reach`` whose later review is counted; the earlier may be any."""

    def __init__(self, log: Log, counted: np.ndarray, reach: int) -> None:
        self._groups = groups = log.by_product
        self._group = group_numbers(groups.reviews_before)
        self._sets = Revisits.of(log, groups, groups.members)
        group = self._group[counted]
        run_bounds = group_bounds(group)
        self._run_of_target = group_numbers(run_bounds)

        first_partner = page_start(groups, reach)
        later = group[run_bounds[:-1]]
        first_entry = np.append(0, np.cumsum(later - first_partner[later], dtype=np.int64))
        self._runs = _Runs(later, first_partner[later], first_entry)
        require_memory(
            12 * len(self),
            what="Pairing these reviews",
            way_out="Use a smaller page or a faster product decay, or narrow it with among=.",
        )
        self._own = self._own_pairs(counted, first_partner)

    def __len__(self) -> int:
        return int(self._runs.first_entry[-1])

    def map_blocks(self, job: Callable[[PairBlock], T]) -> Iterator[T]:
        """A job's result for each block of entries."""
        n_pairs = np.zeros(len(self), np.float32)
        every_source = np.ones(len(self._group))
        self.add_products(n_pairs, every_source, np.ones(len(self._run_of_target)))
        product = self._groups.owner[self._runs.group]
        cuts = block_cuts(product, self._runs.first_entry)
        return map_in_threads(lambda cut: job(self._block(n_pairs, *cut)), cuts)

    def weighted_sums(self, weights: np.ndarray, source: np.ndarray) -> np.ndarray:
        """For each counted review, the sum over its pairs of their weight times the source."""
        sums = _sum_runs(self._runs, weights, self._totals(source)).take(self._run_of_target)
        own = self._own
        own_terms = weights[own.entry] * self._sets.totals(source)[own.earlier]
        sums[own.target] -= np.bincount(own.later, own_terms, len(self._sets.group))[own.target_set]
        return sums

    def add_products(self, by_entry: np.ndarray, source: np.ndarray, target: np.ndarray) -> None:
        """Add to each entry the sum over its pairs of the source times the target."""
        run_targets = np.bincount(self._run_of_target, target).astype(float)
        _add_runs(self._runs, self._totals(source), run_targets, by_entry)
        own, sets = self._own, self._sets
        set_targets = np.bincount(own.target_set, target[own.target], len(sets.group))
        own_terms = sets.totals(source)[own.earlier] * set_targets[own.later]
        np.subtract.at(by_entry, own.entry, own_terms.astype(by_entry.dtype))

    def _totals(self, source: np.ndarray) -> np.ndarray:
        """Each group's sum."""
        return np.bincount(self._group, source)

    def _own_pairs(self, counted: np.ndarray, first_partner: np.ndarray) -> _OwnPairs:
        sets, runs = self._sets, self._runs
        is_counted = counted[sets.review]
        among_counted = np.cumsum(counted) - 1
        target = among_counted[sets.review[is_counted]]
        target_set = sets.of_review[is_counted]

        itself = np.arange(len(sets.group))
        has_target = np.isin(itself, target_set)
        earlier, later, _ = pairs_back_to(
            np.where(has_target, sets.first_from(first_partner), itself)
        )
        run = np.searchsorted(runs.group, sets.group[later])
        entry = runs.first_entry[run] + sets.group[earlier] - runs.first_partner[run]
        return _OwnPairs(earlier, later, entry, target, target_set)

    def _block(self, n_pairs: np.ndarray, start: int, stop: int) -> PairBlock:
        """The entries of the runs from ``start`` to ``stop``."""
        groups, runs = self._groups, self._runs
        at = slice(runs.first_entry[start], runs.first_entry[stop])
        length = np.diff(runs.first_entry[start : stop + 1])
        later = np.repeat(runs.group[start:stop].astype(np.intp), length)
        entry_to_partner = runs.first_partner[start:stop] - runs.first_entry[start:stop]
        earlier = np.arange(at.start, at.stop) + np.repeat(entry_to_partner, length)

        first = runs.first_partner[start]
        return PairBlock(
            at=at,
            ends=PairEnds.of(
                earlier - first, later - first, groups.owner[first:], groups.time[first:]
            ),
            earlier_group=earlier,
            later_group=later,
            n_pairs=n_pairs[at].astype(float),
        )


# In both kernels, unsigned positions spare a check for negative ones.
@kernel()
def _sum_runs(runs: _Runs, weights: np.ndarray, source: np.ndarray) -> np.ndarray:
    sums = np.empty(len(runs.group))
    for run in range(len(runs.group)):
        entry_to_partner = runs.first_partner[run] - runs.first_entry[run]
        total = 0.0
        for entry in range(runs.first_entry[run], runs.first_entry[run + 1]):
            total += weights[np.uint64(entry)] * source[np.uint64(entry + entry_to_partner)]
        sums[run] = total
    return sums


@kernel()
def _add_runs(runs: _Runs, source: np.ndarray, target: np.ndarray, by_entry: np.ndarray) -> None:
    for run in range(len(runs.group)):
        entry_to_partner = runs.first_partner[run] - runs.first_entry[run]
        for entry in range(runs.first_entry[run], runs.first_entry[run + 1]):
            by_entry[np.uint64(entry)] += source[np.uint64(entry + entry_to_partner)] * target[run]
