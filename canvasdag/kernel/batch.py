"""The kernel's side of `canvasdag run`.

It imports nothing heavy, so the notebook's first cell still comes before pandas and the engine.
"""

import builtins
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, Any

from canvasdag.errors import suggestion

if TYPE_CHECKING:
    from IPython.core.interactiveshell import InteractiveShell

    from canvasdag.engine.events import Event
    from canvasdag.engine.node import Node
    from canvasdag.kernel.notebook import Notebook

COMM = "canvasdag.batch"
HANDLE = "__canvasdag_batch__"


class Batch:
    """Announces the notebook's cells as Run All does, and tells the command about nodes."""

    def __init__(
        self,
        shell: "InteractiveShell",
        cells: Sequence[str],
        targets: Sequence[str],
        force: Sequence[str],
    ) -> None:
        import comm

        self._shell, self._cells, self._targets, self._force = shell, cells, targets, force
        self._position = 0
        self._notebook: Notebook | None = None
        self._announced = False
        self._started: set[tuple[str, str]] = set()
        self._ran: set[str] = set()
        # On a node's thread, the clock and socket behind a message would count as its inputs.
        self._sender = ThreadPoolExecutor(1)
        self._comm = self._sender.submit(comm.create_comm, target_name=COMM).result()
        vars(builtins)[HANDLE] = self
        shell.events.register("pre_run_cell", self._before_cell)

    def finish(self, refresh: bool) -> None:
        """Send the report, after the closing refresh unless the run has stopped."""
        try:
            if self._notebook is not None:
                self._notebook.queue.announce([])
                if refresh:
                    self._refresh(self._notebook)
        finally:
            self._sender.submit(self._comm.send, {"report": self._report()}).result()

    def _before_cell(self, info: Any) -> None:
        """It was registered before the extension's own handler, so it runs first."""
        if "canvasdag" in self._shell.extension_manager.loaded:  # type: ignore[union-attr]
            from canvasdag.kernel.extension import current_notebook

            if (notebook := current_notebook()) is not self._notebook:
                self._notebook, self._announced = notebook, False
                notebook.canvas.subscribe(self._on_event)
        if self._position < len(self._cells) and info.raw_cell == self._cells[self._position]:
            if self._notebook is not None and not self._announced:
                queued = [(f"batch-{n}", source) for n, source in enumerate(self._cells)]
                self._notebook.queue.announce(queued[self._position :])
                self._announced = True
            self._position += 1

    def _on_event(self, event: "Event") -> None:
        from canvasdag.engine.events import GraphChanged, NodeChanged, Notice, State

        if isinstance(event, Notice):
            self._sender.submit(self._comm.send, {"notice": event.text})
        if not isinstance(event, NodeChanged | GraphChanged) or self._notebook is None:
            return
        if (node := self._notebook.canvas.board.nodes.get(event.name)) is None:
            return
        if isinstance(event, GraphChanged):
            # As it is declared, so that no cell sees a stored result first.
            node.forced = node.forced or self._owes_forced_run(node)
            return
        if event.state is State.STREAMING:
            self._ran.add(node.name)
            self._started.add((node.name, node.program.key))
        self._sender.submit(self._comm.send, {"node": self._describe(self._notebook, node)})

    def _owes_forced_run(self, node: "Node") -> bool:
        named = any(name in self._force for name in node.declaration.names)
        return named and (node.name, node.program.key) not in self._started

    def _refresh(self, notebook: "Notebook") -> None:
        """Unlike `%canvas_refresh`, it leaves alone what this run has already done.

        So a volatile node keeps its result, a failure is not retried, and no effect repeats.
        """
        engine = notebook.canvas.engine

        def start() -> object:
            wanted = self._wanted(notebook)
            engine.sweep(wanted if self._targets else None)
            for node in wanted:
                had_effect = node.name in self._ran and node.effects
                force = self._owes_forced_run(node)
                if force or (node.state == "pending" and not had_effect):
                    engine.scheduler.ask(node, force=force)
            return engine.scheduler.request(wanted)

        engine.run(start)

    def _wanted(self, notebook: "Notebook") -> list["Node"]:
        board = notebook.canvas.board
        asked = [*self._targets, *self._force] if self._targets else board.nodes
        names = {board[name].name for name in asked if name in board.owners}
        return [board.nodes[name] for name in board.dag.order(names | board.dag.ancestors(names))]

    def _report(self) -> dict[str, Any]:
        nodes, known = [], []
        if (notebook := self._notebook) is not None:
            canvas = notebook.canvas
            with canvas.board.lock:
                nodes = [self._describe(notebook, node) for node in self._wanted(notebook)]
                known = list(canvas.board.owners)
            if known:
                canvas.flush()  # a kernel that is slow to shut down gets killed
        unknown = [
            f"The notebook ended with no node `{name}`.{suggestion(name, known)}"
            for name in dict.fromkeys([*self._targets, *self._force])
            if name not in known
        ]
        return {"nodes": nodes, "unknown": unknown}

    def _describe(self, notebook: "Notebook", node: "Node") -> dict[str, Any]:
        view = notebook.canvas.board.view(node)
        return {
            "name": view.name,
            "state": str(view.state),
            "ran": view.name in self._ran,
            "reason": view.reason,
            "seconds": view.duration if view.state == "success" else None,
            "summary": view.summary or view.progress,
            "traceback": view.traceback,
        }
