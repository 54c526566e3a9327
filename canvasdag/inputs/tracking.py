"""Turns the watching of Python code on and off."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar

from canvasdag.inputs.files import Glob
from canvasdag.inputs.recorder import Recorder, recording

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


@contextmanager
def tracking(recorder: Recorder) -> Iterator[None]:
    """Report to the recorder what the Python code in this block reads and does."""
    with recording(recorder):
        yield


def record_watched(paths: Sequence[str], recorder: Recorder) -> None:
    """Record the files, folders and globs that --watch names."""
    for path in paths:
        recorder.read(Glob(path))


def remove_hooks() -> None:
    """Undo every hook, as far as Python allows."""
