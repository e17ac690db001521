"""The edit that exposes users to their friends' reviews."""

from __future__ import annotations

from datetime import timedelta
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from snapexposure.data.ids import NO_CODE
from snapexposure.data.timeline import running_total, stable_order, time_rank
from snapexposure.data.usage import Usage
from snapexposure.exposure.adding import Added
from snapexposure.exposure.edges import UNDATED, Edges, edges_of_kind, spans, target_blocks
from snapexposure.exposure.edit import Edit, Edited, Setting
from snapexposure.exposure.fingerprints import Fingerprint
from snapexposure.exposure.friends import (
    Friendships,
    checked_friends,
    friendships,
    require_some_user,
)
from snapexposure.exposure.kinds import Kinds
from snapexposure.exposure.listing import Listing
from snapexposure.runtime.capacity import require_memory
from snapexposure.runtime.errors import DataError, require_type
from snapexposure.runtime.threads import map_in_threads

TIE_WINDOW = timedelta(days=30)
_FEED_BYTES = 16  # A review in a feed, with its pair, twice while the blocks are joined.


class Ties(Edit):
    def __init__(
        self, friends: Any, *, window: timedelta | None, mutual: bool, same_product: bool, kind: str
    ) -> None:
        if window is not None:
            way_out = "Write window=datetime.timedelta(days=7), or None for no limit."
            require_type("window", window, timedelta, way_out=way_out)
            if window <= timedelta(0):
                raise DataError(f"window must be longer than zero; got {window}.")
        require_type("mutual", mutual, bool)
        require_type("same_product", same_product, bool)
        self.window, self.mutual, self.same_product, self.kind = window, mutual, same_product, kind
        self._table = checked_friends(friends)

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
            "columns": self._table.columns,
        }

    def check(self, edited: Listing) -> None:
        require_some_user(self._table, edited.nodes.user_ids)

    def apply(self, listing: Listing, setting: Setting) -> Edited:
        kinds = listing.kinds.including(self.kind, "tie")
        if self.kind in listing.kinds.present and "weight" in self._table.columns:
            raise DataError(
                f"The network already has ties of kind {self.kind!r}, whose weights are shares. "
                "Give all the weighted ties in one table, or give these another kind=."
            )
        pairs = friendships(self._table, listing.nodes.user_ids, mutual=self.mutual)
        own_kind = kinds.only(kinds.code(self.kind))
        ties = _TieListing(listing.nodes, own_kind, pairs, self, is_mirrored=setting.is_mirrored)
        return Edited(Added(listing, ties, kinds), self._words(len(pairs.user)))

    def _words(self, pairs: int) -> str:
        window = "no window" if self.window is None else f"{self.window / timedelta(1):g} days"
        notes = {
            "mutual": self.mutual,
            "same product": self.same_product,
            "dated": "time" in self._table.columns,
            "weighted": "weight" in self._table.columns,
            f"kind {self.kind!r}": self.kind != "tie",
        }
        said = [f"{pairs:,} pairs", window, *(note for note, holds in notes.items() if holds)]
        return f"with_ties({', '.join(said)})"


class _Feeds(NamedTuple):
    """Each reader's friends' reviews in time order, so that a review sees one run of them."""

    review: np.ndarray
    pair: np.ndarray  # The friendship that brings each.
    start: np.ndarray  # For each node, where its run starts.
    length: np.ndarray


class _TieListing(Listing):
    def __init__(
        self, nodes: Usage, kinds: Kinds, pairs: Friendships, edit: Ties, *, is_mirrored: bool
    ) -> None:
        super().__init__(nodes, kinds)
        self._pairs, self._edit, self._is_mirrored = pairs, edit, is_mirrored
        self._code = kinds.code(edit.kind)

    @property
    def is_counted(self) -> bool:
        return self._pairs.formed is None

    def only(self, code: int) -> Listing:
        return self

    def most_into(self) -> np.ndarray:
        return self._feeds.length

    def into(self, targets: np.ndarray) -> Edges:
        feeds, pairs = self._feeds, self._pairs
        length = feeds.length[targets]
        entry, target = spans(feeds.start[targets], length), np.repeat(targets, length)
        if pairs.formed is not None:
            time = self.nodes.time.take(target)
            written = -time if self._is_mirrored else time
            is_formed = pairs.formed.take(feeds.pair.take(entry)) < written
            entry, target = entry[is_formed], target[is_formed]
        weight = np.ones(len(entry)) if pairs.weight is None else pairs.weight[feeds.pair[entry]]
        source = feeds.review.take(entry).astype(np.intp)
        edges = edges_of_kind(self.nodes, source, target, self._code, weight)
        return edges._replace(weight=edges.shares())

    def out_of(self, node: int) -> Edges:
        readers = self._pairs.user[self._pairs.friend == self.nodes.user[node]]
        stop = self._earliest.searchsorted(node, "right")
        may_see = np.isin(self.nodes.user[node:stop], readers)
        return self.leaving(node, node + np.flatnonzero(may_see))

    @cached_property
    def _earliest(self) -> np.ndarray:
        return _earliest_seen(self.nodes.time, self._edit.window)

    @cached_property
    def _feeds(self) -> _Feeds:
        return _FeedBuilder(
            self.nodes, self._pairs, self._earliest, self._edit.same_product
        ).feeds()


class _FeedBuilder:
    """A feed belongs to a user or, with ``same_product``, to a user and a product."""

    def __init__(
        self, nodes: Usage, pairs: Friendships, earliest: np.ndarray, same_product: bool
    ) -> None:
        self._nodes, self._pairs, self._same_product = nodes, pairs, same_product
        self._earliest = earliest
        self._earlier = time_rank(nodes.time)
        self._users = len(nodes.user_ids)
        signed = np.flatnonzero((nodes.user != NO_CODE) & (nodes.time != UNDATED))
        self._by_user = signed[stable_order(nodes.user[signed])]
        self._written = np.bincount(nodes.user[signed], minlength=self._users)
        self._reviews_before = running_total(self._written)
        self._pairs_before = running_total(np.bincount(pairs.user, minlength=self._users))

    def feeds(self) -> _Feeds:
        entries_before = np.append(0, self._written[self._pairs.friend].cumsum())
        blocks = target_blocks(entries_before[self._pairs_before], self._users)
        start, length = np.zeros((2, len(self._nodes)), np.int64)
        reviews, pairs, held = [np.empty(0, np.int32)], [np.empty(0, np.int32)], 0
        for targets, found in map_in_threads(self._of_readers, blocks):
            start[targets], length[targets] = held + found.start, found.length
            reviews.append(found.review)
            pairs.append(found.pair)
            held += len(found.review)
            require_memory(
                _FEED_BYTES * held,
                what="Pairing users with their friends' reviews",
                way_out="Choose a shorter window, or fewer friends.",
            )
        return _Feeds(np.concatenate(reviews), np.concatenate(pairs), start, length)

    def _of_readers(self, users: slice) -> tuple[np.ndarray, _Feeds]:
        """The reviews by a range of users, and their feeds."""
        pair = np.arange(self._pairs_before[users.start], self._pairs_before[users.stop])
        friend = self._pairs.friend[pair]
        review = self._by_user[spans(self._reviews_before[friend], self._written[friend])]
        pair = np.repeat(pair, self._written[friend])
        own = slice(self._reviews_before[users.start], self._reviews_before[users.stop])
        targets = self._by_user[own]

        feed, own_feed = self._pairs.user[pair], self._nodes.user[targets]
        if self._same_product:
            feed, own_feed = self._by_product(feed, review, own_feed, targets)
        keys = feed.astype(np.int64) << 32 | review
        order = np.argsort(keys, kind="stable")
        keys, own_keys = keys[order], own_feed.astype(np.int64) << 32
        start = keys.searchsorted(own_keys | self._earliest[targets])
        stop = keys.searchsorted(own_keys | self._earlier[targets])

        is_seen = _is_covered(start, stop, len(keys))  # The rest need not be held.
        seen = order[is_seen]
        start_among_seen = running_total(is_seen)[start].astype(np.int64)
        entries = review[seen].astype(np.int32), pair[seen].astype(np.int32)
        return targets, _Feeds(*entries, start_among_seen, stop - start)

    def _by_product(
        self, reader: np.ndarray, review: np.ndarray, author: np.ndarray, targets: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """A code for each user and product, of the entries and of the targets."""
        user = np.append(reader, author).astype(np.int64)
        product = self._nodes.product[np.append(review, targets)]
        codes = np.unique(user << 32 | product, return_inverse=True)[1]
        return codes[: len(reader)], codes[len(reader) :]


def _earliest_seen(time: np.ndarray, window: timedelta | None) -> np.ndarray:
    """For each review, the position of the first that is within the window."""
    dated = time[time != UNDATED]
    if window is None or not len(dated):
        return np.zeros(len(time), np.int64)
    reach = min(window // timedelta(microseconds=1) * 1000, int(dated[-1] - dated[0]))
    return time.searchsorted(time - reach)


def _is_covered(start: np.ndarray, stop: np.ndarray, count: int) -> np.ndarray:
    """Whether each position is in some range ``start[i] : stop[i]``."""
    opened = np.bincount(start, minlength=count + 1) - np.bincount(stop, minlength=count + 1)
    return opened.cumsum()[:count] > 0
