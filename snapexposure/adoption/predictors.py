"""Every model that can be scored, as a function from a task to its predictions."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler
from sklearn.svm import SVC

from snapexposure.adoption.classifier import (
    TRAINERS,
    Classifier,
    calibrate,
    nine_features,
    probability,
)
from snapexposure.adoption.earlier import LATEST_ONLY, NO_DECAY, Decay, earlier_sums
from snapexposure.adoption.extended import PSEUDO_REVIEWS
from snapexposure.adoption.task import Task


class Prediction(NamedTuple):
    """For each of a task's wanted reviews."""

    score: np.ndarray
    chance: np.ndarray
    yes: np.ndarray | None = None  # None leaves the threshold to be chosen on training reviews.
    classifier: Classifier | None = None


def earlier_uses(task: Task, kind: str, decay: Decay = NO_DECAY) -> np.ndarray:
    """The user's or product's earlier reviews, and how many of them use the convention."""
    usage = task.study.usage
    return earlier_sums(getattr(usage, kind), usage.time, [task.uses], [decay], task.wanted)[:, 0]


def _frequency(task: Task) -> Prediction:
    rate = task.uses.mean() if task.study.protocol == "paper" else _training_rate(task)
    chance = np.full(np.count_nonzero(task.wanted), rate)
    return Prediction(chance, chance, yes=chance)


def _last_use(task: Task) -> Prediction:
    reviews, uses = earlier_uses(task, "user", LATEST_ONLY)
    share = uses / np.maximum(reviews, 1)  # Tied latest reviews count equally.
    return Prediction(share, probability(share, calibrate(task, share)), yes=share >= 0.5)


def _rate(kind: str, task: Task) -> Prediction:
    reviews, uses = earlier_uses(task, kind)
    prior = PSEUDO_REVIEWS[kind]
    rate = (uses + prior * _training_rate(task)) / (reviews + prior)
    return Prediction(rate, rate)


def _training_rate(task: Task) -> float:
    return float(task.uses[task.study.train].mean())


def _trained(model: str, task: Task) -> Prediction:
    classifier, score = TRAINERS[model](task)
    yes = _cut_at_zero(task, score) if model == "svm" else None
    return Prediction(score, probability(score, classifier.calibration), yes, classifier)


def _cubic(task: Task) -> Prediction:
    train = task.study.train
    # Unweighted, libsvm's hinge loss is nearly flat for a rare convention and ranks at random.
    weights = None if task.study.protocol == "paper" else "balanced"
    cubic = SVC(kernel="poly", degree=3, coef0=1, gamma="auto", class_weight=weights)
    svm = make_pipeline(MinMaxScaler((-1, 1), clip=True), cubic)
    svm.fit(nine_features(task, train), task.uses[train])
    score = svm.decision_function(nine_features(task, task.wanted))
    return Prediction(score, probability(score, calibrate(task, score)), _cut_at_zero(task, score))


def _cut_at_zero(task: Task, score: np.ndarray) -> np.ndarray | None:
    return score >= 0 if task.study.protocol == "paper" else None


Predictors = dict[str, Callable[[Task], Prediction]]
MODELS: Predictors = {
    "frequency": _frequency,
    "last_use": _last_use,
    "user_rate": partial(_rate, "user"),
    "product_rate": partial(_rate, "product"),
    "svm": partial(_trained, "svm"),
    "extended": partial(_trained, "extended"),
}
KERNELS: Predictors = {"linear": MODELS["svm"], "cubic": _cubic}
