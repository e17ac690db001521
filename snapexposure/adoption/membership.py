"""Which of a newer log's reviews belong to the subgroups that a model was fitted on."""

from __future__ import annotations

import warnings
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from snapexposure.adoption.subgroups import plain_label
from snapexposure.data.log import Log, Subgroups
from snapexposure.runtime.errors import DataError


@dataclass(frozen=True)
class Membership:
    """``among=`` and ``by=``, as far as they can be worked out on another log."""

    among: pl.Expr | None = None
    by: str | pl.Expr | None = None
    labels: tuple[Any, ...] = (None,)
    """For each of the model's subgroups, as a file would hold it."""
    lacks: tuple[str, ...] = ()
    """Which of ``among`` and ``by`` it was fitted with, and does not hold."""

    @classmethod
    def of(cls, among: object, by: object, subgroups: Subgroups) -> Membership:
        """A bare value for each review fits only the log that it was made for."""
        given = {"among": among, "by": by}
        kept: dict[str, Any] = {k: v for k, v in given.items() if isinstance(v, (str, pl.Expr))}
        lacks = tuple(name for name in given if given[name] is not None and name not in kept)
        labels = (None,) if subgroups.labels is None else tuple(map(plain_label, subgroups.labels))
        return cls(**kept, labels=labels, lacks=lacks)

    def for_a_file(self) -> Membership:
        """A file can hold a column's name, but no expression."""
        lost = [name for name in ("among", "by") if isinstance(getattr(self, name), pl.Expr)]
        column = self.by if isinstance(self.by, str) else None
        return Membership(None, column, self.labels, (*self.lacks, *lost))

    def given(self, among: pl.Expr | None, by: str | pl.Expr | None) -> Membership:
        """The same, with the caller's expressions in place."""
        given: dict[str, Any] = {k: v for k, v in [("among", among), ("by", by)] if v is not None}
        for name, value in given.items():
            if name not in self.lacks:
                raise DataError(f"The model does not need {name}=; leave it out.")
            if not (isinstance(value, pl.Expr) or (name == "by" and isinstance(value, str))):
                raise DataError(f"{name} must be a polars expression; got {type(value).__name__}.")
        return replace(self, **given, lacks=tuple(n for n in self.lacks if n not in given))

    def of_group(self, position: int) -> Membership:
        return replace(self, labels=(self.labels[position],))

    def notes(self) -> list[str]:
        if not self.lacks:
            return []
        keywords = " and ".join(f"{name}=" for name in self.lacks)
        return [
            f"To keep its probabilities current on newer reviews, the model needs {keywords} as "
            "an expression, which load takes."
        ]

    def masks(self, log: Log) -> list[np.ndarray]:
        """Each subgroup's reviews. If they cannot be told, there are none, with a warning."""
        if self.lacks:
            return self._nobody(log, self.notes()[0])
        try:
            found = log.subgroups(self.among, self.by)
        except DataError as error:
            return self._nobody(log, str(error))
        labels = [None] if found.labels is None else map(plain_label, found.labels)
        by_label = dict(zip(labels, found.masks()))
        return [by_label.get(label, np.zeros(len(log), bool)) for label in self.labels]

    def _nobody(self, log: Log, why: str) -> list[np.ndarray]:
        message = f"The probabilities are not corrected by the reviews since the fit. {why}"
        warnings.warn(message, stacklevel=7)  # At the call of predict.
        return [np.zeros(len(log), bool) for _ in self.labels]
