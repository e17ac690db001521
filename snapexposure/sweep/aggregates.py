"""An ``Aggregate`` of a column over each review's in-edges.

Sums only ever add a review's own neighbours. A difference of running totals would be quicker, but
one huge value would then spoil every later sum.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from snapexposure.exposure.rule import ExposureRule
from snapexposure.runtime.compiling import kernel
from snapexposure.sweep.sides import TINY, Scratch, mark
from snapexposure.sweep.weights import Edges, Senders, add_weights

_HUGE = 2.0**512  # Values beyond it are scaled down, exactly, so that no weighted sum overflows.


def aggregate_values(column: np.ndarray, how: str, edges: Edges, rule: ExposureRule) -> np.ndarray:
    """The aggregate of each review. ``column`` is finite, or NaN where a value is missing."""
    side = edges.side
    known = mark(side, ~np.isnan(column), Scratch())
    count = known.before_group[:-1] - known.before_group.take(side.first)
    if how == "count":
        return count.take(side.groups.of_review).astype(float)

    values = column.take(known.review)
    scale = _HUGE if np.abs(values).max(initial=0) > _HUGE else 1.0
    adds = values != 0
    senders = Senders.of(known.group[adds], values[adds] / scale)
    total, whole = np.zeros(len(count)), count
    if how == "weighted_mean":
        add_weights(edges.kind, side, rule, senders, total)
        whole = edges.weight
        if len(values) < len(column):
            whole = add_weights(edges.kind, side, rule, Senders.of(known.group), 0 * whole)
    elif edges.kind == "user":
        _add_earlier(side.first, np.bincount(*senders, len(total)).astype(float), total)
    else:
        add_weights(edges.kind, side, replace(rule, product_decay=0), senders, total)
    if how != "sum":
        total = np.divide(total, whole, out=np.zeros(len(total)), where=whole > 0)
    return (total * scale).take(side.groups.of_review)


@kernel(plain_up_to=TINY)
def _add_earlier(first: np.ndarray, own: np.ndarray, total: np.ndarray) -> None:
    for group in range(len(first)):
        if group > first[group]:
            total[group] = total[group - 1] + own[group - 1]
