"""The cache as the engine sees it."""

import os
import time
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from canvasdag.errors import CacheError
from canvasdag.inputs.recorder import recording
from canvasdag.store.claims import Claim, Claims
from canvasdag.store.codec import copy_of, label, result_label
from canvasdag.store.database import FAILURES, Database
from canvasdag.store.files import ValueFiles
from canvasdag.store.folder import Folder
from canvasdag.store.index import SCHEMA, USAGE, Transaction
from canvasdag.store.job import Job
from canvasdag.store.notices import Notices, cause_of
from canvasdag.store.reader import Reader
from canvasdag.store.shutdown import flush_at_exit
from canvasdag.store.sizes import format_size
from canvasdag.store.trace import MissingValueError, Trace
from canvasdag.store.writer import ATTEMPTS, Writer
from canvasdag.values import read_head, read_value

T = TypeVar("T")

_SILENT_WAIT_SECONDS = 2.0


@dataclass(frozen=True)
class CacheInfo:
    """What is on disk."""

    directory: Path
    results: int
    files: int
    bytes: int
    limit: int

    def __str__(self) -> str:
        used = f"{format_size(self.bytes)} of {format_size(self.limit)}"
        return f"{self.results:,} results in {self.files:,} files, {used}, in {self.directory}"


class Store:
    """Traces and values, shared between threads and kernels.

    Trouble with the disk costs a recomputation and one line to `notify`, which may be called from
    any thread. The line comes before a `flush` that covers it returns, so do not hold a lock that
    `notify` needs while calling `save`, `path`, `flush` or anything that flushes.
    """

    def __init__(
        self,
        directory: Path,
        *,
        limit: int,
        namespace: dict[str, object],
        notify: Callable[[str], None],
    ) -> None:
        """Raises CacheError for a folder that other users own or can write."""
        self.directory = Path(os.path.expanduser(directory)).absolute()
        self._namespace = namespace
        self._notices = notices = Notices(self.directory, notify)
        folder = Folder(self.directory)
        try:
            folder.prepare()
        except OSError as error:
            notices.unwritable(error)
        self._claims = Claims(folder)
        self._database = Database(folder, SCHEMA, self._claims, notices)
        self._files = ValueFiles(folder, self._claims, namespace)
        self._reader = Reader(self._database, self._files, notices)
        self._writer = Writer(self._database, self._files, self._reader, notices, limit)
        self._backlog = self._writer.backlog
        flush_at_exit(self._backlog)
        notices.deliver()

    @property
    def limit(self) -> int:
        """The bytes on disk past which the least recently used results are evicted."""
        return self._writer.limit

    @limit.setter
    def limit(self, limit: int) -> None:
        lowered, self._writer.limit = limit < self.limit, limit
        if lowered:
            self._backlog.ask_for_chores({})

    @property
    def queue_limit(self) -> int:
        """The bytes that may wait in memory to be written."""
        return self._backlog.limit

    @queue_limit.setter
    def queue_limit(self, limit: int) -> None:
        self._backlog.limit = limit

    def traces(self, name: str, key: str) -> list[Trace]:
        """Copies of the traces of this name and key, newest first. Output items are shared."""
        # The queue is read first, since a trace leaves it only once it is on disk.
        queued = [job.trace for job in self._backlog.find("slot", name, key)]
        with self._call():
            stored = self._reader.traces(name, key)
        if queued and stored:
            replaced = {frozenset(trace.inputs.items()) for trace in queued}
            stored = [t for t in stored if frozenset(t.inputs.items()) not in replaced]
        return [copy_of(trace) for trace in queued + stored]

    def latest(self, name: str, folder: str) -> Trace | None:
        """The newest trace of this name that ran in this folder, under any key."""
        queued = self._backlog.find("place", name, folder)
        with self._call():
            trace = queued[0].trace if queued else self._reader.latest(name, folder)
        return trace and copy_of(trace)

    def save(self, trace: Trace, values: Mapping[str, object], claim: Claim | None = None) -> None:
        """Queue a result, with its values by product name. The claim ends once it is written."""
        try:
            job = Job(trace, values, claim)
        except BaseException:
            if claim:
                claim.release()
            raise
        self._backlog.add(job)

    def busy(self) -> AbstractContextManager[None]:
        """While it is entered, writes that can wait do so."""
        return self._backlog.busy()

    def has(self, digest: str) -> bool:
        return bool(self._backlog.find("value", digest)) or self.is_written(digest)

    def is_written(self, digest: str) -> bool:
        with self._call():
            return self._reader.file_name(digest) is not None

    def load(self, digest: str, columns: Collection[str] | None = None) -> object:
        """The value. One that is still queued comes back as the same object, with all columns."""
        with self._call():
            for job in self._backlog.find("value", digest):
                if job.items[digest].is_intact(self._namespace):
                    return job.items[digest].fetch()
                self._backlog.drop([job])
            return self._read(digest, lambda path: read_value(path, self._namespace, columns))

    def head(self, digest: str, rows: int) -> object:
        """The first rows of a written table, without reading the rest of its file."""
        with self._call():
            return self._read(digest, lambda p: read_head(p, rows, self._namespace), head_only=True)

    def path(self, digest: str) -> Path:
        """The value's file, once it is written and has been checked."""
        self._backlog.flush(self._backlog.find("value", digest))
        with self._call():
            return self._read(digest, lambda path: path)

    def discard(self, digest: str) -> None:
        """Drop a queued value that was altered, and the traces that wait for it."""
        self._backlog.drop(self._backlog.find("value", digest))

    def touch(self, trace: Trace) -> None:
        """Note that a trace was reused, so that it is evicted last."""
        labels = label(trace.name, trace.key), result_label(trace)
        self._backlog.ask_for_chores({labels: time.time_ns()})

    def claim(self, token: str, cancelled: Callable[[], bool]) -> Claim:
        """Wait while another process holds the token. Look for its result again afterwards."""
        speak_at = time.monotonic() + _SILENT_WAIT_SECONDS

        def give_up() -> bool:
            if time.monotonic() > speak_at:
                self._notices.add("Waiting for another kernel that is computing the same result.")
                self._notices.deliver()
            return cancelled()

        with self._call():
            return self._claims.acquire(token, give_up)

    def flush(self) -> None:
        """Wait until everything saved so far is on disk, or cannot be."""
        self._backlog.flush()

    def close(self) -> None:
        """Flush and let go of all files. A later call opens them again."""
        self.flush()
        self._database.close()

    def info(self) -> CacheInfo:
        self.flush()
        with self._call():
            [(results, files, size)] = self._database.read(USAGE) or [(0, 0, 0)]
        return CacheInfo(self.directory, results, files, int(size), self.limit)

    def tend(self, action: str) -> str:
        """Do "info", "prune" or "clear", and say in words how the cache stands."""
        if action == "info":
            return str(self.info())
        freed = self.prune() if action == "prune" else self.clear()
        return f"Freed {format_size(freed)}\n{self.info()}"

    def prune(self) -> int:
        """Evict down to the limit and remove leftovers. Gives the bytes freed."""
        self.flush()
        with self._call():
            return self._tidy(Transaction.sweep)

    def clear(self) -> int:
        """Remove every result. Gives the bytes freed."""
        self._backlog.drop()
        with self._call():
            # Files go first, since a full disk has no room for a transaction.
            freed = sum(map(self._files.remove, self._files.names()))
            return freed + self._tidy(Transaction.clear)

    @contextmanager
    def _call(self) -> Iterator[None]:
        """The cache's files are not inputs of the node, if any, on whose thread this runs."""
        with recording(None):
            try:
                yield
            finally:
                self._notices.deliver()

    def _read(self, digest: str, read: Callable[[Path], T], *, head_only: bool = False) -> T:
        name = self._reader.file_name(digest)
        if name is None:
            raise MissingValueError(digest)
        try:
            if self._files.is_sound(name, head_only=head_only):
                return read(self._files.path(name))
            self._notices.lost("had a damaged file")
        except Exception as error:
            if not self._files.exists(digest, name):  # another kernel has just evicted it
                raise MissingValueError(digest) from None
            self._notices.add(
                f"A cached value could not be loaded ({type(error).__name__}: {cause_of(error)}). "
                "It is computed again when needed.",
                topic=f"unloadable {type(error).__name__}",
            )
        self._files.reject(name)
        raise MissingValueError(digest)

    def _tidy(self, action: Callable[[Transaction], None]) -> int:
        freed = self._files.remove_stale_stages()
        for _ in range(ATTEMPTS):
            try:
                with self._writer.transaction(compact=True) as change:
                    action(change)
            except FAILURES as error:
                cause = cause_of(error)
            else:
                return freed + change.freed
        raise CacheError(f"The cache in {self.directory} cannot be changed: {cause}.")
