"""The one ordered thread queue, and calling kernels in chunks so that they obey Ctrl-C."""

from __future__ import annotations

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextvars import ContextVar
from typing import Any, TypeVar

import polars as pl

T = TypeVar("T")
CORES = int(os.environ.get("NUMBA_NUM_THREADS") or pl.thread_pool_size())
CHUNK = 32_768

# The stop signals of the queue that runs this thread, and of the queues that it is nested in.
_stops: ContextVar[tuple[threading.Event, ...]] = ContextVar("stops", default=())


def map_in_threads(
    job: Callable[[Any], T],
    items: Iterable[Any],
    *,
    threads: int = CORES,
    at_once: int | None = None,
) -> Iterator[T]:
    """``job(item)`` for each item, in order. Loop over it directly, so that an error closes it.

    Items are drawn lazily, and no more than ``at_once`` (by default one more than the threads)
    are running or waiting to be collected, which bounds memory.
    """
    with Threads(threads) as pool:
        yield from pool.jobs(job, items, at_once=at_once or threads + 1)


def stop_if_cancelled() -> None:
    """End this thread's job if its queue was left, as by Ctrl-C. A long job calls this often."""
    if any(stop.is_set() for stop in _stops.get()):
        raise CancelledError


def in_chunks(
    kernel: Callable[..., None], length: int, *arguments: Any, chunk: int | None = None
) -> None:
    """Call ``kernel(start, stop, *arguments)`` over ``range(length)``, in order, on this thread."""
    chunk = chunk or CHUNK
    for start in range(0, length, chunk):
        stop_if_cancelled()
        kernel(start, min(start + chunk, length), *arguments)


class Threads:
    """A context whose threads stop at their next chunk once it is left.

    A kernel takes ``(start, stop, *arguments)`` and releases the GIL.
    """

    def __init__(self, cores: int) -> None:
        self._stopped = threading.Event()
        stops = (*_stops.get(), self._stopped)
        self._chunk_pool, self._job_pool = (
            ThreadPoolExecutor(cores, initializer=_stops.set, initargs=(stops,)) for _ in range(2)
        )

    def __enter__(self) -> Threads:
        return self

    def __exit__(self, *_: object) -> None:
        self._stopped.set()
        self._job_pool.shutdown(cancel_futures=True)
        self._chunk_pool.shutdown(cancel_futures=True)

    def in_order(self, kernel: Callable[..., None], length: int, *arguments: Any) -> None:
        in_chunks(kernel, length, *arguments)

    def in_parallel(self, kernel: Callable[..., None], length: int, *arguments: Any) -> None:
        def call(start: int) -> None:
            stop_if_cancelled()
            kernel(start, min(start + CHUNK, length), *arguments)

        list(self._chunk_pool.map(call, range(0, length, CHUNK)))

    def jobs(self, job: Callable[[Any], T], items: Iterable[Any], *, at_once: int) -> Iterator[T]:
        """Each item's result in order. No more than ``at_once`` wait, which bounds memory."""
        waiting: deque[Future[T]] = deque()
        for item in items:
            stop_if_cancelled()
            waiting.append(self._job_pool.submit(job, item))
            if len(waiting) == at_once:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
