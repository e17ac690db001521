"""An ``Aggregate`` of a column over each review's in-edges.

Sums only ever add a review's own neighbours. A difference of running totals would be quicker, but
one huge value would then spoil every later sum.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from snapexposure.exposure.rule import ExposureRule
from snapexposure.runtime.compiling import kernel
from snapexposure.sweep.sides import TINY, Scratch, gather, mark
from snapexposure.sweep.weights import Inflow, Senders, add_weights

_HUGE = 2.0**512  # Values beyond it are scaled down, exactly, so that no weighted sum overflows.


def aggregate_values(
    column: np.ndarray, how: str, inflow: Inflow, rule: ExposureRule
) -> np.ndarray:
    """The aggregate of each review. ``column`` is finite, or NaN where a value is missing."""
    kind, side, weight = inflow
    group = side.groups.of_review
    known = mark(side, ~np.isnan(column), Scratch())
    count = known.before_group[:-1] - gather(known.before_group, side.first)
    if how == "count":
        return gather(count, group).astype(float)

    def weighed(senders: Senders, rule: ExposureRule) -> np.ndarray:
        return gather(add_weights(kind, side, rule, senders, np.zeros(len(count))), group)

    values = gather(column, known.review)
    scale = _HUGE if np.abs(values).max(initial=0) > _HUGE else 1.0
    adds = values != 0
    senders = Senders.of(known.group[adds], values[adds] / scale)
    if how == "weighted_mean":
        total = weighed(senders, rule)
    elif kind == "product":
        total = weighed(senders, replace(rule, product_decay=0))
    else:
        own, total = np.zeros((2, len(count)))
        own[senders.group] = senders.amount
        _add_earlier(side.first, own, total)
        total = gather(total, group)

    if how != "sum":
        if how == "mean":
            whole = gather(count, group)
        else:
            whole = weight if len(values) == len(column) else weighed(Senders.of(known.group), rule)
        total = np.divide(total, whole, out=np.zeros(len(total)), where=whole > 0)
    return total * scale


@kernel(plain_up_to=TINY)
def _add_earlier(first: np.ndarray, own: np.ndarray, total: np.ndarray) -> None:
    for group in range(len(first)):
        if group > first[group]:
            total[group] = total[group - 1] + own[group - 1]
