"""Fitting a model on a whole log, to predict with."""

from __future__ import annotations

from collections.abc import Collection

from snapexposure.adoption.classifier import TRAINERS
from snapexposure.adoption.extended import DEFAULT_GROUPS, GROUPS
from snapexposure.adoption.folds import Fold, subgroup_members
from snapexposure.adoption.model import AdoptionModel
from snapexposure.adoption.subgroups import describe_among
from snapexposure.adoption.table import checked_features
from snapexposure.adoption.task import AdoptionStudy, checked_choices
from snapexposure.data.selection import Grouping, Selector
from snapexposure.data.usage import Usage, require_usage
from snapexposure.exposure.features import Features
from snapexposure.exposure.rule import ExposureRule
from snapexposure.runtime.errors import require_choice


def fit_adoption(
    usage: Usage,
    *,
    model: str = "extended",
    features: Features | None = None,
    rule: ExposureRule | None = None,
    groups: Collection[str] = DEFAULT_GROUPS,
    among: Selector | None = None,
    by: Grouping | None = None,
    progress: bool = True,
) -> AdoptionModel:
    """Fit a model of which reviews use each convention, holding no review out.

    To learn how well it predicts, use :func:`evaluate_adoption`.

    Parameters
    ----------
    usage : Usage
        From :func:`find_usage`.
    model : {"extended", "svm"}, default "extended"
        A logistic regression on rates and learned decays, or the paper's SVM on the nine
        features, which predicts less well.
    features : Features, optional
        A feature table of this usage. Both models learn from its extra columns. If it comes from
        an edited network, the extended model learns from its nine features too.
    rule : ExposureRule, optional
        Which edges exist, if no ``features`` are given.
    groups : list of str, optional
        The extended model's groups of features. By default ``site``, ``bias``, ``length``,
        ``decay`` and ``related``; there are also ``degree`` and ``components``.
    among : polars.Expr or array of bool, optional
        The reviews whose outcomes it learns from. Every review still counts as exposure.
    by : str, polars.Expr or array, optional
        A column, or a label for each review. Each group gets its own classifiers.
    progress : bool, default True
        Show a bar on a terminal.

    Returns
    -------
    AdoptionModel
        It prints its weights; its ``to_frame()`` has ``convention``, ``feature`` and ``weight``.

    Examples
    --------
    >>> usage = sx.find_usage(sx.example_reviews(), ["cream"])
    >>> features = sx.exposure_features(usage, extra={"page_rating": sx.Aggregate("rating")})
    >>> sx.fit_adoption(usage, features=features).to_frame()["feature"][-1]
    'page_rating'
    """
    require_usage(usage)
    require_choice("model", model, TRAINERS)
    groups = checked_choices("groups", groups, GROUPS)
    subgroups = usage.subgroups(among, by)
    features, rule = checked_features(
        usage, features, rule, "causal", needed=model == "svm", progress=progress
    )
    folds = [[Fold(chosen, chosen[:0])] for chosen in subgroup_members(subgroups)]
    chosen = describe_among(among, subgroups)
    study = AdoptionStudy(usage, features, rule, "causal", folds, subgroups.labels, chosen, groups)
    done = study.learn(lambda _, tasks: TRAINERS[model](next(tasks))[0], [model], progress=progress)
    return AdoptionModel.of(study, model, {(group, name): found for group, name, found in done})
