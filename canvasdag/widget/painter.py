"""A thread that turns any number of changes into a few frames, also while a cell blocks."""

import logging
import math
import threading
import time
from collections.abc import Callable

Job = Callable[[], float | None]
"""Returns the seconds until it wants to run again, or None."""

log = logging.getLogger("canvasdag")


class Painter:
    """Runs jobs one at a time. A job that is asked for many times before it starts runs once."""

    def __init__(self, name: str = "canvasdag-graph") -> None:
        self._name = name
        self._due: dict[Job, float] = {}
        self._changed = threading.Condition()
        self._turn = threading.Lock()
        self._running = False
        self._stopped = False

    def run(self, job: Job) -> None:
        """Run a job on the calling thread."""
        with self._turn:
            if (delay := job()) is not None:
                self.ask(job, delay)

    def ask(self, job: Job, delay: float = 0.0, postpone: bool = False) -> None:
        """Run `job` after `delay`, or at the earlier time that it has unless told to `postpone`."""
        with self._changed:
            due = time.monotonic() + delay
            if self._stopped or (not postpone and self._due.get(job, math.inf) <= due):
                return
            self._due[job] = due
            self._changed.notify()
            if not self._running:
                self._running = True
                threading.Thread(target=self._work, name=self._name, daemon=True).start()

    def stop(self, last: Job = lambda: None) -> None:
        """Drop all waiting jobs, run `last`, and take no more."""
        with self._changed:
            self._due.clear()
            self.ask(last)
            self._stopped = True

    def _work(self) -> None:
        while job := self._next():
            try:
                self.run(job)
            except Exception:
                log.exception("The graph could not be updated.")

    def _next(self) -> Job | None:
        with self._changed:
            while self._due:
                job = min(self._due, key=self._due.__getitem__)
                if (wait := self._due[job] - time.monotonic()) <= 0:
                    del self._due[job]
                    return job
                self._changed.wait(wait)
            self._running = False
            return None
