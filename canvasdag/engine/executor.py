"""Gives runs a thread: a worker, or the thread of the caller who waits for them."""

import contextvars
import heapq
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from itertools import count
from typing import Protocol

from canvasdag.engine.outputs import route_streams
from canvasdag.engine.run import Outcome, Run
from canvasdag.engine.signals import Cancelled, interrupts_outside
from canvasdag.engine.workshop import Workshop

_Queue = list[tuple[float, int, Run]]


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
        interrupted: Callable[[], None],
    ) -> None:
        self.max_workers = max_workers
        self.callers: list[Caller] = []
        self.running: dict[Run, int] = {}
        """Each run under way, and how many workers assist it."""
        self._shop, self._started, self._ended = shop, started, ended
        self._interrupted = interrupted
        self._queued: dict[Run, None] = {}
        self._shared: _Queue = []
        self._exclusive: _Queue = []
        self._brief: _Queue = []
        self._arrival = count()
        self._inline: Run | None = None
        self._pump_due = False

    def submit(self, run: Run, priority: float) -> None:
        self._queued[run] = None
        queue = self._exclusive if run.exclusive else self._brief if run.brief else self._shared
        heapq.heappush(queue, (-priority, next(self._arrival), run))

    def abandon(self, run: Run) -> None:
        """Stop a run as far as Python can. Whatever it still does, its outcome is dropped."""
        self._queued.pop(run, None)
        self.running.pop(run, None)
        run.cancel()

    def dispatch(self, *, offer: bool = True) -> None:
        """Start what can start, and `offer` the rest to the calling thread."""
        if not any(self._is_for(caller) for caller in self.callers):
            # Threads would only make brief runs fight over the GIL.
            caller_is_near = self.callers and (self._inline is None or self._inline.brief)
            spared = self._exclusive or (caller_is_near and self._brief)
            while self._spare() > bool(spared and not self._inline):
                brief = None if caller_is_near else self._pop(self._brief)
                if (run := brief or self._pop(self._shared)) is None:
                    break
                self._start(run)
                _spawn(run, partial(self._work, run))
        if self._queued and offer:
            for caller in self.callers:
                caller.wake()
        if self._exclusive and offer and not (self.callers or self._pump_due or self._inline):
            self._pump_due = True
            self._shop.host.call_soon(self._pump)

    def take(self, caller: Caller | None) -> Run | None:
        """A run for the calling thread: one that needs it, a brief one, or a lone one."""
        if self._inline is not None or self._spare() <= 0:
            return None
        run = self._pop(self._exclusive)
        if run is None and caller is not None:
            run = self._pop(self._brief)
            if run is None and self._is_for(caller):
                run = self._pop(self._shared)
        if run is not None:
            run.on_calling_thread, self._inline = True, run
            self._start(run)
        self.dispatch(offer=False)  # if none could start, the end of another run tries again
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

    def _pop(self, queue: _Queue) -> Run | None:
        """The first run in a queue that can start beside those under way."""
        rivals = [run for run in self.running if run.reads_mutable]
        passed, found = [], None
        while queue and found is None:
            run = (entry := heapq.heappop(queue))[2]
            if run not in self._queued:
                continue
            if run.reads_mutable and any(run.solo or rival.solo for rival in rivals):
                passed.append(entry)
            else:
                del self._queued[found := run]
        for entry in passed:
            heapq.heappush(queue, entry)
        return found

    def _start(self, run: Run) -> None:
        if not self.running:
            route_streams()  # never beside another run, which may have redirected a stream
        for rival in self.running if run.reads_mutable else ():
            if rival.reads_mutable:
                run.overlapped = rival.overlapped = True
        is_main = run.on_calling_thread and threading.current_thread() is threading.main_thread()
        run.attended = is_main or bool(self.callers)
        run.recruit = partial(self._recruit, run)
        self.running[run] = 0
        self._started(run)

    def _spare(self) -> float:
        return self.max_workers - sum(run.weight * (1 + n) for run, n in self.running.items())

    def _recruit(self, run: Run, count: int, work: Callable[[], None]) -> list[threading.Thread]:
        with self._shop.board.lock:
            if run not in self.running:
                return []
            # Half of the spare workers stay free for other nodes.
            self.running[run] = max(min(count, int((self._spare() / run.weight + 1) // 2)), 0)
            return [_spawn(run, work) for _ in range(self.running[run])]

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
        lock = self._shop.board.lock
        try:
            with interrupts_outside(lock, idle=True):
                with lock:
                    self._pump_due = False
                    run = None if self.callers else self.take(None)
                if run is not None:
                    self.perform(run)
        except KeyboardInterrupt:
            with lock:
                self.release_calling_thread()
                self._interrupted()


def _spawn(run: Run, work: Callable[[], None]) -> threading.Thread:
    # The context carries the cell that the kernel sends a thread's messages to.
    name, context = f"canvasdag-{run.node.name}", contextvars.copy_context()
    thread = threading.Thread(target=context.run, args=(work,), name=name, daemon=True)
    thread.start()
    return thread
