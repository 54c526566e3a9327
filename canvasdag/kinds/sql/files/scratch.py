"""Opens compressed files, and makes the temporary copies that DuckDB can read."""

import bz2
import gzip
import io
import lzma
import os
import re
import shutil
import tempfile
import zipfile
import zlib
from typing import IO

import pyarrow as pa

from canvasdag.errors import BodyError

COMPRESSION = re.compile(r"\.(gz|zst|bz2|xz|zip)$", re.IGNORECASE)
READ_ERRORS = (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile)
_NATIVE = ("", ".gz", ".zst")


def _compression(path: str) -> str:
    match = COMPRESSION.search(path)
    return match[0] if match else ""


def duckdb_can_open(path: str) -> bool:
    return _compression(path) in _NATIVE


def open_bytes(path: str) -> IO[bytes]:
    match _compression(path).lower():
        case ".gz":
            return io.BufferedReader(gzip.GzipFile(path))
        case ".bz2":
            return bz2.open(path)
        case ".xz":
            return lzma.open(path)
        case ".zst":
            return io.BufferedReader(pa.input_stream(path, compression="zstd"))
        case ".zip":
            with zipfile.ZipFile(path) as archive:
                return archive.open(only_member(path))
    return open(path, "rb")


def open_text(path: str, encoding: str = "utf-8-sig", errors: str = "strict") -> IO[str]:
    return io.TextIOWrapper(open_bytes(path), encoding, errors, newline="")


def only_member(path: str) -> str:
    with zipfile.ZipFile(path) as archive:
        names = [n for n in archive.namelist() if not n.endswith("/") and "__MACOSX/" not in n]
    if len(names) != 1:
        raise BodyError(f"`{path}` holds {len(names)} files. Unpack it, and name the one to read.")
    return names[0]


class Scratch:
    """A private folder that is made on first use and lasts for one run."""

    def __init__(self) -> None:
        self._folder: tempfile.TemporaryDirectory[str] | None = None

    def close(self) -> None:
        if self._folder:
            self._folder.cleanup()

    def place_for(self, path: str) -> str:
        """A new path. It keeps folders such as `year=2024`, which DuckDB reads as columns."""
        self._folder = self._folder or tempfile.TemporaryDirectory(prefix="canvasdag-")
        *folders, name = re.split(r"[/\\]", COMPRESSION.sub("", path))
        folder = os.path.join(
            tempfile.mkdtemp(dir=self._folder.name), *(part for part in folders if "=" in part)
        )
        os.makedirs(folder, exist_ok=True)
        return os.path.join(folder, name)

    def unpacked(self, path: str) -> str:
        """The path of the file, or of a plain copy if DuckDB does not know its compression."""
        if duckdb_can_open(path):
            return path
        copy = self.place_for(path)
        with open_bytes(path) as source, open(copy, "wb") as out:
            shutil.copyfileobj(source, out)
        return copy

    def as_utf8(self, path: str, encoding: str = "utf-8-sig") -> str:
        """The path of a plain copy with no byte-order mark."""
        copy = self.place_for(path)
        with open_text(path, encoding) as source, open(copy, "w", -1, "utf-8", newline="") as out:
            shutil.copyfileobj(source, out)
        return copy
