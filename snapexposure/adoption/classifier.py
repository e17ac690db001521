"""One convention's trained classifier: the paper's SVM, or the extended model."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy.special import expit

from snapexposure.adoption.extended import extended_features, related_conventions
from snapexposure.adoption.linear import LOGISTIC, SVM, Linear, fit_linear
from snapexposure.adoption.metrics import best_threshold
from snapexposure.adoption.task import Task
from snapexposure.exposure.names import FEATURE_NAMES

EXTENDED_COST = 0.03  # Chosen on validation rows; see benchmarks/adoption_ablation.py.


class Classifier(NamedTuple):
    feature_names: tuple[str, ...]
    linear: Linear
    threshold: float
    calibration: tuple[float, float]  # The slope and offset from score to log-odds.
    related: dict[str, float]
    typical_weights: dict[str, float]


def probability(score: np.ndarray, calibration: tuple[float, float]) -> np.ndarray:
    return expit(calibration[0] * score + calibration[1])


def calibrate(task: Task, score: np.ndarray) -> tuple[float, float]:
    """Platt scaling, fitted on the recent training reviews."""
    training = score[task.recent[task.wanted], None]
    fit = fit_linear(training, task.uses[task.recent], solver=LOGISTIC)
    slope = float(fit.weights[0] / fit.scale[0])
    return slope, float(fit.intercept - slope * fit.centre[0])


def nine_features(task: Task, rows: np.ndarray) -> np.ndarray:
    assert task.study.features is not None
    return task.study.features.matrix(task.convention, rows)


def train_svm(task: Task) -> tuple[Classifier, np.ndarray]:
    """The classifier, and its scores of the wanted reviews."""
    train = task.study.train
    linear = fit_linear(nine_features(task, train), task.uses[train], solver=SVM)
    score = linear.score(nine_features(task, task.wanted))
    threshold = 0.0 if task.study.protocol == "paper" else _threshold(task, score)
    return Classifier(FEATURE_NAMES, linear, threshold, calibrate(task, score), {}, {}), score


def train_extended(task: Task) -> tuple[Classifier, np.ndarray]:
    """The classifier, and its scores of the wanted reviews."""
    study, training = task.study, task.recent[task.wanted]
    related = related_conventions(study.usage, task.convention, study.train)
    columns, total_weights = extended_features(
        study.usage,
        task.convention,
        task.wanted,
        related=related,
        groups=study.groups,
        rule=study.rule,
    )
    typical = {name: float(np.median(total[training])) for name, total in total_weights.items()}
    names, matrix = tuple(columns), np.array([*columns.values()]).T
    del columns, total_weights
    linear = fit_linear(
        matrix[training], task.uses[task.recent], solver=LOGISTIC, cost=EXTENDED_COST
    )
    score = linear.score(matrix)
    return Classifier(names, linear, _threshold(task, score), (1.0, 0.0), related, typical), score


def _threshold(task: Task, score: np.ndarray) -> float:
    return best_threshold(score[task.recent[task.wanted]], task.uses[task.recent])


TRAINERS = {"svm": train_svm, "extended": train_extended}
