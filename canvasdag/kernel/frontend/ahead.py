"""Loads from the cache what the cell under the cursor reads, so that its run need not."""

from contextlib import suppress

from canvasdag.engine.signals import NeedsNode
from canvasdag.inputs.reach import WORD
from canvasdag.kernel.frontend.sources import declared_by
from canvasdag.kernel.notebook import Notebook
from canvasdag.widget.painter import Painter


class Loader:
    def __init__(self, notebook: Notebook) -> None:
        self._notebook, self._board = notebook, notebook.canvas.board
        self._wanted: list[str] = []
        self._worker = Painter("canvasdag-loader")
        notebook.undo.callback(self._worker.stop)

    def load_inputs(self, source: str) -> None:
        """Start loading, in place of whatever an earlier cell still wanted."""
        board, declaration = self._board, declared_by(source)
        with board.lock:
            words = set(WORD.findall(source))
            if declaration is not None:
                words -= set(declaration.names)
                words.update(board.dag.parents.get(declaration.name, ()))
            self._wanted = sorted(words & board.owners.keys())
        if self._wanted:
            self._worker.ask(self._load_next)

    def _load_next(self) -> float | None:
        wanted, shop = self._wanted, self._notebook.canvas.engine.shop
        if not wanted:
            return None
        name = wanted.pop()
        with suppress(NeedsNode):
            if self._is_stored(name):
                shop.supply.stored(name)
                # Trimming takes variables away, so it waits until no cell runs.
                self._notebook.host.call_soon(shop.memory.trim)
        return 0

    def _is_stored(self, name: str) -> bool:
        """Reading any other value could run its node again."""
        with self._board.lock:
            node = self._board.owners.get(name)
            return node is not None and node.result is not None and node.result.storable
