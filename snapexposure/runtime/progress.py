"""Progress bars."""

from __future__ import annotations

from typing import Any

from tqdm import tqdm


def progress_bar(label: str, *, total: float | None, progress: bool, unit: str = "it") -> Any:
    """A tqdm bar that shows only when ``progress`` is true and stderr is a terminal."""
    return tqdm(
        desc=label,
        total=total,
        unit=unit,
        unit_scale=total is None or total > 9999,
        disable=None if progress else True,
        leave=False,
    )
