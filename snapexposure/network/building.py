"""Building a graph, from a rule or from another graph's edited tables."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np

from snapexposure.exposure.edges import NO_DISTANCE, EdgePlan, Edges
from snapexposure.exposure.snapshot import Positions
from snapexposure.network.binary import NO_INT, Columns, write_network
from snapexposure.network.contents import Origin
from snapexposure.network.loading import import_snap, load_graph
from snapexposure.network.tables import Tables
from snapexposure.runtime.progress import progress_bar

EDGE_BYTES = 72
_NODE_BYTES, _ATTRIBUTE_BYTES = 200, 40


def build_graph(origin: Origin, adopters_of: str | None, progress: bool) -> Any:
    import_snap()
    plan = EdgePlan(origin.usage, origin.rule, adopters_of)
    plan.require_room(
        edge_bytes=EDGE_BYTES + 4 * len(origin.masks),
        node_bytes=_NODE_BYTES + _ATTRIBUTE_BYTES * origin.usage.kept.width,
    )
    ids = plan.nodes.row
    node_columns = origin.logged(ids)
    with progress_bar("Building the network", total=3, progress=progress, unit="step") as bar:

        def write(path: Path) -> None:
            edges = plan.edges()
            bar.update()
            columns = edge_attributes(edges, {name: node_columns[name] for name in origin.masks})
            write_network(path, ids, edges.source, edges.target, node_columns, columns)
            bar.update()

        return load_graph(write)


def edge_attributes(edges: Edges, masks: Columns) -> Columns:
    """The columns that SNAP stores for these edges, given the nodes' convention attributes."""
    return {
        "weight": edges.weight,
        "kind": edges.kind,
        **{
            name: mask.take(edges.source) & mask.take(edges.target) & ~NO_INT
            for name, mask in masks.items()
        },
        "gap": edges.gap,
        "distance": np.where(edges.distance == NO_DISTANCE, NO_INT, edges.distance),
    }


def graph_of(tables: Tables) -> Any:
    """The graph of tables whose edges are sorted by their targets' positions."""
    positions = Positions(tables.ids)

    def write(path: Path) -> None:
        source, target = positions.of_all(tables.source), positions.of_all(tables.target)
        write_network(path, tables.ids, source, target, tables.node_columns, tables.edge_columns)

    return load_graph(write)
