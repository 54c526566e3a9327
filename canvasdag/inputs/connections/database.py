"""What is behind a connection, and database files as inputs."""

import os
import time
from contextlib import suppress
from dataclasses import dataclass

from canvasdag.inputs.base import MISSING, Input, World
from canvasdag.inputs.files import shown
from canvasdag.inputs.stamps import Stamp, freshness, stamp_of

_LOGS = ("-wal", ".wal")


@dataclass(frozen=True)
class Database:
    identity: str
    """Equal only for the same data. It holds no password."""
    session: str = ""
    """What this one connection sees besides: uncommitted rows, temporary tables, settings."""
    files: tuple[str, ...] = ()
    is_server: bool = False
    untracked: str = ""
    """Why the files do not tell all that it holds. It completes "it ..."."""
    changes: int = 0
    """How many rows this connection has written, where it counts them."""


class DatabaseFile(Input):
    """A SQLite or DuckDB file with its write-ahead log, known by their stamps.

    The files are never opened: closing one would drop every lock that this process holds on it,
    and another process could then corrupt the database.
    """

    def observe(self, world: World) -> str:
        path = os.path.realpath(self.key)
        main = _settled_stamp(path)
        if main is None:
            return MISSING
        logs = [_settled_stamp(path + suffix) for suffix in _LOGS]
        # A reader makes an empty log, and may change the owner, and so the ctime, of a full one.
        return str([tuple(main), *(log[:-1] for log in logs if log and log.size)])

    def describe(self, world: World) -> str:
        return shown(self.key)

    def covers(self, path: str) -> bool:
        own = os.path.realpath(self.key)
        return path in (own, *(own + suffix for suffix in _LOGS))


def _settled_stamp(path: str) -> Stamp | None:
    """A write within one tick of the last would leave the stamp as it is, so wait that out."""
    stamp = stamp_of(path)
    if stamp and stamp.size and (wait := freshness(stamp)):
        time.sleep(wait)
        return stamp_of(path)
    return stamp


def replaced_while_open(paths: tuple[str, ...]) -> bool:
    """Whether this process still reads an older file that had one of these paths (on Linux)."""
    gone = {f"{os.path.realpath(path)} (deleted)" for path in paths}
    with suppress(OSError), os.scandir("/proc/self/fd") as descriptors:
        for descriptor in descriptors:
            with suppress(OSError):
                if os.readlink(descriptor) in gone:
                    return True
    return False
