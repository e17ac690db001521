"""Output that appears whole or not at all."""

from __future__ import annotations

import os
import shutil
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Union

from snapexposure.runtime.errors import DataError
from snapexposure.runtime.termination import unwinding_on_sigterm

FilePath = Union[str, "os.PathLike[str]"]


def output_path(path: FilePath, *, sources: Iterable[FilePath] = (), folder: bool = False) -> Path:
    """``path`` made absolute, once it is known to be writable and none of ``sources``.

    Call it before long work, to fail early. ``folder`` allows it to be an existing folder.
    """
    if not isinstance(path, (str, os.PathLike)):
        raise DataError(f"The output must be a path; got {type(path).__name__}.")
    target = Path(path).expanduser().resolve()
    if not target.parent.is_dir():
        raise DataError(f"Cannot write {path}: the folder {target.parent} does not exist.")
    if target.exists():
        for source in (Path(source).expanduser().resolve() for source in sources):
            if source.exists() and (source.samefile(target) or target in source.parents):
                raise DataError(f"{path} is the input; choose another name for the output.")
        if target.is_dir() and not folder:
            raise DataError(
                f"Cannot write {path}: it is a folder. Remove it or choose another name."
            )
        if not (target.is_dir() or target.is_file()):
            raise DataError(f"Cannot write {path}: it is not an ordinary file.")
    if not all(os.access(place, os.W_OK) for place in (target.parent, target) if place.exists()):
        raise DataError(f"Cannot write {path}: it or its folder is read-only.")
    return target


@contextmanager
def atomic_output(
    path: FilePath, *, sources: Iterable[FilePath] = (), replace_folder: bool = False
) -> Iterator[Path]:
    """Yield a scratch path, which takes the place of ``path`` only if the block succeeds.

    The block makes it a file or a folder. What it replaces hands on its permissions.
    """
    target = output_path(path, sources=sources, folder=replace_folder)
    scratch = target.parent / f".unfinished-{uuid.uuid4().hex}"
    with unwinding_on_sigterm():
        try:
            scratch.mkdir()
            draft = scratch / "draft"
            yield draft
            if target.exists() and target.is_dir() == draft.is_dir():
                shutil.copymode(target, draft)
            if draft.is_dir() and target.exists():
                target.rename(scratch / "replaced")  # A folder cannot be renamed over anything.
            draft.replace(target)
        finally:
            shutil.rmtree(scratch, ignore_errors=True)
