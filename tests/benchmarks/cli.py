"""What `canvasdag run` adds to a kernel's start when every node is cached. The goal is 1.3x.

Run `python -m tests.benchmarks.cli`. Both sides are whole processes. The baseline is the least
that can start a kernel, run the notebook's cell of imports and stop it: jupyter_client alone.
"""

import subprocess
import sys
from functools import partial
from pathlib import Path

import nbformat

from tests.benchmarks.measure import medians, report, scratch

QUICKSTART = Path(__file__).parents[2] / "notebooks" / "quickstart.ipynb"
BASELINE = """
import sys
from jupyter_client.manager import start_new_kernel

manager, client = start_new_kernel()
assert client.execute(sys.argv[1], reply=True)["content"]["status"] == "ok"
client.stop_channels()
manager.shutdown_kernel()
"""


def python(*arguments):
    done = subprocess.run([sys.executable, *arguments], capture_output=True, text=True, check=True)
    return done.stdout


def cached_run(path):
    assert python("-m", "canvasdag", "run", path).splitlines()[-1].startswith("6 reused")


def main():
    notebook = nbformat.read(QUICKSTART, as_version=4)
    imports = next(cell.source for cell in notebook.cells if cell.cell_type == "code")
    with scratch():
        nbformat.write(notebook, "quickstart.ipynb")
        python("-m", "canvasdag", "run", "quickstart.ipynb")
        ours, baseline = medians(
            partial(cached_run, "quickstart.ipynb"),
            partial(python, "-c", BASELINE, imports),
            repeats=7,
        )
    report("Cached run of the quickstart", ours, baseline, "a kernel and its imports")


if __name__ == "__main__":
    main()
