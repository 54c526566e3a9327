"""`canvasdag run`."""

import asyncio
import json
import os
import sys
import time
from pathlib import Path
from typing import Any

from canvasdag.cli import document, parameters
from canvasdag.cli.console import Console, plain
from canvasdag.cli.outcome import Outcome
from canvasdag.cli.process import kernel_process


def run(
    path: Path,
    targets: list[str],
    params: list[str],
    force: list[str],
    output: Path | None,
    as_json: bool,
    kernel: str | None,
) -> int:
    began = time.monotonic()
    content = document.load(path)
    document.check_output(output, path)
    targets, force = _names(targets), _names(force)
    stream: Any = sys.stderr if as_json else sys.stdout
    stream.reconfigure(errors="backslashreplace")
    live = stream.isatty() and os.environ.get("TERM") != "dumb"
    console = Console(stream, live=live, colour=live and not os.environ.get("NO_COLOR"))
    outcome = Outcome()

    async def execute() -> document.NotebookNode:
        name = kernel or document.kernel_name(content)
        async with kernel_process(name, path.absolute().parent) as process:
            # All that is slow to import comes here, while the kernel starts.
            notebook = document.parse(content, path)
            numbers = document.numbers(notebook)
            parameters.inject(notebook, params)
            cells = document.runnable(notebook)
            if targets or force:
                from canvasdag.cli.selection import select

                chosen = select([cell.source for cell in cells], targets, force)
                if left_out := len(cells) - len(chosen):
                    console.note(f"--target leaves out {left_out} of {len(cells)} code cells")
                cells = [cells[position] for position in chosen]
            from canvasdag.cli.client import Client

            await Client(notebook, process, console, outcome).run(cells, numbers, targets, force)
            if process.signal:
                outcome.signal = process.signal
                outcome.stop("The run was interrupted.")
        return notebook

    try:
        notebook = asyncio.run(execute())
    finally:
        console.close()
    outcome.seconds = time.monotonic() - began
    for problem in outcome.problems():
        print(plain(problem), file=sys.stderr)
    if output is not None:
        document.save(notebook, output)
    console.summary(outcome)
    if as_json:
        print(json.dumps(outcome.as_json(), indent=2))
    return outcome.status


def _names(options: list[str]) -> list[str]:
    """`--target a,b` is `--target a --target b`."""
    return [name.strip() for option in options for name in option.split(",")]
