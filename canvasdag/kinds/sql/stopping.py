"""Stops a running query on a cancel or on Ctrl-C."""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from typing import TypeVar

from canvasdag.kinds.protocol import RunContext

T = TypeVar("T")
_REPEAT_SECONDS = 0.1


@contextmanager
def stoppable(context: RunContext, interrupt: Callable[[], object]) -> Iterator[None]:
    """Call `interrupt` on a cancel, until the block ends.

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

    try:
        with context.on_cancel(lambda: threading.Thread(target=insist, daemon=True).start()):
            yield
    except RuntimeError as error:
        if str(error) == "Query interrupted":  # DuckDB's way to say that it saw Ctrl-C
            raise KeyboardInterrupt from None
        raise
    finally:
        with interrupting:
            ended.set()


def aside(work: Callable[[], T], interrupt: Callable[[], object]) -> T:
    """Do work that would hold up Ctrl-C on another thread, and stop it when Ctrl-C comes."""
    with ThreadPoolExecutor(1) as pool:
        future = pool.submit(work)
        try:
            return future.result()
        finally:
            while not future.done():
                interrupt()
                wait([future], _REPEAT_SECONDS)
