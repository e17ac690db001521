"""Where each review finds its author's friends' earlier reviews, with no edge stored.

A *timeline* is the reviews of one user or, with ``same_product``, of one user and product. It is
cut wherever one of that user's ties begins or ends, and each part has a *feed*: the friends'
reviews that any of its own reviews sees, in time order. So a review sees one run of one feed, and
nothing outside the window or a tie's dates is ever listed.
"""

from __future__ import annotations

from datetime import timedelta
from typing import NamedTuple

import numpy as np

from snapexposure.data.ids import NO_CODE
from snapexposure.data.timeline import group_bounds, running_total, stable_order, time_rank
from snapexposure.data.usage import Usage
from snapexposure.exposure.edits.friends import Friendships
from snapexposure.exposure.graph.edge_list import require_few_edges
from snapexposure.exposure.graph.edges import UNDATED, spans, target_blocks
from snapexposure.runtime.capacity import require_memory
from snapexposure.runtime.compiling import kernel
from snapexposure.runtime.threads import map_in_threads

_NO_ROOM = np.empty(0, np.int64)


class Feeds(NamedTuple):
    """All feeds, end to end."""

    review: np.ndarray
    weight: np.ndarray | None  # That of the tie which brings each.
    start: np.ndarray  # For each node, where its run starts.
    length: np.ndarray


class _Slots(NamedTuple):
    """All timelines, end to end. The review in a slot sees ``earliest <= position < earlier``."""

    review: np.ndarray
    earliest: np.ndarray
    earlier: np.ndarray


class _Readings(NamedTuple):
    """In each, one range of slots reads another."""

    spell: np.ndarray
    first: np.ndarray
    stop: np.ndarray
    friend_first: np.ndarray
    friend_stop: np.ndarray


class _Plan(NamedTuple):
    """For a range of users: the spells that bring them anything, and at most how much."""

    users: slice
    spells: np.ndarray
    size: int


class FeedBuilder:
    """It works on a range of users at a time, and counts every feed before it holds any."""

    def __init__(
        self,
        nodes: Usage,
        spells: Friendships,
        earliest: np.ndarray,
        *,
        same_product: bool,
        is_mirrored: bool,
    ) -> None:
        self._nodes, self._spells = nodes, spells
        self._same_product, self._is_mirrored = same_product, is_mirrored
        review = np.flatnonzero((nodes.user != NO_CODE) & (nodes.time != UNDATED))
        owners = [nodes.product, nodes.user] if same_product else [nodes.user]
        for owner in owners:
            review = review[stable_order(owner[review])]
        columns = review, earliest[review], time_rank(nodes.time)[review]
        self._slots = _Slots._make(column.astype(np.int32) for column in columns)

        self._slots_of_timelines = group_bounds(*(owner[review] for owner in owners))
        opening = review[self._slots_of_timelines[:-1]]
        users = len(nodes.user_ids)
        self._timelines_of_users = running_total(np.bincount(nodes.user[opening], minlength=users))
        self._spells_of_users = running_total(np.bincount(spells.user, minlength=users))
        self._product = nodes.product[opening]  # Of each timeline.
        self._timeline_keys = _packed(nodes.user[opening], self._product)

    def feeds(self) -> Feeds:
        blocks = target_blocks(self._readings_before(), len(self._nodes.user_ids))
        plans = list(map_in_threads(self._plan, blocks))
        sizes = [plan.size for plan in plans]
        size, is_weighted = sum(sizes), self._spells.weight is not None
        require_few_edges(size, len(self._nodes))  # Each entry of a feed gives one at least.
        require_memory(
            (12 if is_weighted else 4) * size + 40 * max(sizes, default=0),
            what=f"Pairing users with {size:,} of their friends' reviews",
            way_out="Choose a shorter window, or fewer friends.",
        )
        start, length = np.zeros(len(self._nodes), np.int64), np.zeros(len(self._nodes), np.int32)
        review, weight = np.empty(size, np.int32), np.empty(size) if is_weighted else None
        held = 0
        for targets, found in map_in_threads(self._of_readers, plans):
            start[targets], length[targets] = held + found.start, found.length
            entries = slice(held, held + len(found.review))
            review[entries] = found.review
            if weight is not None:
                weight[entries] = found.weight
            held = entries.stop
        return Feeds(review[:held], None if weight is None else weight[:held], start, length)

    def _readings_before(self) -> np.ndarray:
        """At most, for each user; then the total."""
        if not self._same_product:
            return self._spells_of_users
        timelines = np.diff(self._timelines_of_users)
        fewer = np.minimum(timelines[self._spells.user], timelines[self._spells.friend])
        return np.append(0, fewer.cumsum())[self._spells_of_users]

    def _plan(self, users: slice) -> _Plan:
        readings = self._readings(np.arange(*self._spells_of_users[[users.start, users.stop]]))
        brought = self._brought(users, readings, self._feed_stops(users, readings), _NO_ROOM)
        return _Plan(users, np.unique(readings.spell[brought > 0]), int(brought.sum()))

    def _of_readers(self, plan: _Plan) -> tuple[np.ndarray, Feeds]:
        """The reviews by a range of users, and their feeds."""
        users, readings = plan.users, self._readings(plan.spells)
        feed_stops = self._feed_stops(users, readings)
        room = np.empty(plan.size, np.int64)
        brought = self._brought(users, readings, feed_stops, room)
        keys = room[: brought.sum()]
        weight = self._spells.weight
        if weight is not None:
            weight = np.repeat(weight[readings.spell], brought)[np.argsort(keys)]
        keys.sort()

        own = self._slots_of(users)
        start = keys.searchsorted(_packed(feed_stops, self._slots.earliest[own]))
        stop = keys.searchsorted(_packed(feed_stops, self._slots.earlier[own]))
        return self._slots.review[own], Feeds(keys.astype(np.int32), weight, start, stop - start)

    def _brought(
        self, users: slice, readings: _Readings, feed_stops: np.ndarray, keys: np.ndarray
    ) -> np.ndarray:
        counts = np.zeros(len(readings.spell), np.int64)
        _fill_feeds(self._slots, readings, self._slots_of(users).start, feed_stops, counts, keys)
        return counts

    def _slots_of(self, users: slice) -> slice:
        return slice(*self._slots_of_timelines[self._timelines_of_users[[users.start, users.stop]]])

    def _readings(self, spell: np.ndarray) -> _Readings:
        spell, own, friends = self._timelines_read(spell)
        bounds = self._slots_of_timelines
        first, stop = bounds[own], bounds[own + 1]
        if self._spells.formed is not None and self._spells.ended is not None:
            first, stop = (
                _first_slots(self._slots.review, first, stop, position)
                for position in self._exposed(self._spells.formed[spell], self._spells.ended[spell])
            )
        return _Readings(spell, first, stop, bounds[friends], bounds[friends + 1])

    def _timelines_read(self, spell: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each spell, once for each timeline of its user that reads one of its friend; and both."""
        user, friend = self._spells.user[spell], self._spells.friend[spell]
        before = self._timelines_of_users
        own_count, friend_count = (
            before[user + 1] - before[user],
            before[friend + 1] - before[friend],
        )
        fewer = np.minimum(own_count, friend_count)
        if not self._same_product:
            both_wrote = fewer > 0
            return spell[both_wrote], before[user[both_wrote]], before[friend[both_wrote]]
        # The products of whoever reviewed fewer are sought among the other's.
        is_own = own_count <= friend_count
        listed = spans(before[np.where(is_own, user, friend)], fewer)
        sought = _packed(np.repeat(np.where(is_own, friend, user), fewer), self._product[listed])
        found = self._timeline_keys.searchsorted(sought)
        is_shared = self._timeline_keys.take(found, mode="clip") == sought
        own, friends = np.where(np.repeat(is_own, fewer), [listed, found], [found, listed])
        return np.repeat(spell, fewer)[is_shared], own[is_shared], friends[is_shared]

    def _exposed(self, formed: np.ndarray, ended: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The range of positions that each spell covers.

        In the mirror a spell is turned round too, and so holds from its time until just before its
        end. Otherwise a partner of one round would be the same in both directions.
        """
        if self._is_mirrored:
            formed, ended = -ended, -formed
        time = self._nodes.time
        return time.searchsorted(formed, "right"), time.searchsorted(ended, "right")

    def _feed_stops(self, users: slice, readings: _Readings) -> np.ndarray:
        """For each of the users' slots, the one at which its feed stops. That names the feed."""
        own = self._slots_of(users)
        first, last = self._timelines_of_users[[users.start, users.stop]]
        is_cut = np.zeros(own.stop - own.start + 1, bool)
        for cuts in (self._slots_of_timelines[first : last + 1], readings.first, readings.stop):
            is_cut[cuts - own.start] = True
        bounds = own.start + np.flatnonzero(is_cut)
        return np.repeat(bounds[1:], np.diff(bounds))


def earliest_seen(time: np.ndarray, window: timedelta | None) -> np.ndarray:
    """For each review, the position of the first that is within the window."""
    dated = time[time != UNDATED]
    if window is None or not len(dated):
        return np.zeros(len(time), np.int32)
    reach = min(window // timedelta(microseconds=1) * 1000, int(dated[-1] - dated[0]))
    return time.searchsorted(time - reach).astype(np.int32)


def _packed(high: np.ndarray, low: np.ndarray) -> np.ndarray:
    return high.astype(np.int64) << 32 | low


@kernel(plain_up_to=2500)
def _fill_feeds(
    slots: _Slots,
    readings: _Readings,
    first_slot: int,
    feed_stops: np.ndarray,
    counts: np.ndarray,
    keys: np.ndarray,
) -> None:
    """Count what each reading brings to the feeds and, if ``keys`` has room, pack each there.

    It leaps from one review that sees something new to the next, so a busy reader or a busy friend
    costs no more than the other's reviews and what is brought.
    """
    review, earliest, earlier = slots
    filled = 0
    for at in range(len(counts)):
        slot, stop = readings.first[at], readings.stop[at]
        low, friend_stop = readings.friend_first[at], readings.friend_stop[at]
        feed_stop, high = slot, low
        while slot < stop:
            low = _first_at_least(review, low, friend_stop, earliest[slot])
            is_same_feed = slot < feed_stop
            new = max(low, high) if is_same_feed else low
            high = _first_at_least(review, new, friend_stop, earlier[slot])
            feed_stop = feed_stops[slot - first_slot]
            counts[at] += high - new
            if len(keys):
                for seen in range(new, high):
                    keys[filled] = feed_stop << 32 | np.int64(review[seen])
                    filled += 1
            limit = feed_stop if low < high else stop  # The next feed may hold the same again.
            if high < friend_stop:
                slot = _first_at_least(earlier, slot + 1, limit, review[high] + 1)
            else:
                slot = limit


@kernel(plain_up_to=2500)
def _first_slots(
    review: np.ndarray, first: np.ndarray, stop: np.ndarray, position: np.ndarray
) -> np.ndarray:
    """In each range of slots, the first whose review stands at that position or later."""
    found = np.empty_like(first)
    for at in range(len(first)):
        found[at] = _first_at_least(review, first[at], stop[at], position[at])
    return found


@kernel(inline="always")
def _first_at_least(values: np.ndarray, low: int, high: int, value: int) -> int:
    while low < high:
        middle = (low + high) // 2
        if values[middle] < value:
            low = middle + 1
        else:
            high = middle
    return low
