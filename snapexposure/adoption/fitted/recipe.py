"""How a model's network and features were made, so that it can make them again for new reviews."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import polars as pl

from snapexposure.adoption.features.edited import EditedKinds
from snapexposure.adoption.features.table import FeatureTable
from snapexposure.adoption.fitted.saved_words import same_words
from snapexposure.data.usage import Usage
from snapexposure.exposure.editable import Editable
from snapexposure.exposure.edits.fingerprints import (
    Fingerprint,
    has_unchecked_function,
    is_one_off,
    same_edits,
)
from snapexposure.exposure.features.extras import Aggregate, Extra, Extractor, checked_extra
from snapexposure.exposure.frozen_graph import FrozenGraph
from snapexposure.exposure.studied import graph_of
from snapexposure.exposure.view import ExposureView, NeedsSnapError
from snapexposure.network import ExposureNetwork
from snapexposure.runtime.errors import DataError

EditFunction = Callable[[Any], Editable]


@dataclass(frozen=True)
class ModelRecipe:
    """A function that a file could not hold is None until it is given."""

    extra: Mapping[str, Extractor | Aggregate | None] = field(default_factory=dict)
    known: tuple[str, ...] = ()
    edits: tuple[str, ...] = ()
    """In words."""
    fingerprints: tuple[Fingerprint, ...] | None = ()
    """None from a file of version 2, which holds only the words."""
    polars: str = pl.__version__
    """The version that put the edits' expressions into words."""
    kinds: EditedKinds = field(default_factory=EditedKinds)
    graph: FrozenGraph | None = None
    """The edited network that the model learned from. A file cannot hold it."""
    edit: EditFunction | None = None

    @classmethod
    def of(cls, table: FeatureTable) -> ModelRecipe:
        graph = table.graph
        can_be_made_again = graph.edits and not any(map(is_one_off, graph.fingerprints))
        return cls(
            extra={} if table.features is None else dict(table.features.extra),
            known=graph.known,
            edits=graph.edits,
            fingerprints=graph.fingerprints,
            kinds=table.kinds,
            graph=graph if can_be_made_again and graph.steps else None,
        )

    @property
    def aggregates(self) -> dict[str, Aggregate]:
        return {name: one for name, one in self.extra.items() if isinstance(one, Aggregate)}

    @property
    def functions(self) -> dict[str, Extractor]:
        return {name: one for name, one in self.extra.items() if callable(one)}

    def given(self, extra: Extra | None, edit: EditFunction | None) -> ModelRecipe:
        """The same, with the caller's functions in place."""
        extra = checked_extra(extra)
        for name, feature in extra.items():
            if name not in self.extra:
                known = ", ".join(self.extra) or "none"
                raise DataError(f"The model has no extra feature {name!r}; it has: {known}.")
            had = self.extra[name]
            if (isinstance(had, Aggregate) or isinstance(feature, Aggregate)) and feature != had:
                what = had if isinstance(had, Aggregate) else "a function"
                raise DataError(f"The model learned {name!r} as {what}. To change it, fit again.")
        if edit is not None and not callable(edit):
            raise DataError(
                "edit must be a function from a network to an edited one; got "
                f"{type(edit).__name__}. Write edit=lambda network: network.where(...), or pass "
                "an edited view as the history."
            )
        if edit is not None and not self.edits:
            raise DataError("The model learned from a network with no edits; leave out edit=.")
        return replace(self, extra={**self.extra, **extra}, edit=edit or self.edit)

    def following(self, history: FrozenGraph) -> ModelRecipe:
        """The same, with a history's own edits, whose table of friends may well be newer."""
        if not history.edits:
            return self
        self._require_same_edits(history, "The history must have", "It has")
        return self if history.steps is None else replace(self, graph=history, edit=None)

    def wants(self) -> list[str]:
        """What the caller must still give, in words."""
        wants = []
        if missing := [name for name, feature in self.extra.items() if feature is None]:
            functions = ", ".join(f"{name!r}: function" for name in missing)
            wants.append(f"To predict, the model needs its functions again: extra={{{functions}}}.")
        if self.edits and self.edit is None and self.graph is None:
            wants.append(
                f"The model learned from an edited network ({'; '.join(self.edits)}). To predict, "
                "it needs edit=, a function that makes the same edits, or a view with those edits "
                "as its history."
            )
        return wants

    def edited(self, plain: ExposureView, *, progress: bool) -> FrozenGraph:
        """An unedited view's reviews, under the edits that the model learned from."""
        if self.edit is None:
            if self.graph is None:
                return graph_of(plain)
            return graph_of(ExposureView.of(self.graph.on(plain.usage)))
        network = _edited_by(self.edit, plain, progress)
        if not isinstance(network, Editable):
            raise DataError(
                "edit must return an ExposureView or an ExposureNetwork; got "
                f"{type(network).__name__}."
            )
        graph = graph_of(network)
        self._require_same_edits(graph, "edit must make", "It made")
        _require_same_reviews(graph.nodes, plain.usage)
        if graph.rule != plain.rule:
            raise DataError(f"edit must keep the rule that the model learned from, {plain.rule}.")
        return graph

    def _require_same_edits(self, graph: FrozenGraph, demand: str, finding: str) -> None:
        if self._is_same(graph):
            if cause := self._why_unchecked(graph):
                message = f"An edit {cause} cannot be checked against the model's."
                warnings.warn(f"{message} With another, the predictions are wrong.", stacklevel=2)
            return
        learned = "; ".join(self.edits) or "none"
        found = "; ".join(graph.edits) or "none"
        unseen = ", which differs in a detail that is not printed" if found == learned else ""
        raise DataError(
            f"{demand} the edits that the model learned from: {learned}. "
            f"{finding}: {found}{unseen}."
        )

    def _why_unchecked(self, graph: FrozenGraph) -> str | None:
        if has_unchecked_function(self.fingerprints or (), graph.fingerprints):
            return "calls a function that"
        if self.fingerprints is None and self.edits:
            return "was saved only as it is printed, so its details"
        return None

    def _is_same(self, graph: FrozenGraph) -> bool:
        if self.fingerprints is None:
            return same_words(self.edits, graph.edits, self.polars)
        checkable = [one for one in self.fingerprints if not is_one_off(one)]
        if len(checkable) == len(self.fingerprints):
            return same_edits(self.fingerprints, graph.fingerprints)
        return bool(graph.edits) and _are_among(checkable, graph.fingerprints)


def _edited_by(edit: EditFunction, view: ExposureView, progress: bool) -> object:
    """The function is handed the view, or SNAP's graph once it asks for what only that has."""
    try:
        return edit(view)
    except NeedsSnapError:
        return edit(ExposureNetwork(view, progress=progress))


def _require_same_reviews(found: Usage, expected: Usage) -> None:
    if not np.array_equal(found.row, expected.row):
        raise DataError(
            "edit must edit the network that it is given, and keep every review. To drop some, "
            "filter the history."
        )


def _are_among(some: Collection[Fingerprint], others: Collection[Fingerprint]) -> bool:
    return all(any(same_edits([one], [other]) for other in others) for one in some)
