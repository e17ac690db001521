"""One convention's seven features, from running totals in time order."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from snapexposure.data.timeline import Groups
from snapexposure.runtime.compiling import kernel
from snapexposure.runtime.threads import Threads
from snapexposure.sweep.fan_out import fan_out_changes
from snapexposure.sweep.marked import Marked, count_marked
from snapexposure.sweep.shared import Timeline
from snapexposure.sweep.weights import product_weights, user_weights


class Incoming(NamedTuple):
    """Each review's incoming weight of one kind."""

    from_adopters: np.ndarray
    from_all: np.ndarray


class Changes(NamedTuple):
    """What each review adds to the totals of the adopters' subgraph."""

    adopters: np.ndarray
    sources: np.ndarray
    sinks: np.ndarray
    fan_out: np.ndarray


def sweep_convention(
    timeline: Timeline, convention: int, protocol: str, threads: Threads, out: np.ndarray
) -> np.ndarray:
    """Fill and return ``out``, of shape (7, reviews)."""
    users, products, rule = timeline.users, timeline.products, timeline.rule
    uses = timeline.log.uses(convention)
    by_user, by_product = count_marked(users, uses), count_marked(products, uses)
    # Fresh memory is slow, so the lines of `out` hold working values until _accumulate reads them.
    fan_out = fan_out_changes(
        users,
        products,
        timeline.pages,
        by_user,
        by_product,
        threads,
        finished_graph=protocol == "paper",
        room=out[:4],
    )
    user_weights(users, by_user.before_group, rule, threads, out[0:2])
    product_weights(products, by_product.before_group, rule, threads, out[1:3])
    _accumulate(
        timeline.log.time,
        Incoming(out[0], timeline.user_weight),
        Incoming(out[1], timeline.product_weight),
        Changes(uses, *_source_and_sink_changes(timeline, uses, by_user, by_product), fan_out),
        out,
    )
    return out


def _source_and_sink_changes(
    timeline: Timeline, uses: np.ndarray, by_user: Marked, by_product: Marked
) -> tuple[np.ndarray, np.ndarray]:
    reviews = len(uses)
    sources = uses.copy()
    first_follower = np.full(reviews, reviews, np.int32)
    _link_adopters(timeline.users, by_user, reviews, sources, first_follower)
    _link_adopters(timeline.products, by_product, timeline.rule.page_size, sources, first_follower)
    sinks = np.append(uses, False).astype(np.int32)  # The last entry is for "no follower".
    np.subtract.at(sinks, first_follower[uses], np.int32(1))
    return sources, sinks[:reviews]


@kernel()
def _link_adopters(
    groups: Groups, adopters: Marked, reach: int, sources: np.ndarray, first_follower: np.ndarray
) -> None:
    """Strike out sources that see an adopter, and note when each gains an adopting out-neighbour.

    The owner's nearest adopting group on either side settles both.
    """
    start, members = groups.reviews_before, groups.members
    previous = -1
    for group in range(len(groups.owner)):
        if adopters.before_group[group + 1] == adopters.before_group[group]:
            continue
        same_owner = previous >= 0 and groups.owner[previous] == groups.owner[group]
        if same_owner and start[group] - start[previous + 1] < reach:
            for member in range(start[group], start[group + 1]):
                sources[members[member]] = False
            for member in range(start[previous], start[previous + 1]):
                review = members[member]
                first_follower[review] = min(first_follower[review], members[start[group]])
        previous = group


@kernel()
def _accumulate(
    time: np.ndarray, user: Incoming, product: Incoming, changes: Changes, out: np.ndarray
) -> None:
    adopters = sources = sinks = fan_out = adopter_weight = all_weight = 0.0
    site_features = (0.0, 0.0, 0.0, 0.0, 0.0)
    for review in range(len(time)):
        # Totals are read only when time moves on, so tied reviews never see each other.
        if review > 0 and time[review] != time[review - 1]:
            site_features = (
                adopters / review,
                _share(adopter_weight, all_weight),
                _share(sources, adopters),
                _share(sinks, adopters),
                _share(fan_out, adopters),
            )
        all_weight += user.from_all[review] + product.from_all[review]
        if changes.adopters[review]:
            adopters += 1
            adopter_weight += user.from_adopters[review] + product.from_adopters[review]
        sources += changes.sources[review]
        sinks += changes.sinks[review]
        fan_out += changes.fan_out[review]

        out[0, review] = _share(user.from_adopters[review], user.from_all[review])
        out[1, review] = _share(product.from_adopters[review], product.from_all[review])
        for feature in range(5):
            out[2 + feature, review] = site_features[feature]


@kernel(inline="always")
def _share(part: float, whole: float) -> float:
    return min(part / whole, 1.0) if whole > 0 else 0.0
