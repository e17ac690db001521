"""A fitted adoption model: its weights, its predictions and its file."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from snapexposure.adoption import saving
from snapexposure.adoption.classifier import Classifier, Learned, probability
from snapexposure.adoption.curve import weight_curves
from snapexposure.adoption.earlier import DAY
from snapexposure.adoption.extended import extended_features
from snapexposure.adoption.past import EarlierReviews, Tally
from snapexposure.adoption.subgroups import (
    describe_group,
    keyed,
    position_of,
    stacked,
    subgroup_notes,
    subject,
)
from snapexposure.adoption.table import Edit, Recipe
from snapexposure.adoption.task import AdoptionStudy
from snapexposure.adoption.unwritten import Id, Ids, unknown_flags, unwritten_frame, with_unwritten
from snapexposure.data.conventions import Convention, restated
from snapexposure.data.ids import given_ids
from snapexposure.data.moments import Moment, parse_moment
from snapexposure.data.usage import Usage, convention_index
from snapexposure.exposure.extras import Aggregate, Extra, Extractor
from snapexposure.exposure.rule import ExposureRule
from snapexposure.output.archive import open_archive, save_archive
from snapexposure.output.atomic import FilePath
from snapexposure.output.result import Result
from snapexposure.runtime.errors import DataError, require_count, require_type
from snapexposure.runtime.threads import map_in_threads


@dataclass(frozen=True, repr=False, eq=False)
class AdoptionModel(Result):
    """A linear classifier for each convention, from :func:`fit_adoption`.

    After ``by=`` it has one for each group too, and its tables start with a column ``group``.
    """

    model: str
    """``"extended"`` or ``"svm"``."""
    conventions: tuple[Convention, ...]
    """Those of the usage that it was fitted on."""
    rule: ExposureRule
    """The exposure rule of its features."""
    groups: tuple[str, ...]
    """The extended model's groups of features."""
    among: str | None
    """Which reviews' outcomes it learned from, in words; None if all."""
    _learned: tuple[Learned, ...]
    _labels: pl.Series | None
    _recipe: Recipe
    _paths: tuple[str, ...] = ()

    @classmethod
    def of(
        cls, study: AdoptionStudy, model: str, classifiers: Mapping[tuple[int, str], Classifier]
    ) -> AdoptionModel:
        """:meta private:"""
        usage, learned = study.usage, [Learned({}, {}) for _ in study.folds]
        for group, found in enumerate(learned):
            for name in usage.names:
                if (group, name) in classifiers:
                    found.classifiers[name] = classifiers[group, name]
                else:
                    found.skipped[name] = study.obstacle(group, name)
        groups = study.groups if model == "extended" else ()
        settings = (model, usage.conventions, study.rule, groups, study.among)
        recipe = Recipe.of(study.features)
        return cls(*settings, tuple(learned), study.labels, recipe, usage.audit.paths)

    @property
    def classifiers(self) -> dict[Any, Classifier]:
        """:meta private:"""
        return keyed([learned.classifiers for learned in self._learned], self._labels)

    @property
    def skipped(self) -> dict[Any, str]:
        """Why a convention could not be learned, by its name or by ``(group, name)``."""
        return keyed([learned.skipped for learned in self._learned], self._labels)

    @property
    def extra(self) -> dict[str, Extractor | Aggregate | None]:
        """Your own features by name. None is a function that a loaded model needs again."""
        return dict(self._recipe.extra)

    @property
    def edits(self) -> tuple[str, ...]:
        """How the network that it learned from was edited, in words."""
        return self._recipe.edits

    def to_frame(self) -> pl.DataFrame:
        """The weights. Each is per standard deviation of its feature, so they can be compared.

        Returns
        -------
        polars.DataFrame
            Columns ``convention``, ``feature`` and ``weight``.

        Examples
        --------
        >>> model = sx.fit_adoption(sx.find_usage(sx.example_reviews(), ["cream"]))
        >>> model.to_frame()["feature"].to_list()[:3]
        ['site_rate', 'user_rate', 'user_excess']
        """
        tables = [
            [
                (convention, *weight)
                for convention, classifier in classifiers.items()
                for weight in zip(classifier.feature_names, classifier.linear.weights)
            ]
            for classifiers, _ in self._learned
        ]
        columns = {"convention": str, "feature": str, "weight": float}
        return stacked([pl.DataFrame(rows, columns, orient="row") for rows in tables], self._labels)

    def of_group(self, group: object) -> AdoptionModel:
        """The model of one group of ``by=``.

        Parameters
        ----------
        group : str, number, bool or None
            The group's label.

        Returns
        -------
        AdoptionModel
            Its tables have no column ``group``.

        Examples
        --------
        >>> model = sx.fit_adoption(sx.find_usage(sx.example_reviews(), ["cream"]), by="product")
        >>> model.of_group("stout").to_frame().columns
        ['convention', 'feature', 'weight']
        """
        learned = self._learned[position_of(group, self._labels)]
        among = describe_group(group, self.among)
        return replace(self, _learned=(learned,), _labels=None, among=among)

    def edge_weights(self) -> pl.DataFrame:
        """What one earlier use adds to the log-odds of a typical review, by its distance.

        Only the extended model learns these.

        Returns
        -------
        polars.DataFrame
            Columns ``convention``, ``kind`` (``user`` or ``product``), ``axis`` (``days`` or
            ``ranks``), ``distance`` and ``log_odds``. An edge's parts on the two axes add up.

        Examples
        --------
        >>> model = sx.fit_adoption(sx.find_usage(sx.example_reviews(), ["cream"]))
        >>> len(model.edge_weights().filter(kind="product", axis="ranks"))
        50
        """
        if "decay" not in self.groups:
            raise DataError('Edge weights are learned by model="extended", in its "decay" group.')
        curves = [weight_curves(classifiers, self.extra) for classifiers, _ in self._learned]
        return stacked(curves, self._labels)

    def predict(
        self,
        history: Usage,
        *,
        user: Ids,
        product: Ids,
        time: Moment | None = None,
        extra: Extra | None = None,
        edit: Edit | None = None,
        progress: bool = True,
    ) -> pl.DataFrame:
        """Score reviews that are not yet written.

        A call passes over the whole history, so give lists of ids and do not loop.

        Parameters
        ----------
        history : Usage
            The log so far, with this model's conventions. Only reviews strictly before ``time``
            are read.
        user, product : str, number or list
            One id, or one for each review. As in a file, ``7``, ``7.0`` and ``"7"`` are the same.
        time : str, date or datetime, optional
            When they are written; by default a day after the latest review.
        extra : dict, optional
            The extractor functions that a loaded model needs again, by name.
        edit : callable, optional
            Required if the model learned from an edited network: a function that is given the
            history's :class:`ExposureNetwork` and returns it with the same edits.
        progress : bool, default True
            Show a bar on a terminal.

        Returns
        -------
        polars.DataFrame
            Columns ``user``, ``product``, ``convention``, ``probability``, ``adopts`` (the
            decision at the trained threshold), ``unknown_user`` and ``unknown_product``. An id is
            unknown if it has no review before ``time``, and is then scored as a newcomer.

        Examples
        --------
        >>> usage = sx.find_usage(sx.example_reviews(), ["cream"])
        >>> found = sx.fit_adoption(usage).predict(usage, user="zoe", product="stout")
        >>> found.select("user", "convention", "unknown_user", "unknown_product").row(0)
        ('zoe', 'cream', True, False)
        """
        now, names = _now(history, time), [convention.name for convention in self.conventions]
        reviews, recipe = unwritten_frame(user, product), self._recipe.given(extra, edit)
        return stacked(self._predict(history, reviews, now, names, recipe, progress), self._labels)

    def rank_users(
        self,
        history: Usage,
        convention: str | Convention,
        *,
        product: Id = None,
        time: Moment | None = None,
        top: int = 20,
        extra: Extra | None = None,
        edit: Edit | None = None,
        progress: bool = True,
    ) -> pl.DataFrame:
        """The users who have never used a convention, the likeliest to adopt it first.

        Parameters
        ----------
        history : Usage
            The log so far, with this model's conventions.
        convention : str or Convention
            One of them.
        product : str or number, optional
            What the users would review; by default a product that has no reviews.
        time : str, date or datetime, optional
            When they would; by default a day after the latest review.
        top : int, default 20
            How many users to list.
        extra, edit, progress
            As for :meth:`predict`.

        Returns
        -------
        polars.DataFrame
            Columns ``user`` and ``probability``, which is the chance that such a review would use
            the convention, not that it is written. With ``product``, also ``unknown_product``.

        Examples
        --------
        >>> usage = sx.find_usage(sx.example_reviews(), ["A:"])
        >>> sx.fit_adoption(usage).rank_users(usage, "A:", top=1).columns
        ['user', 'probability']
        """
        require_count("top", top)
        names = tuple(known.name for known in self.conventions)
        name, now = names[convention_index(names, convention)], _now(history, time)
        if len(given_ids(product, "product")) != 1:
            raise DataError("rank_users takes one product. For several, use predict.")
        self._require_conventions(history)
        earlier = (history.time < now) & (history.user >= 0)
        has_not_used = np.bincount(history.user[earlier], minlength=len(history.user_ids)) > 0
        has_not_used[history.user[earlier & history.uses(name)]] = False
        reviews = unwritten_frame(history.user_ids.filter(has_not_used), product)
        columns = ["user", "probability", *([] if product is None else ["unknown_product"])]
        recipe = self._recipe.given(extra, edit)
        ranked = [
            scored.select(columns).sort("probability", "user", descending=[True, False]).head(top)
            for scored in self._predict(history, reviews, now, [name], recipe, progress)
        ]
        return stacked(ranked, self._labels)

    def save(self, path: FilePath) -> None:
        """Write the model to one file. It holds no review and no pickle.

        Aggregates are saved. Of an extractor function only the name is, and of an edited network
        only the edits in words.

        Parameters
        ----------
        path : str or path
            By custom it ends in ``.npz``. It may not be the log that the model was fitted on.

        Examples
        --------
        >>> sx.fit_adoption(sx.find_usage(sx.example_reviews(), ["cream"])).save("model.npz")
        """
        save_archive(
            path,
            kind=saving.KIND,
            version=saving.FORMAT_VERSION,
            header=saving.to_header(vars(self)),
            arrays={},
            sources=self._sources(),
        )

    @classmethod
    def load(
        cls, path: FilePath, *, extra: Extra | None = None, edit: Edit | None = None
    ) -> AdoptionModel:
        """Read what :meth:`save` wrote. A foreign or damaged file is a :class:`DataError`.

        Parameters
        ----------
        path : str or path
            The file.
        extra, edit : optional
            As for :meth:`predict`, which then needs them no more. Without them the model still
            prints its weights, and names what it lacks.

        Returns
        -------
        AdoptionModel

        Examples
        --------
        >>> sx.fit_adoption(sx.find_usage(sx.example_reviews(), ["cream"])).save("model.npz")
        >>> sx.AdoptionModel.load("model.npz").model
        'extended'
        """
        with open_archive(path, kind=saving.KIND, version=saving.FORMAT_VERSION) as (header, _):
            model = cls(**saving.from_header(header))
        return replace(model, _recipe=model._recipe.given(extra, edit))

    def _require_conventions(self, history: Usage) -> None:
        if set(map(restated, history.conventions)) != set(map(restated, self.conventions)):
            raise DataError(
                "The history must have the conventions that the model was fitted on: "
                "make it with find_usage(reviews, model.conventions)."
            )

    def _predict(
        self,
        history: Usage,
        reviews: pl.DataFrame,
        time: int,
        conventions: Collection[str],
        recipe: Recipe,
        progress: bool,
    ) -> list[pl.DataFrame]:
        """A table for each subgroup."""
        self._require_conventions(history)
        if wants := recipe.wants():
            raise DataError(" ".join(wants))
        names = [n for n in conventions if any(n in found for found, _ in self._learned)]
        if not names:
            name = next(iter(conventions))
            raise DataError(f"{name!r} was not learned: {self._learned[0].skipped[name]}.")
        usage = with_unwritten(history, reviews, time)
        first = len(usage) - len(reviews)
        given = recipe.columns(usage, self.rule, self.model, first, progress=progress)
        wanted = np.arange(first, len(usage))
        past = EarlierReviews(usage, wanted, extended=True) if self.model == "extended" else None
        flags = unknown_flags(usage, first)

        def of_convention(name: str) -> dict[int, pl.DataFrame]:
            tables, tally = {}, None if past is None else Tally(past, name, wanted)
            for group, (classifiers, _) in enumerate(self._learned):
                if (classifier := classifiers.get(name)) is None:
                    continue
                columns = given[name]
                if tally is not None:
                    options: Any = {"groups": self.groups, "rule": self.rule, "given": columns}
                    columns = extended_features(tally, related=classifier.related, **options)
                score = classifier.linear.score(columns[n] for n in classifier.feature_names)
                tables[group] = reviews.with_columns(
                    convention=pl.lit(name),
                    probability=probability(score, classifier.calibration),
                    adopts=score >= classifier.threshold,
                    **flags,
                )
            return tables

        found = list(map_in_threads(of_convention, names))
        empty = next(iter(found[0].values())).clear()
        return [
            pl.concat([tables.get(group, empty) for tables in found])
            for group in range(len(self._learned))
        ]

    def _title(self) -> str:
        return f"Weights of the {self.model} model, per standard deviation of each feature"

    def _sources(self) -> tuple[str, ...]:
        return self._paths

    def _notes(self) -> list[str]:
        notes = [f"{subject(key)} was not learned: {why}." for key, why in self.skipped.items()]
        if self.edits and self.model == "extended":
            notes.append("The nine features and your own follow the edits; the rest read the log.")
        return [*subgroup_notes(self.among), *notes, *self._recipe.wants()]


def _now(history: Usage, time: Moment | None) -> int:
    way_out = "Make it with find_usage(reviews, model.conventions)."
    require_type("history", history, Usage, way_out=way_out)
    return int(history.time.max(initial=0)) + DAY if time is None else parse_moment("time", time)
