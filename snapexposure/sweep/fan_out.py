"""Feature 9: how each tie group changes the sum of the earlier adopters' fan-outs.

An adopter's fan-out changes with each later group of its user, and with each product group that
has it on the page. The kernel follows one adopter at a time through both lists. It takes them
user by user, so the long list stays in the cache however large the log is.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from snapexposure.data.timeline import Groups, page_stop
from snapexposure.runtime.compiling import kernel
from snapexposure.runtime.threads import Threads
from snapexposure.sweep.marked import Marked


class Pages(NamedTuple):
    """For each of ``users.members``: its groups, and how long it stays on the page."""

    user_group: np.ndarray
    product_group: np.ndarray
    off_page: np.ndarray  # The first product group that no longer sees it.


class History(NamedTuple):
    """Running counts over one kind of group."""

    time: np.ndarray
    reviews_before: np.ndarray
    adopters_before: np.ndarray


class Sums(NamedTuple):
    user_level: np.ndarray  # The summed fan-out of a user's adopters, just after each group.
    user_drift: np.ndarray  # How much product groups moved that before the next group.
    product_change: np.ndarray
    degree: np.ndarray  # Each member's out-neighbours: read at the start, written at the end.


def product_pages(users: Groups, products: Groups, page_size: int) -> Pages:
    off_page = page_stop(products, page_size)
    user_group = np.repeat(
        np.arange(len(users.owner), dtype=np.int32), np.diff(users.reviews_before)
    )
    product_group = products.of_review[users.members]
    return Pages(user_group, product_group, off_page[product_group])


def fan_out_changes(
    users: Groups,
    products: Groups,
    pages: Pages,
    by_user: Marked,
    by_product: Marked,
    threads: Threads,
    *,
    finished_graph: bool,
    room: np.ndarray,
) -> np.ndarray:
    """For each review, the change in the summed fan-out; one member stands for its tie group.

    ``room`` is four lines with an entry a review. The result is the last, and the rest is spoiled.
    """
    user_level, user_drift, product_change, change = room
    sums = Sums(user_level, user_drift, product_change, np.zeros(len(change), np.int32))
    product = History(products.time, products.reviews_before, by_product.before_group)
    # The paper's version goes round again, with each degree frozen where the first round left it.
    for growth in (1, 0) if finished_graph else (1,):
        room.fill(0)
        threads.in_order(
            _follow_adopters, len(change), users, by_user, product, pages, growth, sums
        )
    _credit_reviews(users, products, sums, change)
    return change


@kernel(error_model="numpy")
def _follow_adopters(
    start: int,
    stop: int,
    users: Groups,
    by_user: Marked,
    product: History,
    pages: Pages,
    growth: int,
    sums: Sums,
) -> None:
    user = History(users.time, users.reviews_before, by_user.before_group)
    adopting = start + np.flatnonzero(np.diff(by_user.before_member[start : stop + 1]))
    for nth, member in enumerate(adopting):
        _fetch_page(adopting[min(nth + 2, len(adopting) - 1)], pages, product, sums)
        group = pages.user_group[member] + 1
        end = users.first_of_owner[users.owner[group - 1] + 1]
        # Its fan-out is always (above + user's adopters) / (below + user's reviews), where the
        # user's counts are those before `group`.
        above = -user.adopters_before[group]
        below = sums.degree[member] - growth * user.reviews_before[group]
        fan_out = 0.0

        for arrival in range(pages.product_group[member] + 1, pages.off_page[member]):
            if group < end and user.time[group] < product.time[arrival]:
                first = group
                group = _first_not_before(user.time, first, end, product.time[arrival])
                _add_fan_outs(sums.user_level, first, group, user, above, below, growth)
                fan_out = (above + user.adopters_before[group]) / (
                    below + growth * user.reviews_before[group]
                )
            adopters = product.adopters_before[arrival + 1] - product.adopters_before[arrival]
            reviews = product.reviews_before[arrival + 1] - product.reviews_before[arrival]
            if group < end and user.time[group] == product.time[arrival]:
                # The user's own reviews are neighbours already, by their user edges.
                first, last = _members_in(arrival, group, user.reviews_before, pages.product_group)
                adopters -= by_user.before_member[last] - by_user.before_member[first]
                reviews -= last - first
            above += adopters
            below += growth * reviews
            degree = max(below + growth * user.reviews_before[group], 1)
            step = (above + user.adopters_before[group]) / degree - fan_out
            fan_out += step
            sums.product_change[arrival] += step
            sums.user_drift[group - 1] += step

        _add_fan_outs(sums.user_level, group, end, user, above, below, growth)
        sums.degree[member] = below + growth * user.reviews_before[end]


@kernel(inline="always")
def _fetch_page(member: int, pages: Pages, product: History, sums: Sums) -> None:
    """In a large log each adopter's page is a cache miss, so ask for it a little early."""
    first = pages.product_group[member] + 1
    for group in range(first, min(pages.off_page[member], first + 32), 8):
        _prefetch(product.time, group)
        _prefetch(product.reviews_before, group)
        _prefetch(product.adopters_before, group)
        _prefetch(sums.product_change, group)


@intrinsic
def _prefetch(_: Any, array: Any, position: Any) -> Any:
    """The processor's hint that ``array[position]`` is wanted soon. It changes no value."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(array)(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), cgutils.voidptr_t)
        hints = [cgutils.int32_t(hint) for hint in (0, 3, 1)]  # To read, to keep, as data.
        kind = ir.FunctionType(ir.VoidType(), [address.type, *[cgutils.int32_t] * 3])
        call = builder.module.declare_intrinsic("llvm.prefetch", [address.type], kind)
        builder.call(call, [address, *hints])

    return types.void(array, position), emit


@kernel(inline="always")
def _first_not_before(times: np.ndarray, start: int, stop: int, time: int) -> int:
    while start + 16 < stop and times[start + 16] < time:
        start += 16
    while start < stop and times[start] < time:
        start += 1
    return start


@kernel(inline="always", error_model="numpy")
def _add_fan_outs(
    level: np.ndarray, start: int, stop: int, user: History, above: int, below: int, growth: int
) -> None:
    """Between two product groups only the user's counts change. Unsigned indices vectorise."""
    one = np.uint64(1)
    for group in range(np.uint64(start), np.uint64(stop)):
        adopters = np.float64(above) + user.adopters_before[group + one]
        level[group] += adopters / (below + np.float64(growth) * user.reviews_before[group + one])


@kernel()
def _members_in(
    product_group: int, user_group: int, reviews_before: np.ndarray, product_groups: np.ndarray
) -> tuple[int, int]:
    """The range of a user group's members that are also in the product group."""
    start = reviews_before[user_group]
    tied = product_groups[start : reviews_before[user_group + 1]]
    return (
        start + np.searchsorted(tied, product_group),
        start + np.searchsorted(tied, product_group + 1),
    )


@kernel()
def _credit_reviews(users: Groups, products: Groups, sums: Sums, change: np.ndarray) -> None:
    for group in range(1, len(users.owner)):
        if users.owner[group] == users.owner[group - 1]:
            rise = sums.user_level[group] - sums.user_level[group - 1]
            change[users.members[users.reviews_before[group]]] = rise - sums.user_drift[group - 1]
    for group in range(len(products.owner)):
        change[products.members[products.reviews_before[group]]] += sums.product_change[group]
