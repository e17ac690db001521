"""Running tasks on the caller's Dask cluster. The only module that imports Dask."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

from snapexposure.runtime.errors import DataError
from snapexposure.runtime.progress import progress_bar

T = TypeVar("T")


@contextmanager
def connect(address: str | None) -> Iterator[Any]:
    """A client of the scheduler at ``address``, or None if there is no address."""
    if address is None:
        yield None
        return
    try:
        client = _distributed().Client(address)
    except (ValueError, OSError) as error:
        raise DataError(f"There is no Dask scheduler at {address} ({error}).") from error
    with client:
        yield client


def compute_on_cluster(client: Any, task: Callable[..., Any], *arguments: Any) -> Any:
    """A future for ``task(*arguments)``.

    The arguments travel inside the task, against Dask's advice to scatter large ones: scattered
    data dies with its worker, whereas the scheduler can run a task again.
    """
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        return client.submit(task, *arguments, pure=False)


def map_on_cluster(
    client: Any,
    task: Callable[..., T],
    items: Sequence[Any],
    *,
    label: str,
    progress: bool,
    common: Sequence[Any] = (),
) -> list[T]:
    """``task(item, *common)`` for each item, in order. ``common`` may hold futures."""
    futures = [compute_on_cluster(client, task, item, *common) for item in items]
    try:
        with progress_bar(label, total=len(futures), progress=progress) as bar:
            for future in _distributed().as_completed(futures, loop=client.loop):
                if future.status == "error":
                    future.result()
                bar.update()
        return client.gather(futures)
    except _distributed().KilledWorker as error:
        raise DataError(
            "One task ended several workers in a row, most likely for lack of memory. "
            "Use larger workers, with one thread each."
        ) from error
    finally:
        client.cancel(futures)


def _distributed() -> Any:
    try:
        import distributed
    except ImportError as error:
        raise ImportError(
            'Dask is not installed. In the checkout, run: pip install ".[distributed]"'
        ) from error
    return distributed
