"""Stops a running query on a cancel or on Ctrl-C."""

import os
import signal
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache

from canvasdag.kinds.protocol import RunContext

_REPEAT_SECONDS = 0.1


@contextmanager
def stoppable(context: RunContext, interrupt: Callable[[], object]) -> Iterator[None]:
    """Call `interrupt` on a cancel or on Ctrl-C, until the block ends.

    A database forgets an interrupt that arrives between two statements, so one is not enough.
    """
    ended = threading.Event()
    # The connection may be someone else's once the block ends, so no interrupt comes after it.
    interrupting = threading.Lock()

    def insist() -> None:
        while True:
            with interrupting, suppress(Exception):  # the query itself reports a lost connection
                if ended.is_set():
                    return
                interrupt()
            ended.wait(_REPEAT_SECONDS)

    def stop() -> None:
        threading.Thread(target=insist, daemon=True).start()

    try:
        with context.on_cancel(stop), _on_ctrl_c(stop):
            yield
    finally:
        with interrupting:
            ended.set()


@contextmanager
def _on_ctrl_c(stop: Callable[[], None]) -> Iterator[None]:
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    listener = _listener(os.getpid())
    listener.heard, listener.stop = False, stop
    listener.other_fd = signal.set_wakeup_fd(listener.fd)
    try:
        yield
    except Exception as error:
        # Drivers swallow the KeyboardInterrupt, or turn it into an error of their own.
        if listener.heard or str(error) == "Query interrupted":
            raise KeyboardInterrupt from None
        raise
    finally:
        signal.set_wakeup_fd(listener.other_fd)
        listener.stop = None


class _Listener:
    """Hears Ctrl-C while the main thread waits in a driver, where Python's handler cannot run."""

    def __init__(self) -> None:
        self._reader, self._writer = socket.socketpair()
        self._writer.setblocking(False)
        self.fd, self.other_fd = self._writer.fileno(), -1
        self.heard = False
        self.stop: Callable[[], None] | None = None
        threading.Thread(target=self._listen, name="canvasdag-ctrl-c", daemon=True).start()

    def _listen(self) -> None:
        while numbers := self._reader.recv(64):
            with suppress(OSError):
                os.write(self.other_fd, numbers)  # an event loop may be waiting for signals too
            if signal.SIGINT in numbers and (stop := self.stop):
                self.heard = True
                stop()


@cache
def _listener(process: int) -> _Listener:
    return _Listener()
