"""What the sweep computes once for all conventions, including features 3 and 4."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from snapexposure.data.ids import with_authors
from snapexposure.data.timeline import Groups, tie_groups
from snapexposure.exposure.rule import ExposureRule
from snapexposure.runtime.compiling import kernel
from snapexposure.runtime.threads import Threads
from snapexposure.sweep.fan_out import Pages, product_pages
from snapexposure.sweep.marked import count_marked
from snapexposure.sweep.weights import product_weights, user_weights


class Log(NamedTuple):
    """The arrays of a usage that the sweep reads, and all that a cluster is sent."""

    row: np.ndarray
    user: np.ndarray
    product: np.ndarray
    time: np.ndarray
    bits: np.ndarray

    def uses(self, convention: int) -> np.ndarray:
        return np.unpackbits(self.bits[convention], count=len(self.row)).view(bool)


class Timeline(NamedTuple):
    log: Log
    rule: ExposureRule
    users: Groups
    products: Groups
    pages: Pages
    user_weight: np.ndarray  # All that reaches each review.
    product_weight: np.ndarray
    shared_features: np.ndarray


def build_timeline(log: Log, rule: ExposureRule, threads: Threads) -> Timeline:
    products = tie_groups(log.product, log.time)
    # A user's tied reviews are sorted by product, which lets fan_out.py search them.
    users = tie_groups(with_authors(log.user), log.time, products.members)

    def all_weight(weights: Callable[..., np.ndarray], groups: Groups) -> np.ndarray:
        room = np.empty((2, len(log.time)))
        return weights(groups, groups.reviews_before, rule, threads, room).copy()

    parts = [
        lambda: product_pages(users, products, rule.page_size),
        lambda: all_weight(user_weights, users),
        lambda: all_weight(product_weights, products),
        lambda: _user_bias(log, users, threads),
    ]
    computed = threads.jobs(lambda part: part(), parts, at_once=len(parts))
    return Timeline(log, rule, users, products, *computed)


def _user_bias(log: Log, users: Groups, threads: Threads) -> np.ndarray:
    """Features 3 and 4 of each review."""
    bias = np.zeros((2, len(users.owner)))
    for convention in range(len(log.bits)):
        adopters_before = count_marked(users, log.uses(convention)).before_group
        threads.in_order(_add_to_bias, len(users.owner), users, adopters_before, *bias)
    bias[0] /= len(log.bits)
    return bias.take(users.of_review, axis=1)


@kernel()
def _add_to_bias(
    start: int,
    stop: int,
    users: Groups,
    adopters_before: np.ndarray,
    conventions_used: np.ndarray,
    peak_rate: np.ndarray,
) -> None:
    for group in range(start, stop):
        first = users.first_of_owner[users.owner[group]]
        adopters = adopters_before[group] - adopters_before[first]
        if adopters > 0:
            reviews = users.reviews_before[group] - users.reviews_before[first]
            conventions_used[group] += 1
            peak_rate[group] = max(peak_rate[group], adopters / reviews)
