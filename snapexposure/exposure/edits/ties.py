"""The edit that exposes users to their friends' reviews."""

from __future__ import annotations

from datetime import timedelta
from functools import cached_property

import numpy as np
import polars as pl

from snapexposure.data.usage import Usage
from snapexposure.exposure.edits.added_kind import Added
from snapexposure.exposure.edits.edit import Circumstances, Edit, Edited
from snapexposure.exposure.edits.feeds import FeedBuilder, Feeds, earliest_seen
from snapexposure.exposure.edits.fingerprints import Fingerprint
from snapexposure.exposure.edits.friends import (
    Friendships,
    friendships,
    require_some_user,
)
from snapexposure.exposure.graph.edge_list import EdgeList
from snapexposure.exposure.graph.edges import Edges, edges_of_kind, spans
from snapexposure.exposure.graph.kinds import Kinds
from snapexposure.readers.ties import TieList
from snapexposure.runtime.errors import DataError, require_type

TIE_WINDOW = timedelta(days=30)
_COLUMNS = ("user", "friend", "time", "end", "weight")


class Ties(Edit):
    def __init__(
        self,
        ties: TieList,
        *,
        window: timedelta | None,
        mutual: bool,
        same_product: bool,
        kind: str,
    ) -> None:
        if window is not None:
            way_out = "Write window=datetime.timedelta(days=7), or None for no limit."
            require_type("window", window, timedelta, way_out=way_out)
            if window <= timedelta(0):
                raise DataError(f"window must be longer than zero; got {window}.")
        require_type("mutual", mutual, bool)
        require_type("same_product", same_product, bool)
        self.window, self.same_product, self.kind = window, same_product, kind
        self.mutual = mutual or ties.is_undirected
        self._ties = ties
        self._columns = [name for name in _COLUMNS if name in ties.rows.columns]
        self._matched: list[tuple[pl.Series, Friendships]] = []

    def touches(self, kind: str) -> bool:
        return kind == self.kind

    def fingerprint(self) -> Fingerprint:
        """It leaves the pairs out, since a newer log may well have more of them."""
        return {
            "edit": "with_ties",
            "window": self.window and self.window.total_seconds(),
            "mutual": self.mutual,
            "same_product": self.same_product,
            "kind": self.kind,
            "columns": self._columns,
        }

    def check(self, edited: EdgeList) -> None:
        require_some_user(self._ties, edited.nodes.user_ids)

    def apply(self, edge_list: EdgeList, circumstances: Circumstances) -> Edited:
        kinds = edge_list.kinds.including(self.kind, "tie")
        if self.kind in edge_list.kinds.present and "weight" in self._columns:
            raise DataError(
                f"The network already has ties of kind {self.kind!r}, whose weights are shares. "
                "Give all the weighted ties in one table, or give these another kind=."
            )
        pairs = self._among(edge_list.nodes.user_ids)
        own_kind = kinds.only(kinds.code(self.kind))
        ties = _TieEdges(
            edge_list.nodes, own_kind, pairs, self, is_mirrored=circumstances.is_mirrored
        )
        return Edited(Added(edge_list, ties, kinds), self._words(pairs))

    def _among(self, user_ids: pl.Series) -> Friendships:
        """The mirrored log, and the log with other conventions, have the same users.

        Two lists are remembered: for the log that was edited, and for the latest other one.
        """
        for known_ids, pairs in self._matched:
            if known_ids.equals(user_ids):
                return pairs
        pairs = friendships(self._ties, user_ids, mutual=self.mutual)
        self._matched = [*self._matched[:1], (user_ids, pairs)]
        return pairs

    def _words(self, pairs: Friendships) -> str:
        window = _window_in_words(self.window)
        notes = {
            "mutual": self.mutual,
            "same product": self.same_product,
            "dated": "time" in self._columns,
            "ending": "end" in self._columns,
            "weighted": "weight" in self._columns,
            f"kind {self.kind!r}": self.kind != "tie",
        }
        said = [f"{pairs.pairs:,} pairs", window, *(note for note, holds in notes.items() if holds)]
        return f"with_ties({'; '.join([', '.join(said), *pairs.left_out])})"


def _window_in_words(window: timedelta | None) -> str:
    if window is None:
        return "no window"
    days = window / timedelta(1)
    return f"{days:g} days" if days >= 1 else f"{window.total_seconds():g} seconds"


class _TieEdges(EdgeList):
    def __init__(
        self, nodes: Usage, kinds: Kinds, pairs: Friendships, edit: Ties, *, is_mirrored: bool
    ) -> None:
        super().__init__(nodes, kinds)
        self._pairs, self._edit, self._is_mirrored = pairs, edit, is_mirrored
        self._code = kinds.code(edit.kind)

    def only(self, code: int) -> EdgeList:
        return self

    def most_into(self) -> np.ndarray:
        return self._feeds.length

    def into(self, targets: np.ndarray) -> Edges:
        feeds = self._feeds
        length = feeds.length[targets]
        entry, target = spans(feeds.start[targets], length), np.repeat(targets, length)
        source = feeds.review.take(entry).astype(np.intp)
        if feeds.weight is None:
            alike = np.repeat(1 / np.maximum(length, 1), length)
            return edges_of_kind(self.nodes, source, target, self._code, alike)
        edges = edges_of_kind(self.nodes, source, target, self._code, feeds.weight.take(entry))
        return edges._replace(weight=edges.shares())

    def out_of(self, node: int) -> Edges:
        readers = self._pairs.user[self._pairs.friend == self.nodes.user[node]]
        stop = self._earliest.searchsorted(node, "right")
        may_see = np.isin(self.nodes.user[node:stop], readers)
        return self.leaving(node, node + np.flatnonzero(may_see))

    @cached_property
    def _earliest(self) -> np.ndarray:
        return earliest_seen(self.nodes.time, self._edit.window)

    @cached_property
    def _feeds(self) -> Feeds:
        builder = FeedBuilder(
            self.nodes,
            self._pairs,
            self._earliest,
            same_product=self._edit.same_product,
            is_mirrored=self._is_mirrored,
        )
        return builder.feeds()
