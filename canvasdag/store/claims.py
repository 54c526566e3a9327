"""Locks between processes, so that kernels that want the same result compute it once.

A token maps to one byte of a lock file. The operating system frees a byte-range lock when its
process dies, and a forked child does not inherit it.
"""

import errno
import os
import sys
import threading
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress

import xxhash

from canvasdag.errors import CacheError
from canvasdag.store.folder import PRIVATE_FILE, Folder

_FILES = 16  # Linux searches a file's locks one by one, so thousands are spread out.
_OFFSET_BITS = 40
_POLL_SECONDS = 0.01

if sys.platform == "win32":
    import msvcrt

    def _set_lock(descriptor: int, offset: int, locked: bool) -> None:
        os.lseek(descriptor, offset, os.SEEK_SET)
        msvcrt.locking(descriptor, msvcrt.LK_NBLCK if locked else msvcrt.LK_UNLCK, 1)

else:
    import fcntl

    def _set_lock(descriptor: int, offset: int, locked: bool) -> None:
        action = fcntl.LOCK_EX | fcntl.LOCK_NB if locked else fcntl.LOCK_UN
        fcntl.lockf(descriptor, action, 1, offset)


class _Byte:
    """One hold on a byte of a lock file."""

    def __init__(self, path: str, offset: int) -> None:
        self.path = path
        self.offset = offset


class _Table:
    """The bytes that this process has locked.

    There is one table for all stores, since closing any descriptor of a file drops all of the
    process's locks on it.
    """

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._mutex = threading.Lock()
        self._files: dict[str, tuple[int, Counter[int]]] = {}
        self._held: set[_Byte] = set()

    def take(self, byte: _Byte, *, alone: bool = False) -> bool:
        """False if another process has the byte, or with `alone`, if anyone has."""
        with self._mutex:
            if byte in self._held:
                return True
            if byte.path not in self._files:
                descriptor = os.open(byte.path, os.O_RDWR | os.O_CREAT, PRIVATE_FILE)
                self._files[byte.path] = descriptor, Counter()
            descriptor, holders = self._files[byte.path]
            try:
                if byte.offset not in holders:
                    _set_lock(descriptor, byte.offset, True)
                elif alone:
                    return False
                holders[byte.offset] += 1
                self._held.add(byte)
            except OSError as error:
                if error.errno not in (errno.EACCES, errno.EAGAIN):
                    raise
                return False
            finally:
                self._close_if_unused(byte.path)
            return True

    def give_back(self, byte: _Byte) -> None:
        with self._mutex:
            if byte not in self._held:
                return
            self._held.remove(byte)
            descriptor, holders = self._files[byte.path]
            holders[byte.offset] -= 1
            if not holders[byte.offset]:
                del holders[byte.offset]
                with suppress(OSError):
                    _set_lock(descriptor, byte.offset, False)
                self._close_if_unused(byte.path)

    def is_taken(self, byte: _Byte) -> bool:
        try:
            return not self.take(byte, alone=True)
        except OSError:
            return False
        finally:
            self.give_back(byte)

    def _close_if_unused(self, path: str) -> None:
        descriptor, holders = self._files[path]
        if not holders:
            del self._files[path]
            os.close(descriptor)


_table = _Table()
if sys.platform != "win32":
    os.register_at_fork(after_in_child=_table.reset)


class Claim:
    """The right to compute one result. It is not held after a cancelled wait or a failed lock."""

    def __init__(self, path: str, offset: int) -> None:
        self._byte = _Byte(path, offset)
        self._request = _Byte(path, offset + 1)  # a process locks this one while it waits
        self.held = False
        self.waited = False
        """Whether another process had it first."""

    def acquire(self, cancelled: Callable[[], bool]) -> None:
        try:
            while not _table.take(self._byte):
                self.waited = True
                _table.take(self._request)
                if cancelled():
                    return
                time.sleep(_POLL_SECONDS)
            self.held = True
        finally:
            if self.waited:
                _table.give_back(self._request)
            if not self.held:
                self.release()  # an interrupt may come just after the lock

    def release(self) -> None:
        self.held = False
        _table.give_back(self._byte)

    def is_wanted(self) -> bool:
        """Whether another process is waiting for it."""
        return self.held and _table.is_taken(self._request)

    def __enter__(self) -> "Claim":
        return self

    def __exit__(self, *error: object) -> None:
        self.release()


class Claims:
    """The locks of one cache folder."""

    def __init__(self, folder: Folder) -> None:
        self._folder = folder
        locks = os.path.realpath(folder.locks)
        self._paths = [os.path.join(locks, f"{number:x}") for number in range(_FILES)]

    def acquire(self, token: str, cancelled: Callable[[], bool]) -> Claim:
        claim = Claim(*self._locate(token))
        # Where nothing can be locked, the worst case is that two kernels compute one result.
        with suppress(OSError, CacheError):
            try:
                claim.acquire(cancelled)
            except FileNotFoundError:
                self._folder.prepare()
                claim.acquire(cancelled)
        return claim

    def is_held(self, token: str) -> bool:
        """Whether any live process, this one included, holds the token."""
        return _table.is_taken(_Byte(*self._locate(token)))

    def _locate(self, token: str) -> tuple[str, int]:
        number = xxhash.xxh3_64_intdigest(token.encode(errors="surrogatepass"))
        return self._paths[number % _FILES], (number >> (64 - _OFFSET_BITS)) * 2
