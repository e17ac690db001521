"""Reviews that are listed more than once, as under each variant of a product."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from snapexposure.data.log import Log


class Copies(NamedTuple):
    """The listings of every review that has several: review by review, the longest page first."""

    listing: np.ndarray
    """Positions in the log."""
    original: np.ndarray
    """The position of the same review's first listing."""
    product: np.ndarray

    def once(self, chosen: np.ndarray) -> np.ndarray:
        """The chosen reviews, less those that are also chosen on a longer page."""
        listing, original, product = (column[chosen[self.listing]] for column in self)
        counted = chosen.copy()
        counted[listing] = product == product[_first_of_run(original)]
        return counted


def find_copies(log: Log) -> Copies:
    """Listings on different products with one user, time, length and rating.

    Wording is left out on purpose: to choose reviews by their outcome would bias the test.
    """
    ties = log.by_user
    tied = np.flatnonzero(np.diff(ties.reviews_before)[ties.of_review] > 1)
    page_length = np.bincount(log.product)
    # The sum of a page's times breaks a draw without regard to ids or file order.
    by_length = np.lexsort((np.bincount(log.product, log.time), -page_length))
    keys = np.nan_to_num(log.rating[tied], nan=np.inf), log.length[tied], ties.of_review[tied]
    order = np.lexsort((np.argsort(by_length)[log.product[tied]], *keys))
    listing = tied[order]
    original = listing[_first_of_run(*(key[order] for key in keys))]
    product, home = log.product[listing], log.product[original]

    # Without text, such a match is often chance, unless most of the page repeats the other.
    both = product.astype(np.int64) * len(page_length) + home
    _, pair, repeated = np.unique(both, return_inverse=True, return_counts=True)
    is_sure = (log.length[listing] > 0) | (repeated[pair] > np.maximum(page_length[product] / 2, 1))
    is_copy = (product != home) & is_sure
    listed = is_copy | np.isin(listing, original[is_copy])
    return Copies(listing[listed], original[listed], product[listed])


def _first_of_run(*keys: np.ndarray) -> np.ndarray:
    first = np.arange(len(keys[0]))
    first[1:][np.all([key[1:] == key[:-1] for key in keys], axis=0)] = 0
    return np.maximum.accumulate(first)
