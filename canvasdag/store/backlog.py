"""What waits to be written, and when its turn comes."""

import threading
import time
from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from canvasdag.store.job import Job

BIG_BYTES = 1_000_000
QUIET_SECONDS = 0.04
"""How long after the user's work the writer holds back, since the next cell often follows."""
BIG_PATIENCE_SECONDS = 3.0
SMALL_PATIENCE_SECONDS = 1.0
RETRY_SECONDS = 60.0

_BATCH_JOBS = 64
_POLL_SECONDS = 0.02
_BUSY_POLL_SECONDS = 0.25
"""A thread that wants the GIL is woken each time that pandas lets go of it, which slows pandas."""
_LINGER_SECONDS = 1.0

Touches = dict[tuple[int, int], int]
"""When each reused trace, by slot and result, was last used."""


@dataclass(frozen=True)
class Batch:
    """The work of one transaction."""

    jobs: list[Job]
    touches: Touches
    chores: int
    """How many requests for a transaction it answers, counted from the first."""


class Backlog:
    """A job waits, is written and leaves. One that cannot be written is parked for a later try."""

    def __init__(self, limit: int, work: Callable[[], None]) -> None:
        """`work` runs on a thread of its own, and handles batches until `take` gives None."""
        self.limit = limit
        self._work = work
        self._lock = threading.Lock()
        self._changed = threading.Condition(self._lock)
        self._thread: threading.Thread | None = None
        self._waiting: dict[Job, None] = {}
        self._parked: dict[Job, None] = {}
        self._groups: dict[Hashable, dict[Job, None]] = {}
        self._waiting_bytes = self._parked_bytes = 0
        self._touches: Touches = {}
        self._chores_asked = self._chores_done = 0
        self._chores_since = 0.0
        self._busy = self._hurried = 0
        self._quiet_from = self._retry_from = 0.0

    def find(self, *group: str) -> list[Job]:
        """The jobs in one of `Job.groups`, newest first."""
        with self._lock:
            return list(reversed(self._groups.get(group, {})))

    def holds(self, job: Job) -> bool:
        return job in self._waiting

    def add(self, job: Job) -> None:
        """Queue a job, then wait while that leaves the queue over its bound."""
        with self._lock:
            for old in list(self._groups.get(job.run, ())):
                self._remove(old)
            for group in job.groups:
                self._groups.setdefault(group, {})[job] = None
            self._enqueue(job)
            self._shed_parked()
            # A job larger than the bound is let through alone.
            while self._waiting_bytes > self.limit and len(self._waiting) > 1:
                self._wait_for_writer()

    def ask_for_chores(self, touches: Touches) -> None:
        """Have a transaction run soon, even if no job needs one."""
        with self._lock:
            self._touches.update(touches)
            if self._chores_asked == self._chores_done:
                self._chores_since = time.monotonic()
                self._changed.notify_all()
            self._chores_asked += 1
            self._start_thread()

    def drop(self, jobs: Iterable[Job] | None = None) -> None:
        """Forget these jobs, or all."""
        with self._lock:
            for job in [*self._waiting, *self._parked] if jobs is None else jobs:
                self._remove(job)
            self._changed.notify_all()

    @contextmanager
    def busy(self) -> Iterator[None]:
        with self._lock:
            self._busy += 1
        try:
            yield
        finally:
            with self._lock:
                self._busy -= 1
                self._quiet_from = time.monotonic() + QUIET_SECONDS

    def flush(self, jobs: list[Job] | None = None) -> None:
        """Wait until these jobs, or all work so far, have been written or have failed."""
        with self._lock:
            chores = self._chores_asked if jobs is None else 0
            self._retry_parked(jobs)
            self._hurried += 1
            try:
                self._changed.notify_all()
                for job in list(self._waiting) if jobs is None else jobs:
                    while job in self._waiting:
                        self._wait_for_writer()
                while self._chores_done < chores:
                    self._wait_for_writer()
            finally:
                self._hurried -= 1

    def take(self) -> Batch | None:
        """Wait until a batch is due. None tells an idle thread to end."""
        with self._lock:
            while True:
                if not self._has_work():
                    self._changed.wait(_LINGER_SECONDS)
                    if not self._has_work():
                        self._thread = None
                        return None
                if (jobs := self._due()) is not None:
                    touches, self._touches = self._touches, {}
                    return Batch(jobs, touches, self._chores_asked)
                self._changed.wait(_BUSY_POLL_SECONDS if self._busy else _POLL_SECONDS)

    def settle(self, batch: Batch, done: list[Job], failed: list[Job]) -> None:
        """Jobs of the batch that are neither done nor failed keep their place in the queue."""
        with self._lock:
            for job in done:
                self._remove(job)
            for job in filter(self.holds, failed):
                self._dequeue(job)
                self._parked[job] = None
                self._parked_bytes += job.size
                self._retry_from = time.monotonic() + RETRY_SECONDS
            self._shed_parked()
            if done and time.monotonic() > self._retry_from:
                self._retry_parked(None)
            self._chores_done = batch.chores
            self._changed.notify_all()

    def _has_work(self) -> bool:
        return bool(self._waiting) or self._chores_done < self._chores_asked

    def _due(self) -> list[Job] | None:
        """Some small jobs or one big one, or None if the user's work still comes first."""
        now = time.monotonic()
        free = (
            self._hurried
            or self._waiting_bytes > self.limit / 2
            or (not self._busy and now >= self._quiet_from)
        )
        small: list[Job] = []
        held_back = set()  # one slot's traces are written in order
        for job in self._waiting:
            if job.slot in held_back:
                continue
            if job.size < BIG_BYTES:
                small.append(job)
                if len(small) == _BATCH_JOBS:
                    break
            elif (
                free
                or now - job.queued_at > BIG_PATIENCE_SECONDS
                or (job.claim and job.claim.is_wanted())
            ):
                return small or [job]
            else:
                held_back.add(job.slot)
        since = [job.queued_at for job in small[:1]]
        if self._chores_done < self._chores_asked:
            since.append(self._chores_since)
        if since and (free or now - min(since) > SMALL_PATIENCE_SECONDS):
            self._chores_since = now
            return small
        return None

    def _enqueue(self, job: Job) -> None:
        job.queued_at, job.attempts = time.monotonic(), 0
        self._waiting[job] = None
        self._waiting_bytes += job.size
        if len(self._waiting) == 1 or self._waiting_bytes > self.limit / 2:
            self._changed.notify_all()
        self._start_thread()

    def _dequeue(self, job: Job) -> bool:
        """Take a job out of whichever line it is in, if any."""
        if job in self._waiting:
            del self._waiting[job]
            self._waiting_bytes -= job.size
        elif job in self._parked:
            del self._parked[job]
            self._parked_bytes -= job.size
        else:
            return False
        job.release_claim()
        return True

    def _remove(self, job: Job) -> None:
        if self._dequeue(job):
            for group in job.groups:
                del self._groups[group][job]
                if not self._groups[group]:
                    del self._groups[group]

    def _retry_parked(self, jobs: list[Job] | None) -> None:
        for job in list(self._parked) if jobs is None else jobs:
            if job in self._parked:
                self._dequeue(job)
                self._enqueue(job)

    def _shed_parked(self) -> None:
        while self._parked and self._waiting_bytes + self._parked_bytes > self.limit:
            self._remove(next(iter(self._parked)))

    def _start_thread(self) -> bool:
        if self._thread is None or not self._thread.is_alive():
            self._thread = threading.Thread(target=self._work, name="canvasdag-store", daemon=True)
            try:
                self._thread.start()
            except RuntimeError:  # Python is shutting down, or the system has no more threads
                return False
        return True

    def _wait_for_writer(self) -> None:
        if self._start_thread():
            self._changed.wait(_LINGER_SECONDS)  # on Windows only a timed wait can be interrupted
            return
        self._thread = threading.current_thread()
        self._lock.release()
        try:
            self._work()
        finally:
            self._lock.acquire()
