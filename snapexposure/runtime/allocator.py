"""Giving freed memory back to the system, which neither polars 1 nor glibc does unasked."""

import os
import sys

_VARIABLE = "_RJEM_MALLOC_CONF"
_KEEP = "muzzy_decay_ms:-1"  # The default of polars 1, which writes it in the variable.
_RETURN = "muzzy_decay_ms:0"


def return_freed_memory() -> None:
    """It holds wherever polars is imported later: in this process, and in those that it starts.

    Without it, what reading a log has freed is of no use to NumPy, and Dask takes it for a leak.
    """
    os.environ[_VARIABLE] = os.environ.get(_VARIABLE, _RETURN).replace(_KEEP, _RETURN)


def trim_heap() -> None:
    """glibc keeps freed arrays of up to 32 MB, where larger ones cannot use their room."""
    import ctypes  # This module loads with the package, whose import must stay instant.

    if sys.platform == "linux" and hasattr(c_library := ctypes.CDLL(None), "malloc_trim"):
        c_library.malloc_trim(0)
