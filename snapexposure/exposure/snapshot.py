"""A network that does not change, as arrays: what views, extractors and bulk features read."""

from __future__ import annotations

from array import array
from collections.abc import Iterator
from datetime import datetime, timedelta, timezone
from functools import cached_property
from typing import Any

import numpy as np

from snapexposure.data.timeline import stable_order, time_rank
from snapexposure.data.usage import Usage, convention_index
from snapexposure.exposure.edges import EdgePlan, Edges, target_blocks

ABSENT = -1
_EPOCH = datetime(1970, 1, 1, tzinfo=timezone.utc)


class EdgeList:
    """Stored edges, which answer the questions that an ``EdgePlan`` works out."""

    def __init__(self, nodes: Usage, edges: Edges) -> None:
        self.nodes, self._edges = nodes, edges
        self.edges_before = self._before(edges.target)

    def edges(self) -> Edges:
        return self._edges

    def between(self, start: int, stop: int) -> Edges:
        return self._edges.take(slice(self.edges_before[start], self.edges_before[stop]))

    def into(self, node: int) -> Edges:
        return self.between(node, node + 1)

    def out_of(self, node: int) -> Edges:
        order, before = self._by_source
        return self._edges.take(order[before[node] : before[node + 1]])

    @cached_property
    def _by_source(self) -> tuple[np.ndarray, np.ndarray]:
        return stable_order(self._edges.source), self._before(self._edges.source)

    def _before(self, ends: np.ndarray) -> np.ndarray:
        return np.append(0, np.bincount(ends, minlength=len(self.nodes)).cumsum())


class Positions:
    """Where each ``row`` stands among some reviews; ``ABSENT`` if it is not one of them."""

    def __init__(self, rows: np.ndarray) -> None:
        # A node added by hand may have any id, so the far ones do not stretch the table.
        is_near = rows < 64 * len(rows) + 2**20
        near, far = np.flatnonzero(is_near), np.flatnonzero(~is_near)
        self._stop = int(rows[near].max(initial=-1)) + 1
        self._near = array("i", [ABSENT]) * (self._stop + 1)  # Faster to index than NumPy's.
        np.asarray(self._near)[rows[near]] = near
        self._far = dict(zip(rows[far].tolist(), far.tolist()))

    def of_all(self, rows: np.ndarray) -> np.ndarray:
        found = np.asarray(self._near).take(rows, mode="clip")
        if self._far:
            far = np.flatnonzero(found == ABSENT)
            found[far] = [self._far.get(row, ABSENT) for row in rows[far].tolist()]
        return found

    def of(self, row: Any) -> int:
        if type(row) is not int and not isinstance(row, (int, np.integer)):
            return ABSENT
        return self._near[row] if 0 <= row < self._stop else self._far.get(int(row), ABSENT)


class Snapshot:
    """Reviews in time order and their edges, with what is worth working out only once."""

    def __init__(
        self, edges: EdgePlan | EdgeList, edits: tuple[str, ...] = (), *, has_ties: bool = False
    ) -> None:
        self.edges, self.nodes, self.edits, self.has_ties = edges, edges.nodes, edits, has_ties
        self.positions = Positions(self.nodes.row)
        self.site_features: dict[int, dict[str, np.ndarray]] = {}
        self._flags: dict[str, bytes] = {}

    @cached_property
    def moments(self) -> np.ndarray:
        return time_rank(self.nodes.time)

    def flags(self, convention: Any) -> bytes:
        """A byte for each review, 1 if it uses the convention. Python indexes bytes fastest."""
        try:
            return self._flags[convention]
        except (KeyError, TypeError):
            name = self.nodes.names[convention_index(self.nodes.names, convention)]
        if name not in self._flags:
            self._flags[name] = self.nodes.uses(name).tobytes()
        return self._flags[name]

    def blocks(self, stop: int) -> Iterator[tuple[slice, Edges]]:
        """The first ``stop`` reviews, a range at a time, with the edges into them."""
        for first, last in target_blocks(self.edges.edges_before, stop):
            yield slice(first, last), self.edges.between(first, last)


def attributes_at(nodes: Usage, position: int) -> dict[str, Any]:
    """One review's attributes, as plain Python values."""
    user, rating = nodes.user.item(position), nodes.rating.item(position)
    return {
        "user": None if user < 0 else nodes.user_ids.item(user),
        "product": nodes.product_ids.item(nodes.product.item(position)),
        "time": _EPOCH + timedelta(microseconds=nodes.time.item(position) // 1000),
        "length": nodes.length.item(position),
        "rating": None if rating != rating else rating,
        **(nodes.kept.row(position, named=True) if nodes.kept.width else {}),
    }
