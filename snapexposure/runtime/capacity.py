"""Refusing work that the machine cannot hold, before it starts."""

from __future__ import annotations

import shutil
from pathlib import Path

import psutil

from snapexposure.runtime.errors import DataError


def require_memory(needed: float, *, what: str, way_out: str) -> None:
    available = psutil.virtual_memory().available
    if needed > available:
        raise DataError(
            f"{what} needs about {_gigabytes(needed)} of memory, "
            f"and {_gigabytes(available)} is available. {way_out}"
        )


def require_disk(needed: float, folder: Path, *, what: str) -> None:
    free = shutil.disk_usage(folder).free
    if needed > free:
        raise DataError(
            f"{what} needs up to {_gigabytes(needed)} of disk, and {folder} has "
            f"{_gigabytes(free)} free. Free some space, or write to another disk."
        )


def _gigabytes(size: float) -> str:
    return f"{size / 1e9:,.2f} GB"
