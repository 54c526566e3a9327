"""Hooks that report what a node's Python code reads and does. Outside a run they do nothing."""

import os
import sys
import threading
from functools import cache
from typing import Any

from canvasdag.inputs.hooks import (
    arrow,
    chance,
    clock,
    databases,
    environment,
    filesystem,
    imports,
    lookups,
    native,
    outside,
    polars,
    workers,
)
from canvasdag.inputs.hooks.callers import Hook
from canvasdag.inputs.hooks.patching import report, undo
from canvasdag.inputs.hooks.swaps import swaps
from canvasdag.inputs.recorder import active

_lock = threading.Lock()
_events: dict[str, Hook] = {}


def enter() -> None:
    """A run starts."""
    with _lock:
        if not _events:
            _install()
    imports.watch_aliases()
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
    _events.update(filesystem.EVENTS | outside.EVENTS | databases.EVENTS | lookups.EVENTS)
    for part in (chance, clock, databases, environment, filesystem, lookups, outside, workers):
        part.install()
    parts = arrow, chance, databases, environment, lookups, native, outside, polars, workers
    imports.install({name: hook for part in parts for name, hook in part.LIBRARIES.items()})


@cache
def _add_permanent_hooks() -> None:
    """Python cannot take these away again. With no events to look for, they do nothing."""

    def audit(event: str, args: tuple[Any, ...]) -> None:
        if event in _events and active.get() is not None:
            report(_events[event], sys._getframe().f_back, args, {})

    sys.addaudithook(audit)
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=lambda: active.set(None))
