"""Ways in which a run ends early. They are no Exceptions, so a body's `except` lets them by."""

import _thread
import ctypes
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any


class Cancelled(BaseException):
    """The run was interrupted or superseded."""


class NeedsNode(BaseException):
    """A value that was read belongs to a node that has to be brought up to date first."""

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.name = name


class ValueLost(NeedsNode):
    """A node's value is neither in memory nor intact on disk."""


class Stopper:
    """Lets any thread stop a run, as far as Python can: a loop at once, a sleep when it ends."""

    def __init__(self) -> None:
        self.cancelled = False
        self._lock = threading.Lock()
        self._stops: list[Callable[[], object]] = []

    def cancel(self) -> None:
        with self._lock:
            self.cancelled = True
            for stop in self._stops:
                stop()

    def check(self) -> None:
        if self.cancelled:
            raise Cancelled

    @contextmanager
    def on_cancel(self, stop: Callable[[], object]) -> Iterator[None]:
        with self._lock:
            self.check()
            self._stops.append(stop)
        try:
            yield
        finally:
            with self._lock:
                self._stops.remove(stop)

    def interruptible(self) -> AbstractContextManager[None]:
        """Within the block, a cancel raises Cancelled in this thread."""
        thread = threading.get_ident()

        def stop() -> None:
            if thread != threading.get_ident():
                error = ctypes.py_object(Cancelled)
                ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(thread), error)

        return self.on_cancel(stop)


@contextmanager
def interrupts_outside(
    lock: Any, seen: Callable[[], None] | None = None, *, idle: bool = False
) -> Iterator[list[bool]]:
    """Hold Ctrl-C back while this thread has the lock, so that no change is left half made.

    Yields a list that is non-empty once an interrupt has been raised. An `idle` kernel ignores
    interrupts, which this overrides.
    """
    raised: list[bool] = []
    is_main = threading.current_thread() is threading.main_thread()
    previous = signal.getsignal(signal.SIGINT) if is_main else None
    handler = signal.default_int_handler if idle and is_main else previous
    if not callable(handler):
        yield raised
        return

    timers: list[threading.Timer] = []

    def handle(number: int, frame: Any) -> None:
        if lock._is_owned():
            timers.append(timer := threading.Timer(0.002, _thread.interrupt_main))
            timer.start()
            return
        timers.clear()
        try:
            handler(number, frame)
        except KeyboardInterrupt:
            raised.append(True)
            if seen is not None:
                seen()
            raise

    signal.signal(signal.SIGINT, handle)
    try:
        yield raised
    finally:
        held_back = bool(timers)
        for timer in timers:  # later, it could land anywhere
            timer.cancel()
        signal.signal(signal.SIGINT, previous)
        if held_back:
            handler(signal.SIGINT, None)
