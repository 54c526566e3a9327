"""What the store's tests share. Other processes import it too."""

import multiprocessing
import random
import threading
import time
from pathlib import Path

import numpy as np
import pandas as pd

from canvasdag.inputs.base import Input
from canvasdag.store import MissingValueError, Product, Store, Trace
from canvasdag.values import fingerprint

BIG_ROWS = 200_000
PATIENCE = 60

# Forking from a server that has pandas loaded starts a process in milliseconds.
processes = multiprocessing.get_context("forkserver")
processes.set_forkserver_preload([__name__, "pyarrow.parquet"])


class Knob(Input):
    pass


class Spy(Store):
    """A store that keeps the lines that it said."""

    def __init__(self, directory, limit=10**9, namespace=None):
        self.lines = []
        super().__init__(
            Path(directory), limit=limit, namespace=namespace or {}, notify=self.lines.append
        )


class Gate:
    """A value whose write stops halfway until the test lets it go on."""

    def __init__(self):
        self.reached = threading.Event()
        self.opened = threading.Event()

    def __reduce__(self):
        if threading.current_thread().name == "canvasdag-store":
            self.reached.set()
            assert self.opened.wait(PATIENCE)
        return str, ("through the gate",)

    def block(self, store):
        store.save(trace_for("gate", "stand-in"), {"gate": self})
        assert self.reached.wait(PATIENCE)
        return self


def frame(seed, rows=50):
    numbers = np.random.default_rng(seed).random(rows)
    return pd.DataFrame({"x": numbers, "n": np.arange(rows)})


def blob(seed, size=40_000):
    return random.Random(seed).randbytes(size)


def trace_for(name, value, knob="0", key="key", **fields):
    products = {name: Product(fingerprint(value), "a value")}
    return Trace(name, key, {Knob("knob"): str(knob)}, products, **fields)


def digest_of(trace):
    return trace.products[trace.name].fingerprint.digest


def put(store, name, value, claim=None, **fields):
    trace = trace_for(name, value, **fields)
    store.save(trace, {name: value}, claim)
    return trace


def knobs(store, name):
    return [trace.inputs[Knob("knob")] for trace in store.traces(name, "key")]


def same(left, right):
    return left.equals(right) if isinstance(left, pd.DataFrame) else left == right


def reuse(store, name, value, **fields):
    """Whether the store gives this result back. It must never give a different one."""
    expected = trace_for(name, value, **fields)
    for trace in store.traces(name, expected.key):
        if trace.inputs == expected.inputs:
            assert trace == expected
            try:
                assert same(value, store.load(digest_of(trace)))
            except MissingValueError:
                return False
            return True
    return False


def files_in(directory, part="values"):
    return sorted(path for path in directory.glob(f"*/{part}/**/*") if path.is_file())


def index_in(directory):
    return directory / "canvasdag-v1" / "index.sqlite"


def flip(path, position, mask=0xFF):
    with open(path, "r+b") as file:
        file.seek(position)
        byte = file.read(1)[0]
        file.seek(position)
        file.write(bytes([byte ^ mask]))


def eventually(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def never():
    return False
