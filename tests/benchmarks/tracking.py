"""What tracking adds to a run, and what checking an input costs when nothing has changed."""

import json
import os
import random
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd

from canvasdag.inputs import files, modules, settings
from canvasdag.inputs.recorder import Recorder
from canvasdag.inputs.tracking import remove_hooks, tracking
from tests.benchmarks.measure import medians, report, scratch

CHECKS = 1000


def as_node(work):
    def run():
        recorder = Recorder(None, print)
        with tracking(recorder):
            work()
        recorder.finish()

    return run


def runs():
    rows = np.random.default_rng(0).integers(0, 1000, (1_000_000, 2))
    frame = pd.DataFrame(rows, columns=["k", "x"])
    frame.to_csv("big.csv")
    frame.to_parquet("big.parquet")
    frame.head().to_csv("small.csv")
    time.sleep(0.1)
    works = {
        "an empty node": (lambda: None, 999),
        "a small CSV": (lambda: pd.read_csv("small.csv"), 199),
        "a CSV of 1 M rows": (lambda: pd.read_csv("big.csv"), 7),
        "a Parquet file of 1 M rows": (lambda: pd.read_parquet("big.parquet"), 21),
        "grouping and sorting 1 M rows": (lambda: frame.groupby("k").x.transform("sum").rank(), 7),
        "1 M draws in a loop": (lambda: [random.random() for _ in range(1_000_000)], 7),
    }
    for name, (work, repeats) in works.items():
        tracked, plain = medians(as_node(work), work, repeats=repeats)
        print(f"{name}: {(tracked - plain) * 1e6:+,.0f} µs on {plain * 1000:,.2f} ms")


def outside():
    def work():
        for _ in range(20_000):
            os.environ.get("HOME"), np.random.rand(), id(work), json.dumps({"a": 1})

    timings = []
    for _ in range(5):
        as_node(lambda: None)()
        hooked = medians(work, repeats=1)[0]
        remove_hooks()
        timings.append((hooked, medians(work, repeats=1)[0]))
    report("a plain loop of hooked calls", *np.median(timings, axis=0), "the hooks removed")


def checks():
    os.mkdir("many")
    for index in range(100):
        Path(f"many/{index}.csv").write_text("x")
    Path("fifty.py").write_text("".join(f"def f{i}(n=1): return {i}\n" for i in range(50)))
    sys.path.insert(0, os.getcwd())
    __import__("fifty"), __import__("matplotlib")
    time.sleep(0.1)
    sources = {
        "a file": files.File("big.csv"),
        "a listing of 100": files.Matches("many/*"),
        "the contents of 100 files": files.Glob("many/*"),
        "a library": modules.Module("pandas"),
        "a library that is not imported": modules.Module("sklearn"),
        "a local module of 50 helpers": modules.ModuleCode('["fifty", "", "", []]'),
        "an environment variable": settings.EnvironmentVariable("HOME"),
        "pandas' options": settings.PandasBehaviour(""),
        "matplotlib's style": settings.PlotStyle("matplotlib"),
    }
    for name, source in sources.items():
        [took] = medians(lambda s=source: [s.observe(None) for _ in range(CHECKS)])
        print(f"checking {name}: {took / CHECKS * 1e6:.1f} µs")
    sys.path.pop(0)


def main():
    with scratch():
        runs()
        outside()
        checks()


if __name__ == "__main__":
    main()
