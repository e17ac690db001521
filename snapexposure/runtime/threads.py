"""Calling kernels in chunks, so that they share the cores and obey Ctrl-C."""

from __future__ import annotations

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from typing import Any, TypeVar

import polars as pl

T = TypeVar("T")
CORES = int(os.environ.get("NUMBA_NUM_THREADS") or pl.thread_pool_size())
CHUNK = 32_768


class Threads:
    """A context whose threads stop at their next chunk once it is left.

    A kernel takes ``(start, stop, *arguments)`` and releases the GIL.
    """

    def __init__(self, cores: int) -> None:
        self._chunk_pool = ThreadPoolExecutor(cores)
        self._job_pool = ThreadPoolExecutor(cores)
        self._stopped = threading.Event()

    def __enter__(self) -> Threads:
        return self

    def __exit__(self, *_: object) -> None:
        self._stopped.set()
        self._job_pool.shutdown(cancel_futures=True)
        self._chunk_pool.shutdown(cancel_futures=True)

    def in_order(self, kernel: Callable[..., None], length: int, *arguments: Any) -> None:
        for start in range(0, length, CHUNK):
            self._call(kernel, start, length, arguments)

    def in_parallel(self, kernel: Callable[..., None], length: int, *arguments: Any) -> None:
        starts = range(0, length, CHUNK)
        list(self._chunk_pool.map(lambda at: self._call(kernel, at, length, arguments), starts))

    def jobs(self, job: Callable[[Any], T], items: Iterable[Any], *, at_once: int) -> Iterator[T]:
        """Each item's result in order. No more than ``at_once`` wait, which bounds memory."""
        waiting: deque[Future[T]] = deque()
        for item in items:
            waiting.append(self._job_pool.submit(job, item))
            if len(waiting) == at_once:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()

    def _call(self, kernel: Callable[..., None], start: int, length: int, arguments: Any) -> None:
        if self._stopped.is_set():
            raise CancelledError
        kernel(start, min(start + CHUNK, length), *arguments)
