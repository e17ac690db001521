"""The size, depth and structural virality of trees."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

SEED = -1
"""The parent of an adopter who has none."""


class Shapes(NamedTuple):
    """An entry for each adopter. The last three describe the adopter's whole tree."""

    depth: np.ndarray
    descendants: np.ndarray
    seed: np.ndarray
    size: np.ndarray
    tree_depth: np.ndarray
    virality: np.ndarray


def measure(parent: np.ndarray) -> Shapes:
    """Pointers double their reach each round, so a chain of n adopters takes log n rounds."""
    count = len(parent)
    is_child = parent != SEED
    depth = is_child.astype(np.int64)
    below = np.ones(count, np.int64)  # The adopter counts too.
    seed = np.where(is_child, parent, np.arange(count))
    ancestor = parent.copy()
    reaching = np.flatnonzero(is_child)
    while len(reaching):
        above = ancestor[reaching]
        below += np.bincount(above, below[reaching], count).astype(np.int64)
        depth[reaching] += depth[above]
        ancestor[reaching] = ancestor[above]
        seed = seed[seed]
        reaching = np.flatnonzero(ancestor != SEED)
    size = below[seed]
    tree_depth = np.zeros(count, np.int64)
    np.maximum.at(tree_depth, seed, depth)
    # A link lies on the path of every pair that it separates.
    distances = np.bincount(seed, below * (size - below), count)[seed]
    virality = distances / np.where(size > 1, size * (size - 1) / 2, np.nan)
    return Shapes(depth, below - 1, seed, size, tree_depth[seed], virality)
