"""Feature 9: how each tie group changes the sum of the earlier adopters' fan-outs.

An adopter's fan-out changes with each later group of its user, and with each product group that
has it on the page, called an *arrival* here. It is always ``(above + the user's adopters so far)
/ (below + the user's reviews so far)``, where ``above`` and ``below`` change only at arrivals.
The kernel takes the adopters user by user, so the user's list stays in the cache.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from snapexposure.runtime.compiling import kernel
from snapexposure.runtime.threads import in_chunks
from snapexposure.sweep import weights
from snapexposure.sweep.power_sums import PowerSums, Terms
from snapexposure.sweep.sides import TINY, Marked, Scratch, Side

_PIECES_A_CALL = 500_000
_BATCH = 32


class Counts(NamedTuple):
    """Running counts over one side's groups."""

    rank: np.ndarray
    reviews_before: np.ndarray
    adopters_before: np.ndarray


class Adopters(NamedTuple):
    """Each adopter's later groups, on both sides."""

    first_group: np.ndarray
    stop_group: np.ndarray
    first_arrival: np.ndarray
    stop_arrival: np.ndarray
    degree: np.ndarray  # Its out-neighbours: read at the start, written at the end.


class Sums(NamedTuple):
    user_level: np.ndarray  # The summed fan-out of a user's adopters, just after each group.
    user_drift: np.ndarray  # How much arrivals moved that before the next group.
    product_change: np.ndarray


def fan_out_changes(
    users: Side,
    products: Side,
    product_group: np.ndarray,
    by_user: Marked,
    by_product: Marked,
    scratch: Scratch,
    *,
    finished_graph: bool,
) -> tuple[np.ndarray, np.ndarray]:
    """The change in the summed fan-out at each user group, and at each product group.

    ``product_group`` holds the product group of each of the users' members.
    """
    user = Counts(users.rank, users.groups.reviews_before, by_user.before_group)
    product = Counts(products.rank, products.groups.reviews_before, by_product.before_group)
    on_page = product_group.take(by_user.member)
    adopters = Adopters(
        by_user.group + 1,
        users.stop.take(by_user.group),
        on_page + 1,
        products.stop.take(on_page),
        np.zeros(len(on_page), np.int32),
    )
    longest = weights.LONG_HISTORY
    history = int((adopters.stop_group - by_user.group).max(initial=1))
    page = int((adopters.stop_arrival - on_page).max(initial=1))
    chunk = min(_PIECES_A_CALL // page, weights.STEPS_A_CALL // longest) + 1
    room = np.zeros(page, np.int32)
    pieces = np.empty((4, chunk * page if history > longest else 0), np.int32)

    def follow(start: int, stop: int, growth: int, sums: Sums, long: _LongHistories | None) -> None:
        ties = (product_group, by_user.before_member)
        count = _follow_adopters(
            start, stop, adopters, user, product, ties, growth, longest, sums, room, pieces
        )
        if long:
            long.add(*pieces[:, :count])

    # The paper's version goes round again, with each degree frozen where the first round left it.
    for growth in (1, 0) if finished_graph else (1,):
        sums = Sums(
            scratch.full("user level", len(user.rank)),
            scratch.full("user drift", len(user.rank)),
            scratch.full("product change", len(product.rank)),
        )
        long = _LongHistories(users, user, growth) if history > longest else None
        in_chunks(follow, len(on_page), growth, sums, long, chunk=chunk)

    level, drift, product_change = sums
    if long:
        level += long.level()
    drift += level
    drift[users.groups.first_of_owner[1:] - 1] = 0  # Nothing carries over to the next user.
    level[1:] -= drift[:-1]
    return level, product_change


class _LongHistories:
    """The level from adopters with very many later groups, as two sums of ``1 / degree``."""

    def __init__(self, users: Side, user: Counts, growth: int) -> None:
        # Counting from each user's start keeps the two sums from cancelling.
        self._others = user.adopters_before[users.first]
        self._adopters = user.adopters_before[1:] - self._others
        position = (growth * user.reviews_before[1:]).astype(np.uint64)
        self._fixed, self._per_adopter = PowerSums(position, 1), PowerSums(position, 1)

    def add(
        self, first: np.ndarray, stop: np.ndarray, above: np.ndarray, below: np.ndarray
    ) -> None:
        pole = (-below).astype(np.uint64)
        self._fixed.add(Terms(first, stop, pole, (above + self._others[first]).astype(float)))
        self._per_adopter.add(Terms(first, stop, pole, np.ones(len(first))))

    def level(self) -> np.ndarray:
        return self._fixed.finish() + self._adopters * self._per_adopter.finish()


# Unchecked division and unsigned indices let the compiler vectorise.
@kernel(plain_up_to=TINY, error_model="numpy")
def _follow_adopters(
    start: int,
    stop: int,
    adopters: Adopters,
    user: Counts,
    product: Counts,
    ties: tuple[np.ndarray, ...],
    growth: int,
    longest: int,
    sums: Sums,
    next_group: np.ndarray,
    pieces: np.ndarray,
) -> int:
    """Add to ``sums``. A long history's level is left to ``pieces``, whose number is returned."""
    user_rank, user_reviews, user_adopters = user
    product_rank, product_reviews, product_adopters = product
    product_group, adopters_before_member = ties
    level, drift, product_change = sums
    one, count = np.uint64(1), 0
    for adopter in range(start, stop):
        if (adopter - start) % _BATCH == 0:
            # Storing something that depends on the reads keeps the compiler from dropping them.
            next_group[0] = (
                _read_ahead(adopters.first_arrival, adopter, product, product_change) > 0
            )
        first = np.uint64(adopters.first_group[adopter])
        end = np.uint64(adopters.stop_group[adopter])
        page = np.uint64(adopters.first_arrival[adopter])
        arrivals = np.uint64(adopters.stop_arrival[adopter]) - page

        _find_next_groups(user_rank, first, end, product_rank, page, arrivals, next_group)

        above = -user_adopters[first]
        below = adopters.degree[adopter] - growth * user_reviews[first]
        is_long, done = end - first >= longest, first
        for nth in range(arrivals + one):
            group = np.uint64(next_group[nth]) if nth < arrivals else end
            if is_long:
                last = max(count - 1, 0)
                if done > first and pieces[2, last] == above and pieces[3, last] == below:
                    pieces[1, last] = group  # The user's own arrivals change nothing.
                elif done < group:
                    pieces[0, count], pieces[1, count] = done, group
                    pieces[2, count], pieces[3, count] = above, below
                    count += 1
            else:
                for later in range(done, group):
                    level[later] += np.float64(above + user_adopters[later + one]) / (
                        below + np.float64(growth) * user_reviews[later + one]
                    )
            done = group
            if nth == arrivals:
                break

            arrival = page + nth
            new_adopters = product_adopters[arrival + one] - product_adopters[arrival]
            new_reviews = product_reviews[arrival + one] - product_reviews[arrival]
            if group < end and user_rank[group] == product_rank[arrival]:
                # The user's own reviews are neighbours already, by their user edges.
                low, high = np.int64(user_reviews[group]), np.int64(user_reviews[group + one])
                low = _first_above(product_group, low, high, np.int64(arrival) - 1)
                high = _first_above(product_group, low, high, np.int64(arrival))
                new_adopters -= adopters_before_member[high] - adopters_before_member[low]
                new_reviews -= high - low
            part, whole = above + user_adopters[group], below + growth * user_reviews[group]
            step = (part + new_adopters) / max(whole + growth * new_reviews, 1) - part / max(
                whole, 1
            )
            product_change[arrival] += step
            drift[group - one] += step
            above += new_adopters
            below += growth * new_reviews
        adopters.degree[adopter] = below + growth * user_reviews[end]
    return count


@kernel()
def _read_ahead(pages: np.ndarray, start: int, product: Counts, change: np.ndarray) -> float:
    """Bring a batch of pages into the cache. Waiting for many misses at once is far quicker."""
    total = 0.0
    for adopter in range(start, min(start + _BATCH, len(pages))):
        for offset in range(0, 32, 8):
            at = np.uint64(min(pages[adopter] + offset, len(change) - 1))
            total += change[at] + (
                product.rank[at] ^ product.reviews_before[at] ^ product.adopters_before[at]
            )
    return total


@kernel()
def _find_next_groups(
    user_rank: np.ndarray,
    first: np.uint64,
    end: np.uint64,
    product_rank: np.ndarray,
    page: np.uint64,
    arrivals: np.uint64,
    found: np.ndarray,
) -> None:
    """For each arrival, the first of the user's groups that is not earlier, or else ``end``.

    All are bisected in step, a bit at a time, which leaves no branch to mispredict.
    """
    one, bit = np.uint64(1), np.uint64(0)
    latest = product_rank[page + arrivals - one]
    while True:  # Double the range until it holds the last arrival.
        reach = first + (one << bit + one) - one
        if reach >= end or user_rank[reach] >= latest:
            break
        bit += one
    end = min(end, reach)
    upper = end + one - (one << bit)
    middle = user_rank[min(first + (one << bit), end) - one]
    for nth in range(arrivals):
        found[nth] = upper if middle < product_rank[page + nth] else first
    while bit:
        bit -= one
        for nth in range(arrivals):
            group = np.uint64(found[nth])
            lead = np.int64(user_rank[group + (one << bit) - one] - product_rank[page + nth])
            found[nth] = group + (np.uint64(lead) >> np.uint64(63) << bit)


@kernel()
def _first_above(values: np.ndarray, low: int, high: int, value: int) -> int:
    while low < high:
        middle = (low + high) // 2
        low, high = (low, middle) if values[middle] > value else (middle + 1, high)
    return low
