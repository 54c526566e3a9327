"""The kernel's side of the JupyterLab extension. It sends nothing until a page shows itself."""

from contextlib import suppress
from typing import Any

from canvasdag.errors import CanvasError
from canvasdag.kernel.frontend.ahead import Loader
from canvasdag.kernel.frontend.batches import Batches
from canvasdag.kernel.frontend.channel import Channel, Json, Stamp, stamp_of
from canvasdag.kernel.frontend.edits import Edits
from canvasdag.kernel.frontend.publisher import Publisher
from canvasdag.kernel.notebook import Notebook


class Frontend:
    def __init__(self, notebook: Notebook) -> None:
        self._notebook, self._canvas = notebook, notebook.canvas
        self._kernel = kernel = notebook.host.kernel
        if kernel is None:
            return
        shell, undo = notebook.shell, notebook.undo
        self._channel = Channel(kernel, self._obey, undo)
        self._publisher = Publisher(notebook, self._channel.send)
        self._batches, self._edits = Batches(notebook), Edits(notebook)
        self._loader = Loader(notebook)
        self._channel.overhear(self._arrived)
        for event, handler in (
            ("pre_execute", self._before_request),
            ("pre_run_cell", self._before_cell),
            ("post_run_cell", self._after_cell),
        ):
            shell.events.register(event, handler)
            undo.callback(shell.events.unregister, event, handler)
        if stamp := stamp_of(kernel.get_parent()):  # the request that loads canvasdag
            self._arrived(stamp)

    def _arrived(self, stamp: Stamp) -> None:
        self._publisher.watch(stamp)
        self._batches.learn(stamp)

    def _before_request(self) -> None:
        request = self._kernel.get_parent()
        if request.get("msg_type") == "execute_request" and not request["content"].get("silent"):
            self._batches.begin(request["msg_id"], stamp_of(request))

    def _before_cell(self, info: Any) -> None:
        self._publisher.remember(info.cell_id, info.raw_cell)

    def _after_cell(self, result: Any) -> None:
        self._batches.end(failed=result is None or not result.success)
        self._publisher.confirm()

    def _obey(self, message: Json) -> None:
        """Runs between cells, in the order in which the page sent cells and messages."""
        match message:
            case {"type": "cells", "removed": removed, "strays": strays}:
                for cell_id, source in strays:
                    self._publisher.remember(cell_id, source)
                self._edits.apply(removed, strays)
                self._publisher.confirm()
            case {"type": "outputs", "nodes": names}:
                self._channel.send({"type": "outputs", "outputs": self._edits.outputs(names)})
            case {"type": "cursor", "source": source}:
                self._loader.load_inputs(source)
            case {"type": "refresh"} if self._canvas.board.nodes:
                self._canvas.check()
                if outdated := self._canvas.outdated():
                    with suppress(CanvasError):
                        self._canvas.start(*outdated)
            case {"type": "cancel"} if self._canvas.board.nodes:
                self._canvas.cancel()
