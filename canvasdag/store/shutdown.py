"""Finishes queued writes when Python exits."""

import atexit
import os
import sys
import threading
from functools import cache
from importlib import import_module
from weakref import WeakSet

from canvasdag.store.backlog import Backlog

_backlogs: WeakSet[Backlog] = WeakSet()


def flush_at_exit(backlog: Backlog) -> None:
    _install_hooks()
    _backlogs.add(backlog)


@cache
def _install_hooks() -> None:
    # multiprocessing's workers skip atexit, and by then pyarrow can start no thread pool. So flush
    # in threading's earlier stage too, where the hook that was added last runs first.
    import_module("concurrent.futures.thread")
    vars(threading).get("_register_atexit", atexit.register)(_flush_all)
    atexit.register(_flush_all)
    if sys.platform != "win32":
        os.register_at_fork(after_in_child=_backlogs.clear)


def _flush_all() -> None:
    for backlog in list(_backlogs):
        backlog.flush()
