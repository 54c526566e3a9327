"""The background thread's work: stage values, then commit them with their traces."""

import errno
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path

from canvasdag.errors import CacheError
from canvasdag.inputs.recorder import recording
from canvasdag.store.backlog import Backlog, Batch
from canvasdag.store.codec import Row, encode
from canvasdag.store.database import FAILURES, Database
from canvasdag.store.files import Staged, ValueFiles
from canvasdag.store.index import Transaction, space_for_row
from canvasdag.store.job import Job
from canvasdag.store.notices import Notices, cause_of
from canvasdag.store.reader import Reader
from canvasdag.store.sizes import format_size
from canvasdag.store.trace import MissingValueError
from canvasdag.values import UnstorableError

ATTEMPTS = 3
"""A write can fail once on a folder that was just deleted, and twice on a damaged index."""
_QUEUE_LIMIT = 1_000_000_000
_NO_ROOM = (errno.ENOSPC, errno.EFBIG, errno.EDQUOT)


class Writer:
    """Whatever goes wrong, each job ends up written, dropped or parked."""

    def __init__(
        self, database: Database, files: ValueFiles, reader: Reader, notices: Notices, limit: int
    ) -> None:
        self._database = database
        self._files = files
        self._reader = reader
        self._notices = notices
        self._tidied = False
        self.limit = limit
        self.backlog = Backlog(_QUEUE_LIMIT, self._work)

    @contextmanager
    def transaction(self, *, compact: bool = False) -> Iterator[Transaction]:
        """A change that leaves the cache within its limit."""
        with self._database.write(compact=compact) as connection:
            change = Transaction(connection, self._files)
            change.sweep_if_due()
            change.remove_damaged(self._reader.take_damaged())
            yield change
            change.trim(self.limit)

    def _work(self) -> None:
        with recording(None):
            while batch := self.backlog.take():
                self._handle(batch)
                del batch  # its values must not stay in memory while the thread is idle

    def _handle(self, batch: Batch) -> None:
        done: list[Job] = []
        errors: dict[Job, BaseException] = {}
        try:
            self._write(batch, done, errors)
        except Exception as error:
            errors = {job: errors.get(job, error) for job in batch.jobs if job not in done}
        failed = []
        for job, cause in errors.items():
            job.attempts += 1
            if job.attempts >= ATTEMPTS or getattr(cause, "errno", None) in _NO_ROOM:
                self._notices.unwritable(cause)
                failed.append(job)
        errors.clear()  # tracebacks would keep the values alive until the next collection
        self._notices.deliver()
        self.backlog.settle(batch, done, failed)

    def _write(self, batch: Batch, done: list[Job], errors: dict[Job, BaseException]) -> None:
        if not self._tidied:
            self._tidied = True
            self._files.remove_stale_stages()
        staged: dict[str, Staged] = {}
        ready: dict[Job, Row] = {}
        with ExitStack() as stack:
            stage = cache(lambda: stack.enter_context(self._files.stage()))
            for job in batch.jobs:
                try:
                    if row := self._prepare(job, stage, staged):
                        ready[job] = row
                    else:
                        done.append(job)
                except FAILURES as error:
                    errors[job] = error
            with self.transaction() as change:
                for (slot, result), used in batch.touches.items():
                    change.touch(slot, result, used)
                for job, row in ready.items():
                    if self.backlog.holds(job) and not _commit(change, job, row, staged):
                        errors[job] = OSError("its files keep disappearing")
        done.extend(job for job in ready if job not in errors)

    def _prepare(
        self, job: Job, stage: Callable[[], Path], staged: dict[str, Staged]
    ) -> Row | None:
        """Stage the job's new values and give its row, or None if it is not to be stored."""
        name = job.trace.name
        try:
            row = encode(job.trace)
            space = space_for_row(row)
            for digest, item in job.items.items():
                name = item.name
                if not self.backlog.holds(job):
                    return None
                if digest not in staged and not self._reader.file_name(digest):
                    if not (written := self._files.write(item, stage())):
                        return None
                    staged[digest] = written
                space += staged[digest].size if digest in staged else 0
            if space <= self.limit:
                return row
            # Storing it would evict everything else, and then itself.
            cause = f"it is larger than Canvas.cache_limit ({format_size(self.limit)})"
        except MissingValueError:
            return None  # its worker is gone, and the engine will find that out
        except UnstorableError as error:
            cause = f"it holds {cause_of(error)}, which cannot be stored"
        except BaseException as error:  # pickling runs the user's code
            if isinstance(error, CacheError) or (isinstance(error, OSError) and error.errno):
                raise  # the folder's fault, not the value's
            cause = f"storing it raised {type(error).__name__} ({cause_of(error)})"
        self._notices.add(f"`{name}` stays in memory only: {cause}.")
        return None


def _commit(change: Transaction, job: Job, row: Row, staged: dict[str, Staged]) -> bool:
    """False if a file that was there a moment ago has been evicted, and must be written."""
    missing = [digest for digest in job.items if not change.has_file(digest)]
    if not all(digest in staged for digest in missing):
        return False
    for digest in missing:
        change.add_file(digest, staged.pop(digest))
    change.add_trace(row, job.saved_at)
    return True
