"""Hooks that report what a node's Python code reads and does. Outside a run they do nothing."""

import os
import sys
import threading
from functools import cache
from typing import Any

from canvasdag.inputs.hooks import (
    arrow,
    environment,
    filesystem,
    imports,
    outside,
    polars,
    workers,
)
from canvasdag.inputs.hooks.patching import Hook, report, swaps, undo
from canvasdag.inputs.recorder import active

_lock = threading.Lock()
_events: dict[str, Hook] = {}


def enter() -> None:
    """A run starts."""
    with _lock:
        if not _events:
            _install()
    swaps.enter()


def leave() -> None:
    swaps.leave()


def remove() -> None:
    with _lock:
        _events.clear()
        swaps.clear()
        undo.close()


def _install() -> None:
    _add_permanent_hooks()
    _events.update(filesystem.EVENTS | outside.EVENTS)
    for part in (filesystem, environment, outside, workers):
        part.install()
    imports.install(arrow.LIBRARIES | polars.LIBRARIES | outside.LIBRARIES | workers.LIBRARIES)


@cache
def _add_permanent_hooks() -> None:
    """Python cannot take these away again. With no events to look for, they do nothing."""

    def audit(event: str, args: tuple[Any, ...]) -> None:
        if event in _events and active.get() is not None:
            report(_events[event], sys._getframe().f_back, args, {})

    sys.addaudithook(audit)
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=lambda: active.set(None))
