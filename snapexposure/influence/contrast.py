"""The part of a pair's closeness on the page that nothing else about the pair explains."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from snapexposure.runtime.compiling import kernel

GAP_BIN = 0.35
_SWEEPS = 4
_DAMPING = 0.8  # A pair has two ends, so undamped sweeps would swing back and forth.
_ROUNDING = 1e-9


class PairBlock(NamedTuple):
    """The pairs of tie groups on a run of whole products, sorted by their later group."""

    at: slice
    """Where they stand among all pairs."""
    product: np.ndarray
    bounds: np.ndarray
    """Where each product's pairs begin, and then their number."""
    earlier: np.ndarray
    later: np.ndarray
    """Both count from the block's first group."""
    n_pairs: np.ndarray
    """The pairs of reviews, by different users, that an entry stands for."""
    log_gap: np.ndarray
    distance: np.ndarray
    top_share: np.ndarray
    """The share of the later group's exposure that one review at distance 1 has."""


def page_contrast(block: PairBlock, values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The weighted residual of each pair's value, given time gap and both ends, in its product.

    The gap's effects (one for each product and bin of log gap, and a slope for each product) are
    removed exactly. The ends' effects, which only correct a second-order bias, are swept out
    approximately.
    """
    gap_bin = np.floor(block.log_gap / GAP_BIN)
    gap_bin = (gap_bin - gap_bin.min()).astype(np.uint32)
    contrast = values.astype(float)
    by_bin, by_end = np.empty((3, gap_bin.max() + 1)), np.zeros((2, block.later[-1] + 1))
    ends = block.earlier.astype(np.uint32), block.later.astype(np.uint32)
    _sweep(contrast, block.bounds, *ends, weights, block.log_gap, gap_bin, by_bin, by_end)
    contrast[np.abs(contrast * weights) <= _ROUNDING] = 0
    return contrast


@kernel(error_model="numpy")
def _sweep(
    values: np.ndarray,
    bounds: np.ndarray,
    earlier: np.ndarray,
    later: np.ndarray,
    weights: np.ndarray,
    log_gap: np.ndarray,
    gap_bin: np.ndarray,
    by_bin: np.ndarray,
    by_end: np.ndarray,
) -> None:
    count, mean_gap, mean = by_bin[0], by_bin[1], by_bin[2]
    degree, end_effect = by_end[0], by_end[1]
    for product in range(len(bounds) - 1):
        start, stop = bounds[product], bounds[product + 1]
        for cell in range(len(count)):
            count[cell], mean_gap[cell] = 0.0, 0.0
        for pair in range(start, stop):
            count[gap_bin[pair]] += weights[pair]
            mean_gap[gap_bin[pair]] += weights[pair] * log_gap[pair]
            degree[earlier[pair]] += weights[pair]
            degree[later[pair]] += weights[pair]
        for cell in range(len(count)):
            mean_gap[cell] /= max(count[cell], _ROUNDING)
        for _ in range(_SWEEPS + 1):
            for cell in range(len(count)):
                mean[cell] = 0.0
            rise, run = 0.0, 0.0
            for pair in range(start, stop):
                value = values[pair] - end_effect[earlier[pair]] - end_effect[later[pair]]
                gap = log_gap[pair] - mean_gap[gap_bin[pair]]
                values[pair] = value
                mean[gap_bin[pair]] += weights[pair] * value
                rise += weights[pair] * gap * value
                run += weights[pair] * gap * gap
            slope = rise / max(run, _ROUNDING)
            for cell in range(len(count)):
                mean[cell] = mean[cell] / max(count[cell], _ROUNDING) - slope * mean_gap[cell]
            for group in range(earlier[start], later[stop - 1] + 1):
                end_effect[group] = 0.0
            for pair in range(start, stop):
                value = values[pair] - mean[gap_bin[pair]] - slope * log_gap[pair]
                values[pair] = value
                end_effect[earlier[pair]] += weights[pair] * value
                end_effect[later[pair]] += weights[pair] * value
            for group in range(earlier[start], later[stop - 1] + 1):
                end_effect[group] *= _DAMPING / max(degree[group], _ROUNDING)
