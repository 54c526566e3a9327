"""Work that must not run side by side belongs on the thread of the caller who waits."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from canvasdag.inputs.recorder import Recorder

on_calling_thread: ContextVar[bool] = ContextVar("canvasdag_on_calling_thread", default=True)


class NeedsCallingThread(BaseException):
    """Raised by a hook, on a worker, before the first use of something like pyplot.

    The node then starts again on the calling thread.
    """


@contextmanager
def allow_calling_thread_work(allowed: bool) -> Iterator[None]:
    token = on_calling_thread.set(allowed)
    try:
        yield
    finally:
        on_calling_thread.reset(token)


def prefer_calling_thread(recorder: Recorder) -> None:
    """Start the node again there, unless that would repeat an effect."""
    if not on_calling_thread.get() and not recorder.effects:
        raise NeedsCallingThread
