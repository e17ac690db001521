"""Linear classifiers. The only module that imports liblinear."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from snapexposure.adoption.newton import logistic_start
from snapexposure.runtime.capacity import require_memory
from snapexposure.runtime.errors import DataError
from snapexposure.runtime.foreign import abandonable
from snapexposure.runtime.threads import stop_if_cancelled

# The primal solvers are deterministic, and far faster than the default dual one.
_TOLERANCE = 0.001
LOGISTIC, SVM = f"-s 0 -R -e {_TOLERANCE}", "-s 2"
_HEAD_START_FROM = 2_000_000  # Values in a table. A smaller one is quick enough without.
_CACHED_VALUES = 2**15
_SOLVER_BYTES = 80  # For each review, beside the table.


class Linear(NamedTuple):
    """A score of ``((x - centre) / scale) @ weights + intercept``."""

    centre: np.ndarray
    scale: np.ndarray
    weights: np.ndarray
    intercept: float

    def score(self, columns: Iterable[np.ndarray]) -> np.ndarray:
        # Column by column, so that equal rows get equal scores wherever they stand.
        terms = list(zip(columns, self.centre, self.weights / self.scale))
        score = np.full(len(terms[0][0]), self.intercept)
        for rows in _blocks(len(score), 1):
            for column, centre, slope in terms:
                score[rows] += (column[rows] - centre) * slope
        return score


def fit_linear(
    columns: Mapping[str, np.ndarray], uses: np.ndarray, *, solver: str, cost: float = 1.0
) -> Linear:
    """Standardise, and train an L2-regularised model. liblinear itself checks nothing."""
    if uses.all() or not uses.any():
        raise DataError("Training needs reviews that use the convention and reviews that do not.")
    centre, scale = np.array([_centre_and_scale(*column) for column in columns.items()]).T
    options = f"{solver} -c {cost} -B 1 -q"
    table, start = [*columns.values()], None
    if solver == LOGISTIC and len(uses) * len(table) >= _HEAD_START_FROM:
        dense = _standardised(table, centre, scale, slice(None))[:-1]
        start = logistic_start(dense, uses.astype(float), cost, _TOLERANCE)
        del dense
    return Linear(centre, scale, *_train(table, centre, scale, uses, options, start))


def _centre_and_scale(name: str, values: np.ndarray) -> tuple[float, float]:
    with np.errstate(all="ignore"):
        centre = values.mean(dtype=float)
        squares = sum(np.square(values[rows] - centre).sum() for rows in _blocks(len(values), 1))
    scale = np.sqrt(squares / len(values))
    if not np.isfinite(scale):
        raise DataError(f"The feature {name!r} holds NaN, infinity or values too large to square.")
    is_constant = scale <= len(values) * abs(centre) * np.finfo(float).eps  # But for rounding.
    return centre, 1.0 if is_constant else scale


def _standardised(
    columns: Sequence[np.ndarray], centre: np.ndarray, scale: np.ndarray, rows: slice
) -> np.ndarray:
    """Each column, then two of ones: for the intercept, and for liblinear's end mark."""
    block = np.ones((len(columns) + 2, len(columns[0][rows])))
    for values, column, mean, deviation in zip(block, columns, centre, scale):
        np.divide(column[rows] - mean, deviation, out=values)
    return block


def _train(
    columns: Sequence[np.ndarray],
    centre: np.ndarray,
    scale: np.ndarray,
    uses: np.ndarray,
    options: str,
    start: np.ndarray | None,
) -> tuple[np.ndarray, float]:
    """The weights and the intercept.

    This fills the ``problem`` of liblinear's C interface itself. The Python wrapper would copy the
    table three times, and compile a loop in every new process.
    """
    from liblinear.liblinear import feature_node, parameter, problem
    from liblinear.liblinearutil import train

    reviews, width = len(uses), len(columns)
    require_memory(
        reviews * ((width + 2) * np.dtype(feature_node).itemsize + _SOLVER_BYTES),
        what=f"Training on {reviews:,} reviews",
        way_out="Train on fewer with among=, or leave out the svm model.",
    )
    nodes = np.empty((reviews, width + 2), feature_node)
    index = np.array([*range(1, width + 2), -1], np.intc)
    for rows in _blocks(reviews, width):
        nodes["index"][rows] = index
        nodes["value"][rows] = _standardised(columns, centre, scale, rows).T
    labels = np.where(uses, 1.0, -1.0)
    addresses = nodes.ctypes.data + np.arange(reviews, dtype=np.uintp) * nodes.strides[0]

    table = problem([], [])
    table.l, table.n, table.bias = reviews, width + 1, 1
    table.y, table.x = labels.ctypes.data_as(type(table.y)), addresses.ctypes.data_as(type(table.x))
    table.arrays = (nodes, labels, addresses, start)  # They must outlive even an abandoned call.
    settings = parameter(options)
    if start is not None:
        settings.init_sol = start.ctypes.data_as(type(settings.init_sol))
    model = abandonable(train, table, settings)
    weights, intercept = model.get_decfun(model.get_labels().index(1))
    return np.array(weights), float(intercept)


def _blocks(length: int, width: int) -> Iterator[slice]:
    """Runs of rows that fit the processor's cache."""
    size = max(_CACHED_VALUES // width, 256)
    for start in range(0, length, size):
        stop_if_cancelled()
        yield slice(start, min(start + size, length))
