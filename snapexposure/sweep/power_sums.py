"""Sums of many terms ``amount * (position - pole) ** -exponent``, in near-linear time.

Each term reaches a run of positions. Far from its pole it is smooth, so over a block of any
length its values at 16 Chebyshev points fix it to about 1e-11 of its size. A term is therefore
added only to the points of a few blocks, which double in length as they recede, and each block's
sum is interpolated once at the end. Nothing is subtracted, so small sums stay accurate beside
large ones.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from snapexposure.runtime.compiling import kernel
from snapexposure.runtime.threads import in_chunks

POINTS = 16
_ANGLES = np.pi * (np.arange(POINTS) + 0.5) / POINTS
_PLACES = (1 + np.cos(_ANGLES)) / 2  # In a block, from 0 to 1.
_TO_COEFFICIENTS = np.cos(np.outer(_ANGLES, np.arange(POINTS))) * 2 / POINTS
_LOG2_SERIES = tuple(2 / math.log(2) / odd for odd in range(17, 0, -2))
_EXP2_SERIES = tuple(math.log(2) ** n / math.factorial(n) for n in range(11, -1, -1))
_ROOT_OF_HALF = int(np.float64(0.5**0.5).view(np.int64))
_MANTISSA_BITS, _EXPONENT_BIAS = 52, 1023
_TINY = 100


class PowerTerms(NamedTuple):
    """Each term reaches ``position[first:stop]``, which must rise and lie beyond its pole."""

    first: np.ndarray
    stop: np.ndarray
    pole: np.ndarray
    amount: np.ndarray


class PowerSums:
    """The sum of the terms that reach each position.

    Positions and poles are unsigned 64-bit integers, whose differences are exact even if they wrap.
    """

    def __init__(self, position: np.ndarray, exponent: float) -> None:
        self._position, self._exponent = position, float(exponent)
        self._rows = len(position) // POINTS + 1
        # First a sum for each position. Then the points of each block, at the row of its middle.
        self._cells = np.zeros((2 * self._rows, POINTS))

    def add(self, terms: PowerTerms) -> None:
        arguments = (self._position, terms, self._exponent, self._cells)
        in_chunks(_add_terms, len(terms.first), *arguments)

    def finish(self) -> np.ndarray:
        near, blocks = self._cells[: self._rows].ravel(), self._cells[self._rows :]
        in_chunks(_interpolate, self._rows, self._position, blocks, near)
        return near[: len(self._position)]


@kernel(plain_up_to=_TINY, fastmath={"contract"}, error_model="numpy")
def _add_terms(
    start: int,
    stop: int,
    position: np.ndarray,
    terms: PowerTerms,
    exponent: float,
    cells: np.ndarray,
) -> None:
    clearance = 1 + exponent / 4  # In block widths. A steeper power needs more.
    gaps, amounts = np.empty(POINTS), np.empty(POINTS)
    for term in range(start, stop):
        at, end = np.int64(terms.first[term]), np.int64(terms.stop[term])
        pole, amount = terms.pole[term], terms.amount[term]
        while at < end:
            gap, size, width = float(position[at] - pole), POINTS, 0.0
            while at & (2 * size - 1) == 0 and at + 2 * size <= end:
                wider = float(position[at + 2 * size - 1] - position[at])
                if clearance * wider > gap:
                    break
                size, width = 2 * size, wider

            if size > POINTS:
                row = len(cells) // 2 + (at + size // 2) // POINTS
                for point in range(POINTS):
                    gaps[point], amounts[point] = gap + width * _PLACES[point], amount
                at += size
            else:
                row = at // POINTS
                for point in range(POINTS):
                    target = row * POINTS + point
                    reached = min(max(target, at), end - 1)
                    gaps[point] = position[np.uint64(reached)] - pole
                    amounts[point] = amount * (reached == target)
                at = (row + 1) * POINTS

            if exponent == 1:
                for point in range(cells.shape[1]):
                    cells[row, point] += amounts[point] / gaps[point]
            else:
                for point in range(cells.shape[1]):
                    cells[row, point] += amounts[point] * _power(gaps[point], -exponent)


@kernel(inline="always")
def _power(base: float, exponent: float) -> float:
    """``base ** exponent`` to 1e-13, in a form that vectorises, as the C library's does not.

    At any ``user_decay`` but 1, that saves a quarter of the features command on a large log.
    """
    return _exp2(exponent * _log2(base))


@kernel(inline="always")
def _log2(value: float) -> float:
    """The float's own exponent, plus a series for what is left, which is near 1."""
    bits = np.float64(value).view(np.int64)
    twos = (bits - _ROOT_OF_HALF) >> _MANTISSA_BITS
    rest = float(np.int64(bits - (twos << _MANTISSA_BITS)).view(np.float64))
    ratio = (rest - 1) / (rest + 1)
    series = 0.0
    for coefficient in _LOG2_SERIES:
        series = series * (ratio * ratio) + coefficient
    return float(twos) + ratio * series


@kernel(inline="always")
def _exp2(value: float) -> float:
    """The whole part goes straight into a float's exponent, and a series gives the rest."""
    whole = np.floor(value + 0.5)
    series = 0.0
    for coefficient in _EXP2_SERIES:
        series = series * (value - whole) + coefficient
    bits = (np.int64(whole) + _EXPONENT_BIAS) << _MANTISSA_BITS
    return series * float(np.int64(bits).view(np.float64))


@kernel(plain_up_to=_TINY, fastmath={"contract"}, error_model="numpy")
def _interpolate(
    start: int, stop: int, position: np.ndarray, blocks: np.ndarray, sums: np.ndarray
) -> None:
    coefficients = np.empty(POINTS)
    for row in range(start, stop):
        is_used = False
        for point in range(POINTS):
            is_used |= blocks[row, point] != 0
            coefficients[point] = 0
        if not is_used:
            continue
        for point in range(POINTS):
            for degree in range(POINTS):
                coefficients[degree] += blocks[row, point] * _TO_COEFFICIENTS[point, degree]

        half = row & -row
        first, end = (row - half) * POINTS, (row + half) * POINTS
        origin = position[first]
        stretch = 4 / max(float(position[end - 1] - origin), 1.0)
        for target in range(np.uint64(first), np.uint64(end)):
            twice_x, last, before = float(position[target] - origin) * stretch - 2, 0.0, 0.0
            for degree in range(POINTS - 1, 0, -1):  # Clenshaw's recurrence.
                last, before = twice_x * last + (coefficients[degree] - before), last
            sums[target] += (coefficients[0] + twice_x * last) / 2 - before
