"""The weight that reaches each review from marked reviews: features 1, 2 and 6.

With every review marked this is the denominator; with the adopters marked, the numerator.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from snapexposure.data.timeline import Groups, running_total
from snapexposure.exposure.rule import ExposureRule
from snapexposure.runtime.compiling import kernel
from snapexposure.runtime.threads import Threads
from snapexposure.sweep.marked import gather


class Senders(NamedTuple):
    """The groups that hold marked reviews, packed so that a user's are contiguous."""

    time: np.ndarray
    reviews: np.ndarray
    before: np.ndarray  # For every group: the senders numbered lower.


def user_weights(
    groups: Groups,
    marked_before: np.ndarray,
    rule: ExposureRule,
    threads: Threads,
    room: np.ndarray,
) -> np.ndarray:
    """``room`` is two lines with an entry a review. The first becomes the result."""
    sends = marked_before[1:] > marked_before[:-1]
    count = np.diff(marked_before[1:][sends], prepend=0.0)
    senders = Senders(groups.time[sends], count, running_total(sends))
    threads.in_parallel(_user_weights, len(sends), groups, senders, rule.user_decay, room[1])
    return gather(room[1], groups.of_review, room[0])


def product_weights(
    groups: Groups,
    marked_before: np.ndarray,
    rule: ExposureRule,
    threads: Threads,
    room: np.ndarray,
) -> np.ndarray:
    """``room`` is as for :func:`user_weights`."""
    farthest = min(rule.page_size, len(groups.of_review))
    decay = np.exp(-rule.product_decay * np.arange(1, farthest + 1))
    room[1] = 0
    threads.in_order(_product_weights, len(groups.owner), groups, marked_before, decay, room[1])
    return gather(room[1], groups.of_review, room[0])


# Reassociation, unchecked division and unsigned indices let the compiler vectorise the sums.
@kernel(fastmath={"reassoc"}, error_model="numpy")
def _user_weights(
    start: int, stop: int, groups: Groups, senders: Senders, exponent: float, weight: np.ndarray
) -> None:
    scale = 1e9**exponent  # Gaps are exact nanoseconds; weights are per second.
    for group in range(start, stop):
        first = np.uint64(senders.before[groups.first_of_owner[groups.owner[group]]])
        last, now, total = np.uint64(senders.before[group]), groups.time[group], 0.0
        if exponent == 1:
            for sender in range(first, last):
                total += senders.reviews[sender] / (now - senders.time[sender])
        else:
            for sender in range(first, last):
                total += senders.reviews[sender] / (now - senders.time[sender]) ** exponent
        weight[group] = scale * total


@kernel()
def _product_weights(
    start: int,
    stop: int,
    groups: Groups,
    marked_before: np.ndarray,
    decay: np.ndarray,
    weight: np.ndarray,
) -> None:
    for sender in range(start, stop):
        count = marked_before[sender + 1] - marked_before[sender]
        if count == 0:
            continue
        for group in range(sender + 1, groups.first_of_owner[groups.owner[sender] + 1]):
            between = groups.reviews_before[group] - groups.reviews_before[sender + 1]
            if between >= len(decay):
                break
            weight[group] += count * decay[between]
