"""Compiling a kernel, and keeping its machine code on disk. The only module that imports numba."""

from __future__ import annotations

import warnings
from functools import cache
from typing import Any

from numba import njit

_CACHE_MEMBERS = ("load_overload", "save_overload", "flush", "cache_path")


def cached_njit(function: Any, options: dict[str, Any]) -> Any:
    """A dispatcher for which a damaged or unwritable cache costs only the time to compile."""
    options = {"nogil": True, **options}
    try:
        dispatcher = njit(cache=True, **options)(function)
    except RuntimeError:  # The installation and the home folder are both read-only.
        _warn_unsaved("no folder for them is writable")
        return njit(**options)(function)
    # numba does not document this attribute. Without it a cache is unsafe, so none is kept.
    on_disk = getattr(dispatcher, "_cache", None)
    if not all(hasattr(on_disk, member) for member in _CACHE_MEMBERS):
        return njit(**options)(function)
    dispatcher._cache = _ForgivingCache(on_disk)
    return dispatcher


class _ForgivingCache:
    """numba's cache, whose faults would otherwise end this run and every later one."""

    def __init__(self, inner: Any) -> None:
        self._cache = inner

    def __getattr__(self, name: str) -> Any:
        return getattr(self._cache, name)

    def load_overload(self, *key: Any) -> Any:
        try:
            return self._cache.load_overload(*key)
        except Exception:  # A damaged file can fail in any way.
            _warn_once(
                f"The compiled kernels in {self._cache.cache_path} are damaged, and are being "
                "compiled again. If this message returns, delete that folder."
            )
            self._write(self._cache.flush)
            return None

    def save_overload(self, *entry: Any) -> None:
        self._write(self._cache.save_overload, *entry)

    def _write(self, write: Any, *entry: Any) -> None:
        try:
            write(*entry)
        except Exception as error:
            reason = getattr(error, "strerror", None) or type(error).__name__
            _warn_unsaved(f"{self._cache.cache_path}: {reason}")


def _warn_unsaved(reason: str) -> None:
    _warn_once(
        f"The compiled kernels cannot be saved ({reason}), so every run compiles them again. "
        "Set NUMBA_CACHE_DIR to a writable folder with free space."
    )


@cache
def _warn_once(message: str) -> None:
    """Compiling resets Python's own memory of the warnings that it has shown."""
    warnings.warn(message, stacklevel=1)
