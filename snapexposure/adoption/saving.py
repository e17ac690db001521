"""An adoption model's fields as the JSON header of its file.

Version 2 added the recipe of the feature table, and put the classifiers in a list of subgroups.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

import numpy as np
import polars as pl

from snapexposure.adoption.classifier import TRAINERS, Classifier, Learned
from snapexposure.adoption.linear import Linear
from snapexposure.adoption.table import Recipe
from snapexposure.data.conventions import Convention
from snapexposure.exposure.extras import Aggregate
from snapexposure.exposure.rule import ExposureRule
from snapexposure.runtime.errors import require_choice

KIND, FORMAT_VERSION = "adoption model", 2
_BEFORE_VERSION_2: Any = {"by": None, "among": None, "extra": {}, "edits": [], "polars": ""}


def to_header(fields: Mapping[str, Any]) -> dict[str, Any]:
    recipe, labels = fields["_recipe"], fields["_labels"]
    return {
        "model": fields["model"],
        "conventions": [asdict(convention) for convention in fields["conventions"]],
        "rule": asdict(fields["rule"]),
        "groups": fields["groups"],
        "subgroups": [
            {"classifiers": {k: _encode(v) for k, v in classifiers.items()}, "skipped": skipped}
            for classifiers, skipped in fields["_learned"]
        ],
        "by": None if labels is None else _encode_labels(labels),
        "among": fields["among"],
        "extra": {
            name: asdict(feature) if isinstance(feature, Aggregate) else None
            for name, feature in recipe.extra.items()
        },
        "edits": recipe.edits,
        "polars": recipe.polars,
    }


def from_header(header: Mapping[str, Any]) -> dict[str, Any]:
    if header["format_version"] == 1:
        header = {**header, **_BEFORE_VERSION_2, "subgroups": [header]}
    require_choice("The file's model", header["model"], TRAINERS)
    extra = {name: fields and Aggregate(**fields) for name, fields in header["extra"].items()}
    return {
        "model": header["model"],
        "conventions": tuple(Convention(**fields) for fields in header["conventions"]),
        "rule": ExposureRule(**header["rule"]),
        "groups": tuple(header["groups"]),
        "among": header["among"],
        "_learned": tuple(
            Learned({k: _decode(**v) for k, v in one["classifiers"].items()}, one["skipped"])
            for one in header["subgroups"]
        ),
        "_labels": header["by"] and pl.Series(header["by"]["name"], header["by"]["labels"]),
        "_recipe": Recipe(extra, tuple(header["edits"]), polars=header["polars"]),
    }


def _encode_labels(labels: pl.Series) -> dict[str, Any]:
    """A label that JSON has no type for, such as a date, becomes text."""
    plain = [x if x is None or isinstance(x, (str, int, float)) else str(x) for x in labels]
    return {"name": labels.name, "labels": plain}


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
