"""Linear classifiers. The only module that imports liblinear."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from liblinear import liblinearutil
from scipy.sparse import csr_matrix
from sklearn.preprocessing import StandardScaler

from snapexposure.runtime.errors import DataError

# The primal solvers are deterministic, and far faster than the default dual one.
LOGISTIC, SVM = "-s 0 -R -e 0.001", "-s 2"


class Linear(NamedTuple):
    """A score of ``((x - centre) / scale) @ weights + intercept``."""

    centre: np.ndarray
    scale: np.ndarray
    weights: np.ndarray
    intercept: float

    def score(self, matrix: np.ndarray) -> np.ndarray:
        # Column by column, so that equal lines get equal scores wherever they stand.
        score = np.full(len(matrix), self.intercept)
        for column, centre, slope in zip(matrix.T, self.centre, self.weights / self.scale):
            score += (column - centre) * slope
        return score


def fit_linear(matrix: np.ndarray, uses: np.ndarray, *, solver: str, cost: float = 1.0) -> Linear:
    """Standardise, and train an L2-regularised model. liblinear itself checks nothing."""
    if uses.all() or not uses.any():
        raise DataError("Training needs reviews that use the convention and reviews that do not.")
    if not np.isfinite(matrix).all():
        raise DataError("The features hold NaN or infinity.")
    scaler = StandardScaler().fit(matrix)
    lines, width = matrix.shape
    # Built from its parts, since converting a dense array searches it for zeros.
    sparse = csr_matrix(
        (
            scaler.transform(matrix).ravel(),
            np.tile(np.arange(width, dtype=np.int32), lines),
            np.arange(0, lines * width + 1, width),
        ),
        shape=matrix.shape,
    )
    model = liblinearutil.train(np.where(uses, 1.0, -1.0), sparse, f"{solver} -c {cost} -B 1 -q")
    weights, intercept = model.get_decfun(model.get_labels().index(1))
    return Linear(scaler.mean_, scaler.scale_, np.array(weights), float(intercept))
