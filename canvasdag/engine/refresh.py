"""One request to bring nodes up to date, and the waiting for it."""

import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import Any

from canvasdag.engine.events import Report, Span
from canvasdag.engine.executor import Executor
from canvasdag.engine.node import Node
from canvasdag.engine.run import Run
from canvasdag.engine.signals import interrupts_outside

_POLL = 0.2  # a wait with no end cannot be interrupted on every platform


class Refresh:
    """A refresh under way. `report` fills in as nodes end."""

    def __init__(
        self, lock: Any, executor: Executor, cancel: Callable[["Refresh | None"], None]
    ) -> None:
        self.report = Report()
        self.done = False
        self.cancelled = False
        self.outstanding: set[Node] = set()
        self.asked: set[Node] = set()
        """The nodes that it asked for, and that have had no effect for it yet."""
        self.runs: Counter[Node] = Counter()
        self.outcomes: dict[Node, str] = {}
        self._lock, self._executor, self._cancel = lock, executor, cancel
        self._started = time.perf_counter()
        self._mailbox: SimpleQueue[None] = SimpleQueue()

    def cancel(self) -> None:
        """Stop. Finished nodes keep their results, and the rest stay pending."""
        with self._lock:
            self._cancel(self)

    def wait(self) -> Report:
        """Block until it ends, lending this thread to nodes. An interrupt cancels all work."""
        executor = self._executor
        try:
            with interrupts_outside(self._lock, self._stop_runs) as interrupted:
                with self._lock:
                    if self not in executor.callers:
                        executor.callers.append(self)
                while not self.done and not interrupted:
                    self._step()
                if interrupted:  # the node swallowed it, or turned it into another error
                    raise KeyboardInterrupt
        except KeyboardInterrupt:
            self.give_up()
            raise
        finally:
            self._leave()
        return self.report

    def give_up(self) -> None:
        """The waiting thread was interrupted."""
        with interrupts_outside(self._lock), self._lock:
            self._executor.release_calling_thread()
            self._cancel(None)
            self._leave()

    def wants(self, run: Run) -> bool:
        return run.node in self.outstanding

    def wake(self) -> None:
        if self._mailbox.empty():
            self._mailbox.put(None)

    def note(self, node: Node, outcome: str) -> None:
        """`outcome` names a list of the report. A node that ran is never called reused."""
        before = self.outcomes.get(node)
        if before == "executed" and outcome == "reused":
            return
        if before is not None:
            getattr(self.report, before).remove(node.name)
        self.outcomes[node] = outcome
        getattr(self.report, outcome).append(node.name)

    def note_run(self, run: Run, *, concluded: bool) -> None:
        self.runs[run.node] += concluded
        start = max(run.started - self._started, 0.0)
        self.report.spans[run.node.name] = Span(start, time.perf_counter() - self._started)

    def finish(self) -> None:
        self.report.elapsed = time.perf_counter() - self._started
        self.done = True
        self.wake()

    def _leave(self) -> None:
        executor = self._executor
        with self._lock:
            if self in executor.callers:
                executor.callers.remove(self)
            for run in executor.running:
                run.attended = run.attended and bool(executor.callers)
            executor.dispatch()

    def _step(self) -> None:
        with self._lock:
            run = self._executor.take(self)
        if run is not None:
            self._executor.perform(run)
        elif not self.done:
            with suppress(Empty):
                self._mailbox.get(timeout=_POLL)

    def _stop_runs(self) -> None:
        for run in list(self._executor.running):
            if run.on_calling_thread:
                run.reading.stopper.cancelled = True
