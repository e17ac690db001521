"""Running tasks on the caller's Dask cluster. The only module that imports Dask."""

from __future__ import annotations

import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from typing import Any, TypeVar

from snapexposure.runtime.errors import DataError
from snapexposure.runtime.progress import progress_bar

T = TypeVar("T")
WORKER_PATIENCE = 20.0
"""The seconds that a cluster may be without a worker: long enough for one to start or restart."""


@contextmanager
def connect(client: Any) -> Iterator[Any]:
    """The caller's ``client=`` as a Dask client, or None if it is None.

    A scheduler's address, or a cluster, is connected to for the length of the block.
    """
    if client is None:
        yield None
        return
    distributed = _distributed()
    if isinstance(client, distributed.Client):
        if client.status != "running":
            raise DataError(f"The Dask client is {client.status}. Make a new one.")
        yield client
        return
    if not isinstance(client, (str, distributed.deploy.Cluster)) or client == "":
        raise DataError(
            "client must be a dask.distributed.Client, a cluster or a scheduler's address; "
            f"got {type(client).__name__}. Leave it out to work on this machine."
        )
    try:
        opened = distributed.Client(client, set_as_default=False)
    except (ValueError, OSError, RuntimeError) as error:
        raise DataError(f"There is no Dask scheduler at {client} ({error}).") from error
    with closing(opened):
        yield opened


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
    """``task(item, *common)`` for each item, in order. ``common`` may hold futures.

    ``client`` is anything that :func:`connect` takes.
    """
    with connect(client) as client:
        futures = [compute_on_cluster(client, task, item, *common) for item in items]
        try:
            with progress_bar(label, total=len(futures), progress=progress) as bar:
                for _ in _as_finished(client, futures):
                    bar.update()
            return client.gather(futures)
        except _distributed().KilledWorker as error:
            raise DataError(
                "One task ended several workers in a row, most likely for lack of memory. "
                "Use larger workers, with one thread each."
            ) from error
        finally:
            client.cancel(futures)


def _as_finished(client: Any, futures: list[Any]) -> Iterator[None]:
    """Yield once for each future that succeeds. Dask alone would wait for a worker for ever."""
    finished = _distributed().as_completed(futures, loop=client.loop)
    last_worker = last_check = time.monotonic()
    while not finished.is_empty():
        for future in finished.next_batch(block=False):
            if future.status in ("error", "cancelled"):
                future.result()
            yield
        time.sleep(0.01)
        if time.monotonic() - last_check < min(1, WORKER_PATIENCE):
            continue
        last_check = time.monotonic()
        if client.nthreads():
            last_worker = last_check
        elif last_check - last_worker > WORKER_PATIENCE:
            raise DataError(
                f"The Dask cluster has had no workers for {WORKER_PATIENCE:g} seconds. Start some "
                f"with `dask worker {client.scheduler.address}` or cluster.scale(2). If they are "
                "slow to arrive, call client.wait_for_workers(1) first."
            )


def _distributed() -> Any:
    try:
        import distributed
    except ImportError as error:
        raise ImportError(
            'Dask is not installed. In the checkout, run: pip install ".[distributed]"'
        ) from error
    return distributed
