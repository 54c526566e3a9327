"""A notebook with a graph in its first cell, on a canvas that each test starts afresh."""

from tests.browser.graph import Graph

CELLS = ["%canvas_graph", "", "", ""]

# A node stays in `gate.wait(name)` until the test writes a file, which works while a cell blocks.
# The waiting is hidden in a thread of its own, so that the file is not an input of the node.
_GATE = """
import os, threading, time

def _make():
    opened = set()
    def watch():
        while True:
            found = os.listdir(os.path.dirname(__file__))
            opened.update(found)
            opened.intersection_update(found)
            time.sleep(0.02)
    threading.Thread(target=watch, daemon=True).start()
    def wait(name):
        while name + ".open" not in opened:
            time.sleep(0.02)
    return wait

wait = _make()
"""
_FRESH = """
%reset -f
import os, tempfile, canvasdag, gate, pandas as pd
os.environ["CANVASDAG_CACHE_DIR"] = tempfile.mkdtemp(dir={folder!r})
%load_ext canvasdag
canvas, started = canvasdag.current(), []
canvas.subscribe(lambda e: getattr(e, "state", "") == "streaming" and started.append(e.name))
"""


class Stage:
    def __init__(self, notebook):
        self.notebook, self.folder = notebook, notebook.server.root
        self._gates = self.folder / "gates"
        self._gates.mkdir(exist_ok=True)
        (self._gates / "gate.py").write_text(_GATE)
        notebook.execute(f"import sys; sys.path.append({str(self._gates)!r})")

    def reset(self):
        self.notebook.interrupt()
        self.shut()
        self.notebook.command("notebook:clear-all-cell-outputs")
        self.notebook.execute("%unload_ext canvasdag")
        self.notebook.execute(_FRESH.format(folder=str(self.notebook.server.folder)))
        for index, source in enumerate(CELLS):
            self.notebook.edit(index, source)
        self.notebook.errors.clear()

    def add(self, **bodies):
        self.notebook.execute(f"for item in {bodies!r}.items(): canvas.add(*item)")

    def refresh(self):
        self.notebook.execute("canvas.refresh(); started.clear()")

    def show(self, focus=""):
        self.notebook.run(0, f"%canvas_graph {focus}")
        return Graph(self.notebook, 0)

    def started(self):
        """The nodes that began to run since this was last asked."""
        return self.notebook.execute("taken = started[:]; started.clear()", "taken")

    def open(self, *gates):
        for gate in gates:
            (self._gates / f"{gate}.open").touch()

    def shut(self):
        for path in self._gates.glob("*.open"):
            path.unlink()
        self.notebook.execute("import time; time.sleep(0.1)")
