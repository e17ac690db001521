"""How kernels run: compiled by numba on first use, or as plain Python when their work is tiny."""

from __future__ import annotations

import os
import threading
import types
from collections.abc import Callable
from functools import update_wrapper
from typing import Any

import numpy as np

from snapexposure.runtime.errors import require_choice

SWITCH = "SNAPEXPOSURE_KERNELS"
"""The environment variable that overrides the choice by size: ``compiled`` or ``plain``."""
_building = threading.RLock()


def kernel(*, plain_up_to: int = 0, **options: Any) -> Callable[[Callable[..., Any]], Kernel]:
    """``njit`` that releases the GIL, keeps its machine code on disk, and imports numba late.

    With ``plain_up_to``, a call whose largest array has no more entries than that runs as plain
    Python, which spares a small input the compiling. The function must then mean the same on
    NumPy's scalars, whose 32-bit integers do not widen. A kernel calls other kernels of its own
    file by their bare names; ``inline="always"`` suits a small one.
    """
    return lambda function: Kernel(function, plain_up_to, options)


class Kernel:
    def __init__(self, function: Any, plain_up_to: int, options: dict[str, Any]) -> None:
        update_wrapper(self, function)
        self._function, self._plain_up_to, self._options = function, plain_up_to, options
        self._plain: Any = None
        self._compiled: Any = None

    def __call__(self, *arguments: Any, **named: Any) -> Any:
        if self._runs_plain((*arguments, *named.values())):
            with np.errstate(all="ignore"):  # Compiled arithmetic never warns either.
                return self.plain()(*arguments, **named)
        return self.compiled()(*arguments, **named)

    def __reduce__(self) -> str:
        return self._function.__qualname__

    def plain(self) -> Any:
        if self._plain is None:
            self._plain = self._bound(Kernel.plain)
        return self._plain

    def compiled(self) -> Any:
        with _building:
            if self._compiled is None:
                from snapexposure.runtime.machine_code import cached_njit

                self._compiled = cached_njit(self._bound(Kernel.compiled), self._options)
        return self._compiled

    def _runs_plain(self, arguments: tuple[Any, ...]) -> bool:
        if not self._plain_up_to:
            return False
        choice = os.environ.get(SWITCH) or "auto"
        require_choice(SWITCH, choice, ("auto", "compiled", "plain"))
        return choice == "plain" or (choice == "auto" and _largest(arguments) <= self._plain_up_to)

    def _bound(self, form: Callable[[Kernel], Any]) -> Any:
        """A copy of the function, in which the kernels that it calls have the same form."""
        function, known = self._function, self._function.__globals__
        called = [name for name in _names(function.__code__) if isinstance(known.get(name), Kernel)]
        scope = {**known, **{name: form(known[name]) for name in called}}
        return types.FunctionType(
            function.__code__, scope, None, function.__defaults__, function.__closure__
        )


def _names(code: types.CodeType) -> set[str]:
    inner = (_names(part) for part in code.co_consts if isinstance(part, types.CodeType))
    return set(code.co_names).union(*inner)


def _largest(argument: Any) -> int:
    if isinstance(argument, tuple):
        return max(map(_largest, argument), default=0)
    return argument.size if isinstance(argument, np.ndarray) else 0
