"""The world that diffusion is compared with: the same reviews, and no contagion."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

import numpy as np

from snapexposure.data.usage import Usage
from snapexposure.influence.residuals import NoContagionModel
from snapexposure.runtime.threads import map_in_threads

T = TypeVar("T")


def with_chances(
    usage: Usage, conventions: Sequence[str], job: Callable[[np.ndarray, np.ndarray], T]
) -> Iterator[T]:
    """For each convention, ``job`` of whether each review uses it and of its chance to."""
    model = NoContagionModel(usage) if len(usage) else None

    def run(name: str) -> T:
        uses, chance = usage.uses(name), np.empty(len(usage))
        if model is not None:
            chance[usage.by_product.members] = model.fit(uses).chance
        return job(uses, chance)

    return map_in_threads(run, conventions)
