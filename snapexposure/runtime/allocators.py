"""Getting freed memory used again. On a large log, fresh pages take a fifth of the time."""

from __future__ import annotations

import ctypes
import os
import sys
from functools import cache

_LARGEST_REUSED = 32_000_000  # Bytes; glibc allows little more.
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8  # See mallopt(3).


def tune_allocators() -> None:
    """For a process of our own, before polars is imported."""
    # Older polars never hands freed memory back, which on a large log is a third of the peak.
    os.environ.setdefault("_RJEM_MALLOC_CONF", "muzzy_decay_ms:500")
    _call_glibc("mallopt", _M_ARENA_MAX, 1)  # What one thread frees, another can then use.
    _call_glibc("mallopt", _M_MMAP_THRESHOLD, _LARGEST_REUSED)
    _call_glibc("mallopt", _M_TRIM_THRESHOLD, 32 * _LARGEST_REUSED)


@cache  # A second block would come from the heap, and have to be cleared.
def reuse_freed_memory() -> None:
    """glibc hands large blocks back at once, until it has freed a larger one."""
    bytes(_LARGEST_REUSED)  # Its pages are never touched, so it costs nothing.


def release_freed_memory() -> None:
    """glibc keeps what threads have freed, where a large array cannot reuse it."""
    _call_glibc("malloc_trim", 0)


def _call_glibc(name: str, *arguments: int) -> None:
    if sys.platform == "linux" and hasattr(library := ctypes.CDLL(None), name):
        getattr(library, name)(*arguments)
