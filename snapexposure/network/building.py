"""The attributes that nodes and edges carry, and building a graph with them."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np

from snapexposure.data.usage import Usage
from snapexposure.exposure.edges import EdgePlan
from snapexposure.exposure.rule import ExposureRule
from snapexposure.network.binary import write_network
from snapexposure.network.loading import import_snap, load_graph
from snapexposure.runtime.progress import progress_bar

MASK_BITS = 31  # SNAP's integers are signed and 32 bits wide.
_EDGE_BYTES, _NODE_BYTES = 56, 200


def mask_attributes(conventions: int) -> list[str]:
    """Convention i is bit ``i % 31`` of the attribute ``conventions_<i // 31>``."""
    return [f"conventions_{word}" for word in range(-(-conventions // MASK_BITS))]


def build_graph(usage: Usage, rule: ExposureRule, adopters_of: str | None, progress: bool) -> Any:
    import_snap()
    plan = EdgePlan(usage, rule, adopters_of)
    plan.require_room(
        edge_bytes=_EDGE_BYTES + 4 * len(mask_attributes(len(usage.conventions))),
        node_bytes=_NODE_BYTES,
    )
    nodes, masks = plan.nodes, _masks(plan.nodes)
    node_columns = {
        "user": nodes.user,
        "product": nodes.product,
        "time": nodes.time / 1e9,
        "moment": np.searchsorted(usage.time, nodes.time),  # Exact, where seconds may round.
        **masks,
    }
    with progress_bar("Building the network", total=3, progress=progress, unit="step") as bar:

        def write(path: Path) -> None:
            source, target, kind, weight = plan.edges()
            bar.update()
            passing = {name: mask[source] & mask[target] for name, mask in masks.items()}
            edge_columns = {"weight": weight, "kind": kind, **passing}
            write_network(path, nodes.row, source, target, node_columns, edge_columns)
            bar.update()

        return load_graph(write)


def _masks(usage: Usage) -> dict[str, np.ndarray]:
    attributes = mask_attributes(len(usage.conventions))
    masks = np.zeros((len(attributes), len(usage)), np.int32)
    for index, name in enumerate(usage.names):
        masks[index // MASK_BITS] |= usage.uses(name).astype(np.int32) << index % MASK_BITS
    return dict(zip(attributes, masks))
