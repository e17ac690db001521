"""Passing a use or a number on from review to review."""

from __future__ import annotations

import numpy as np

from snapexposure.runtime.compiling import kernel
from snapexposure.simulation.pages import PAGE_WEIGHTS, PageOrder
from snapexposure.simulation.society import Links, Society


def copied_uses(society: Society, margin: np.ndarray, contagion: np.ndarray) -> np.ndarray:
    """Whether each review's margin, plus the mean ``contagion`` of its using sources, is positive.

    The mean is weighted, and a source without a use counts as 0.
    """
    return _copied(society, margin, contagion, is_number=False) > 0


def copied_numbers(society: Society, excess: np.ndarray, herding: float) -> np.ndarray:
    """Each review's own excess, plus ``herding`` times the weighted mean of its sources'."""
    if not herding:
        return excess
    return _copied(society, excess, np.full(len(excess), float(herding)), is_number=True)


def _copied(
    society: Society, own: np.ndarray, strength: np.ndarray, *, is_number: bool
) -> np.ndarray:
    if society.links is not None:
        return _along_links(society.links, own, strength, is_number)
    pages = society.pages
    by_place = _down_pages(
        pages, PAGE_WEIGHTS, own[pages.review], strength[pages.review], is_number
    )
    return pages.in_time_order(by_place)


@kernel()
def _down_pages(
    pages: PageOrder, weights: np.ndarray, own: np.ndarray, strength: np.ndarray, is_number: bool
) -> np.ndarray:
    """Simultaneous reviews are taken as a group, so that no edge is listed."""
    outcome = np.empty(len(own))
    pull_before = np.zeros(len(own) + 1)
    exposure = 0.0
    for place in range(len(own)):
        if place == pages.moment_start[place]:
            pull, total = 0.0, 0.0
            end = place
            while end > pages.page_start[place] and place - end < len(weights):
                start = pages.moment_start[end - 1]
                pull += weights[place - end] * (pull_before[end] - pull_before[start])
                total += weights[place - end] * (end - start)
                end = start
            exposure = pull / total if total else 0.0
        outcome[place] = _shown(own[place] + exposure, is_number)
        pull_before[place + 1] = pull_before[place] + outcome[place] * strength[place]
    return outcome


@kernel()
def _along_links(
    links: Links, own: np.ndarray, strength: np.ndarray, is_number: bool
) -> np.ndarray:
    outcome = np.empty(len(own))
    link = 0
    for review in range(len(own)):
        pull, total = 0.0, 0.0
        while link < len(links.target) and links.target[link] == review:
            source = links.source[link]
            pull += links.weight[link] * outcome[source] * strength[source]
            total += links.weight[link]
            link += 1
        exposure = pull / total if total else 0.0
        outcome[review] = _shown(own[review] + exposure, is_number)
    return outcome


@kernel(inline="always")
def _shown(value: float, is_number: bool) -> float:
    """What later reviews see: the number itself, or 1 for a use and 0 for none."""
    if is_number:
        return value
    return 1.0 if value > 0 else 0.0
