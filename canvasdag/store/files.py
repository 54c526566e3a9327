"""Values as files. A file's name holds the value's digest and a checksum of its bytes."""

import hashlib
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from uuid import uuid4

import xxhash

from canvasdag.store.claims import Claims
from canvasdag.store.folder import PRIVATE_FILE, PRIVATE_FOLDER, Folder
from canvasdag.store.job import Item
from canvasdag.values import write_value

_VALUE_NAME = re.compile(r"(?P<digest>\w+)-(?P<checksum>[0-9a-f]{32})\.(parquet|pickle)")
_STAGE_NAME = re.compile(r"stage-[0-9a-f]{32}")
_BLOCK = 4096


@dataclass(frozen=True)
class Staged:
    """A value's file, written in full but not yet in its place."""

    path: Path
    name: str
    size: int


def _checksum(path: Path) -> str:
    """Of the whole file, and then of its footer alone."""
    hasher: Any = xxhash.xxh3_64
    with open(path, "rb", buffering=0) as file:
        return f"{hashlib.file_digest(file, hasher).hexdigest()}{_footer_checksum(path)}"


def _footer_checksum(path: Path) -> str:
    """Parquet ends with its footer, the footer's length in four bytes, and four more."""
    with open(path, "rb") as file:
        size = file.seek(0, os.SEEK_END)
        file.seek(max(size - 8, 0))
        length = int.from_bytes(file.read(4), "little") if path.suffix == ".parquet" else 0
        file.seek(max(size - 8 - length, 0))
        return xxhash.xxh3_64_hexdigest(file.read())


def _names(folder: Path, pattern: re.Pattern[str]) -> list[str]:
    try:
        return [name for name in os.listdir(folder) if pattern.fullmatch(name)]
    except OSError:
        return []


def _space_for(path: Path) -> int:
    """The bytes that a file takes on disk, where even the smallest fills a block."""
    return -(-os.stat(path).st_size // _BLOCK) * _BLOCK


def _unlink(path: Path) -> int:
    """Remove a file if that can be done, and give the bytes freed."""
    try:
        size = _space_for(path)
        path.unlink()
    except OSError:
        return 0
    return size


class ValueFiles:
    """Writes, checks and removes files, and only those with names that it gave."""

    def __init__(self, folder: Folder, claims: Claims, namespace: dict[str, object]) -> None:
        self._folder = folder
        self._claims = claims
        self._namespace = namespace
        self._prefix = os.path.join(folder.values, "")
        self._rejected: set[str] = set()

    def exists(self, digest: str, name: object) -> bool:
        """Whether a name from the index, which may be damaged, is that of this value's file."""
        match = isinstance(name, str) and _VALUE_NAME.fullmatch(name)
        if not match or match["digest"] != digest or name in self._rejected:
            return False
        return os.path.exists(self._prefix + match.string)

    def is_sound(self, name: str, *, head_only: bool = False) -> bool:
        if head_only and name.endswith(".parquet"):  # its pages have checksums of their own
            return f"{_footer_checksum(self.path(name))}." in name
        return f"-{_checksum(self.path(name))}." in name

    def path(self, name: str) -> Path:
        return self._folder.values / name

    def names(self) -> list[str]:
        return _names(self._folder.values, _VALUE_NAME)

    @contextmanager
    def stage(self) -> Iterator[Path]:
        """A scratch folder. Its claim tells other kernels that its writer is alive."""
        name = f"stage-{uuid4().hex}"
        stage = self._folder.staging / name
        self._folder.prepare()
        with self._claims.acquire(name, lambda: True):
            try:
                stage.mkdir(PRIVATE_FOLDER)
                yield stage
            finally:
                shutil.rmtree(stage, ignore_errors=True)

    def write(self, item: Item, stage: Path) -> Staged | None:
        """None if a reader altered the value, so that the file may not hold what it should."""
        path = write_value(item.fetch(), stage / uuid4().hex, self._namespace)
        if not item.is_intact(self._namespace):
            return None
        path.chmod(PRIVATE_FILE)
        name = f"{item.fingerprint.digest}-{_checksum(path)}{path.suffix}"
        return Staged(path, name, _space_for(path))

    def place(self, staged: Staged) -> None:
        os.replace(staged.path, self._prefix + staged.name)
        self._rejected.discard(staged.name)

    def remove(self, name: object) -> int:
        """Gives the bytes freed."""
        if isinstance(name, str) and _VALUE_NAME.fullmatch(name):
            return _unlink(self.path(name))
        return 0

    def reject(self, name: str) -> None:
        """Remove a bad file, or on a read-only disk, stop offering it."""
        self.remove(name)
        if os.path.exists(self.path(name)):
            self._rejected.add(name)

    def remove_stale_stages(self) -> int:
        """Remove what dead kernels had half written, and give the bytes freed."""
        freed = 0
        for name in _names(self._folder.staging, _STAGE_NAME):
            stage = self._folder.staging / name
            if not self._claims.is_held(name) and not stage.is_symlink():
                with suppress(OSError):
                    freed += sum(map(_unlink, list(stage.iterdir())))
                    stage.rmdir()
        return freed
