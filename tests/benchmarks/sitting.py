"""An analyst's sitting in plain IPython, marimo, Hamilton and canvasdag."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections import defaultdict
from contextlib import contextmanager
from multiprocessing import get_context
from pathlib import Path
from statistics import median

import numpy as np

from tests.benchmarks.workloads import WORKLOADS

TOOLS = ("plain", "marimo", "hamilton", "canvasdag")
STEPS = ("first run", "comment", "leaf", "same output", "filter", "undo", "new column", "restart")
SIZES = (
    "long:10000",
    "long:1000000",
    "long:10000000",
    "wide:100000",
    "text:1000000",
    "mixed:1000000",
    "sql:1000000",
)


@contextmanager
def kernel(tool, folder):
    command = [sys.executable, "-m", "tests.benchmarks.tools", tool]
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[2])}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(
        command, cwd=folder, env=environment, text=True, bufsize=1, **pipes
    ) as process:

        def ask(**request):
            process.stdin.write(json.dumps(request) + "\n")
            return json.loads(process.stdout.readline())

        yield ask


def sit(tool, workload, data):
    """Each step follows the last with no pause, so background writes compete with it."""
    cells, replies = dict(workload.cells), {}
    fixed = {"leaves": workload.leaves, "sql": sorted(workload.sql)}
    name, old, new = workload.edits["filter"]
    edits = workload.edits | {"undo": (name, new, old)}
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "data.parquet").symlink_to(data)
        with kernel(tool, folder) as ask:
            replies["first run"] = ask(cells=cells, edited=list(cells), **fixed)
            for step in STEPS[1:-1]:
                name, old, new = edits[step]
                assert old in cells[name]
                cells[name] = cells[name].replace(old, new)
                replies[step] = ask(cells=cells, edited=[name], **fixed)
            replies["disk"] = ask()
        with kernel(tool, folder) as ask:
            replies["restart"] = ask(cells=cells, edited=list(cells), **fixed)
    return replies


def write_data(name, rows, path):
    WORKLOADS[name].make_data(rows).to_parquet(path)


def compare(name, rows, tools, repeats):
    runs = defaultdict(list)
    with tempfile.TemporaryDirectory() as folder:
        data = Path(folder, "data.parquet")
        # In a process of its own, since children inherit this one's peak memory.
        with get_context("spawn").Pool(1) as pool:
            pool.apply(write_data, (name, rows, data))
        for _ in range(repeats):
            for tool in tools:
                runs[tool].append(sit(tool, WORKLOADS[name], data))
    for tool, step in ((tool, step) for tool in tools for step in STEPS):
        for run in runs[tool]:
            expected = runs["plain"][0][step]["answer"]
            assert np.allclose(run[step]["answer"], expected), f"{tool} is wrong at {step}"

    def row(label, steps, key="seconds", scale=1000):
        figures = {
            tool: median(sum(run[step][key] for step in steps) for run in runs[tool]) * scale
            for tool in tools
        }
        ours = figures["canvasdag"]
        peers = [figures[tool] for tool in ("marimo", "hamilton") if tool in figures]
        ratios = [f"{ours / figures['plain']:.2f}", f"{min(peers) / ours:.1f}x" if peers else ""]
        ratios = ratios if key == "seconds" and steps != ["disk"] else ["", ""]
        print("|", " | ".join([label, *(f"{v:,.0f}" for v in figures.values()), *ratios]), "|")

    print(f"\n{name}, {rows:,} rows: medians of {repeats}, in ms\n")
    print("| Step |", " | ".join(tools), "| time / plain | speed-up over the better peer |")
    print("|---" * (len(tools) + 3) + "|")
    for step in STEPS:
        row(step, [step])
    row("**sitting**", STEPS)
    row("then, until all is on disk", ["disk"])
    row("peak memory, MB", ["disk"], "peak", 1e-6)


def main(arguments=()):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", nargs="*", default=SIZES, metavar="WORKLOAD:ROWS")
    parser.add_argument("--no-peers", action="store_true")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args(arguments)
    tools = ("plain", "canvasdag") if options.no_peers else TOOLS
    for name, rows in (size.split(":") for size in options.sizes):
        compare(name, int(rows), tools, options.repeats)


if __name__ == "__main__":
    main(sys.argv[1:])
