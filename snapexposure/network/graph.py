"""The exposure network."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
import polars as pl

from snapexposure.data.usage import Usage, convention_index
from snapexposure.exposure.edges import KINDS, exposure_edges
from snapexposure.exposure.rule import DEFAULT_RULE, ExposureRule
from snapexposure.network.building import MASK_BITS, build_graph, mask_attributes
from snapexposure.network.loading import without_parallel_edges
from snapexposure.network.saving import load_network, save_network
from snapexposure.output.atomic import FilePath
from snapexposure.runtime.errors import DataError, require_choice


class Edge(NamedTuple):
    """One exposure: ``target`` was exposed to ``source``. Both are a review's ``row``."""

    source: int
    target: int
    kind: str
    weight: float


class ExposureNetwork:
    """Reviews, and the exposures between them, in a SNAP ``TNEANet``.

    Args:
        usage: From :func:`find_usage`.
        rule: Which edges exist, and their weights.
        adopters_of: Build only the subgraph of the reviews that use this convention. Its edges
            and attributes are those that they have in the whole network.
        progress: Show a bar on a terminal.

    Attributes:
        graph: The ``snap.TNEANet``. A node's id is its review's ``row``.

    Raises:
        DataError: At once, if the network would not fit in memory.
        ImportError: If SNAP is not installed.
    """

    def __init__(
        self,
        usage: Usage,
        *,
        rule: ExposureRule = DEFAULT_RULE,
        adopters_of: str | None = None,
        progress: bool = True,
    ) -> None:
        self._wrap(build_graph(usage, rule, adopters_of, progress), usage, rule, adopters_of)

    def _wrap(self, graph: Any, usage: Usage, rule: ExposureRule, adopters_of: str | None) -> None:
        self.graph, self.usage, self.rule, self.adopters_of = graph, usage, rule, adopters_of
        self.conventions = usage.names
        # SNAP leaks memory on each look-up by name, so attributes are read by column number.
        self._moment = graph.GetAttrIndN("moment")
        self._masks = [graph.GetAttrIndN(name) for name in mask_attributes(len(usage.names))]
        self._kind, self._weight = graph.GetAttrIndE("kind"), graph.GetAttrIndE("weight")

    def __repr__(self) -> str:
        part = "" if self.adopters_of is None else f" that use {self.adopters_of!r}"
        return (
            f"Exposure network of {self.graph.GetNodes():,} reviews{part}, "
            f"with {self.graph.GetEdges():,} edges (page size {self.rule.page_size})"
        )

    def reviews(self) -> list[int]:
        """Every node, in time order."""
        return sorted((node.GetId() for node in self.graph.Nodes()), key=self.moment)

    def moment(self, review: int) -> int:
        """The review's rank in time. Tied reviews have the same."""
        return self.graph.GetIntAttrIndDatN(self._node_id(review), self._moment)

    def uses(self, review: int, convention: str) -> bool:
        """Whether the review uses the convention."""
        word, bit = divmod(convention_index(self.conventions, convention), MASK_BITS)
        mask = self.graph.GetIntAttrIndDatN(self._node_id(review), self._masks[word])
        return bool(mask >> bit & 1)

    def in_edges(self, review: int, kind: str | None = None) -> list[Edge]:
        """The edges that arrive at a review: all, or those of kind ``"user"`` or ``"product"``."""
        if kind is not None:
            require_choice("kind", kind, KINDS)
        node = self.graph.GetNI(self._node_id(review))
        target, edges = node.GetId(), []
        for nth in range(node.GetInDeg()):
            edge = node.GetInEId(nth)
            edge_kind = KINDS[self.graph.GetIntAttrIndDatE(edge, self._kind)]
            if kind in (None, edge_kind):
                weight = self.graph.GetFltAttrIndDatE(edge, self._weight)
                edges.append(Edge(node.GetInNId(nth), target, edge_kind, weight))
        return edges

    def in_neighbours(self, review: int) -> set[int]:
        """The reviews that this one was exposed to."""
        return set(self.graph.GetNI(self._node_id(review)).GetInEdges())

    def out_neighbours(self, review: int) -> set[int]:
        """The reviews that were exposed to this one."""
        return set(self.graph.GetNI(self._node_id(review)).GetOutEdges())

    def exposures(self, review: int) -> pl.DataFrame:
        """What a review was exposed to: ``source, kind, weight`` and the source's conventions."""
        lines = [
            (source, kind, weight, [name for name in self.conventions if self.uses(source, name)])
            for source, _, kind, weight in self.in_edges(review)
        ]
        schema = {"source": int, "kind": str, "weight": float, "conventions": list[str]}
        return pl.DataFrame(lines, schema=schema, orient="row")

    def adopters(self, convention: str) -> ExposureNetwork:
        """The subgraph of the reviews that use a convention, with its attributes."""
        require_whole(self)
        return ExposureNetwork(self.usage, rule=self.rule, adopters_of=convention)

    def to_frame(self) -> pl.DataFrame:
        """The edge table, as :func:`exposure_edges` gives it."""
        return exposure_edges(self.usage, rule=self.rule, adopters_of=self.adopters_of)

    def sources(self) -> list[int]:
        """The reviews with no in-edge."""
        return [review for review, degree in _pairs(self.graph.GetNodeInDegV()) if degree == 0]

    def sinks(self) -> list[int]:
        """The reviews with no out-edge."""
        return [review for review, degree in _pairs(self.graph.GetNodeOutDegV()) if degree == 0]

    def fan_out(self) -> pl.DataFrame:
        """Columns ``row, fan_out``: each review's number of distinct out-neighbours."""
        degrees = _pairs(without_parallel_edges(self.graph).GetNodeOutDegV())
        return pl.DataFrame(degrees, schema={"row": int, "fan_out": int}, orient="row")

    def degree_distribution(self, direction: str = "both") -> pl.DataFrame:
        """Columns ``degree, reviews``, counting ``"in"``, ``"out"`` or ``"both"`` kinds of edge."""
        counters = {
            "in": self.graph.GetInDegCnt,
            "out": self.graph.GetOutDegCnt,
            "both": self.graph.GetDegCnt,
        }
        require_choice("direction", direction, counters)
        counts = _pairs(counters[direction]())
        return pl.DataFrame(counts, schema={"degree": int, "reviews": int}, orient="row")

    def components(self) -> list[list[int]]:
        """The reviews of each weakly connected component, the largest first."""
        found = [sorted(component) for component in self.graph.GetWccs()]
        return sorted(found, key=lambda reviews: (-len(reviews), reviews))

    def save(self, path: FilePath) -> None:
        """Write the graph, its usage and its rule to one file."""
        save_network(path, self.graph, self.usage, self.rule, self.adopters_of)

    @classmethod
    def load(cls, path: FilePath) -> ExposureNetwork:
        """Read what :meth:`save` wrote. A foreign or damaged file is a :class:`DataError`."""
        network = cls.__new__(cls)
        network._wrap(*load_network(path))
        return network

    def _node_id(self, review: int) -> int:
        is_integer = isinstance(review, (int, np.integer))
        if not (is_integer and 0 <= review < 2**31 and self.graph.IsNode(int(review))):
            raise DataError(f"This network has no review with row {review!r}.")
        return int(review)


def require_whole(network: ExposureNetwork) -> None:
    if network.adopters_of is not None:
        raise DataError(
            f"This needs the whole network, not just the adopters of {network.adopters_of!r}."
        )


def _pairs(vector: Any) -> list[tuple[int, int]]:
    return [(pair.GetVal1(), pair.GetVal2()) for pair in vector]
