"""Which post answers which, when a product is a thread."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from snapexposure.runtime.compiling import kernel
from snapexposure.simulation.pages import PageOrder
from snapexposure.simulation.world import World

NO_PARENT = -1
_POSTS_IN_SIGHT = 10
_LOSS_OF_APPEAL = 0.3  # In the logarithm, for each post further back.
_TOPIC_FROM_TRAIT = 0.7
_TOPIC_FROM_PARENT = 0.8


class Posts(NamedTuple):
    """An entry a post, in time order."""

    parent: np.ndarray
    topic: np.ndarray
    """About standard normal. It follows the parent's topic, or else the author's trait."""
    is_answer: np.ndarray
    """A reply to a question. Every other post is a question."""


class _Authors(NamedTuple):
    """What the author of each post brings to it, in the order of the pages."""

    wants_to_reply: np.ndarray
    trait: np.ndarray
    whim: np.ndarray
    """The part of the topic that is new."""
    lot: np.ndarray
    """Uniform, to choose the parent with."""


def draw_threads(
    pages: PageOrder, trait: np.ndarray, world: World, rng: np.random.Generator
) -> Posts:
    size = len(trait)
    authors = _Authors(
        wants_to_reply=rng.random(size) < world.replies,
        trait=trait[pages.review],
        whim=rng.standard_normal(size),
        lot=rng.random(size),
    )
    by_place = Posts(np.full(size, NO_PARENT), np.empty(size), np.zeros(size, bool))
    _converse(pages, authors, float(world.topic_choice), by_place)
    return Posts(*map(pages.in_time_order, by_place))


@kernel()
def _converse(pages: PageOrder, authors: _Authors, topic_choice: float, posts: Posts) -> None:
    """Fill in the posts, one after another."""
    for place in range(len(pages.review)):
        end = pages.moment_start[place]
        start = max(pages.page_start[place], end - _POSTS_IN_SIGHT)
        trait, whim = authors.trait[place], authors.whim[place]
        if start == end or not authors.wants_to_reply[place]:
            posts.topic[place] = _blend(trait, whim, _TOPIC_FROM_TRAIT)
            continue
        parent = start + _choose(posts.topic[start:end], trait, topic_choice, authors.lot[place])
        posts.parent[place] = pages.review[parent]
        posts.topic[place] = _blend(posts.topic[parent], whim, _TOPIC_FROM_PARENT)
        posts.is_answer[place] = not posts.is_answer[parent]


@kernel()
def _choose(topics: np.ndarray, trait: float, topic_choice: float, lot: float) -> int:
    """One of the posts in sight. Later ones appeal more, as do topics near the reader's trait."""
    appeal = np.empty(len(topics))
    total = 0.0
    for post in range(len(topics)):
        total += np.exp(_LOSS_OF_APPEAL * post - topic_choice * abs(topics[post] - trait))
        appeal[post] = total
    return int(np.searchsorted(appeal, lot * total))


@kernel(inline="always")
def _blend(old: float, new: float, correlation: float) -> float:
    return correlation * old + (1 - correlation**2) ** 0.5 * new
