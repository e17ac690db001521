"""A fitted adoption model: its weights, its predictions and its file."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import polars as pl

from snapexposure.adoption.classifier import TRAINERS, Classifier, probability
from snapexposure.adoption.curve import weight_curves
from snapexposure.adoption.earlier import DAY
from snapexposure.adoption.extended import DEFAULT_GROUPS, GROUPS, extended_features
from snapexposure.adoption.linear import Linear
from snapexposure.adoption.task import Study, checked_choices, checked_features
from snapexposure.adoption.unwritten import Ids, unwritten_frame, with_unwritten
from snapexposure.data.conventions import Convention, restated
from snapexposure.data.moments import Moment, parse_moment
from snapexposure.data.usage import Usage, convention_index, require_usage
from snapexposure.exposure.features import Features
from snapexposure.exposure.rule import ExposureRule
from snapexposure.output.archive import open_archive, save_archive
from snapexposure.output.atomic import FilePath
from snapexposure.output.result import Result
from snapexposure.runtime.errors import DataError, require_choice, require_count
from snapexposure.sweep import exposure_features

KIND, FORMAT_VERSION = "adoption model", 1


@dataclass(frozen=True, repr=False, eq=False)
class AdoptionModel(Result):
    """A linear classifier for each convention, from :func:`fit_adoption`."""

    model: str
    """``"svm"`` or ``"extended"``."""
    conventions: tuple[Convention, ...]
    rule: ExposureRule
    groups: tuple[str, ...]
    classifiers: Mapping[str, Classifier]
    skipped: Mapping[str, str]
    """The conventions that could not be learned, and why."""

    @classmethod
    def of(cls, study: Study, model: str, classifiers: Mapping[str, Classifier]) -> AdoptionModel:
        """:meta private:"""
        groups = study.groups if model == "extended" else ()
        return cls(model, study.usage.conventions, study.rule, groups, classifiers, study.skipped())

    def to_frame(self) -> pl.DataFrame:
        """Columns ``convention, feature, weight``; a weight is per standard deviation."""
        lines = [
            (convention, feature, weight)
            for convention, classifier in self.classifiers.items()
            for feature, weight in zip(classifier.feature_names, classifier.linear.weights)
        ]
        return pl.DataFrame(
            lines, {"convention": str, "feature": str, "weight": float}, orient="row"
        )

    def edge_weights(self) -> pl.DataFrame:
        """What one earlier use adds to the log-odds of a typical review, by its distance.

        Columns ``convention, kind, axis, distance, log_odds``. ``kind`` is ``user`` or
        ``product``, and ``axis`` is ``days`` or ``ranks``; an edge's two parts add up.
        """
        if "decay" not in self.groups:
            raise DataError('Edge weights are learned by model="extended", in its "decay" group.')
        return weight_curves(self.classifiers)

    def predict(
        self, history: Usage, *, user: Ids, product: Ids, time: Moment | None = None
    ) -> pl.DataFrame:
        """Score reviews that are not yet written.

        Args:
            history: The log so far, with this model's conventions. Only reviews strictly before
                ``time`` are read.
            user: An id, or a list of them. An unknown one is a newcomer.
            product: The same, for products.
            time: A datetime, a date or ISO text; by default a day after the latest review.

        Returns:
            Columns ``user, product, convention, probability``, and ``adopts``, which is the
            decision at the trained threshold.
        """
        reviews = unwritten_frame(user, product)
        return self._predict(history, reviews, _nanoseconds(history, time), [*self.classifiers])

    def rank_users(
        self,
        history: Usage,
        convention: str,
        *,
        product: str | None = None,
        time: Moment | None = None,
        top: int = 20,
    ) -> pl.DataFrame:
        """The users who have never used a convention, the likeliest to adopt it first.

        ``probability`` is the chance that a review by that user at ``time`` would use it, not
        that they will write one. Without ``product`` it is for a product that has no reviews.
        """
        require_count("top", top)
        convention_index(tuple(known.name for known in self.conventions), convention)
        if convention in self.skipped:
            raise DataError(f"{convention!r} was not learned: {self.skipped[convention]}.")
        now = _nanoseconds(history, time)
        earlier = (history.time < now) & (history.user >= 0)
        codes = np.setdiff1d(
            history.user[earlier], history.user[earlier & history.uses(convention)]
        )
        reviews = unwritten_frame(history.user_ids.gather(codes), product)
        scored = self._predict(history, reviews, now, [convention]).select("user", "probability")
        return scored.sort("probability", "user", descending=[True, False]).head(top)

    def _predict(
        self, history: Usage, reviews: pl.DataFrame, time: int, conventions: Sequence[str]
    ) -> pl.DataFrame:
        if set(map(restated, history.conventions)) != set(map(restated, self.conventions)):
            raise DataError(
                "The history must have the conventions that the model was fitted on: "
                "make it with find_usage(reviews, model.conventions)."
            )
        usage = with_unwritten(history, reviews, time)
        wanted = usage.time == time
        nine = exposure_features(usage, rule=self.rule) if self.model == "svm" else None
        parts = []
        for convention in conventions:
            classifier = self.classifiers[convention]
            if nine is None:
                options: Any = {"groups": self.groups, "rule": self.rule}
                table = extended_features(
                    usage, convention, wanted, related=classifier.related, **options
                )
                matrix = np.column_stack([table.columns[n] for n in classifier.feature_names])
            else:
                matrix = nine.matrix(convention, wanted)
            score = classifier.linear.score(matrix)
            parts.append(
                reviews.with_columns(
                    convention=pl.lit(convention),
                    probability=probability(score, classifier.calibration),
                    adopts=score >= classifier.threshold,
                )
            )
        if not parts:
            raise DataError("This model learned no convention, so it cannot predict.")
        return pl.concat(parts)

    def save(self, path: FilePath) -> None:
        """Write the model to one file. It holds no review, id or pickle."""
        header = {
            "model": self.model,
            "conventions": [asdict(convention) for convention in self.conventions],
            "rule": asdict(self.rule),
            "groups": self.groups,
            "classifiers": {name: _encode(found) for name, found in self.classifiers.items()},
            "skipped": self.skipped,
        }
        save_archive(path, kind=KIND, version=FORMAT_VERSION, header=header, arrays={})

    @classmethod
    def load(cls, path: FilePath) -> AdoptionModel:
        """Read what :meth:`save` wrote. A foreign or damaged file is a :class:`DataError`."""
        with open_archive(path, kind=KIND, version=FORMAT_VERSION) as (header, _):
            return cls(
                header["model"],
                tuple(Convention(**fields) for fields in header["conventions"]),
                ExposureRule(**header["rule"]),
                tuple(header["groups"]),
                {name: _decode(**fields) for name, fields in header["classifiers"].items()},
                header["skipped"],
            )

    def _title(self) -> str:
        return f"Weights of the {self.model} model, per standard deviation of each feature"

    def _notes(self) -> list[str]:
        return [f"{name!r} was not learned: {reason}." for name, reason in self.skipped.items()]


def fit_adoption(
    usage: Usage,
    *,
    model: str = "svm",
    features: Features | None = None,
    rule: ExposureRule | None = None,
    groups: Collection[str] = DEFAULT_GROUPS,
    progress: bool = True,
) -> AdoptionModel:
    """Fit a model on every review of ``usage``.

    ``model`` is the paper's nine-feature ``"svm"``, or ``"extended"``, which predicts better. The
    other arguments are those of :func:`evaluate_adoption`.
    """
    require_usage(usage)
    require_choice("model", model, TRAINERS)
    groups = checked_choices("groups", groups, GROUPS)
    features, rule = checked_features(
        usage, features, rule, "causal", needed=model == "svm", progress=progress
    )
    train = np.ones(len(usage), bool)
    study = Study(usage, features, rule, "causal", train, ~train, groups)
    classifiers = study.each_task(lambda task: TRAINERS[model](task)[0], progress=progress)
    return AdoptionModel.of(study, model, classifiers)


def _nanoseconds(history: Usage, time: Moment | None) -> int:
    return int(history.time.max(initial=0)) + DAY if time is None else parse_moment("time", time)


def _encode(classifier: Classifier) -> dict[str, Any]:
    linear = {name: np.asarray(part).tolist() for name, part in classifier.linear._asdict().items()}
    return {**classifier._asdict(), "linear": linear}


def _decode(
    feature_names: list[str], linear: dict[str, Any], calibration: list[float], **others: Any
) -> Classifier:
    centre, scale, weights = (np.array(linear[name], float) for name in Linear._fields[:3])
    slope, offset = calibration
    return Classifier(
        tuple(feature_names),
        Linear(centre, scale, weights, float(linear["intercept"])),
        calibration=(slope, offset),
        **others,
    )
