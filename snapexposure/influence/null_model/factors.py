"""The causes that the no-contagion model allows for, each as a code for every review."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import polars as pl

from snapexposure.data.timeline import periods
from snapexposure.data.usage import Usage
from snapexposure.influence.null_model.residuals import REAL
from snapexposure.runtime.compiling import kernel
from snapexposure.runtime.errors import DataError

RIDGE = 1.0  # A standard normal prior on the effect of each user, product, period and category.
_SMOOTHING = 25.0  # Neighbouring bands differ by about 0.2.
_LENGTH_BAND = 0.1  # In the logarithm, so each band is about a tenth longer than the last.
_BANDS = 64
_MOST_CATEGORIES = 12  # A number with no more values than this has a free effect for each.
_CLASS_SIZE = 20
_LEAST_REPEATS = 100
_SAMPLE = 100_000
_ALL_BUT = 0.75
_ROUNDING = 1e-9
_ALWAYS_THERE = ("row", "user", "product", "time")


class Factor(NamedTuple):
    """A cause, whose every level has an effect."""

    codes: np.ndarray
    size: int
    bands: int = 0
    """How many of the first levels are ordered bands, each smoothed towards its neighbours."""
    ridge: float = RIDGE

    @classmethod
    def of(cls, codes: np.ndarray, *, bands: int = 0, ridge: float = RIDGE) -> Factor:
        # Unsigned codes spare the kernels a check for negative positions.
        return cls(codes.astype(np.uint32), int(codes.max(initial=0)) + 1, bands, ridge)

    def at(self, reviews: np.ndarray) -> Factor:
        return self._replace(codes=self.codes[reviews])

    def step(self, effect: np.ndarray, surplus: np.ndarray, curvature: np.ndarray) -> np.ndarray:
        """Newton's step for each level, from how far its outcomes are above the fit."""
        return self.newton_step(self.score(effect, surplus), curvature)

    def score(self, effect: np.ndarray, surplus: np.ndarray) -> np.ndarray:
        """The gradient of the log-likelihood, less that of the penalty."""
        if not self.bands:
            return surplus - self.ridge * effect
        return surplus - _band_penalty(self.size, self.bands) @ effect

    def newton_step(self, score: np.ndarray, curvature: np.ndarray) -> np.ndarray:
        if not self.bands:
            return score / (curvature + self.ridge)
        return np.linalg.solve(np.diag(curvature) + _band_penalty(self.size, self.bands), score)


class Control(NamedTuple):
    """The length, or a column that the user named."""

    name: str
    factor: Factor
    classes: np.ndarray
    """Far finer than the factor's levels, so that a cut at any value shows."""
    class_sizes: np.ndarray

    @classmethod
    def of(cls, name: str, factor: Factor, classes: np.ndarray) -> Control:
        return cls(name, factor, classes, np.bincount(classes))

    def makes(self, outcome: np.ndarray) -> bool:
        """Whether it all but determines an outcome, which it would then control away."""
        if outcome.dtype != bool:
            return explained_share(outcome, self.classes) > _ALL_BUT
        uses = np.bincount(self.classes[outcome], minlength=len(self.class_sizes))
        return _explained(uses, self.class_sizes, squares=float(uses.sum())) > _ALL_BUT


def centred_sum(factors: Sequence[Factor], effects: Sequence[np.ndarray], size: int) -> np.ndarray:
    """What some factors' effects add to each review, beyond what they add to the average one."""
    total = np.zeros(size, REAL)
    for factor, effect in zip(factors, effects):
        _add_effect(total, factor.codes, effect.astype(REAL))
    total -= total.mean()
    return total


@kernel()
def _add_effect(total: np.ndarray, codes: np.ndarray, effect: np.ndarray) -> None:
    for review in range(len(total)):
        total[review] += effect[codes[review]]


def length_control(length: np.ndarray) -> Control:
    band = (np.log1p(length) / _LENGTH_BAND).astype(np.int32)
    band -= band.min()
    factor = Factor.of(band, bands=int(band.max()) + 1)
    return Control.of("length", factor, _equal_classes(length, len(length) // _CLASS_SIZE))


def named_control(usage: Usage, name: str) -> Control:
    """A number comes in smoothed bands, and anything else in categories. Null is a level."""
    column = _column(usage, name)
    if not column.dtype.is_numeric() or column.n_unique() <= _MOST_CATEGORIES:
        labels = column.cast(pl.String)
        category = labels.rank("dense").fill_null(0).to_numpy().astype(np.intp)
        return Control.of(name, Factor.of(category), category)
    values = column.cast(pl.Float64).to_numpy()
    is_known = ~np.isnan(values)

    def classes(count: int) -> np.ndarray:
        known = _equal_classes(values[is_known], count)
        codes = np.full(len(values), known.max() + 1)
        codes[is_known] = known
        return codes

    band = classes(_BANDS)
    factor = Factor.of(band, bands=int(band[is_known].max()) + 1)
    return Control.of(name, factor, classes(len(values) // _CLASS_SIZE))


def explained_share(numbers: np.ndarray, classes: np.ndarray) -> float:
    """The share of some numbers' variance that lies between classes. NaN is missing."""
    step = len(numbers) // _SAMPLE + 1
    numbers, classes = numbers[::step], classes[::step]
    is_known = ~np.isnan(numbers)
    if not is_known.any():
        return 0.0
    classes = classes[is_known]
    centred = numbers[is_known] - numbers[is_known].mean()
    limit = 3 * centred.std()
    values = centred.clip(-limit, limit)  # One outlier must not hide the rest.
    return _explained(np.bincount(classes, values), np.bincount(classes), squares=values @ values)


@lru_cache(64)
def _band_penalty(size: int, bands: int) -> np.ndarray:
    differences = np.diff(np.eye(size)[:bands], axis=0)
    ridge = np.where(np.arange(size) < bands, _ROUNDING, RIDGE)
    return _SMOOTHING * differences.T @ differences + np.diag(ridge)


def _explained(sums: np.ndarray, sizes: np.ndarray, *, squares: float) -> float:
    """Adjusted R squared, from each class's sum and size."""
    count = int(sizes.sum())
    repeats = count - np.count_nonzero(sizes)
    total = squares - sums.sum() ** 2 / max(count, 1)
    if repeats < _LEAST_REPEATS or total <= 0:
        return 0.0
    within = squares - sums @ (sums / sizes.clip(1))
    return float(1 - (within / repeats) / (total / (count - 1)))


def _equal_classes(values: np.ndarray, count: int) -> np.ndarray:
    """Ordered classes, numbered from 0, that are about equally full. No value is split."""
    order = np.argsort(values)
    period = periods(values[order], count)
    classes = np.empty(len(values), np.int32)
    classes[order] = np.cumsum(np.diff(period, prepend=0) > 0)
    return classes


def _column(usage: Usage, name: str) -> pl.Series:
    if name in _ALWAYS_THERE:
        raise DataError(
            f"{name!r} cannot be a control: the test already allows for user, product and period."
        )
    if name == "rating":
        return pl.Series(usage.rating, nan_to_null=True)
    if name in usage.kept.columns:
        column = usage.kept[name]
        if column.dtype.is_nested() or column.dtype in (pl.Binary, pl.Object):
            raise DataError(f"The control {name!r} needs one plain value for each review.")
        if column.dtype.is_temporal():
            return column.to_physical()
        return column.fill_nan(None) if column.dtype.is_float() else column
    if name in usage.names:
        return pl.Series(usage.uses(name))
    raise DataError(
        f"There is no column {name!r} to control for; there are: "
        f"{', '.join(['rating', *usage.kept.columns])}. keep= and join bring in more."
    )
