"""Means over each review's in-neighbours. The two ways to find them differ only in speed.

That serves a fit. Features take their exact totals from ``totals.py``.
"""

from __future__ import annotations

import numpy as np

from snapexposure.exposure.frozen_graph import FrozenGraph
from snapexposure.exposure.neighbours.listed import ListedNeighbours
from snapexposure.exposure.neighbours.pages import PageNeighbours
from snapexposure.exposure.neighbours.protocol import Neighbours

__all__ = ["Neighbours", "neighbours_of"]


def neighbours_of(
    graph: FrozenGraph,
    *,
    others_only: bool = False,
    mirrored: bool = False,
    order: np.ndarray | None = None,
) -> Neighbours:
    """The neighbours in a graph that has one kind of edge.

    ``others_only`` leaves out the edges from a review's own user, and ``mirrored`` turns the clock
    round. Arrays hold the reviews at the positions in ``order``, by default in time order.
    """
    (kind,) = graph.kinds
    order = np.arange(len(graph.nodes)) if order is None else order
    plain = graph.plain_edges(kind)
    if plain and kind == "product":
        return PageNeighbours(graph.nodes, plain, order, others_only=others_only, mirrored=mirrored)
    if not mirrored:
        return ListedNeighbours(graph, order, others_only=others_only)
    reversed_order = len(order) - 1 - order
    later = ListedNeighbours(graph.mirrored(), reversed_order, others_only=others_only)
    return later.for_sums_alone()
