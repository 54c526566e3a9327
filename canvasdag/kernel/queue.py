"""Cells that a front end has queued, so that consecutive node cells start together."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from itertools import takewhile

from IPython.core.error import UsageError

from canvasdag.engine.canvas import Canvas
from canvasdag.engine.events import Event, NodeChanged, State
from canvasdag.engine.node import Node
from canvasdag.engine.refresh import Refresh
from canvasdag.errors import CanvasError
from canvasdag.graph import Declaration
from canvasdag.kernel.arguments import declaration_in


@dataclass(frozen=True)
class _Queued:
    id: str
    source: str
    declaration: Declaration | None


class RunQueue:
    def __init__(self, canvas: Canvas, declare: Callable[[Declaration, str], Node]) -> None:
        """`declare` declares a node as the cell with that id would."""
        self._canvas, self._declare = canvas, declare
        self._cells: list[_Queued] = []
        self._passed: set[str] = set()
        self._in_step = False
        self._ahead: dict[Node, Declaration] = {}
        self._batches: list[Refresh] = []

    def announce(self, cells: Sequence[tuple[str, str]]) -> None:
        """The id and source of each cell that is queued, in order. Any thread may call it.

        Cells that have already run may lead the list. An empty list withdraws the queue.
        """
        queued = [
            _Queued(id_, source, _declaration(source)) for id_, source in cells if source.strip()
        ]
        with self._canvas.board.lock:
            self._cells, self._passed = queued, set()
            self._in_step = False
            if not queued:
                self.abort()

    def enter(self, cell_id: str | None, source: str) -> None:
        """A cell starts. With no id, as under nbclient, it is known by its source."""
        if not self._cells:
            return
        with self._canvas.engine.changing():
            matches = (
                index
                for index, cell in enumerate(self._cells)
                if cell.source == source and cell_id in (None, cell.id)
            )
            index = next(matches, None)
            if index is None and self._in_step:
                self.abort()  # the front end dropped its queue without a word
            elif index is not None:
                self._in_step = True
                self._passed |= _names(self._cells[: index + 1])
                del self._cells[: index + 1]
            # A queued node waits for its own cell, which may bring new code or follow a plain one.
            names, started = self.upcoming(), {node.name for node in self._ahead}
            scheduler = self._canvas.engine.scheduler
            scheduler.postponed = (names - started) | (scheduler.postponed & started & names)

    def claim(self, declaration: Declaration) -> bool:
        """Whether this very declaration has already been started for its cell."""
        node = self._canvas.board.nodes.get(declaration.name)
        if node is None or self._ahead.pop(node, None) != declaration:
            return False
        return node.state is not State.PENDING or node in self._canvas.engine.scheduler.agenda.tasks

    def upcoming(self) -> set[str]:
        """The nodes whose first cell in the queue is still to come."""
        return _names(self._cells) - self._passed

    def release(self, needed: Collection[Node]) -> None:
        """The current cell reads these nodes. Only new code in the queue holds one back."""
        scheduler, board = self._canvas.engine.scheduler, self._canvas.board
        if not scheduler.postponed:
            return
        names = {node.name for node in needed}
        coming = {c.declaration.name: c.declaration for c in self._cells[::-1] if c.declaration}
        for name in scheduler.postponed & (names | board.dag.ancestors(names)):
            if coming.get(name) == board.nodes[name].declaration:
                scheduler.postponed.discard(name)

    def start_ahead(self, current: Node) -> None:
        """Start the node cells that directly follow the current one, and it with them."""
        if self._ahead or not self._in_step:
            return
        engine, batch = self._canvas.engine, [current]
        for cell in takewhile(lambda cell: cell.declaration, self._cells):
            if cell.declaration is None or self._disturbs(cell, batch):
                break
            try:
                node = self._declare(cell.declaration, cell.id)
            except CanvasError:
                break  # its own cell will say so
            engine.scheduler.postponed.discard(node.name)
            self._ahead[node] = cell.declaration
            batch.append(node)
        if len(batch) > 1:
            engine.sweep(batch)
            for node in batch[1:]:
                engine.ask_for_cell(node)
            self._batches = [each for each in self._batches if not each.done]
            self._batches.append(engine.scheduler.request(batch))

    def on_event(self, event: Event) -> None:
        """After a failure, nothing that comes later in the notebook starts."""
        if self._ahead and isinstance(event, NodeChanged) and event.state is State.ERROR:
            order = [node.name for node in self._ahead]
            later = order[order.index(event.name) + 1 :] if event.name in order else order
            self._canvas.engine.scheduler.postpone(later)

    def abort(self) -> None:
        """The queue will not be run: an error or an interrupt has stopped it."""
        if not self._canvas.board.nodes:
            self._cells, self._in_step = [], False
            return
        engine = self._canvas.engine
        with engine.changing():
            for batch in self._batches:
                batch.cancel()
            for node in self._ahead:
                node.asked = False
            for name in engine.scheduler.postponed & engine.board.unsettled:
                if (node := engine.board.nodes[name]).state is State.PENDING:
                    engine.board.set_state(node, State.PENDING, "the run stopped before its cell")
            engine.scheduler.postponed = set()
            self._cells, self._in_step, self._ahead, self._batches = [], False, {}, []

    def _disturbs(self, cell: _Queued, batch: list[Node]) -> bool:
        """Whether declaring this cell early would change what an earlier one does."""
        board = self._canvas.board
        names = cell.declaration.names if cell.declaration else ()
        concerned = {node for name in names for node in board.readers_of(name)}
        concerned.update(board.owners[name] for name in names if name in board.owners)
        return not concerned.isdisjoint(batch) or any(
            name in board.host.namespace and name not in board.owners for name in names
        )


def _names(cells: list[_Queued]) -> set[str]:
    return {cell.declaration.name for cell in cells if cell.declaration}


def _declaration(source: str) -> Declaration | None:
    try:
        return declaration_in(source)
    except UsageError:
        return None
