"""The file that a network is saved in: SNAP's own bytes, with the usage and the rule."""

from __future__ import annotations

import hashlib
from dataclasses import asdict
from typing import Any

import numpy as np
import polars as pl

from snapexposure.data.conventions import Convention
from snapexposure.data.usage import Usage
from snapexposure.exposure.rule import ExposureRule
from snapexposure.network.loading import graph_bytes, import_snap, load_graph
from snapexposure.output.archive import open_archive, save_archive
from snapexposure.output.atomic import FilePath
from snapexposure.readers import Audit

KIND, FORMAT_VERSION = "exposure network", 1
_USAGE_ARRAYS = ("row", "user", "product", "time", "length", "bits")


def save_network(
    path: FilePath, graph: Any, usage: Usage, rule: ExposureRule, adopters_of: str | None
) -> None:
    saved = graph_bytes(graph)
    header = {
        "graph_sha256": _digest(saved),
        "rule": asdict(rule),
        "adopters_of": adopters_of,
        "conventions": [asdict(convention) for convention in usage.conventions],
        "user_ids": usage.user_ids.to_list(),
        "product_ids": usage.product_ids.to_list(),
        "audit": usage.audit.to_dict(),
    }
    arrays = {"graph": saved, **{name: getattr(usage, name) for name in _USAGE_ARRAYS}}
    save_archive(path, kind=KIND, version=FORMAT_VERSION, header=header, arrays=arrays)


def load_network(path: FilePath) -> tuple[Any, Usage, ExposureRule, str | None]:
    import_snap()
    with open_archive(path, kind=KIND, version=FORMAT_VERSION) as (header, arrays):
        saved = arrays["graph"]
        if _digest(saved) != header["graph_sha256"]:
            raise ValueError("the graph does not match its digest")
        usage = Usage(
            conventions=tuple(Convention(**fields) for fields in header["conventions"]),
            user_ids=pl.Series("user", header["user_ids"], pl.String),
            product_ids=pl.Series("product", header["product_ids"], pl.String),
            rating=np.full(len(arrays["row"]), np.nan),
            kept=pl.DataFrame(),
            audit=Audit.from_dict(header["audit"]),
            **{name: arrays[name] for name in _USAGE_ARRAYS},
        )
        rule, adopters_of = ExposureRule(**header["rule"]), header["adopters_of"]
    return load_graph(saved.tofile), usage, rule, adopters_of


def _digest(saved: np.ndarray) -> str:
    return hashlib.sha256(saved.data).hexdigest()
