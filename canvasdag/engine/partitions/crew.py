"""Decides how many threads share a node's partitions, from how busy they keep the cores."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from itertools import count

from canvasdag.engine.signals import Cancelled

_WAITING, _PARALLEL = 0.8, 1.5
"""Cores kept busy: below the first a body mostly waits, and above the second it scales."""
_GLANCE_SECONDS = 0.02


class Crew:
    """If the body holds the GIL, more threads only get in each other's way."""

    def __init__(self, step: Callable[[], bool]) -> None:
        """`step` does one piece of the work, and says whether there was one."""
        self._step = step
        self._arrivals = count()
        self._tried = threading.Event()
        self._helps = False

    def work(self) -> None:
        with suppress(Cancelled):
            while self._step():
                pass

    def assist(self) -> None:
        """The first assistant tries. The others start once it is plain that they can help."""
        with suppress(Cancelled):
            helps = self._wait_for_trial() if next(self._arrivals) else self._try()
            while helps:
                helps = self._step_helps()

    def _try(self) -> bool:
        try:
            self._helps = self._step_helps()
        finally:
            self._tried.set()
        return self._helps

    def _wait_for_trial(self) -> bool:
        glance = _GLANCE_SECONDS
        while True:
            busy_cores = _watch_cores()
            if self._tried.wait(glance):
                return self._helps
            if busy_cores() < _WAITING:
                return True
            glance *= 2

    def _step_helps(self) -> bool:
        busy_cores = _watch_cores()
        return self._step() and not _WAITING < busy_cores() < _PARALLEL


def _watch_cores() -> Callable[[], float]:
    """Gives a measure of how many cores the process has kept busy since now."""
    wall, cpu = time.perf_counter(), time.process_time()
    return lambda: (time.process_time() - cpu) / (time.perf_counter() - wall)
