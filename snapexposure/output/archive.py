"""Saved models and networks: a versioned JSON header and plain arrays in one ``.npz``."""

from __future__ import annotations

import json
import zipfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from snapexposure.output.atomic import FilePath, atomic_output
from snapexposure.runtime.errors import DataError


def save_archive(
    path: FilePath,
    *,
    kind: str,
    version: int,
    header: Mapping[str, Any],
    arrays: Mapping[str, np.ndarray],
    sources: Iterable[FilePath] = (),
) -> None:
    """Write ``header`` (anything JSON holds) and numeric ``arrays`` to exactly ``path``."""
    described = {"format": f"snapexposure {kind}", "format_version": version, **header}
    members: dict[str, Any] = {
        "header": np.frombuffer(json.dumps(described).encode(), np.uint8),
        **arrays,
    }
    with atomic_output(path, sources=sources) as draft, draft.open("wb") as file:
        np.savez(file, **members)


@contextmanager
def open_archive(
    path: FilePath, *, kind: str, version: int
) -> Iterator[tuple[dict[str, Any], dict[str, np.ndarray]]]:
    """Yield the header and arrays of a file whose checksums hold.

    Any format version up to ``version`` opens; the caller migrates by ``format_version``.
    Build the object inside the block: whatever fails there is reported as a damaged file.
    """
    try:
        with zipfile.ZipFile(Path(path).expanduser()) as archive:
            if archive.testzip() is not None:
                raise ValueError("a checksum does not match")
            header = json.loads(_member(archive, "header.npy").tobytes())
            _check_format(path, header, kind, version)
            names = [name for name in archive.namelist() if name != "header.npy"]
            yield header, {Path(name).stem: _member(archive, name) for name in names}
    except DataError:
        raise
    except FileNotFoundError as error:
        raise DataError(f"{path} does not exist.") from error
    except Exception as error:  # Damage surfaces from zipfile and NumPy under a dozen types.
        raise DataError(f"{path} is not a saved {kind}, or it is damaged ({error}).") from error


def _member(archive: zipfile.ZipFile, name: str) -> np.ndarray:
    with archive.open(name) as file:
        return np.lib.format.read_array(file, allow_pickle=False)


def _check_format(path: FilePath, header: Mapping[str, Any], kind: str, version: int) -> None:
    if header["format"] != f"snapexposure {kind}":
        raise DataError(f"{path} holds a {header['format']}, not a saved {kind}.")
    if header["format_version"] not in range(1, version + 1):
        raise DataError(
            f"{path} has format version {header['format_version']}, and this snapexposure reads "
            f"up to version {version}. Upgrade snapexposure."
        )
