"""Linking each adoption to its likeliest source, and measuring the trees that result."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from snapexposure.data.timeline import page_distance
from snapexposure.data.usage import Usage

SEED = -1


class Forest(NamedTuple):
    """An entry for each adopter, in order of adoption and then of id."""

    review: np.ndarray  # The adoption's position in the usage.
    parent: np.ndarray  # A position among these adopters, or SEED.
    distance: np.ndarray  # On the page, to the parent's use.


class Shapes(NamedTuple):
    """An entry for each adopter. The last three describe the adopter's whole tree."""

    depth: np.ndarray
    descendants: np.ndarray
    seed: np.ndarray
    size: np.ndarray
    tree_depth: np.ndarray
    virality: np.ndarray


class Pages:
    """A log's reviews page by page, ready to link any set of uses: the real one or a redraw."""

    def __init__(self, usage: Usage, page_size: int) -> None:
        self._groups, self._page_size = usage.by_product, page_size
        self.reviews = self._groups.members[usage.user[self._groups.members] >= 0]
        # Ranks of ids, not codes, so that no tie is broken by the order of the file.
        user_rank = usage.user_ids.rank("ordinal").to_numpy().astype(np.intp) - 1
        self._user = user_rank[usage.user[self.reviews]]
        self._users = len(user_rank)
        self._product_rank = usage.product_ids.rank("ordinal").to_numpy()
        self._group = self._groups.of_review[self.reviews].astype(np.intp)
        self._time = usage.time[self.reviews]

    def link(self, uses: np.ndarray) -> Forest:
        """``uses`` has an entry for each of :attr:`reviews`."""
        using = np.flatnonzero(uses)
        user, time, group = self._user[using], self._time[using], self._group[using]
        never = np.iinfo(np.int64).max
        adopted = np.full(self._users, never)
        np.minimum.at(adopted, user, time)
        adopters = np.flatnonzero(adopted < never)
        number = np.empty(self._users, np.intp)
        number[adopters[np.argsort(adopted[adopters], kind="stable")]] = np.arange(len(adopters))

        # A user can have several first uses at one time. Every earlier use is by someone else.
        first = np.flatnonzero(time == adopted[user])
        before = np.searchsorted(group, group[first]) - 1
        later, earlier = group[first], group[before]
        distance = page_distance(self._groups, earlier, later).astype(np.int64)
        product = self._groups.owner[later]
        seen = (before >= 0) & (self._groups.owner[earlier] == product)
        seen &= distance <= self._page_size
        leader = np.full(len(using), len(adopters))  # At each tie's first use: its first adopter.
        tie = np.maximum.accumulate(np.arange(len(using)) * (np.diff(group, prepend=-1) != 0))
        np.minimum.at(leader, tie, number[user])
        parent = np.where(seen, leader[tie[before]], SEED)
        distance[~seen] = never

        adopter = number[user[first]]
        order = np.lexsort((self._product_rank[product], parent, distance, adopter))
        best = order[np.diff(adopter[order], prepend=-1) != 0]
        return Forest(self.reviews[using[first[best]]], parent[best], distance[best])


def measure(parent: np.ndarray) -> Shapes:
    """Pointers double their reach each round, so a chain of n adopters takes log n rounds."""
    count = len(parent)
    is_child = parent != SEED
    depth, below = is_child.astype(np.int64), np.ones(count, np.int64)
    seed, ancestor = np.where(is_child, parent, np.arange(count)), parent.copy()
    while len(reaching := np.flatnonzero(ancestor != SEED)):
        above = ancestor[reaching]
        below += np.bincount(above, below[reaching], count).astype(np.int64)
        depth[reaching] += depth[above]
        ancestor[reaching] = ancestor[above]
        seed = seed[seed]
    size = below[seed]
    tree_depth = np.zeros(count, np.int64)
    np.maximum.at(tree_depth, seed, depth)
    # A link lies on the path of every pair that it separates.
    distances = np.bincount(seed, below * (size - below), count)[seed]
    virality = distances / np.where(size > 1, size * (size - 1) / 2, np.nan)
    return Shapes(depth, below - 1, seed, size, tree_depth[seed], virality)
