"""The world that diffusion is compared with: the same reviews, and no contagion."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

import numpy as np

from snapexposure.data.usage import Usage
from snapexposure.influence.chances import with_page_chances

T = TypeVar("T")


def with_chances(
    usage: Usage, conventions: Sequence[str], job: Callable[[np.ndarray, np.ndarray], T]
) -> Iterator[T]:
    """For each convention, ``job`` of whether each review uses it and of its chance to."""

    def in_time_order(name: str, by_page: np.ndarray) -> T:
        chance = np.empty(len(usage))
        chance[usage.by_product.members] = by_page
        return job(usage.uses(name), chance)

    return with_page_chances(usage, conventions, in_time_order)
