"""Lets a test count and hold up the bodies of nodes.

Bodies call `probe(label)`. It lives among the builtins, so it is no input of any node.
"""

import builtins
import threading
import time
from contextlib import contextmanager

PATIENCE = 20


class Probe:
    def __init__(self):
        self.calls = []
        self._gates = {}

    def __call__(self, label):
        gate = self._gates.get(label)
        self.calls.append(label)
        while gate is not None and not gate.wait(0.002):  # short waits let a cancel through
            pass

    def hold(self, *labels):
        """From now on, a body that reaches one of these labels waits there."""
        for label in labels:
            self._gates.setdefault(label, threading.Event())

    def release(self, *labels):
        """Let these go on, or with no labels, all."""
        for label in labels or list(self._gates):
            self._gates.pop(label).set()

    def step(self, label):
        """Let the bodies that wait at a label go on, and hold up the next ones."""
        gate, self._gates[label] = self._gates[label], threading.Event()
        gate.set()

    def reached(self, label, times=1):
        eventually(lambda: self.calls.count(label) >= times, f"`{label}` was not reached")


@contextmanager
def probing():
    builtins.probe = probe = Probe()
    try:
        yield probe
    finally:
        probe.release()
        del builtins.probe


def eventually(condition, complaint, patience=PATIENCE):
    deadline = time.monotonic() + patience
    while not condition():
        assert time.monotonic() < deadline, complaint
        time.sleep(0.001)


def finish(refresh, patience=PATIENCE):
    """Wait for a background refresh without lending it this thread."""
    eventually(lambda: refresh.done, "the refresh never ended", patience)
    return refresh.report
