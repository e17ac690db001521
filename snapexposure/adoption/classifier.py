"""One convention's trained classifier: the paper's SVM, or the extended model."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy.special import expit

from snapexposure.adoption.extended import Columns, extended_features, related_conventions
from snapexposure.adoption.linear import LOGISTIC, SVM, Linear, fit_linear
from snapexposure.adoption.metrics import best_threshold
from snapexposure.adoption.past import DECAYS, Index
from snapexposure.adoption.table import table_columns
from snapexposure.adoption.task import Task

EXTENDED_COST = 0.03  # Chosen on validation rows; see benchmarks/validation/adoption_ablation.py.


class Classifier(NamedTuple):
    feature_names: tuple[str, ...]
    linear: Linear
    threshold: float
    calibration: tuple[float, float]  # The slope and offset from score to log-odds.
    related: dict[str, float]
    typical_weights: dict[str, float]


class Learned(NamedTuple):
    """In one subgroup: the conventions' classifiers, and why the others have none."""

    classifiers: dict[str, Classifier]
    skipped: dict[str, str]


def probability(score: np.ndarray, calibration: tuple[float, float]) -> np.ndarray:
    return expit(calibration[0] * score + calibration[1])


def calibrate(task: Task, score: np.ndarray) -> tuple[float, float]:
    """Platt scaling, fitted on the recent training reviews."""
    fit = fit_linear({"score": score[task.recent]}, task.uses[task.recent], solver=LOGISTIC)
    slope = float(fit.weights[0] / fit.scale[0])
    return slope, float(fit.intercept - slope * fit.centre[0])


def given_columns(task: Task, model: str, rows: Index) -> Columns:
    return table_columns(task.study.features, task.convention, model, rows)


def train_svm(task: Task) -> tuple[Classifier, np.ndarray]:
    """The classifier, and its scores of the wanted reviews."""
    columns = given_columns(task, "svm", task.train)
    linear = fit_linear(columns, task.flags[task.train], solver=SVM)
    score = linear.score(given_columns(task, "svm", task.wanted).values())
    threshold = 0.0 if task.study.protocol == "paper" else _threshold(task, score)
    return Classifier(tuple(columns), linear, threshold, calibrate(task, score), {}, {}), score


def train_extended(task: Task) -> tuple[Classifier, np.ndarray]:
    """The classifier, and its scores of the wanted reviews."""
    study, recent = task.study, task.recent
    related = related_conventions(study.usage, task.convention, task.fold.train)
    given = given_columns(task, "extended", task.wanted)
    columns = extended_features(
        task.tally, related=related, groups=study.groups, rule=study.rule, given=given
    )
    typical = {
        name: float(np.median(task.tally.reviews(kind, decay)[recent]))
        for kind, decays in DECAYS.items()
        for name, decay in decays.items()
    }
    training = {name: values[recent] for name, values in columns.items()}
    linear = fit_linear(training, task.uses[recent], solver=LOGISTIC, cost=EXTENDED_COST)
    score = linear.score(columns.values())
    threshold = _threshold(task, score)
    return Classifier(tuple(columns), linear, threshold, (1.0, 0.0), related, typical), score


def _threshold(task: Task, score: np.ndarray) -> float:
    return best_threshold(score[task.recent], task.uses[task.recent])


TRAINERS = {"svm": train_svm, "extended": train_extended}
