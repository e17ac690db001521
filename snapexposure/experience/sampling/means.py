"""Averaging the sampler's draws."""

from __future__ import annotations

import numpy as np


class Means:
    """Running means of named arrays."""

    def __init__(self) -> None:
        self._totals: dict[str, np.ndarray] = {}
        self.count = 0

    def add(self, arrays: dict[str, np.ndarray]) -> None:
        self.count += 1
        for name, values in arrays.items():
            self._totals.setdefault(name, np.zeros(values.shape))[...] += values

    def __getitem__(self, name: str) -> np.ndarray:
        return self._totals[name] / self.count
