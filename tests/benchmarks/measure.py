"""Timing that benchmarks share."""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import chdir, contextmanager
from pathlib import Path
from statistics import median
from unittest import mock


def seconds(work):
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def medians(*works, repeats=5):
    """The works take turns, so that a busy machine slows them alike."""
    rounds = [[seconds(work) for work in works] for _ in range(repeats)]
    return [median(times) for times in zip(*rounds, strict=True)]


def back_memory():
    """In a virtual machine the first touch of idle memory can cost ten times the usual."""
    subprocess.run([sys.executable, "-c", "b'x' * 2_500_000_000"], check=True)


@contextmanager
def scratch():
    """An empty working folder, with an empty cache in it."""
    with (
        tempfile.TemporaryDirectory() as folder,
        chdir(folder),
        mock.patch.dict(os.environ, CANVASDAG_CACHE_DIR=os.path.join(folder, "cache")),
    ):
        yield Path(folder)


def report(what, ours, baseline, against):
    ratio = f"{ours / baseline:.2f}x" if ours > baseline / 2 else f"1/{baseline / ours:.1f}"
    print(f"{what}: {ours * 1000:,.2f} ms, {ratio} of {against} ({baseline * 1000:,.2f} ms)")
