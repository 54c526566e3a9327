"""What the file system says about a path, and when that is enough to go by."""

import os
import stat
import time
from typing import NamedTuple

import xxhash

from canvasdag.inputs.base import MISSING

HUGE = 256 << 20
"""Past this many bytes the stamp stands for the content, which would take too long to read."""

# Closing any descriptor of a file drops all locks that this process holds on it, and another
# process could then corrupt a database that is open here. So these are never opened.
_DATABASES = tuple(
    suffix + log
    for suffix in (".db", ".db3", ".sqlite", ".sqlite3", ".gpkg", ".duckdb", ".ddb")
    for log in ("", "-wal", "-shm", "-journal", ".wal")
)
_CHUNK = 1 << 20
_FINE_TICK_NS = 30_000_000
_COARSE_TICK_NS = 2_000_000_000


class Stamp(NamedTuple):
    """No program can change a file and put its ctime back."""

    mode: int
    inode: int
    size: int
    mtime: int
    ctime: int


def stamp_of(path: str) -> Stamp | None:
    try:
        s = os.stat(path)
    except (OSError, ValueError):
        return None
    return tuple.__new__(Stamp, (s.st_mode, s.st_ino, s.st_size, s.st_mtime_ns, s.st_ctime_ns))


def is_folder(stamp: Stamp | None) -> bool:
    return stamp is not None and stat.S_ISDIR(stamp.mode)


def freshness(stamp: Stamp | None) -> float:
    """For how many more seconds a write could fall in the same tick, and so keep this stamp."""
    if stamp is None:
        return 0.0
    tick = _FINE_TICK_NS if stamp.ctime % 1_000_000_000 else _COARSE_TICK_NS
    age = time.time_ns() - stamp.ctime
    # A stamp from the future comes from a server whose clock is ahead: use our own.
    if age < -tick:
        age = time.monotonic_ns() - _first_seen.setdefault(stamp, time.monotonic_ns())
    return max(tick - age, 0) / 1e9


_first_seen: dict[Stamp, int] = {}
_known: dict[str, tuple[Stamp, str]] = {}


def is_database(path: str) -> bool:
    return path.lower().endswith(_DATABASES)


def text_digest(*parts: object) -> str:
    """Of strings, bytes, numbers and sequences of them."""
    return xxhash.xxh3_128_hexdigest(ascii(parts).encode())


def file_digest(path: str) -> str:
    """A digest of a file's bytes. They are read again only when its stamp cannot be trusted."""
    return digest_at(path, stamp_of(path))


def digest_at(path: str, stamp: Stamp | None) -> str:
    """The same, given the file's stamp now."""
    if stamp is None:
        return MISSING
    known = _known.get(path)
    if known is not None and known[0] == stamp:
        return known[1]
    if not stat.S_ISREG(stamp.mode):
        return f"type {stat.S_IFMT(stamp.mode)}"
    if is_database(path):
        return "shared memory" if path.endswith("-shm") else text_digest(*stamp[:-1])
    settled = not freshness(stamp)
    try:
        found = text_digest(*stamp) if stamp.size > HUGE else _content_digest(path)
    except OSError as error:
        return f"error {error.errno}"
    if settled:
        _known[path] = stamp, found
    return found


def _content_digest(path: str) -> str:
    hasher = xxhash.xxh3_128()
    with open(path, "rb", buffering=0) as file:
        while chunk := file.read(_CHUNK):
            hasher.update(chunk)
    return hasher.hexdigest()
