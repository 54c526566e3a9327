"""Connections to the SQLite index that outlive its deletion, its damage and a read-only disk."""

import os
import sqlite3
import sys
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from canvasdag.errors import CacheError
from canvasdag.store.claims import Claims
from canvasdag.store.folder import PRIVATE_FILE, Folder
from canvasdag.store.notices import Notices

TIMEOUT_SECONDS = 3.0
"""How long to wait for another kernel, which may have been suspended in mid-write."""
_FALLBACK_SECONDS = 5.0
_ABSENT = -1
_DAMAGE_CODES = (sqlite3.SQLITE_ERROR, sqlite3.SQLITE_IOERR_SHORT_READ)

# Damaged text in the index reaches Python as UnicodeDecodeError, and a damaged length as
# MemoryError.
_ERRORS = (sqlite3.Error, UnicodeDecodeError, MemoryError)
FAILURES = (*_ERRORS, OSError, CacheError)
"""What a write raises when it cannot be done."""

_setup_lock = threading.Lock()


def _renew_setup_lock() -> None:
    global _setup_lock
    _setup_lock = threading.Lock()


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_renew_setup_lock)


def _stat(path: str) -> tuple[int, int]:
    """A file's inode and size."""
    try:
        status = os.stat(path)
    except OSError:
        return _ABSENT, 0
    return status.st_ino, status.st_size


class _Link:
    """One connection, and the files that it was opened on."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.connection: sqlite3.Connection | None = None
        self.inode = _ABSENT
        self.shared_inode = _ABSENT
        self.shared_size = 0
        self.fallback_until = 0.0
        """Set on a connection that reads without locks, until a normal one is tried again."""

    def close(self) -> None:
        connection, self.connection, self.fallback_until = self.connection, None, 0.0
        if connection:
            with suppress(*_ERRORS):
                connection.close()


class Database:
    """Reads and writes use separate connections, so a read never waits for a write."""

    def __init__(
        self, folder: Folder, schema: Sequence[str], claims: Claims, notices: Notices
    ) -> None:
        self._folder = folder
        self._schema = schema
        self._claims = claims
        self._notices = notices
        self._path = str(folder.index)
        self._shared = f"{self._path}-shm"
        self._files = (f"{self._path}-wal", self._shared, self._path)
        self._reader = _Link()
        self._writer = _Link()
        self._refusals = 0

    def read(self, query: str, *parameters: object) -> list[Any]:
        """The rows of a query. An index that cannot be read has none."""
        link = self._reader
        with link.lock:
            try:
                connection = self._current(link) or self._open_to_read(link)
                return connection.execute(query, parameters).fetchall() if connection else []
            except FAILURES as error:
                self._recover(link, error)
                return []

    @contextmanager
    def write(self, *, compact: bool = False) -> Iterator[sqlite3.Connection]:
        """A transaction that excludes all other writers. After one of FAILURES, try again."""
        link = self._writer
        with link.lock:
            try:
                connection = self._current(link) or self._open(link)
                with connection:
                    connection.execute("BEGIN IMMEDIATE")
                    yield connection
                if compact:
                    connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()
            except FAILURES as error:
                self._recover(link, error)
                raise
            self._refusals = 0
        with self._reader.lock:
            if self._reader.fallback_until:  # it would not see what was just written
                self._reader.close()

    def close(self) -> None:
        for link in (self._reader, self._writer):
            with link.lock:
                link.close()

    def _current(self, link: _Link) -> sqlite3.Connection | None:
        """The link's connection, if it is still on the files that are on disk."""
        if link.connection is None:
            return None
        inode, _ = _stat(self._path)
        shared_inode, shared_size = _stat(self._shared)
        if shared_inode == link.shared_inode:
            if shared_size < link.shared_size:
                # SQLite maps this file, and touching a page past its end kills the process.
                os.truncate(self._shared, link.shared_size)
                raise sqlite3.DatabaseError("the shared-memory file was cut short")
            link.shared_size = shared_size
        if inode == _ABSENT:
            self._notices.lost("was deleted")
        expired = link.fallback_until and link.fallback_until < time.monotonic()
        if expired or (inode, shared_inode) != (link.inode, link.shared_inode):
            link.close()
        return link.connection

    def _open_to_read(self, link: _Link) -> sqlite3.Connection | None:
        if not os.path.exists(self._path):
            return None
        try:
            return self._open(link)
        except (sqlite3.OperationalError, OSError) as error:
            if self._is_damage(error):
                raise
        # Even a reader makes files in WAL mode, which a full or read-only disk refuses.
        link.close()
        self._folder.check()
        connection = self._connect(link, "?immutable=1")
        link.fallback_until = time.monotonic() + _FALLBACK_SECONDS
        link.shared_inode, link.shared_size = _stat(self._shared)[0], 0
        return connection

    def _open(self, link: _Link) -> sqlite3.Connection:
        self._folder.prepare()
        with self._setup():
            connection = self._connect(link)
            # Commits then cost no flush. After a power cut, checksums find what is torn.
            connection.execute("PRAGMA synchronous = NORMAL")
            connection.execute("PRAGMA journal_size_limit = 4000000")
            query = "SELECT sql FROM sqlite_master WHERE sql IS NOT NULL"
            found = {sql for (sql,) in connection.execute(query)}
            if not found:
                self._create(connection)
            elif found != set(self._schema):
                raise sqlite3.DatabaseError("the schema is damaged")
            link.shared_inode, link.shared_size = _stat(self._shared)
        return connection

    def _connect(self, link: _Link, options: str = "") -> sqlite3.Connection:
        link.connection = sqlite3.connect(
            self._folder.index.as_uri() + options,
            uri=True,
            timeout=TIMEOUT_SECONDS,
            isolation_level=None,
            check_same_thread=False,
        )
        link.inode, _ = _stat(self._path)
        return link.connection

    def _create(self, connection: sqlite3.Connection) -> None:
        os.chmod(self._path, PRIVATE_FILE)  # SQLite gives its other files the same mode
        connection.execute("PRAGMA synchronous = OFF")  # there is nothing to lose yet
        connection.execute("PRAGMA auto_vacuum = FULL")
        connection.execute("PRAGMA journal_mode = WAL").fetchall()
        connection.executescript(";".join(["BEGIN IMMEDIATE", *self._schema, "COMMIT"]))
        connection.execute("PRAGMA synchronous = NORMAL")

    @contextmanager
    def _setup(self) -> Iterator[None]:
        """Only one thread of one kernel opens or removes the index at a time."""
        deadline = time.monotonic() + TIMEOUT_SECONDS
        with (
            _setup_lock,
            self._claims.acquire("the index", lambda: time.monotonic() > deadline) as claim,
        ):
            if claim.waited and not claim.held:
                raise TimeoutError("another kernel has locked it")
            yield

    def _recover(self, link: _Link, error: BaseException) -> None:
        # A connection without locks can see another kernel's write half done.
        if link.fallback_until:
            return
        damaged = self._is_damage(error)
        link.close()
        other = self._reader if link is self._writer else self._writer
        if isinstance(error, _ERRORS) and other.lock.acquire(blocking=False):
            other.close()  # the two share open files, and so a read-only state
            other.lock.release()
        if damaged:
            self._notices.lost("had a damaged index")
            with suppress(OSError), self._setup():
                if _stat(self._path)[0] == link.inode:  # or another kernel has replaced it
                    for path in filter(os.path.exists, self._files):
                        os.unlink(path)

    def _is_damage(self, error: BaseException) -> bool:
        code = getattr(error, "sqlite_errorcode", None)
        if code == sqlite3.SQLITE_READONLY:
            # One byte of the header makes it read-only whatever the permissions are.
            paths = filter(os.path.exists, (str(self._folder.root), *self._files))
            allowed = all(os.access(path, os.W_OK) for path in paths)
            self._refusals = self._refusals + 1 if allowed else 0
            return self._refusals > 1
        if isinstance(error, sqlite3.OperationalError):
            return code is None or code in _DAMAGE_CODES
        return isinstance(error, _ERRORS)
