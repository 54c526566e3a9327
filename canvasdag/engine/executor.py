"""Gives runs a thread: a worker, or the thread of the caller who waits for them."""

import contextvars
import ctypes
import heapq
import threading
from collections.abc import Callable
from contextlib import suppress
from itertools import count
from typing import Protocol

from canvasdag.engine.outputs import route_streams
from canvasdag.engine.run import Outcome, Run
from canvasdag.engine.signals import Cancelled
from canvasdag.engine.workshop import Workshop


class Caller(Protocol):
    """A thread that waits for a refresh and can run nodes meanwhile."""

    def wants(self, run: Run) -> bool: ...

    def wake(self) -> None: ...


class Executor:
    """Every method but `perform` is called with the board's lock held."""

    def __init__(
        self,
        shop: Workshop,
        max_workers: int,
        started: Callable[[Run], None],
        ended: Callable[[Run, Outcome], None],
    ) -> None:
        self.max_workers = max_workers
        self.callers: list[Caller] = []
        self.running: dict[Run, threading.Thread | None] = {}
        self._shop, self._started, self._ended = shop, started, ended
        self._queued: dict[Run, None] = {}
        self._shared: list[tuple[float, int, Run]] = []
        self._exclusive: list[tuple[float, int, Run]] = []
        self._arrival = count()
        self._inline: Run | None = None
        self._pump_due = False

    def submit(self, run: Run, priority: float) -> None:
        self._queued[run] = None
        queue = self._exclusive if run.exclusive else self._shared
        heapq.heappush(queue, (-priority, next(self._arrival), run))

    def abandon(self, run: Run) -> None:
        """Stop a run as far as Python can. Whatever it still does, its outcome is dropped."""
        self._queued.pop(run, None)
        run.reading.cancel()
        thread = self.running.pop(run, None)
        if run.in_body and thread and thread.ident and thread is not threading.current_thread():
            ident, signal = ctypes.c_ulong(thread.ident), ctypes.py_object(Cancelled)
            ctypes.pythonapi.PyThreadState_SetAsyncExc(ident, signal)

    def dispatch(self) -> None:
        """Start what can start."""
        if not any(self._is_for(caller) for caller in self.callers):
            while len(self.running) < self.max_workers - bool(self._exclusive and not self._inline):
                if (run := self._pop(self._shared)) is None:
                    break
                thread = threading.Thread(
                    target=contextvars.copy_context().run,
                    args=(self._work, run),
                    name=f"canvasdag-{run.node.name}",
                    daemon=True,
                )
                self._start(run, thread)
                thread.start()
        if self._queued:
            for caller in self.callers:
                caller.wake()
        if self._exclusive and not (self.callers or self._pump_due or self._inline):
            self._pump_due = True
            self._shop.host.call_soon(self._pump)

    def take(self, caller: Caller | None) -> Run | None:
        """A run for the calling thread: one that needs it, or the only one there is."""
        if self._inline is not None or len(self.running) >= self.max_workers:
            return None
        run = self._pop(self._exclusive)
        if run is None and caller is not None and self._is_for(caller):
            run = self._pop(self._shared)
        if run is not None:
            run.on_calling_thread, self._inline = True, run
            self._start(run, None)
        self.dispatch()
        return run

    def perform(self, run: Run) -> None:
        """Execute a run that `take` gave, on this thread."""
        try:
            outcome = run.execute()
        finally:
            self._inline = None
        self._end(run, outcome)

    def release_calling_thread(self) -> None:
        """After an interrupt, which may have come between `take` and `perform`."""
        self._inline = None

    def _is_for(self, caller: Caller) -> bool:
        is_lone = len(self._queued) == 1 and not self.running and self._inline is None
        return is_lone and caller.wants(next(iter(self._queued)))

    def _pop(self, queue: list[tuple[float, int, Run]]) -> Run | None:
        while queue:
            if (run := heapq.heappop(queue)[2]) in self._queued:
                del self._queued[run]
                return run
        return None

    def _start(self, run: Run, thread: threading.Thread | None) -> None:
        if not self.running:
            route_streams()  # never beside another run, which may have redirected a stream
        run.attended = thread is None or bool(self.callers)
        self.running[run] = thread
        self._started(run)

    def _work(self, run: Run) -> None:
        with suppress(Cancelled):
            self._end(run, run.execute())

    def _end(self, run: Run, outcome: Outcome) -> None:
        with self._shop.board.lock:
            if run in self.running:
                del self.running[run]
                self._ended(run, outcome)
            self.dispatch()
        self._shop.memory.trim()

    def _pump(self) -> None:
        with self._shop.board.lock:
            self._pump_due = False
            run = None if self.callers else self.take(None)
        if run is not None:
            self.perform(run)
