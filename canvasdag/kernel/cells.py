"""Keeps each node's cell showing its current outputs and status.

A front end can replace a display by its id, but cannot add one to a cell that has finished. So
every output of a node, prints included, is a display with an id, and when a later run has more
outputs than its cell has displays, the rest share the last one, with the status line.
"""

import contextvars
import sys
import threading
import time
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from html import escape
from itertools import count
from typing import Any

from canvasdag.engine.board import Board
from canvasdag.engine.engine import Engine
from canvasdag.engine.events import Event, GraphChanged, NodeChanged, OutputChanged, State
from canvasdag.engine.explain import volatility
from canvasdag.engine.node import Node
from canvasdag.engine.outputs import STDERR, current_log
from canvasdag.kernel import wording
from canvasdag.store import Output

_TICK = 0.1
_LIVE_TEXT = 20_000
_SPARE_DISPLAYS = 2
_ABOUT_A_NODE = (NodeChanged, OutputChanged, GraphChanged)
_BLANK: Output = {"data": {}, "metadata": {}}
_PICTURES = ("image/png", "image/jpeg")
_is_own_display = contextvars.ContextVar("canvasdag_own_display", default=False)
_session, _numbers = uuid.uuid4().hex[:12], count()


@dataclass
class _Cell:
    node: Node
    ids: list[str] = field(default_factory=list)
    shown: list[Output] = field(default_factory=list)
    running: bool = True
    """The cell is executing, so displays can still be added."""
    raised: bool = False


class Cells:
    def __init__(self, engine: Callable[[], Engine], publisher: Any) -> None:
        self._engine, self._publisher = engine, publisher
        self._cells: dict[str, _Cell] = {}
        self._vacated: list[_Cell] = []
        self._dirty: set[str] = set()
        self._lock = threading.RLock()
        self._wanted = threading.Event()
        self._painter: threading.Thread | None = None
        self._context = contextvars.copy_context()
        self._closed = False
        self._is_heard = self._updates_between = True
        self._can_update = hasattr(publisher, "session")  # a terminal cannot

    def on_event(self, event: Event) -> None:
        if isinstance(event, _ABOUT_A_NODE) and event.name in self._cells:
            self._dirty.add(event.name)
            if not self._wanted.is_set():
                self._wanted.set()

    @contextmanager
    def showing(self, node: Node) -> Iterator[None]:
        """The current cell is this node's. Its outputs stream in, and are final at the end."""
        with self._lock:
            self._cells[node.name] = cell = _Cell(node)
            if self._painter is None:
                self._painter = threading.Thread(target=self._paint_forever, daemon=True)
                self._painter.start()
            self._dirty.add(node.name)
            self._wanted.set()
        try:
            yield
        finally:
            self._finish(cell)

    def vacate(self, name: str) -> None:
        """The node has moved to another cell. It takes no lock, so the engine's may be held."""
        if old := self._cells.pop(name, None):
            self._vacated.append(old)

    def outputs_of(self, node: Node) -> list[Output]:
        """What the node's cell should show now."""
        return self._contents(_Cell(node), raising=False)

    def show(self, output: Output) -> None:
        """Add a display to the current cell."""
        self._publish(output, None, update=False)

    def begin(self, *, updates_between: bool) -> None:
        """A cell starts. Tools such as nbclient hear only messages that belong to that cell."""
        with self._lock:
            self._context = contextvars.copy_context()
            self._is_heard, self._updates_between = True, updates_between

    def end(self) -> None:
        with self._lock:
            self.flush()
            self._is_heard = self._updates_between

    def flush(self) -> None:
        with self._lock:
            while self._vacated:
                old = self._vacated.pop()
                self._fill(
                    old, [wording.note(f"○ {old.node.name} is now declared in another cell")]
                )
            while self._dirty:
                name = self._dirty.pop()
                if cell := self._cells.get(name):
                    self._paint(cell)

    def close(self) -> None:
        self._closed = True
        self._wanted.set()

    def _paint_forever(self) -> None:
        while self._wanted.wait() and not self._closed:
            time.sleep(_TICK)  # a quick node is drawn once, by its own cell
            self._wanted.clear()
            with self._lock:
                if self._is_heard:
                    self._context.copy().run(self.flush)

    def _finish(self, cell: _Cell) -> None:
        with self._lock:
            cell.running = False
            self._dirty.discard(cell.node.name)
            if cell.ids:
                self._publisher.clear_output(wait=True)
            cell.shown = self._contents(cell, raising=True)
            if cell.node.state is not State.SUCCESS and self._can_update:
                cell.shown[-1:-1] = [_BLANK] * _SPARE_DISPLAYS  # for when it runs
            cell.raised = cell.node.state is State.ERROR
            cell.ids = [_new_id() for _ in cell.shown]
            for output, display_id in zip(cell.shown, cell.ids, strict=True):
                self._publish(output, display_id, update=False)

    def _paint(self, cell: _Cell) -> None:
        if self._engine().board.nodes.get(cell.node.name) is not cell.node:
            self._fill(cell, [wording.note(f"○ {cell.node.name} was removed")])
            self._cells.pop(cell.node.name, None)
            return
        if cell.running and not self._can_update:
            return
        outputs = self._contents(cell, raising=cell.running)
        while cell.running and len(cell.ids) < len(outputs):
            # Born empty: tools that ignore updates then see only what `_finish` shows.
            cell.ids.append(_new_id())
            cell.shown.append(_BLANK)
            self._publish(_BLANK, cell.ids[-1], update=False)
        self._fill(cell, outputs)

    def _contents(self, cell: _Cell, *, raising: bool) -> list[Output]:
        board, node = self._engine().board, cell.node
        with board.lock:
            view, result, log = board.view(node), node.result, node.log
            remarks = [volatility(node), *_ages(board, node)] if view.state is State.SUCCESS else []
        if view.state is State.SUCCESS and result is not None:
            outputs = list(result.trace.outputs)
        else:
            outputs = log.outputs() if log and view.state is not State.PENDING else []
        if view.state is State.STREAMING:
            outputs = [_latest_lines(output) for output in outputs]
        if view.traceback and not raising:
            outputs.append(wording.error(view.traceback))
        if cell.raised:
            remarks.append("the error below is from an earlier run")
        return [*outputs, wording.status_line(view, remarks)]

    def _fill(self, cell: _Cell, outputs: list[Output]) -> None:
        if not cell.ids:
            return
        own = outputs[: min(len(cell.ids), len(outputs)) - 1]
        wanted = [*own, *[_BLANK] * (len(cell.ids) - 1 - len(own)), _merge(outputs[len(own) :])]
        for position, output in enumerate(wanted):
            if output != cell.shown[position]:
                cell.shown[position] = output
                self._publish(cell.shown[position], cell.ids[position], update=True)

    def _publish(self, output: Output, display_id: str | None, *, update: bool) -> None:
        if update and not self._can_update:
            return
        token, own = current_log.set(None), _is_own_display.set(True)
        try:
            self._publisher.publish(
                output["data"],
                output["metadata"],
                transient={"display_id": display_id} if display_id else {},
                update=update,
            )
        finally:
            current_log.reset(token)
            _is_own_display.reset(own)

    def skip_idle_flushes(self, undo: ExitStack) -> None:
        """ipykernel waits twice for its IO thread before a display, even with nothing printed."""
        flush = self._publisher._flush_streams

        def flush_if_due() -> None:
            pending = (getattr(s, "_flush_pending", True) for s in (sys.stdout, sys.stderr))
            if not _is_own_display.get() or any(pending):
                flush()

        self._publisher._flush_streams = flush_if_due
        undo.callback(vars(self._publisher).pop, "_flush_streams", None)


def _ages(board: Board, node: Node) -> list[str]:
    """When each volatile parent gave the result that the node used."""
    results = ((name, board.nodes[name].result) for name in board.dag.parents[node.name])
    return [
        f"uses `{name}` {wording.moment(result.trace.finished_at)}"
        for name, result in results
        if result and result.trace.volatile
    ]


def _latest_lines(output: Output) -> Output:
    """Each update sends a display whole, so a chatty node shows only its tail until it ends."""
    data = output["data"]
    if not data.keys() <= {"text/plain", STDERR} or len(data.get("text/plain", "")) <= _LIVE_TEXT:
        return output
    return output | {"data": {mime: f"…{text[-_LIVE_TEXT:]}" for mime, text in data.items()}}


def _new_id() -> str:
    return f"canvasdag-{_session}-{next(_numbers)}"


def _merge(outputs: Sequence[Output]) -> Output:
    if len(outputs) == 1:
        return outputs[0]
    text = "\n".join(output["data"].get("text/plain", "") for output in outputs)
    html = "".join(_as_html(output["data"]) for output in outputs)
    return {"data": {"text/plain": text, "text/html": html}, "metadata": {}}


def _as_html(data: dict[str, str]) -> str:
    if "text/html" in data:
        return f"<div>{data['text/html']}</div>"
    for mime in _PICTURES:
        if mime in data:
            return f'<div><img src="data:{mime};base64,{escape(data[mime])}"></div>'
    if "image/svg+xml" in data:
        return f"<div>{data['image/svg+xml']}</div>"
    text = data.get("text/markdown") or data.get("text/plain", "")
    return f'<pre style="margin:0.3em 0;padding:0">{escape(text)}</pre>'
