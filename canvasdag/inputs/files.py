"""Files and globs as inputs."""

import glob
import os
import stat
import time
from fnmatch import fnmatch

import xxhash

from canvasdag.inputs.base import MISSING, Input, World

_CHUNK = 1 << 20
_FINE_CLOCK_NS = 50_000_000
_COARSE_CLOCK_NS = 2_000_000_000

Stamp = tuple[int, int, int, int, int]
_known: dict[Stamp, str] = {}


def file_digest(path: str) -> str:
    """A digest of a file's bytes. They are read again only when its stamp cannot be trusted."""
    try:
        status = os.stat(path)
        if not stat.S_ISREG(status.st_mode):
            return f"type {stat.S_IFMT(status.st_mode)}"
        stamp = (
            status.st_dev,
            status.st_ino,
            status.st_size,
            status.st_mtime_ns,
            status.st_ctime_ns,
        )
        if known := _known.get(stamp):
            return known
        settled = _is_settled(status)
        hasher = xxhash.xxh3_128()
        with open(path, "rb", buffering=0) as file:
            while chunk := file.read(_CHUNK):
                hasher.update(chunk)
    except (FileNotFoundError, NotADirectoryError):
        return MISSING
    except OSError as error:
        return f"error {error.errno}"
    if settled:
        _known[stamp] = hasher.hexdigest()
    return hasher.hexdigest()


def _is_settled(status: os.stat_result) -> bool:
    # A second write within one tick of the file system's clock would leave the stamp as it is.
    tick = _FINE_CLOCK_NS if status.st_ctime_ns % 1_000_000_000 else _COARSE_CLOCK_NS
    return time.time_ns() - status.st_ctime_ns > tick


class File(Input):
    """A file's content, or its absence. A relative path follows the working folder."""

    def observe(self, world: World) -> str:
        return file_digest(self.key)

    def covers(self, path: str) -> bool:
        return os.path.realpath(self.key) == path


class Glob(Input):
    """The names and contents of all files that match a pattern."""

    def observe(self, world: World) -> str:
        paths = sorted(glob.glob(self.key, recursive=True, include_hidden=True))
        return xxhash.xxh3_128_hexdigest(ascii([(p, file_digest(p)) for p in paths]).encode())

    def covers(self, path: str) -> bool:
        return fnmatch(path, os.path.realpath(self.key).replace("**" + os.sep, "*"))
