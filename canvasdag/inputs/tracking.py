"""Turns the watching of Python code on and off."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from canvasdag.inputs import memos
from canvasdag.inputs.calling_thread import (
    NeedsCallingThread,
    allow_calling_thread_work,
    on_calling_thread,
)
from canvasdag.inputs.modules import requirements_of
from canvasdag.inputs.recorder import Recorder, recording
from canvasdag.inputs.settings import PandasBehaviour, Region

__all__ = [
    "NeedsCallingThread",
    "allow_calling_thread_work",
    "on_calling_thread",
    "record_watched",
    "remove_hooks",
    "set_up_tracking",
    "tracking",
]
_READ_BY_ALL = PandasBehaviour(""), Region("")


@contextmanager
def tracking(recorder: Recorder) -> Iterator[None]:
    """Report to the recorder what the Python code in this block reads and does."""
    from canvasdag.inputs import hooks  # not before the first run, so that loading stays quick

    hooks.enter()
    recorder.listening += 1
    try:
        for source in _READ_BY_ALL:
            recorder.read(source)
        memos.prepare(recorder)
        with recording(recorder):
            yield
    finally:
        recorder.listening -= 1
        hooks.leave()


def set_up_tracking() -> None:
    """Do now what the first run would otherwise have to."""
    from canvasdag.inputs import hooks

    hooks.enter()
    hooks.leave()
    for name in ("pandas", "numpy", "pyarrow"):
        requirements_of(name)


def record_watched(paths: Sequence[str], recorder: Recorder) -> None:
    """Record the files, folders and globs that --watch names."""
    for path in paths:
        recorder.read_source(path)


def remove_hooks() -> None:
    """Undo every hook, as far as Python allows."""
    if hooks := sys.modules.get("canvasdag.inputs.hooks"):
        hooks.remove()
