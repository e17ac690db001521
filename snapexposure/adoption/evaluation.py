"""Training on some reviews and scoring on the others."""

from __future__ import annotations

from collections.abc import Collection
from functools import partial

import numpy as np

from snapexposure.adoption import metrics
from snapexposure.adoption.classifier import TRAINERS, Classifier
from snapexposure.adoption.extended import DEFAULT_GROUPS, GROUPS
from snapexposure.adoption.model import AdoptionModel
from snapexposure.adoption.predictors import KERNELS, MODELS, Prediction, Predictors, earlier_uses
from snapexposure.adoption.scores import AdoptionScores, Outcome, tabulate
from snapexposure.adoption.task import (
    Study,
    Task,
    checked_choices,
    checked_features,
    train_and_test,
)
from snapexposure.data.intervals import user_clusters
from snapexposure.data.usage import Usage
from snapexposure.exposure.features import Features
from snapexposure.exposure.rule import ExposureRule
from snapexposure.runtime.errors import require_count
from snapexposure.runtime.randomness import Rng, seed_from


def evaluate_adoption(
    usage: Usage,
    *,
    features: Features | None = None,
    rule: ExposureRule | None = None,
    models: Collection[str] = tuple(MODELS),
    groups: Collection[str] = DEFAULT_GROUPS,
    protocol: str = "causal",
    test_share: float = 0.3,
    rng: Rng = 0,
    progress: bool = True,
) -> AdoptionScores:
    """Train each model for each convention on the earliest reviews, and score it on the rest.

    Scaling, thresholds and probabilities are fitted on training reviews only. A convention that
    no training review uses, or that all do, gets a note in place of scores.

    Args:
        usage: From :func:`find_usage`.
        features: Either engine's table for this usage. None runs the sweep.
        rule: The rule for that sweep; by default ``ExposureRule()``.
        models: Which to score.
        groups: The feature groups of the ``extended`` model.
        protocol: ``"paper"`` replicates the paper, which uses the future: it keeps the reviews
            with an in-edge and an out-edge, splits them at random, divides ``fan_out`` by the
            finished graph, and cuts the SVM at zero.
        test_share: The share of reviews to test on. Tied times fall on one side.
        rng: Seed or generator for the paper protocol's split.
        progress: Show a bar on a terminal.
    """
    models = checked_choices("models", models, tuple(MODELS))
    groups = checked_choices("groups", groups, GROUPS)
    seed = seed_from(rng)
    train, test = train_and_test(usage, protocol, test_share, seed)
    features, rule = checked_features(
        usage, features, rule, protocol, needed="svm" in models, progress=progress
    )
    study = Study(usage, features, rule, protocol, train, test, groups)
    return _evaluate(study, {model: MODELS[model] for model in models}, seed, progress)


def compare_kernels(
    usage: Usage,
    *,
    features: Features | None = None,
    rule: ExposureRule | None = None,
    sample: int = 10_000,
    protocol: str = "causal",
    test_share: float = 0.3,
    rng: Rng = 0,
    progress: bool = True,
) -> AdoptionScores:
    """The paper's comparison of a ``linear`` with a ``cubic`` SVM, on ``sample`` random reviews.

    The features come from the whole log. The other arguments are those of
    :func:`evaluate_adoption`.
    """
    require_count("sample", sample, minimum=2)
    seed = seed_from(rng)
    sides = train_and_test(usage, protocol, test_share, seed)
    features, rule = checked_features(
        usage, features, rule, protocol, needed=True, progress=progress
    )
    generator = np.random.default_rng([seed, 1])
    share = sample / sum(side.sum() for side in sides)
    for side in sides:
        positions = generator.permutation(np.flatnonzero(side))
        side[positions[max(1, round(share * len(positions))) :]] = False
    return _evaluate(Study(usage, features, rule, protocol, *sides), KERNELS, seed, progress)


def _evaluate(study: Study, predictors: Predictors, seed: int, progress: bool) -> AdoptionScores:
    cluster = user_clusters(study.usage.user[study.test])
    done = study.each_task(partial(_score_task, predictors, cluster), progress=progress)
    fitted = {
        model: AdoptionModel.of(study, model, {name: done[name][1][model] for name in done})
        for model in predictors
        if model in TRAINERS
    }
    outcomes = [outcome for found, _ in done.values() for outcome in found]
    return tabulate(study, outcomes, tuple(predictors), fitted, seed)


def _score_task(
    predictors: Predictors, cluster: np.ndarray, task: Task
) -> tuple[list[Outcome], dict[str, Classifier]]:
    never_used = earlier_uses(task, "user")[1] == 0
    outcomes, classifiers = [], {}
    for model, predictor in predictors.items():
        prediction = predictor(task)
        if prediction.classifier is not None:
            classifiers[model] = prediction.classifier
        for subset, rows in [("all", np.ones_like(never_used)), ("first", never_used)]:
            outcomes.append(_outcome(task, model, prediction, subset, rows, cluster))
    return outcomes, classifiers


def _outcome(
    task: Task,
    model: str,
    prediction: Prediction,
    subset: str,
    rows: np.ndarray,
    cluster: np.ndarray,
) -> Outcome:
    uses, is_test = task.uses[task.wanted], task.study.test[task.wanted]
    train, test = rows & ~is_test, rows & is_test
    counts = (subset, task.convention, model, int(test.sum()), int(uses[test].sum()))
    if not test.any():
        return Outcome(*counts)
    score, yes = prediction.score, prediction.yes
    if yes is None:
        tuning = train if uses[train].any() else ~is_test
        yes = score >= metrics.best_threshold(score[tuning], uses[tuning])

    # Number this subset's own clusters, since their count sets the intervals' width.
    cluster = cluster[rows[is_test]]
    present = np.bincount(cluster) > 0
    ranking = metrics.rank(score[test], uses[test])
    estimates = metrics.estimate_metrics(
        uses[test], ranking, yes[test], prediction.chance[test], (present.cumsum() - 1)[cluster]
    )
    intervals = {name: metrics.interval(name, estimate) for name, estimate in estimates.items()}
    if "pr_auc" not in estimates:
        return Outcome(*counts, intervals)
    influence = (np.flatnonzero(present).astype(np.int32), estimates["pr_auc"].influence)
    return Outcome(*counts, intervals, metrics.precision_recall_points(ranking), influence)
