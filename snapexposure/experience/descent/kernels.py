"""The compiled loops: the parameter step and the level step."""

from __future__ import annotations

import numpy as np

from snapexposure.experience.parameters import Parameters
from snapexposure.experience.ratings import OwnedRatings
from snapexposure.runtime.compiling import kernel

_BATCH = 64
_fast_kernel = kernel(error_model="numpy", fastmath={"contract", "reassoc"})


@_fast_kernel
def solve_owners(
    owned: OwnedRatings,
    level: np.ndarray,
    offset: np.ndarray,
    partners: np.ndarray,
    ridge: tuple[float, ...],
    smoothing: tuple[float, ...],
    owners: np.ndarray,
) -> None:
    """Overwrite ``owners`` with their best terms at all levels, given everything else.

    Only neighbouring levels are coupled, so each owner's normal equations are block tridiagonal.
    The penalties are tuples so that the block size is known when compiling, and loops unroll.
    """
    levels, width = len(offset), len(ridge)
    blocks = np.empty((levels, width, width))
    targets = np.empty((levels, width))
    scaled = np.empty(width)
    fetched_level, fetched = np.empty(_BATCH, np.int64), np.empty((_BATCH, width))
    for owner in range(len(owners)):
        for e in range(levels):
            neighbours = (e > 0) + (e < levels - 1)
            for j in range(width):
                targets[e, j] = 0.0
                for k in range(width):
                    blocks[e, j, k] = 0.0
                blocks[e, j, j] = ridge[j] + neighbours * smoothing[j]
        for first in range(owned.start[owner], owned.start[owner + 1], _BATCH):
            count = min(_BATCH, owned.start[owner + 1] - first)
            # Fetching a batch in loops of their own lets the cache misses overlap.
            for r in range(count):
                fetched_level[r] = level[owned.position[first + r]]
            for r in range(count):
                for j in range(width):
                    fetched[r, j] = partners[owned.partner[first + r], fetched_level[r], j]
            for r in range(count):
                e = fetched_level[r]
                target = owned.rating[first + r] - offset[e] - fetched[r, 0]
                fetched[r, 0] = 1.0
                for j in range(width):
                    value = fetched[r, j]
                    targets[e, j] += value * target
                    for k in range(width):
                        blocks[e, j, k] += value * fetched[r, k]
        _solve_chain(blocks, targets, smoothing, scaled, owners[owner])


@_fast_kernel
def _solve_chain(
    blocks: np.ndarray,
    targets: np.ndarray,
    smoothing: tuple[float, ...],
    scaled: np.ndarray,
    solution: np.ndarray,
) -> None:
    """Block elimination, where the blocks beside the diagonal are ``-diag(smoothing)``."""
    levels, width = len(blocks), len(smoothing)
    for e in range(levels):
        # Gauss-Jordan inversion in place. The block is positive definite, so it needs no pivoting.
        for j in range(width):
            pivot = 1.0 / blocks[e, j, j]
            blocks[e, j, j] = 1.0
            for k in range(width):
                scaled[k] = blocks[e, j, k] * pivot
            for i in range(width):
                multiple = blocks[e, i, j]
                blocks[e, i, j] = 0.0
                for k in range(width):
                    blocks[e, i, k] -= multiple * scaled[k]
            for k in range(width):
                blocks[e, j, k] = scaled[k]
        if e < levels - 1:
            for j in range(width):
                for k in range(width):
                    carried = smoothing[j] * blocks[e, j, k]
                    targets[e + 1, j] += carried * targets[e, k]
                    blocks[e + 1, j, k] -= carried * smoothing[k]
    for e in range(levels - 1, -1, -1):
        for j in range(width):
            total = 0.0
            for k in range(width):
                total += blocks[e, j, k] * targets[e, k]
            solution[e, j] = total
        if e > 0:
            for j in range(width):
                targets[e - 1, j] += smoothing[j] * solution[e, j]


@_fast_kernel
def penalty(owners: np.ndarray, ridge: tuple[float, ...], smoothing: tuple[float, ...]) -> float:
    """The ridge and smoothing penalties on all users' or all products' terms."""
    total = 0.0
    for owner in range(len(owners)):
        for e in range(owners.shape[1]):
            for j in range(len(ridge)):
                term = owners[owner, e, j]
                step = term - owners[owner, max(e - 1, 0), j]
                total += ridge[j] * term * term + smoothing[j] * step * step
    return total


@_fast_kernel
def add_errors_by_level(
    parameters: Parameters, by_user: OwnedRatings, tick: np.ndarray, costs: np.ndarray
) -> None:
    """Add each rating's squared error at every level to its tick's row of ``costs``."""
    offset, users, products = parameters
    for u in range(len(users)):
        for r in range(by_user.start[u], by_user.start[u + 1]):
            p, m = by_user.partner[r], tick[by_user.position[r]]
            for e in range(len(offset)):
                error = offset[e] + users[u, e, 0] + products[p, e, 0] - by_user.rating[r]
                for j in range(1, users.shape[2]):
                    error += users[u, e, j] * products[p, e, j]
                costs[m, e] += error * error


@_fast_kernel
def cheapest_paths(costs: np.ndarray, start: np.ndarray) -> np.ndarray:
    """For each run of rows, the levels that never fall and cost least. Overwrites ``costs``.

    Run ``c`` is ``costs[start[c]:start[c + 1]]``. Among equally cheap paths the lowest wins.
    """
    path = np.empty(len(costs), np.int32)
    for c in range(len(start) - 1):
        for m in range(start[c] + 1, start[c + 1]):
            cheapest = np.inf
            for e in range(costs.shape[1]):
                cheapest = min(cheapest, costs[m - 1, e])
                costs[m, e] += cheapest
        ceiling = costs.shape[1] - 1
        for m in range(start[c + 1] - 1, start[c] - 1, -1):
            best = 0
            for e in range(1, ceiling + 1):
                if costs[m, e] < costs[m, best]:
                    best = e
            path[m] = ceiling = best
    return path
