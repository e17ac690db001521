"""Finding a log's files, and opening them whatever their compression."""

from __future__ import annotations

import glob
import gzip
import io
import os
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path, PurePosixPath
from typing import Any

from snapexposure.runtime.errors import DataError

_NOTES_IN_ARCHIVES = ("readme", "license", "licence")


def find_files(source: object) -> list[Path]:
    """The files that a path, a glob or a list of them names, each once, in sorted order."""
    patterns = source if isinstance(source, (list, tuple, set, Iterator)) else [source]
    files = {path.absolute() for pattern in patterns for path in _expand(pattern)}
    if not files:
        raise DataError("The list of files is empty.")
    return sorted(files, key=str)


def _expand(pattern: object) -> list[Path]:
    if not isinstance(pattern, (str, os.PathLike)):
        raise DataError(
            "Reviews come from a path, a glob, a list of paths, or a pandas or polars frame; "
            f"got {type(pattern).__name__}."
        )
    path = Path(pattern).expanduser()
    if path.is_dir():
        raise DataError(
            f"{pattern} is a folder. Name a file, or the shards with a glob such as "
            f"'{path / '*.json.gz'}'."
        )
    if path.exists():  # Tried first, because "reviews [2020].csv" is a name and not a glob.
        return [path]
    matches = map(Path, glob.glob(str(path), recursive=True))  # noqa: PTH207
    files = [match for match in matches if not match.is_dir()]
    if not files:
        raise DataError(f"{pattern} does not exist: no file has or matches that name.")
    return files


@contextmanager
def open_file(path: Path, advance: Callable[[int], object]) -> Iterator[Any]:
    """Yield the file's uncompressed bytes as a stream; ``advance`` hears of each read from disk.

    Whatever goes wrong inside the block is reported with the file's name.
    """
    try:
        with ExitStack() as stack:
            stream: Any = stack.enter_context(io.BufferedReader(_Metered(path, advance), 2**18))
            if stream.peek(4).startswith((b"PK\x03\x04", b"PK\x05\x06")):
                stream = stack.enter_context(_data_member(zipfile.ZipFile(stream)))
            if stream.peek(2).startswith(b"\x1f\x8b"):
                stream = stack.enter_context(gzip.GzipFile(fileobj=stream))
            yield stream
    except DataError as error:
        raise DataError(f"{path}: {error}") from error.__cause__
    except (EOFError, zlib.error, gzip.BadGzipFile, zipfile.BadZipFile) as error:
        raise DataError(
            f"{path}: The compressed file is cut short or damaged ({error}). "
            "Copy or download it again."
        ) from error
    except OSError as error:
        raise DataError(f"{path}: The file cannot be read ({error.strerror or error}).") from error


class _Metered(io.FileIO):
    def __init__(self, path: Path, advance: Callable[[int], object]) -> None:
        super().__init__(path)
        self._advance = advance

    def readinto(self, buffer: Any) -> int:
        count = super().readinto(buffer)
        self._advance(count)
        return count


def _data_member(archive: zipfile.ZipFile) -> Any:
    if "[Content_Types].xml" in archive.namelist() or "mimetype" in archive.namelist():
        raise DataError("This is a workbook or an office document. Save the sheet as CSV.")
    names = [name for name in archive.namelist() if _is_data(name)]
    if len(names) != 1:
        raise DataError(
            f"A zip must hold one data file, and this holds {len(names)}: {names[:5]}. "
            "Unpack it and name the file, or the shards with a glob."
        )
    try:
        return archive.open(names[0])
    except RuntimeError as error:  # A password, or a compression method that Python lacks.
        raise DataError(f"The zip cannot be opened ({error}). Unpack it first.") from error


def _is_data(name: str) -> bool:
    base = PurePosixPath(name).name.lower()
    is_litter = "__MACOSX" in name or base.startswith((".", *_NOTES_IN_ARCHIVES))
    return not (name.endswith("/") or is_litter)
