"""Conventions' chances with no contagion, fitted once for all the analyses of one usage."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar, cast
from weakref import WeakKeyDictionary

import numpy as np

from snapexposure.data.usage import Usage
from snapexposure.influence.logistic import ChanceFit
from snapexposure.influence.model import NoContagionModel
from snapexposure.influence.study import THREADS
from snapexposure.runtime.threads import map_in_threads

T = TypeVar("T")
_REMEMBERED_VALUES = 2**24  # For each usage: ten conventions of 1.6 million reviews.
_remembered: WeakKeyDictionary[Usage, dict[str, np.ndarray]] = WeakKeyDictionary()


def with_page_chances(
    usage: Usage, conventions: Sequence[str], job: Callable[[str, np.ndarray], T]
) -> Iterator[T]:
    """``job`` of each convention and its reviews' chances, page by page. It must not edit them."""
    known = _remembered.setdefault(usage, {})
    model = NoContagionModel(usage) if len(usage) and set(conventions) - set(known) else None

    def run(name: str) -> T:
        if name in known:
            return job(name, known[name])
        chance = cast(ChanceFit, model.fit(usage.uses(name))).chance if model else np.empty(0)
        if (len(known) + 1) * len(usage) <= _REMEMBERED_VALUES:
            known[name] = chance
        return job(name, chance)

    return map_in_threads(run, conventions, threads=THREADS)
