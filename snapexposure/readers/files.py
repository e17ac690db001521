"""Finding a log's files, and opening them whatever their compression."""

from __future__ import annotations

import bz2
import glob
import gzip
import io
import lzma
import os
import re
import sys
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from snapexposure.readers.roles import FILE
from snapexposure.runtime.errors import DataError

zstd = import_module("compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd")
_LITTER = r"(?i)(^|/)(\.|_[^/=]*(/|$)|(readme|licen[cs]e)[^/]*$|(state|dataset_\w+)\.json$)"
_ENDINGS = r"(?i)((^|[-_ /.])(page|part|chunk|shard)[-_ ]?\d[^/]*|\.[a-z]\w+(\.(gz|bz2|xz|zst))?)$"
_WIDE_WINDOW = {zstd.DecompressionParameter.window_log_max: 31}  # Reddit's dumps need it.
_DECOMPRESSORS: dict[bytes, Callable[[Any], Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh[1-9](?:1AY|\x17rE)": bz2.open,
    rb"\xfd7zXZ": lzma.open,
    rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18": partial(zstd.open, options=_WIDE_WINDOW),
}
_DAMAGE = (EOFError, OSError, zlib.error, zipfile.BadZipFile, lzma.LZMAError, zstd.ZstdError)


def find_files(source: object) -> list[Path]:
    """The files that a path, a folder, a glob or a list of them names, each once, sorted."""
    patterns = source if isinstance(source, (list, tuple, set, Iterator)) else [source]
    if not (files := {path.absolute() for pattern in patterns for path in _expand(pattern)}):
        raise DataError("The list of files is empty.")
    return sorted(files, key=str)


def _expand(pattern: object) -> list[Path]:
    if not isinstance(pattern, (str, os.PathLike)) or pattern == "":
        kinds = "a path, a glob, a list of paths, or a pandas or polars frame"
        raise DataError(f"Reviews come from {kinds}; got {type(pattern).__name__}.")
    found, cause = [path := Path(pattern).expanduser()], "is a folder with no data file"
    if path.is_dir():
        below = (one.relative_to(path).as_posix() for one in path.rglob("*"))
        found = [path / name for name in below if not re.search(_LITTER, name)]
    elif not path.exists():  # "reviews [2020].csv" is a name and not a glob.
        found = list(map(Path, glob.glob(str(path), recursive=True)))  # noqa: PTH207
        cause = "does not exist: no file has or matches that name"
    if not (files := [match for match in found if not match.is_dir()]):
        raise DataError(f"{pattern} {cause}.")
    return files


def fields_in_paths(paths: Sequence[Path]) -> Iterator[list[tuple[str, str]]]:
    """What each path says: partitions such as ``year=2010/``, and its name among the others."""
    root = os.path.commonpath([path.parent for path in paths])
    for path in paths:
        pairs = re.findall(r"([^/=]+)=([^/]*)/(?=(?:[^/]+=[^/]*/)*[^/]*$)", path.as_posix())
        pairs = [(key, unquote(v).replace("__HIVE_DEFAULT_PARTITION__", "")) for key, v in pairs]
        name = re.sub(_ENDINGS, "", path.relative_to(root).as_posix())
        yield [*pairs, (FILE, name or path.parent.name)]


@contextmanager
def open_file(path: Path, advance: Callable[[int], object]) -> Iterator[Any]:
    """Yield the uncompressed bytes, or a workbook's archive. Any error gets the file's name."""
    try:
        with ExitStack() as stack:
            stream: Any = stack.enter_context(io.BufferedReader(raw := _Metered(path), 2**18))
            raw.advance = advance
            if stream.peek(4).startswith((b"PK\x03\x04", b"PK\x05\x06")):
                stream = stack.enter_context(_data_member(zipfile.ZipFile(stream)))
            for magic, decompress in _DECOMPRESSORS.items():
                if not isinstance(stream, zipfile.ZipFile) and re.match(magic, stream.peek(8)):
                    stream = stack.enter_context(decompress(stream))
            yield stream
    except DataError as error:
        raise DataError(f"{path}: {error}") from error.__cause__
    except (MemoryError, RuntimeError, *_DAMAGE) as error:
        cause = f"The compressed file is cut short or damaged ({error}). Copy or download it again"
        if isinstance(error, MemoryError) or re.search("memory|new thread", str(error)):
            cause = "The file is too large for the memory available. Decompress or split it"
        elif isinstance(error, RuntimeError) or getattr(error, "errno", None):  # As for a password.
            cause = f"The file cannot be read ({error})"
        raise DataError(f"{path}: {cause}.") from error


class _Metered(io.FileIO):
    advance: Callable[[int], object]  # Hears of each read from disk.

    def readinto(self, buffer: Any) -> int:
        self.advance(count := super().readinto(buffer))
        return count


def _data_member(archive: zipfile.ZipFile) -> Any:
    names = [n for n in archive.namelist() if not (n.endswith("/") or re.search(_LITTER, n))]
    if "xl/workbook.xml" in names:
        return archive
    if {"[Content_Types].xml", "mimetype"} & {*names}:
        raise DataError("This is an office document other than .xlsx. Save the sheet as CSV.")
    if len(names) != 1:
        raise DataError(f"A zip must hold one data file, and this holds {names[:5]}. Unpack it.")
    return archive.open(names[0])
