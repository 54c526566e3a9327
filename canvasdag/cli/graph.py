"""`canvasdag graph`: declares the notebook's nodes, which runs none of them, and draws them."""

import re
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from IPython.core.error import UsageError

from canvasdag.cli import document
from canvasdag.cli.footprint import StaticHost
from canvasdag.engine.canvas import Canvas
from canvasdag.engine.events import NodeView
from canvasdag.errors import CanvasError
from canvasdag.kernel.arguments import declaration_in
from canvasdag.widget.look import title
from canvasdag.widget.picture import picture

_SHAPES = {"sql": "[({})]", "python": "({})", "chart": "[/{}/]"}
# Mermaid reads HTML, Markdown, maths and icon names in a label. `by_city` is none of them.
_SPECIAL = re.compile(r"[^\w ,.]|(?<![^\W_])_|_(?![^\W_])")


def graph(path: Path, output: Path | None) -> int:
    notebook = document.parse(document.load(path), path)
    document.check_output(output, path)
    numbers = document.numbers(notebook)
    # A cache of its own, so that the drawing depends on nothing but the notebook.
    with tempfile.TemporaryDirectory() as cache, Canvas(cache, host=StaticHost({})) as canvas:
        for cell in document.runnable(notebook):
            try:
                if declaration := declaration_in(cell.source):
                    canvas.engine.declare(declaration)
            except (UsageError, CanvasError) as error:
                if not document.has_tag(cell, "raises-exception"):
                    print(f"canvasdag: cell {numbers[cell.id]}: {error}", file=sys.stderr)
                    return 1
        views = canvas.views()
    if output is None:
        sys.stdout.buffer.write(mermaid(views).encode())
    elif output.suffix.lower() == ".svg":
        output.write_text(picture(views, timings=False), "utf-8")
    else:
        output.write_text(mermaid(views), "utf-8")
    return 0


def mermaid(views: Sequence[NodeView]) -> str:
    ids = {view.name: f"n{number}" for number, view in enumerate(views)}
    lines = ["flowchart LR"]
    for view in views:
        label = "<br>".join(_escaped(text) for text in (title(view), view.description) if text)
        lines.append(ids[view.name] + _SHAPES[view.kind].format(f'"{label}"'))
    lines += [f"{ids[parent]} --> {ids[view.name]}" for view in views for parent in view.parents]
    return "\n    ".join(lines) + "\n"


def _escaped(text: str) -> str:
    return _SPECIAL.sub(lambda match: f"#{ord(match[0])};", text)
