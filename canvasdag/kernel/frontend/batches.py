"""Turns the stamps on a page's requests into the kernel's queue.

A page numbers the cells that it sends. The queue is always worked out from the request that runs
now, as the unbroken run of numbers after it, so requests that were dropped never count.
"""

import threading
from itertools import count, takewhile

from canvasdag.kernel.frontend.channel import Stamp
from canvasdag.kernel.frontend.sources import declared_by
from canvasdag.kernel.notebook import Notebook
from canvasdag.widget.painter import Painter

Cell = tuple[str, str]


class Batches:
    def __init__(self, notebook: Notebook) -> None:
        self._notebook, self._board = notebook, notebook.canvas.board
        self._lock = threading.Lock()
        """Guards `_sent` alone: the thread that receives messages must not wait for the engine."""
        self._sent: dict[str, dict[int, Cell]] = {}
        self._request = ""
        self._current: Stamp | None = None
        self._running = False
        self._announced: int | None = None
        """The number of the last cell that the queue was told of."""
        self._worker = Painter("canvasdag-queue")
        notebook.undo.callback(self._worker.stop)

    def learn(self, stamp: Stamp) -> None:
        if not stamp.batch:
            return
        with self._lock:
            cells = self._sent.setdefault(stamp.page, {})
            is_news = stamp.number not in cells
            cells.update(enumerate(stamp.batch, stamp.number))
        if is_news and self._running:
            self._worker.ask(self._hold_old_code)

    def begin(self, request: str, stamp: Stamp | None) -> None:
        """A request starts. Cells that it runs itself, as %%capture does, start it again."""
        if request == self._request:
            return
        with self._board.lock:
            last, self._request, self._current = self._current, request, stamp
            self._running = stamp is not None
            if not (last and stamp and (stamp.page, stamp.number) == (last.page, last.number + 1)):
                self._withdraw()
            if stamp is None or not (cells := self._from(stamp)):
                return
            end = stamp.number + len(cells) - 1
            # With no node in sight the queue would only open the cache before its settings.
            if end != self._announced and (self._board.nodes or declared_by(cells[0][1])):
                self._notebook.queue.announce(cells)
                self._announced = end

    def end(self, *, failed: bool) -> None:
        with self._board.lock:
            self._running = False
            if failed:
                self._withdraw()

    def _withdraw(self) -> None:
        if self._announced is not None:
            self._announced = None
            self._notebook.queue.announce([])

    def _from(self, stamp: Stamp) -> list[Cell]:
        with self._lock:
            known = self._sent.get(stamp.page, {})
            self._sent[stamp.page] = cells = {n: c for n, c in known.items() if n >= stamp.number}
            return [cells[n] for n in takewhile(cells.__contains__, count(stamp.number))]

    def _hold_old_code(self) -> None:
        """Cells were queued behind the one that runs, which must not set off their old code."""
        if not self._board.nodes:
            return
        engine, nodes = self._notebook.canvas.engine, self._board.nodes
        with engine.changing():
            if not (self._running and self._current and self._announced is not None):
                return
            now, *later = (declared_by(source) for _, source in self._from(self._current))
            first = {each.name: each for each in reversed([now, *later]) if each}
            engine.scheduler.postpone(
                [
                    name
                    for name, new in first.items()
                    if new is not now and name in nodes and nodes[name].declaration != new
                ]
            )
