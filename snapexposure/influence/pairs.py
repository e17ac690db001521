"""Pairs of reviews that are close on one product's page.

They depend on who reviewed what and when, never on wording, so all conventions share them.
Reviews tied in time are taken as a group: over all pairs between two groups, the products of a
value add up to the product of the groups' sums.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_matrix

from snapexposure.data.ids import NO_CODE
from snapexposure.data.usage import Usage
from snapexposure.influence.contrast import GroupPairs, page_contrast
from snapexposure.runtime.progress import progress_bar

MAX_DISTANCE = 12
_BLOCK_REVIEWS = 5_000


class PairBlock(NamedTuple):
    """The pairs on a run of whole products, as matrices over sets of reviews.

    A set is a tied group, or one user's reviews in it. Two sets of the second kind carry minus the
    entry of their groups, which cancels a user's pairs with themselves.
    """

    review: np.ndarray
    """Positions in the usage, once for each set that the review is in."""
    review_set: np.ndarray
    set_product: np.ndarray
    contrast: csr_matrix
    squared_contrast: csr_matrix

    def totals(self, weights: csr_matrix, values: np.ndarray) -> np.ndarray:
        """For each product, the sum over its pairs of the weight times both reviews' values."""
        sums = np.bincount(self.review_set, values[self.review])
        return np.bincount(self.set_product, sums * (weights @ sums))


class _OwnPairs(NamedTuple):
    """The sets of one user's reviews in one group, and the pairs of them that share a user."""

    member: np.ndarray
    member_set: np.ndarray
    set_group: np.ndarray
    earlier: np.ndarray
    later: np.ndarray


def pair_blocks(usage: Usage, *, progress: bool) -> list[PairBlock]:
    """Every product's pairs, in blocks small enough to stay in the processor's cache."""
    order = np.argsort(usage.product, kind="stable")
    product = usage.product[order]
    starts = np.unique(np.searchsorted(product, product[::_BLOCK_REVIEWS]))
    blocks = []
    with progress_bar("Pairing reviews", total=len(order), progress=progress) as bar:
        for start, end in zip(starts, [*starts[1:], len(order)]):
            blocks.append(_block(usage, order[start:end]))
            bar.update(end - start)
    return blocks


def _block(usage: Usage, review: np.ndarray) -> PairBlock:
    product, time = usage.product[review], usage.time[review]
    group, start = _runs(product, time)
    size = np.bincount(group)
    after = start + size
    group_product, product_start = _runs(product[start])

    first_seen = np.maximum(
        np.searchsorted(after, start - (MAX_DISTANCE - 1)), product_start[group_product]
    )
    earlier, later, first_pair = _pairs_back_to(first_seen)
    weight = np.exp(after[earlier] - start[later])

    own = _own_pairs(usage.user[review], group, first_seen)
    own_earlier, own_later = own.set_group[own.earlier], own.set_group[own.later]
    own_pair = first_pair[own_later] + own_earlier - first_seen[own_later]
    own_size = np.bincount(own.member_set)
    own_count = np.bincount(own_pair, own_size[own.earlier] * own_size[own.later], len(later))

    group_time = time[start].view(np.uint64)  # A gap can overflow the signed type.
    pairs = GroupPairs(
        earlier=earlier,
        later=later,
        product=group_product[later],
        n_pairs=size[earlier] * size[later] - own_count,
        share=weight / np.bincount(later, weight * size[earlier])[later],
        log_gap=np.log((group_time[later] - group_time[earlier]) / 1e9),
    )
    contrast = page_contrast(pairs, len(start))

    set_product = np.r_[group_product, group_product[own.set_group]]
    ends = np.r_[later, len(start) + own.later], np.r_[earlier, len(start) + own.earlier]

    def matrix(values: np.ndarray) -> csr_matrix:
        return csr_matrix((np.r_[values, -values[own_pair]], ends), shape=(len(set_product),) * 2)

    return PairBlock(
        review=np.r_[review, review[own.member]],
        review_set=np.r_[group, len(start) + own.member_set],
        set_product=set_product,
        contrast=matrix(contrast),
        squared_contrast=matrix(contrast**2),
    )


def _own_pairs(user: np.ndarray, group: np.ndarray, first_seen: np.ndarray) -> _OwnPairs:
    member = np.flatnonzero(user != NO_CODE)
    key = user[member].astype(np.int64) * len(first_seen) + group[member]
    keys, member_set = np.unique(key, return_inverse=True)
    set_group = keys % len(first_seen)
    first_key_seen = keys - set_group + first_seen[set_group]
    earlier, later, _ = _pairs_back_to(np.searchsorted(keys, first_key_seen))
    return _OwnPairs(member, member_set, set_group, earlier, later)


def _runs(*keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Number the runs of equal keys: each entry's run, and each run's first entry."""
    opens = np.r_[True, np.any([key[1:] != key[:-1] for key in keys], axis=0)]
    return np.cumsum(opens) - 1, np.flatnonzero(opens)


def _pairs_back_to(first: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Every ``first[later] <= earlier < later``, and where each ``later``'s pairs begin."""
    counts = np.arange(len(first)) - first
    first_pair = np.cumsum(counts) - counts
    later = np.repeat(np.arange(len(first)), counts)
    return np.arange(len(later)) + (first - first_pair)[later], later, first_pair
