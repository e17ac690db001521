"""Absorbing fixed effects: what is left of a column after a regression on their dummies.

Where a log has several parts, the first factor must be the product, whose levels each lie in one
part. The rest have few levels, with the same codes in every part.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from snapexposure.influence.parts import UNSPLIT, Parts
from snapexposure.runtime.errors import DataError
from snapexposure.runtime.threads import stop_if_cancelled

_DIRECT_UP_TO = 500  # Levels beside those of the largest factor.
_TOLERANCE = 1e-7
_MOST_STEPS = 10_000


def without_singletons(
    factors: Sequence[np.ndarray], rows: np.ndarray, parts: Parts = UNSPLIT
) -> np.ndarray:
    """The rows, less those that are alone in a fixed effect and so are fitted exactly."""
    while True:
        chosen = [factor.take(rows) for factor in factors]
        is_alone = np.zeros(len(rows), bool)
        for codes, size in zip(chosen, _sizes(chosen, parts)):
            is_alone |= (size == 1).take(codes)
        if not parts.sum(np.count_nonzero(is_alone)):
            return rows
        rows = rows[~is_alone]


class FixedEffects:
    """The factor with most levels is taken out by its means, and the rest by least squares."""

    def __init__(self, factors: Sequence[np.ndarray], parts: Parts = UNSPLIT) -> None:
        """Each factor has a code for every row."""
        self._parts = parts
        self._factors = list(map(_Factor.of, factors, _sizes(factors, parts)))
        if not parts.are_several:
            self._factors.sort(key=lambda factor: factor.levels, reverse=True)
        self._largest, *self._rest = self._factors
        self._size = self._largest.size
        if self._rest:
            self._among, self._across = self._counts()
            self._inverse = self._inverted() if self._among.shape[0] <= _DIRECT_UP_TO else None

    def absorbed(self, values: np.ndarray) -> np.ndarray:
        within = self._within(values)
        if not self._rest:
            return within
        totals = np.concatenate([factor.totals(within) for factor in self._rest])
        effects = self._solved(self._parts.sum(totals))
        by_factor = np.split(effects, np.cumsum([factor.levels for factor in self._rest[:-1]]))
        for factor, effect in zip(self._rest, by_factor):
            within -= effect.take(factor.codes)
        return self._within(within)

    def parameters(self, cluster: np.ndarray) -> int:
        """How many count in the small-sample correction. As in fixest, nested ones do not."""
        # For each factor, the parts in which it crosses clusters.
        crossings = [int(not _is_nested(factor.codes, cluster)) for factor in self._factors]
        is_here = [np.bincount(factor.codes).clip(max=1) for factor in self._rest]
        n_largest, crossings, in_parts = self._parts.sum((self._largest.levels, crossings, is_here))
        free = n_largest - 1 if crossings[0] else 0
        for factor, crosses, n_parts in zip(self._rest, crossings[1:], in_parts):
            if crosses or n_parts.max() > 1:
                free += factor.levels - 1
        return 1 + free

    def _within(self, values: np.ndarray) -> np.ndarray:
        means = (self._largest.totals(values) / self._size).take(self._largest.codes)
        return np.subtract(values, means, out=means)

    def _solved(self, totals: np.ndarray) -> np.ndarray:
        if self._inverse is not None:
            return self._inverse @ totals
        from scipy.sparse.linalg import LinearOperator, cg

        among, across = self._among, self._across

        def times(effects: np.ndarray) -> np.ndarray:
            stop_if_cancelled()
            return among @ effects - across.T @ (across @ effects / self._size)

        effects, failed = cg(
            LinearOperator(among.shape, times, dtype=float),
            totals,
            rtol=_TOLERANCE,
            atol=_TOLERANCE**2,
            maxiter=_MOST_STEPS,
            M=sparse.diags(1 / among.diagonal()),
        )
        if failed:
            raise DataError(
                "These fixed effects can hardly be told apart. Name fewer in fixed_effects=."
            )
        return effects

    def _counts(self) -> tuple[Any, Any]:
        """The rows in each pair of levels: among the rest, and across to the largest factor."""
        among = sparse.bmat([[_crossed(a, b) for b in self._rest] for a in self._rest], "csr")
        across = sparse.hstack([_crossed(self._largest, one) for one in self._rest], "csr")
        return among, across

    def _inverted(self) -> np.ndarray:
        among, across = self._among, self._across
        normal = among - across.T @ sparse.diags(1 / self._size) @ across
        normal, size = self._parts.sum((normal.toarray(), among.diagonal()))
        # Levels that the largest factor determines leave only rounding on the diagonal.
        scale = size**-0.5
        values, vectors = np.linalg.eigh(scale[:, None] * normal * scale)
        is_free = values > _TOLERANCE**1.5
        directions = scale[:, None] * vectors[:, is_free]
        return directions / values[is_free] @ directions.T


class _Factor(NamedTuple):
    codes: np.ndarray
    """From 0, with none unused in the whole log."""
    size: np.ndarray
    """The rows at each level, in the whole log."""

    @classmethod
    def of(cls, codes: np.ndarray, size: np.ndarray) -> _Factor:
        return cls((np.cumsum(size > 0) - 1).take(codes), size[size > 0])

    @property
    def levels(self) -> int:
        return len(self.size)

    def totals(self, values: np.ndarray | None = None) -> np.ndarray:
        return np.bincount(self.codes, values, self.levels)


def _sizes(factors: Sequence[np.ndarray], parts: Parts) -> list[np.ndarray]:
    """For each factor, the whole log's rows that have each code."""
    sizes = [np.bincount(codes) for codes in factors]
    return sizes[:1] + parts.sum(sizes[1:])


def _crossed(first: _Factor, second: _Factor) -> Any:
    """A sparse table of how many rows have each pair of codes."""
    if first is second:
        return sparse.diags(first.totals().astype(float))
    shape, n_rows = (first.levels, second.levels), len(first.codes)
    if shape[0] * shape[1] > n_rows:
        return sparse.csr_matrix((np.ones(n_rows), (first.codes, second.codes)), shape)
    counts = np.bincount(first.codes * shape[1] + second.codes, minlength=shape[0] * shape[1])
    return sparse.csr_matrix(counts.reshape(shape), dtype=float)


def _is_nested(codes: np.ndarray, cluster: np.ndarray) -> bool:
    some_cluster = np.empty(codes.max() + 1, cluster.dtype)
    some_cluster[codes] = cluster
    return np.array_equal(some_cluster.take(codes), cluster)
