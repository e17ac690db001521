"""The exposure network with no stored edge."""

from __future__ import annotations

from typing import Any

import polars as pl

from snapexposure.data.usage import Usage
from snapexposure.exposure.edges import EdgePlan, Edges, exposure_edges
from snapexposure.exposure.rule import ExposureRule, checked_rule
from snapexposure.exposure.snapshot import ABSENT, Snapshot, attributes_at
from snapexposure.exposure.traversable import Edge, Traversable, make_edges, no_review

SNAP_ONLY = frozenset(
    {"graph", "edits", "where", "with_weights", "with_ties", "adopters", "save"}
    | {"sources", "sinks", "fan_out", "degree_distribution", "components"}
)


class SnapshotReader(Traversable):
    """The traversal methods, answered from a snapshot."""

    def __init__(self, snapshot: Snapshot, conventions: tuple[str, ...], rule: ExposureRule):
        self._snapshot, self.conventions, self.rule = snapshot, conventions, rule

    def uses(self, review: int, convention: str) -> bool:
        return self._snapshot.flags(convention)[self._position(review)] == 1

    def _rows(self) -> list[int]:
        return self._snapshot.nodes.row.tolist()

    def _moment(self, review: int) -> int:
        return self._snapshot.moments.item(self._position(review))

    def _attributes(self, review: int) -> dict[str, Any]:
        return attributes_at(self._snapshot.nodes, self._position(review))

    def _in_edges(self, review: int) -> list[Edge]:
        return self._listed(self._arriving(review))

    def _out_edges(self, review: int) -> list[Edge]:
        return self._listed(self._leaving(review))

    def _neighbours(self, review: int, *, outward: bool) -> set[int]:
        ends = self._leaving(review).target if outward else self._arriving(review).source
        return set(self._snapshot.nodes.row.take(ends).tolist())

    def _arriving(self, review: int) -> Edges:
        return self._snapshot.edges.into(self._position(review))

    def _leaving(self, review: int) -> Edges:
        return self._snapshot.edges.out_of(self._position(review))

    def _for_features(self, *, one_value: bool = False) -> Snapshot:
        return self._snapshot

    def _require_features(self, *reviews: int) -> None:
        for review in reviews:
            self._position(review)

    def _position(self, review: int) -> int:
        position = self._snapshot.positions.of(review)
        if position == ABSENT:
            raise no_review(review)
        return position

    def _listed(self, edges: Edges) -> list[Edge]:
        row = self._snapshot.nodes.row
        ends = (row.take(edges.source), row.take(edges.target))
        columns = (*ends, edges.kind, edges.weight, edges.gap, edges.distance)
        return make_edges(zip(*(column.tolist() for column in columns)))


class ExposureView(SnapshotReader):
    """The exposure network, read-only, on any Python and at any size.

    It stores no edge. Opening it sorts the reviews by user and by product, and after that a
    neighbourhood costs its size. To edit edges or run SNAP's algorithms, use
    :class:`ExposureNetwork`, which has the same traversal methods.

    Parameters
    ----------
    usage : Usage
        From :func:`find_usage`.
    rule : ExposureRule, optional
        Which edges exist, and their weights.

    Attributes
    ----------
    usage : Usage
        The reviews.
    conventions : tuple of str
        The conventions' names.
    rule : ExposureRule
        The rule.

    Examples
    --------
    >>> view = sx.ExposureView(sx.find_usage(sx.example_reviews(), ["cream"]))
    >>> view
    Exposure view of 6 reviews, with 11 edges (page size 25)
    >>> [edge.source for edge in view.in_edges(5, "product") if view.uses(edge.source, "cream")]
    [0, 3]
    """

    def __init__(self, usage: Usage, *, rule: ExposureRule | None = None) -> None:
        super().__init__(Snapshot(EdgePlan(usage, rule, None)), usage.names, checked_rule(rule))
        self.usage = usage

    def __repr__(self) -> str:
        return (
            f"Exposure view of {len(self.usage):,} reviews, with "
            f"{self._snapshot.edges.edges_before[-1]:,} edges (page size {self.rule.page_size})"
        )

    def __getattr__(self, name: str) -> Any:
        way_out = " It stores no edge; use sx.ExposureNetwork(usage)." if name in SNAP_ONLY else ""
        raise AttributeError(f"An ExposureView has no attribute {name!r}.{way_out}")

    def to_frame(self) -> pl.DataFrame:
        """The edge table, if it fits in memory.

        Returns
        -------
        polars.DataFrame
            Columns ``source``, ``target``, ``kind``, ``weight``, ``passes <name>`` for each
            convention, ``gap`` and ``distance``; see :func:`exposure_edges`.

        Examples
        --------
        >>> sx.ExposureView(sx.find_usage(sx.example_reviews(), ["cream"])).to_frame().columns
        ['source', 'target', 'kind', 'weight', 'passes cream', 'gap', 'distance']
        """
        return exposure_edges(self.usage, rule=self.rule)
