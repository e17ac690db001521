"""The result of an evaluation."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import permutations, product
from typing import NamedTuple

import numpy as np
import polars as pl

from snapexposure.adoption.metrics import METRICS
from snapexposure.adoption.model import AdoptionModel
from snapexposure.adoption.task import Study
from snapexposure.data.intervals import Interval, clustered_interval
from snapexposure.exposure.rule import ExposureRule
from snapexposure.output.result import Result
from snapexposure.runtime.errors import require_choice

SUBSETS = ("all", "first")
_KEYS = {"subset": str, "convention": str, "model": str}
_BOUNDS = [f"{metric}_{end}" for metric in METRICS for end in ("low", "high")]


class Outcome(NamedTuple):
    """How one model did on one convention and one subset of the test reviews."""

    subset: str
    convention: str
    model: str
    reviews: int | None = None
    adopters: int | None = None
    intervals: Mapping[str, Interval] = {}
    curve: Sequence[tuple[float, float]] = ()
    influence: tuple[np.ndarray, np.ndarray] | None = None  # On PR-AUC: clusters and values.


@dataclass(frozen=True, repr=False, eq=False)
class AdoptionScores(Result):
    """Scores on held-out reviews, with 95% intervals clustered by user."""

    _scores: pl.DataFrame
    _differences: pl.DataFrame
    _curves: pl.DataFrame
    fitted: Mapping[str, AdoptionModel]
    """The ``svm`` and ``extended`` models, as trained for this evaluation."""
    protocol: str
    rule: ExposureRule
    seed: int
    train_reviews: int
    test_reviews: int
    subset: str = "all"

    def to_frame(self) -> pl.DataFrame:
        """A line for each convention and model.

        The metrics are ``accuracy, precision, recall, f1, pr_auc, roc_auc, log_loss``, each with
        ``_low`` and ``_high``. ``reviews`` and ``adopters`` count the test reviews, and ``note``
        says why a score is missing.
        """
        return self._of_subset(self._scores)

    def first_adoptions(self) -> AdoptionScores:
        """The same result for only those test reviews whose user had never used the convention."""
        return replace(self, subset="first")

    def means(self) -> pl.DataFrame:
        """Each model's mean scores over the conventions that could be ranked."""
        ranked = self.to_frame().drop_nulls("pr_auc")
        return ranked.group_by("model", maintain_order=True).agg(pl.col(METRICS).mean())

    def differences(self, model: str = "extended") -> pl.DataFrame:
        """A model's PR-AUC minus each other's, with paired intervals.

        Columns ``convention, model, against, difference, low, high``. Where ``convention`` is null
        the line is for the mean over conventions.
        """
        require_choice("model", model, self._scores["model"].unique(maintain_order=True))
        return self._of_subset(self._differences).filter(pl.col("model") == model)

    def curves(self) -> pl.DataFrame:
        """Precision-recall curves: ``convention, model, recall, precision``."""
        return self._of_subset(self._curves)

    def unscored(self) -> dict[str, str]:
        """The conventions that could not be ranked, and why."""
        return dict(self.to_frame().select("convention", "note").drop_nulls().rows())

    def _of_subset(self, frame: pl.DataFrame) -> pl.DataFrame:
        return frame.filter(pl.col("subset") == self.subset).drop("subset")

    def _title(self) -> str:
        what = "Adoption" if self.subset == "all" else "First adoptions"
        train, test = f"{self.train_reviews:,}", f"{self.test_reviews:,}"
        if self.protocol == "paper":
            return f"{what}, paper protocol (uses the future): {train} reviews train, {test} test"
        return f"{what}: trained on the earliest {train} reviews, tested on the next {test}"

    def summary(self) -> pl.DataFrame:
        frame = self.to_frame().drop_nulls("accuracy")
        bounds = frame.select("pr_auc_low", "pr_auc_high").iter_rows()
        spans = [None if low is None else f"{low:.3f} to {high:.3f}" for low, high in bounds]
        frame = frame.with_columns(pl.Series("pr_auc 95%", spans, pl.String))
        return frame.select("convention", "model", *METRICS[:5], "pr_auc 95%", *METRICS[5:])

    def _notes(self) -> list[str]:
        lines = [f"{name!r} is not scored: {note}." for name, note in self.unscored().items()]
        views = [("Mean PR-AUC", self)]
        if self.subset == "all":
            views.append(("On first adoptions", self.first_adoptions()))
        for label, view in views:
            if means := view.means().select("model", "pr_auc").rows():
                lines.append(f"{label}: {', '.join(f'{m} {value:.3f}' for m, value in means)}")
        return lines


def tabulate(
    study: Study,
    outcomes: Sequence[Outcome],
    models: Sequence[str],
    fitted: Mapping[str, AdoptionModel],
    seed: int,
) -> AdoptionScores:
    found, skipped = {outcome[:3]: outcome for outcome in outcomes}, study.skipped()
    lines = [
        _line(found.get(key, Outcome(*key)), skipped.get(key[1]))
        for key in product(SUBSETS, study.usage.names, models)
    ]
    columns = {
        **_KEYS,
        **dict.fromkeys([*METRICS, *_BOUNDS], float),
        **{"reviews": int, "adopters": int, "note": str},
    }
    curves = [(*outcome[:3], *point) for outcome in outcomes for point in outcome.curve]
    return AdoptionScores(
        pl.DataFrame(lines, schema=columns),
        _differences(outcomes, models),
        pl.DataFrame(curves, schema={**_KEYS, "recall": float, "precision": float}, orient="row"),
        fitted,
        study.protocol,
        study.rule,
        seed,
        int(study.train.sum()),
        int(study.test.sum()),
    )


def _line(outcome: Outcome, note: str | None) -> dict[str, object]:
    if note is None and outcome.influence is None:
        note = "all test reviews use it" if outcome.adopters else "no test review uses it"
    line = {name: getattr(outcome, name) for name in (*_KEYS, "reviews", "adopters")}
    for metric, interval in outcome.intervals.items():
        line.update(zip((metric, f"{metric}_low", f"{metric}_high"), interval))
    return {**line, "note": note}


def _differences(outcomes: Sequence[Outcome], models: Sequence[str]) -> pl.DataFrame:
    lines = []
    for subset, pair in product(SUBSETS, permutations(models, 2)):
        ranked = [o for o in outcomes if o.subset == subset and o.influence is not None]
        sides = list(zip(*([o for o in ranked if o.model == model] for model in pair)))
        lines += [(subset, a.convention, *pair, *_mean_difference([(a, b)])) for a, b in sides]
        if sides:
            lines.append((subset, None, *pair, *_mean_difference(sides)))
    columns = {**_KEYS, "against": str, "difference": float, "low": float, "high": float}
    return pl.DataFrame(lines, schema=columns, orient="row")


def _mean_difference(pairs: Sequence[Sequence[Outcome]]) -> Interval:
    difference, clusters, influences = 0.0, [], []
    for one, other in pairs:
        assert one.influence is not None and other.influence is not None
        difference += one.intervals["pr_auc"].estimate - other.intervals["pr_auc"].estimate
        clusters.append(one.influence[0])
        influences.append(one.influence[1] - other.influence[1])
    cluster = np.concatenate(clusters)
    influence = np.bincount(cluster, np.concatenate(influences))[np.bincount(cluster) > 0]
    return clustered_interval(difference / len(pairs), influence / len(pairs))
