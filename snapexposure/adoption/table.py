"""The feature table that a model learns from, and how to make it again for new reviews."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import Callable

import numpy as np
import polars as pl

from snapexposure.adoption.extended import Columns
from snapexposure.adoption.past import Index
from snapexposure.data.usage import Usage
from snapexposure.exposure.extraction import extract
from snapexposure.exposure.extras import Aggregate, Extra, Extractor, checked_extra
from snapexposure.exposure.features import Features
from snapexposure.exposure.rule import ExposureRule, checked_rule
from snapexposure.exposure.view import ExposureView
from snapexposure.network import ExposureNetwork, network_features
from snapexposure.runtime.errors import DataError, require_type
from snapexposure.sweep import exposure_features

Edit = Callable[[ExposureNetwork], ExposureNetwork]


def checked_features(
    usage: Usage,
    features: Features | None,
    rule: ExposureRule | None,
    protocol: str,
    *,
    needed: bool,
    progress: bool,
) -> tuple[Features | None, ExposureRule]:
    """The caller's features if they fit, or else the sweep's if any are needed; and their rule."""
    if features is None:
        rule = checked_rule(rule)
        if needed:
            features = exposure_features(usage, rule=rule, protocol=protocol, progress=progress)
        return features, rule
    way_out = "Pass what exposure_features or network_features returns, not its to_frame()."
    require_type("features", features, Features, way_out=way_out)
    arrays = ("row", "user", "product", "time", "bits")
    same = all(np.array_equal(getattr(usage, a), getattr(features.usage, a)) for a in arrays)
    if not same or usage.names != features.usage.names:
        raise DataError(
            "These features come from other reviews or conventions than this usage. Pass "
            "features.usage, and choose a subgroup with among=."
        )
    if features.protocol != protocol:
        raise DataError(
            f"These features follow the {features.protocol} protocol, not the {protocol} one. "
            "Only the paper protocol may see the future; pass the same protocol= to both."
        )
    if rule is not None and checked_rule(rule) != features.rule:
        raise DataError(f"These features follow {features.rule}; leave out rule=.")
    return features, features.rule


def table_columns(features: Features | None, convention: str, model: str, rows: Index) -> Columns:
    """What a model takes from a table. The extended one needs the nine only for their edits."""
    if features is None:
        return {}
    columns = features.columns(convention)
    names = features.names if _takes_nine(model, features.edits) else features.extra
    return {name: columns[name][rows] for name in names}


def _takes_nine(model: str, edits: Collection[str]) -> bool:
    return model == "svm" or bool(edits)


@dataclass(frozen=True)
class Recipe:
    """How a table was made. A function that a file could not hold is None until it is given."""

    extra: Mapping[str, Extractor | Aggregate | None] = field(default_factory=dict)
    edits: tuple[str, ...] = ()
    edit: Edit | None = None
    polars: str = pl.__version__  # The version that put the edits' expressions into words.

    @classmethod
    def of(cls, features: Features | None) -> Recipe:
        return cls() if features is None else cls(dict(features.extra), features.edits)

    @property
    def missing(self) -> tuple[str, ...]:
        return tuple(name for name, feature in self.extra.items() if feature is None)

    def given(self, extra: Extra | None, edit: Edit | None) -> Recipe:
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
                "edit must be a function from an ExposureNetwork to an edited one; got "
                f"{type(edit).__name__}. Write edit=lambda network: network.where(...)."
            )
        if edit is not None and not self.edits:
            raise DataError("The model learned from a network with no edits; leave out edit=.")
        return replace(self, extra={**self.extra, **extra}, edit=edit or self.edit)

    def wants(self) -> list[str]:
        """What the caller must still give, in words."""
        wants = []
        if self.missing:
            functions = ", ".join(f"{name!r}: function" for name in self.missing)
            wants.append(f"To predict, the model needs its functions again: extra={{{functions}}}.")
        if self.edits and self.edit is None:
            wants.append(
                f"The model learned from an edited network ({'; '.join(self.edits)}). To predict, "
                "it needs edit=, a function that makes the same edits to an ExposureNetwork."
            )
        return wants

    def columns(
        self, usage: Usage, rule: ExposureRule, model: str, first: int, *, progress: bool
    ) -> dict[str, Columns]:
        """By convention, what the model takes from a table for the reviews from ``first`` on."""
        aggregates = {name: f for name, f in self.extra.items() if isinstance(f, Aggregate)}
        functions = {name: f for name, f in self.extra.items() if callable(f)}
        edited, features, values = None, None, {}
        if self.edits:
            edited = self._edited(ExposureNetwork(usage, rule=rule, progress=progress))
            features = network_features(edited, extra=aggregates, progress=progress)
        elif aggregates or _takes_nine(model, self.edits):
            features = exposure_features(usage, rule=rule, extra=aggregates, progress=progress)
        if functions:
            network = ExposureView(usage, rule=rule) if edited is None else edited
            wanted = np.arange(len(usage)) >= first
            values = extract(network, functions, wanted=wanted, progress=progress)
        return {
            convention: table_columns(features, convention, model, slice(first, None))
            | {name: rows[index] for name, rows in values.items()}
            for index, convention in enumerate(usage.names)
        }

    def _edited(self, network: ExposureNetwork) -> ExposureNetwork:
        assert self.edit is not None
        rows, edited = network.usage.row, self.edit(network)
        require_type("What edit returns", edited, ExposureNetwork)
        if not self._is_same(edited.edits):
            raise DataError(
                f"edit must make the edits that the model learned from: {'; '.join(self.edits)}. "
                f"It made: {'; '.join(edited.edits) or 'none'}."
            )
        if not np.array_equal(edited.usage.row, rows):
            raise DataError("edit must keep every review. To drop some, filter the history.")
        return edited

    def _is_same(self, edits: Collection[str]) -> bool:
        """As far as words can tell. A newer log may well hold more pairs of friends."""
        if any(re.search(r"^by hand|a value for each edge", edit) for edit in self.edits):
            return bool(edits)
        varies = r"(?<=^with_ties\()[\d,]+" if self.polars == pl.__version__ else r"\(.*"
        return [re.sub(varies, "", e) for e in edits] == [re.sub(varies, "", e) for e in self.edits]
