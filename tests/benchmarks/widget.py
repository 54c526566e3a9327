"""How quickly the graph draws in real JupyterLab, with default server settings.

Run `python -m tests.benchmarks.widget [SIZE ...]`. A time ends at the first frame that Cytoscape
renders with the expected content. The baseline is plain ipycytoscape on the same graph and
positions, with bare dots and straight lines. The page has already loaded the code of both.
"""

import json
import statistics
import sys
import tempfile
import time

from tests.browser.graph import STATE_OF_FILL, Graph
from tests.browser.lab import Server, chromium
from tests.browser.stage import CELLS, Stage
from tests.widget.graphs import pipeline

ROUNDS = 3
FILL = {state: fill for fill, state in STATE_OF_FILL.items()}

WARM_UP = "import ipycytoscape, ipywidgets; ipywidgets.VBox([ipycytoscape.CytoscapeWidget()])"
BASELINE = """
import ipycytoscape as cyto
from canvasdag.widget.layout import lay_out
layout = lay_out({view.name: view.parents for view in canvas.views()})
plain = cyto.CytoscapeWidget(cytoscape_layout={"name": "preset"})
plain.graph.nodes = [
    cyto.Node(data={"id": name}, position={"x": x, "y": y})
    for name, (x, y) in layout.centres.items()
]
plain.graph.edges = [cyto.Edge(data={"source": a, "target": b}) for a, b in layout.routes]
plain
"""
# Notes the time of the frame after the one in which `condition` first holds.
WATCH = """() => {{
    window.drawnAt = null;
    const look = () => {{
        const cy = document.querySelector('.jp-OutputArea .custom-widget')?._cyreg?.cy;
        if (cy && ({condition})) requestAnimationFrame(() => window.drawnAt = Date.now() / 1000);
        else requestAnimationFrame(look);
    }};
    look();
}}"""


def drawn_at(notebook, condition, action):
    notebook.page.evaluate(WATCH.format(condition=condition))
    action()
    return notebook.page.wait_for_function("window.drawnAt", polling=100).json_value()


def fresh(stage, size):
    stage.reset()
    parents = pipeline(size)
    stage.notebook.execute("import time, canvasdag.widget.view; k = 0")
    stage.add(**{name: " + ".join(["k", *own]) for name, own in parents.items()})
    stage.refresh()
    return sum(map(len, parents.values()))


def first_drawing(stage, edges, code):
    notebook = stage.notebook
    notebook.command("notebook:clear-all-cell-outputs")
    time.sleep(1)
    source = f"began = time.time()\n{code}"
    ended = drawn_at(notebook, f"cy.edges().length == {edges}", lambda: notebook.run(0, source))
    return ended - notebook.evaluate("began")


def one_change(stage, name, step):
    """From the engine's event to the frame in which the node has its new colour."""
    notebook = stage.notebook
    state, code = [
        ("pending", f"canvas.add({name!r}, canvas.view({name!r}).code + ' + 1')"),
        ("success", f"canvas.refresh({name!r})"),
    ][step % 2]
    time.sleep(0.7)
    fill = f"cy.nodes('[name=\"{name}\"]').style('background-color') == '{FILL[state]}'"
    return drawn_at(notebook, fill, lambda: notebook.execute(code)) - notebook.evaluate("times[-1]")


def burst(stage, graph, size):
    notebook = stage.notebook
    rounds = 5000 // (3 * size) + 1
    code = (
        f"times.clear()\nfor k in range(1, {rounds + 1}): canvas.refresh()\n"
        f"canvas.add('n{size // 4}', '1 / 0'); canvas.refresh()"
    )
    notebook.execute(code)
    states = notebook.evaluate("{view.name: view.state for view in canvas.views()}")
    fills = json.dumps({name: FILL[state] for name, state in states.items()})
    notebook.page.evaluate(f"window.fills = {fills}")
    right = (
        "cy.$('.card').every(node => node.style('background-color') == fills[node.data('name')])"
    )
    ended = drawn_at(notebook, right, lambda: None)
    assert graph.states() == states
    return notebook.evaluate("len(times)"), ended - notebook.evaluate("times[-1]")


def measure(stage, size):
    notebook, edges = stage.notebook, fresh(stage, size)
    notebook.run(0, WARM_UP)
    notebook.page.locator(".custom-widget canvas").first.wait_for(state="attached")
    ours, plain = [], []
    for _ in range(ROUNDS):
        plain.append(first_drawing(stage, edges, BASELINE))
        ours.append(first_drawing(stage, edges, "%canvas_graph"))
    took, baseline = statistics.median(ours), statistics.median(plain)
    print(
        f"{size} nodes, {edges} edges: drawn in {took:.2f} s ({min(ours):.2f} to {max(ours):.2f}),"
        f" {took / baseline:.2f} of plain ipycytoscape's {baseline:.2f} s"
    )
    notebook.execute(
        "times = []\n"
        "canvas.subscribe(lambda event: hasattr(event, 'state') and times.append(time.time()))"
    )
    time.sleep(5)
    delays = sorted(one_change(stage, f"n{size - 1}", step) * 1000 for step in range(11))
    print(f"  a change shows in {delays[5]:.0f} ms ({delays[0]:.0f} to {delays[-1]:.0f})")
    changes, delay = burst(stage, Graph(notebook, 0), size)
    print(f"  after a burst of {changes:,} changes every colour is right within {delay:.2f} s")


def main():
    scratch = tempfile.TemporaryDirectory()
    with scratch as folder, chromium() as browser, Server(folder, browser) as server:
        for size in map(int, sys.argv[1:] or (20, 200, 1000)):
            with server.open(CELLS) as notebook:
                measure(Stage(notebook), size)


if __name__ == "__main__":
    main()
