"""How kernels are compiled."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from numba import njit


def kernel(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """``njit`` that releases the GIL, and keeps its machine code on disk if it can."""

    def compiled(function: Callable[..., Any]) -> Any:
        try:
            return njit(cache=True, nogil=True, **options)(function)
        except RuntimeError:  # The installation and the home folder are both read-only.
            return njit(nogil=True, **options)(function)

    return compiled
