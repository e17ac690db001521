"""Which way a kernel runs, and what a damaged or unwritable cache does."""

import errno
import runpy
import warnings

import numba
import numpy as np
import pytest

from snapexposure.runtime import machine_code
from snapexposure.runtime.compiling import SWITCH
from snapexposure.runtime.errors import DataError

SOURCE = """
from snapexposure.runtime.compiling import kernel

@kernel(plain_up_to=3)
def first(arrays):
    return double(arrays[0][0])

@kernel(inline="always")
def double(value):
    return 2 * value
"""
SMALL, LARGE = (np.ones(3),), (np.ones(4),)


@pytest.fixture
def fresh_kernel(tmp_path, monkeypatch):
    """Makes the kernel as a new process would, with its cache under ``tmp_path``."""
    monkeypatch.setattr("numba.config.CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.delenv(SWITCH, raising=False)
    machine_code._warn_once.cache_clear()
    (tmp_path / "kernels.py").write_text(SOURCE)
    return lambda: runpy.run_path(str(tmp_path / "kernels.py"), run_name=__name__)["first"]


def test_size_chooses_the_way_unless_the_switch_does(fresh_kernel, monkeypatch):
    first, plain, compiled = fresh_kernel(), np.float64, float  # Told apart by the result's type.
    assert (first(SMALL), first(LARGE)) == (2, 2)
    for choice, kinds in [
        ("auto", [plain, compiled]),
        ("plain", [plain, plain]),
        ("compiled", [compiled, compiled]),
    ]:
        monkeypatch.setenv(SWITCH, choice)
        assert [type(first(SMALL)), type(first(LARGE))] == kinds
    monkeypatch.setenv(SWITCH, "fast")
    with pytest.raises(DataError, match=SWITCH):
        first(SMALL)


@pytest.mark.parametrize(("files", "damage"), [("*.nbi", b""), ("*.nbc", b"not a kernel")])
def test_a_damaged_cache_is_named_and_mended(fresh_kernel, tmp_path, files, damage):
    fresh_kernel()(LARGE)
    for file in tmp_path.rglob(files):
        file.write_bytes(damage)
    with pytest.warns(UserWarning, match="cache.* are damaged.*delete that folder"):
        assert fresh_kernel()(LARGE) == 2
    mended = fresh_kernel()
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert mended(LARGE) == 2
    assert mended.compiled().stats.cache_hits


@pytest.mark.parametrize("changed", [{}, {"_cache": "of another shape"}])
def test_a_numba_without_the_known_cache_costs_only_time(
    fresh_kernel, tmp_path, monkeypatch, changed
):
    def later_njit(*, cache=False, **options):
        def decorate(function):
            dispatcher = numba.njit(cache=cache, **options)(function)
            return type("Hidden", (), {"__call__": staticmethod(dispatcher), **changed})()

        return decorate if cache else numba.njit(**options)

    fresh_kernel()(LARGE)
    for file in tmp_path.rglob("*.nbi"):
        file.write_bytes(b"")
    monkeypatch.setattr(machine_code, "njit", later_njit)
    assert fresh_kernel()(LARGE) == 2


def test_a_full_disk_costs_only_the_cache(fresh_kernel, monkeypatch):
    def fail(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("numba.core.caching.IndexDataCacheFile.save", fail)
    with pytest.warns(UserWarning, match="No space left.*NUMBA_CACHE_DIR"):
        assert fresh_kernel()(LARGE) == 2
