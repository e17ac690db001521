"""Keeping BLAS to one thread while ours run, since its own would only spin beside them."""

from __future__ import annotations

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any

import numpy  # noqa: F401  (Its BLAS must be loaded to be found.)
from threadpoolctl import ThreadpoolController

# The limit is one for the whole process, so the first to come sets it and the last lifts it.
_lock, _limit, _holders = threading.RLock(), ExitStack(), list[None]()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    with _lock:
        if not _holders:
            _limit.enter_context(_libraries().limit(limits=1, user_api="blas"))
        _holders.append(None)
    try:
        yield
    finally:
        with _lock:
            _holders.pop()
            if not _holders:
                _limit.close()


@cache
def _libraries() -> Any:
    return ThreadpoolController()
