"""Running counts of some reviews along a timeline."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from snapexposure.data.timeline import Groups, running_total
from snapexposure.runtime.compiling import kernel


class Marked(NamedTuple):
    """Running counts of some reviews, each with a last entry that holds the total."""

    before_member: np.ndarray
    before_group: np.ndarray


def count_marked(groups: Groups, flags: np.ndarray) -> Marked:
    """Count the reviews whose flag is set, along ``groups.members``."""
    before_member = running_total(gather(flags, groups.members, np.empty_like(flags)))
    before_group = np.empty_like(groups.reviews_before)
    return Marked(before_member, gather(before_member, groups.reviews_before, before_group))


@kernel()
def gather(values: np.ndarray, positions: np.ndarray, out: np.ndarray) -> np.ndarray:
    """``values[positions]``, without the 64-bit copy of the positions that NumPy makes."""
    for at in range(len(positions)):
        out[at] = values[positions[at]]
    return out
