"""Keeps the graph true as cells are deleted, brought back and pasted. It executes nothing."""

from collections.abc import Collection, Iterable
from contextlib import suppress

from canvasdag.engine.events import State
from canvasdag.engine.node import Node
from canvasdag.errors import CanvasError
from canvasdag.graph import Declaration
from canvasdag.kernel.frontend.sources import declared_by
from canvasdag.kernel.notebook import Notebook
from canvasdag.store import Output


class Edits:
    def __init__(self, notebook: Notebook) -> None:
        self._notebook, self._canvas = notebook, notebook.canvas
        self._deleted: dict[str, tuple[Declaration, tuple[str, ...]]] = {}
        """The declaration and the known effects of each node that left with its cell."""

    def apply(self, removed: Collection[str], strays: Iterable[tuple[str, str]]) -> None:
        """`strays` are the id and source of node cells that may have lost their node."""
        notebook, nodes, gone = self._notebook, self._canvas.board.nodes, set(removed)
        if not (nodes or self._deleted):
            return
        with self._canvas.engine.changing():
            for name, home in notebook.homes.items():
                if home in gone and name in nodes:
                    self._deleted[name] = nodes[name].declaration, nodes[name].effects
            notebook.retire_cells(gone)
            back = [node for stray in strays if (node := self._bring_back(*stray))]
            if back:
                self._reuse(back)
        notebook.bind_ready()

    def outputs(self, names: Iterable[str]) -> dict[str, list[Output]]:
        """What these nodes' cells should show, for cells that displays no longer reach."""
        nodes = self._canvas.board.nodes
        return {n: self._notebook.cells.outputs_of(nodes[n]) for n in names if n in nodes}

    def _bring_back(self, cell_id: str, source: str) -> Node | None:
        """The node returns with the code that last ran: an edit waits for the cell's own run."""
        written = declared_by(source)
        if written is None or cell_id in self._notebook.homes.values():
            return None
        deleted = self._deleted.pop(written.name, None)
        if deleted is None or written.name in self._canvas.board.nodes:
            return None
        with suppress(CanvasError):  # the graph has changed since, and the cell's run will say how
            node = self._notebook.declare(deleted[0], cell_id)
            node.effects, node.asked = deleted[1], False
            self._canvas.board.set_state(node, State.PENDING, "its cell came back")
            return node
        return None

    def _reuse(self, back: list[Node]) -> None:
        """Settle these nodes and their descendants, as far as stored results do."""
        engine = self._canvas.engine
        would_run = {step.name for step in self._canvas.plan(*(node.name for node in back))}
        covered = engine.scope(back, only=False)
        engine.scheduler.request([node for node in covered if node.name not in would_run])
