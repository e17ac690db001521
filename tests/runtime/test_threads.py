"""The ordered queue: its order, its bound, and how it stops."""

import threading

import pytest
from threadpoolctl import threadpool_limits

from snapexposure.runtime import blas
from snapexposure.runtime.threads import Threads, in_chunks, map_in_threads


def test_results_keep_their_order_though_a_later_one_ends_first():
    second_is_done = threading.Event()

    def job(item):
        assert item > 0 or second_is_done.wait(30)
        second_is_done.set()
        return item**2

    assert list(map_in_threads(job, range(9), threads=2)) == [item**2 for item in range(9)]


def test_items_are_drawn_only_as_room_appears():
    items = iter(range(100))
    results = map_in_threads(abs, items, threads=2, at_once=3)
    assert (next(results), next(items)) == (0, 3)


@pytest.mark.parametrize("error", [KeyboardInterrupt, ValueError])
def test_an_error_stops_the_other_jobs_in_nested_queues_too(error):
    started, ended, pause, calls = threading.Event(), threading.Event(), threading.Event(), []

    def step(start, stop):
        started.set()
        calls.append(start)
        pause.wait(0.01)

    def job(item):
        if item == "fails":
            started.wait(30)
            raise error
        try:
            list(map_in_threads(lambda _: in_chunks(step, 1000, chunk=1), [0]))
        finally:
            ended.set()

    with pytest.raises(error):
        list(map_in_threads(job, ["fails", "long"], threads=2))
    assert ended.wait(30)
    assert len(calls) < 1000


def test_ctrl_c_does_not_wait_for_a_job_that_cannot_stop():
    started, release, ended = threading.Event(), threading.Event(), threading.Event()

    def job(item):
        if item == 0:
            started.wait(30)
            raise KeyboardInterrupt
        started.set()
        release.wait(30)
        ended.set()

    with pytest.raises(KeyboardInterrupt):
        list(map_in_threads(job, [0, 1], threads=2))
    assert not ended.is_set()
    release.set()


def test_blas_keeps_to_one_thread_until_the_last_pool_is_left():
    def threads():
        return {found["num_threads"] for found in blas._libraries().select(user_api="blas").info()}

    with threadpool_limits(2, "blas"):
        first, second = Threads(1).__enter__(), Threads(1).__enter__()
        first.__exit__(None)
        assert threads() <= {1}
        second.__exit__(None)
        assert threads() <= {2}
