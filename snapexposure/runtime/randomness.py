"""What ``rng`` means everywhere."""

from __future__ import annotations

from typing import Union

import numpy as np

from snapexposure.runtime.errors import require_count

Rng = Union[int, np.random.Generator, None]


def seed_from(rng: Rng) -> int:
    """The seed that a result records: ``rng`` itself, or one drawn from it (None draws afresh)."""
    if rng is None or isinstance(rng, np.random.Generator):
        return int(np.random.default_rng(rng).integers(2**32))
    require_count("rng", rng, minimum=0)
    return int(rng)
