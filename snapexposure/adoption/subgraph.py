"""Degree and component statistics of a convention's adopters, as they stood before each review."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import polars as pl

from snapexposure.data.conventions import Convention
from snapexposure.data.timeline import page_start, running_total
from snapexposure.data.usage import Usage, require_usage
from snapexposure.exposure.rule import ExposureRule, checked_rule
from snapexposure.runtime.compiling import kernel


class _Growth(NamedTuple):
    components: np.ndarray  # After 0, 1, 2, ... adopters.
    largest: np.ndarray
    root: np.ndarray  # Of each adopter, at the end.


def adopter_statistics(
    usage: Usage, convention: str | Convention, *, rule: ExposureRule | None = None
) -> pl.DataFrame:
    """Describe the subgraph of a convention's adopters as it stood just before each review.

    Parameters
    ----------
    usage : Usage
        From :func:`~snapexposure.find_usage`.
    convention : str or Convention
        One of the usage's conventions.
    rule : ExposureRule, optional
        Which edges exist.

    Returns
    -------
    polars.DataFrame
        A row for each review, in time order: ``row``; the subgraph's ``adopters``, ``edges``,
        weakly connected ``components`` and ``largest_component``; and the review's ``in_degree``,
        its edges from those adopters.

    Examples
    --------
    >>> usage = sx.find_usage(sx.example_reviews(), ["cream"])
    >>> sx.adoption.adopter_statistics(usage, "cream")["adopters"].to_list()
    [0, 1, 1, 2, 3, 3]
    """
    require_usage(usage)
    uses = usage.uses(convention)
    in_degree, (components, largest, _) = _grow(usage, uses, checked_rule(rule))
    adopters = np.searchsorted(usage.time[uses], usage.time)
    return pl.DataFrame(
        {
            "row": usage.row,
            "adopters": adopters,
            "edges": np.append(0, in_degree[uses].cumsum())[adopters],
            "components": components[adopters],
            "largest_component": largest[adopters],
            "in_degree": in_degree,
        }
    )


def cascades(
    usage: Usage, convention: str | Convention, *, rule: ExposureRule | None = None
) -> pl.DataFrame:
    """Find the weakly connected components of a convention's adopters, without SNAP.

    A common convention has one giant component even by chance. To see who may have passed it to
    whom, use :func:`~snapexposure.cascade_trees`.

    Parameters
    ----------
    usage : Usage
        From :func:`~snapexposure.find_usage`.
    convention : str or Convention
        One of the usage's conventions.
    rule : ExposureRule, optional
        Which edges exist.

    Returns
    -------
    polars.DataFrame
        A row for each review that uses the convention, in time order: ``row``, ``cascade`` (the
        ``row`` of its component's first review) and that component's ``size``.

    Examples
    --------
    >>> usage = sx.find_usage(sx.example_reviews(), ["cream"])
    >>> sx.adoption.cascades(usage, "cream")["size"].to_list()
    [4, 4, 4, 4]
    """
    require_usage(usage)
    uses = usage.uses(convention)
    _, (_, _, root) = _grow(usage, uses, checked_rule(rule))
    return pl.DataFrame({"row": usage.row[uses], "root": root}).select(
        "row", cascade=pl.col("row").first().over("root"), size=pl.len().over("root").cast(int)
    )


def _grow(usage: Usage, uses: np.ndarray, rule: ExposureRule) -> tuple[np.ndarray, _Growth]:
    adopter_number, users, products = uses.cumsum() - 1, usage.by_user, usage.by_product
    in_degree, seen = np.zeros(len(usage), int), []
    for groups, earliest in [
        (users, users.first_of_owner[users.owner]),
        (products, page_start(products, rule.page_size)),
    ]:
        adopting = uses[groups.members]
        before = running_total(adopting)[groups.reviews_before]
        start, stop = before[earliest[groups.of_review]], before[groups.of_review]
        in_degree += stop - start
        seen.append((adopter_number[groups.members[adopting]], start[uses], stop[uses]))

    count = np.count_nonzero(uses)
    growth = _Growth(np.zeros(count + 1, np.int64), np.zeros(count + 1, np.int64), np.arange(count))
    size, joined_from = np.ones(count, np.int64), np.tile(np.arange(count), (2, 1))
    _grow_components(*map(np.stack, zip(*seen)), size, joined_from, *growth)
    return in_degree, growth


@kernel(plain_up_to=2_000)
def _grow_components(
    adopters: np.ndarray,
    start: np.ndarray,
    stop: np.ndarray,
    size: np.ndarray,
    joined_from: np.ndarray,
    components: np.ndarray,
    largest: np.ndarray,
    parent: np.ndarray,
) -> None:
    """By each kind of edge, an adopter sees ``adopters[kind, start:stop]``.

    ``joined_from`` is how far back from each position a run is known to be joined, so that no run
    is walked twice.
    """
    for adopter in range(len(parent)):
        count = components[adopter] + 1
        for kind in range(2):
            position = stop[kind, adopter] - 1
            while position >= start[kind, adopter]:
                root = adopters[kind, position]
                while parent[root] != root:
                    parent[root] = parent[parent[root]]
                    root = parent[root]
                if root != adopter:
                    parent[root] = adopter
                    size[adopter] += size[root]
                    count -= 1
                known = joined_from[kind, position]
                joined_from[kind, position] = min(known, start[kind, adopter])
                position = known - 1
        components[adopter + 1] = count
        largest[adopter + 1] = max(largest[adopter], size[adopter])
    for adopter in range(len(parent) - 1, -1, -1):  # A parent is always a later adopter.
        parent[adopter] = parent[parent[adopter]]
