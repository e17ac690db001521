"""Feature 9: how each group changes the sum of the earlier adopters' fan-outs.

An adopter's fan-out changes with each later group of its user, and with each product group that
has it on the page, called an *arrival* here. It is always ``(above + the user's adopters so far)
/ (below + the user's reviews so far)``, where ``above`` and ``below`` change only at arrivals.
So the arrivals cut the user's later groups into *stretches*, in each of which both are fixed.

The adopters are taken user by user, which keeps the user's list in the cache. The kernels index
with unsigned numbers, since allowing for negative ones keeps a loop from being vectorised.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from snapexposure.runtime.compiling import kernel
from snapexposure.runtime.threads import in_chunks
from snapexposure.sweep import weights
from snapexposure.sweep.power_sums import PowerSums, PowerTerms
from snapexposure.sweep.sides import TINY, Marked, Scratch, Side

_STRETCHES_A_CALL = 500_000
_ONE, _SIGN_BIT = np.uint64(1), np.uint64(63)


class Counts(NamedTuple):
    """Running counts over one side's groups."""

    rank: np.ndarray
    reviews_before: np.ndarray
    adopters_before: np.ndarray


class UserMembers(NamedTuple):
    """The reviews in the order of the users' groups, within each of which products are sorted."""

    product_group: np.ndarray
    adopters_before: np.ndarray


class Course(NamedTuple):
    """What the adopters are followed through."""

    user: Counts
    product: Counts
    members: UserMembers
    growth: int  # What a new out-neighbour adds to a degree: 1, or 0 if degrees are frozen.
    longest: int  # From this many later groups on, an adopter's levels are interpolated.


class Followed(NamedTuple):
    """Each adopter's later groups, on both sides."""

    first_group: np.ndarray
    stop_group: np.ndarray
    first_arrival: np.ndarray
    n_arrivals: np.ndarray
    degree: np.ndarray  # Its out-neighbours: read at the start, written at the end.


class Stretches(NamedTuple):
    """Runs of a user's groups, over each of which an adopter's ``above`` and ``below`` hold."""

    first: np.ndarray
    stop: np.ndarray
    above: np.ndarray
    below: np.ndarray


class FanOutSums(NamedTuple):
    user_level: np.ndarray  # The summed fan-out of a user's adopters, just after each group.
    user_drift: np.ndarray  # How much arrivals moved that before the next group.
    product_change: np.ndarray


def fan_out_changes(
    sides: Mapping[str, Side],
    adopters: Mapping[str, Marked],
    product_group: np.ndarray,
    scratch: Scratch,
    *,
    finished_graph: bool,
) -> dict[str, np.ndarray]:
    """For each kind, the change in the summed fan-out at each of its groups.

    ``product_group`` holds the product group of each of the users' members.
    """
    users, products, by_user = sides["user"], sides["product"], adopters["user"]
    on_page = product_group.take(by_user.member)
    followed = Followed(
        first_group=by_user.group + 1,
        stop_group=users.stop.take(by_user.group),
        first_arrival=on_page + 1,
        n_arrivals=products.stop.take(on_page) - on_page - 1,
        degree=np.zeros(len(on_page), np.int32),
    )
    course = Course(
        user=Counts(users.rank, users.groups.reviews_before, by_user.before_group),
        product=Counts(
            products.rank, products.groups.reviews_before, adopters["product"].before_group
        ),
        members=UserMembers(product_group, by_user.before_member),
        growth=1,
        longest=weights.LONG_HISTORY,
    )
    sums = _follow(followed, course, users, scratch)
    if finished_graph:  # Go round again, with each degree frozen where the first round left it.
        sums = _follow(followed, course._replace(growth=0), users, scratch)

    level, carried, product_change = sums
    carried += level
    carried[users.groups.first_of_owner[1:] - 1] = 0  # Nothing carries over to the next user.
    level[1:] -= carried[:-1]
    return {"user": level, "product": product_change}


def _follow(followed: Followed, course: Course, users: Side, scratch: Scratch) -> FanOutSums:
    sums = FanOutSums(
        scratch.full("user level", len(course.user.rank)),
        scratch.full("user drift", len(course.user.rank)),
        scratch.full("product change", len(course.product.rank)),
    )
    has_long = (followed.stop_group - followed.first_group >= course.longest).any()
    long_histories = _LongHistories(users, course) if has_long else None
    most_stretches = int(followed.n_arrivals.max(initial=0)) + 1
    chunk = min(_STRETCHES_A_CALL // most_stretches, weights.STEPS_A_CALL // course.longest) + 1
    left = Stretches(*np.empty((4, chunk * most_stretches if has_long else 0), np.int32))
    stops = np.empty(most_stretches, np.int32)

    def follow(start: int, stop: int) -> None:
        n_left = _follow_adopters(start, stop, followed, course, sums, stops, left)
        if long_histories:
            long_histories.add(Stretches(*(column[:n_left] for column in left)))

    in_chunks(follow, len(followed.degree), chunk=chunk)
    if long_histories:
        sums.user_level[:] += long_histories.level()
    return sums


class _LongHistories:
    """The level from adopters with very many later groups, as two sums of ``1 / degree``."""

    def __init__(self, users: Side, course: Course) -> None:
        # Counting from each user's start keeps the two sums from cancelling.
        self._others = course.user.adopters_before[users.first]
        self._adopters = course.user.adopters_before[1:] - self._others
        position = (course.growth * course.user.reviews_before[1:]).astype(np.uint64)
        self._fixed = PowerSums(position, 1)
        self._per_adopter = PowerSums(position, 1)

    def add(self, stretches: Stretches) -> None:
        first, stop, above, below = stretches
        pole = (-below).astype(np.uint64)
        fixed = (above + self._others[first]).astype(float)
        self._fixed.add(PowerTerms(first, stop, pole, fixed))
        self._per_adopter.add(PowerTerms(first, stop, pole, np.ones(len(first))))

    def level(self) -> np.ndarray:
        return self._fixed.finish() + self._adopters * self._per_adopter.finish()


@kernel(plain_up_to=TINY, error_model="numpy")
def _follow_adopters(
    start: int,
    stop: int,
    followed: Followed,
    course: Course,
    sums: FanOutSums,
    stops: np.ndarray,
    left: Stretches,
) -> int:
    """Add to ``sums``. Long histories' stretches are put in ``left``; their number is returned."""
    user, product, members, growth, longest = course
    level, drift, product_change = sums
    n_left = 0
    for adopter in range(start, stop):
        first = np.uint64(followed.first_group[adopter])
        end = np.uint64(followed.stop_group[adopter])
        page = np.uint64(followed.first_arrival[adopter])
        n_arrivals = np.uint64(followed.n_arrivals[adopter])
        _find_stops(user.rank, first, end, product.rank, page, n_arrivals, stops)

        above = -user.adopters_before[first]
        below = followed.degree[adopter] - growth * user.reviews_before[first]
        done = first
        for nth in range(n_arrivals + _ONE):
            group = np.uint64(stops[nth])
            if end - first < longest:
                for later in range(done, group):
                    part = np.float64(above + user.adopters_before[later + _ONE])
                    whole = below + np.float64(growth) * user.reviews_before[later + _ONE]
                    level[later] += part / whole
            elif done < group:
                n_left = _leave(left, n_left, done, group, above, below)
            done = group
            if nth == n_arrivals:
                break

            arrival = page + nth
            new_adopters = _in_group(product.adopters_before, arrival)
            new_reviews = _in_group(product.reviews_before, arrival)
            if group < end and user.rank[group] == product.rank[arrival]:
                # The user's own reviews are neighbours already, by their user edges.
                low, high = user.reviews_before[group], user.reviews_before[group + _ONE]
                low = _first_from(members.product_group, low, high, np.int64(arrival))
                high = _first_from(members.product_group, low, high, np.int64(arrival) + 1)
                new_adopters -= members.adopters_before[high] - members.adopters_before[low]
                new_reviews -= high - low

            adopting = above + user.adopters_before[group]
            degree = below + growth * user.reviews_before[group]
            before = adopting / max(degree, 1)
            after = (adopting + new_adopters) / max(degree + growth * new_reviews, 1)
            product_change[arrival] += after - before
            drift[group - _ONE] += after - before
            above += new_adopters
            below += growth * new_reviews
        followed.degree[adopter] = below + growth * user.reviews_before[end]
    return n_left


@kernel()
def _in_group(running_count: np.ndarray, group: np.uint64) -> int:
    return running_count[group + _ONE] - running_count[group]


@kernel()
def _leave(
    left: Stretches, n_left: int, first: np.uint64, stop: np.uint64, above: int, below: int
) -> int:
    """Append a stretch, or lengthen the last: the user's own arrivals change nothing."""
    last = n_left - 1
    if (
        n_left
        and left.stop[last] == first
        and left.above[last] == above
        and left.below[last] == below
    ):
        left.stop[last] = stop
        return n_left
    left.first[n_left] = first
    left.stop[n_left] = stop
    left.above[n_left] = above
    left.below[n_left] = below
    return n_left + 1


@kernel()
def _find_stops(
    user_rank: np.ndarray,
    first: np.uint64,
    end: np.uint64,
    product_rank: np.ndarray,
    page: np.uint64,
    n_arrivals: np.uint64,
    stops: np.ndarray,
) -> None:
    """For each arrival, the first of the user's groups that is not earlier; then ``end``.

    All are bisected in step and by arithmetic, which leaves no branch to mispredict.
    """
    # Double the range until it holds the last arrival.
    latest = product_rank[page + n_arrivals - _ONE]
    bit = np.uint64(0)
    reach = first + _ONE
    while reach < end and user_rank[reach] < latest:
        bit += _ONE
        reach += _ONE << bit
    reach = min(reach, end)

    # The first step leaves exactly 2 ** bit candidates, so each later one settles a bit.
    upper_half = reach + _ONE - (_ONE << bit)
    middle = user_rank[min(first + (_ONE << bit), reach) - _ONE]
    for nth in range(n_arrivals):
        stops[nth] = upper_half if middle < product_rank[page + nth] else first
    while bit:
        bit -= _ONE
        for nth in range(n_arrivals):
            low = np.uint64(stops[nth])
            lead = np.int64(user_rank[low + (_ONE << bit) - _ONE] - product_rank[page + nth])
            is_earlier = np.uint64(lead) >> _SIGN_BIT
            stops[nth] = low + (is_earlier << bit)
    stops[n_arrivals] = end


@kernel()
def _first_from(values: np.ndarray, low: int, high: int, value: int) -> int:
    """The first place from ``low`` to ``high`` at which the sorted values reach ``value``."""
    while low < high:
        middle = (low + high) // 2
        if values[middle] < value:
            low = middle + 1
        else:
            high = middle
    return low
