"""Tells pages the state of every node: all of it when asked, and otherwise what changed."""

import time
from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache

from canvasdag.engine.events import Event, GraphChanged, NodeChanged, NodeView, State
from canvasdag.engine.explain import headline
from canvasdag.kernel.arguments import NODE
from canvasdag.kernel.frontend.channel import Json, Stamp
from canvasdag.kernel.frontend.sources import declared_by
from canvasdag.kernel.frontend.upright import upright
from canvasdag.kernel.notebook import Notebook
from canvasdag.widget import look
from canvasdag.widget.layout import CARD_HEIGHT, CARD_WIDTH, lay_out
from canvasdag.widget.mirror import Mirror, Views
from canvasdag.widget.painter import Painter
from canvasdag.widget.picture import picture

# In seconds.
_GATHER, _FRAME, _LONGEST_REST, _POLL = 0.005, 0.03, 0.5, 1.0
_RATE_WINDOW = 3.5  # after this, a server that dropped messages passes them again
_POLL_SHARE = 0.02


class Publisher:
    """Messages are numbered, so a page that misses one knows to ask for everything."""

    def __init__(self, notebook: Notebook, send: Callable[[Json], None]) -> None:
        self._notebook, self._canvas, self._send = notebook, notebook.canvas, send
        self._greetings: dict[str, int] = {}
        self._drawing: set[str] = set()
        self._sources: dict[str, dict[str, None]] = {}
        """For each cell, the node declarations that were written in it, oldest first."""
        self._mirror = Mirror(self._canvas)
        self._painter, self._poller = Painter("canvasdag-panel"), Painter("canvasdag-panel")
        self._records: dict[str, Json] = {}
        self._parents: dict[str, tuple[str, ...]] | None = None
        self._layout = lay_out({})
        self._serial, self._whole_due, self._next_frame = 0, True, 0.0
        notebook.undo.callback(self._close)
        notebook.undo.callback(self._canvas.subscribe(self._note))

    def watch(self, stamp: Stamp) -> None:
        """A page has sent a cell, or a greeting. Any thread may call it."""
        for cell_id, source in stamp.batch:
            self.remember(cell_id, source)
        is_new = stamp.page not in self._greetings
        latest = self._greetings.setdefault(stamp.page, -1)
        greets = stamp.drawing is not None and stamp.number > latest
        if greets:
            self._greetings[stamp.page] = stamp.number
            (self._drawing.add if stamp.drawing else self._drawing.discard)(stamp.page)
            self._poller.ask(self._poll)
        if greets or is_new:
            self._whole_due = True
            self._painter.ask(self._publish)

    def remember(self, cell_id: str | None, source: str) -> None:
        if cell_id is not None and NODE.prog in source:
            known = self._sources.get(cell_id, {})
            self._sources[cell_id] = {**{old: None for old in known if old != source}, source: None}

    def confirm(self) -> None:
        """Something may have changed that no event tells of, or a message may have been lost."""
        if self._greetings:
            self._painter.ask(self._publish, max(_GATHER, self._next_frame - time.monotonic()))

    def _note(self, event: Event) -> None:
        if isinstance(event, NodeChanged | GraphChanged):
            self._mirror.note(event)
            self.confirm()

    def _publish(self) -> None:
        began = time.monotonic()
        whole, self._whole_due = self._whole_due, False
        views, before = self._mirror.read(), {} if whole else self._records
        self._records = records = {name: self._record(view) for name, view in views.items()}
        changed = [name for name in records if records[name] != before.get(name)]
        removed = [name for name in before if name not in records]
        drawn = self._draw(views, changed, whole) if self._drawing else {}
        if whole or changed or removed or drawn:
            self._serial += 1
            news = {"nodes": [records[name] for name in changed], "removed": removed, **drawn}
            self._send(
                {"type": "state", "serial": self._serial, **news, **(_look() if whole else {})}
            )
        # This shares the interpreter with the nodes, so it rests for longer than it works.
        now = time.monotonic()
        self._next_frame = now + max(_FRAME, min(3 * (now - began), _LONGEST_REST))
        self._painter.ask(self._repeat_serial, _RATE_WINDOW, postpone=True)

    def _repeat_serial(self) -> None:
        self._send({"type": "serial", "serial": self._serial})

    def _record(self, view: NodeView) -> Json:
        cell = self._notebook.homes.get(view.name)
        return {**_facts(view), "cell": cell, "source": self._source_of(view.name, cell)}

    def _source_of(self, name: str, cell: str | None) -> str | None:
        """The text that declared a node. A run of its cell that was refused did not."""
        node = self._canvas.board.nodes.get(name)
        sources = reversed(self._sources.get(cell or "", {}))
        return next((s for s in sources if node and declared_by(s) == node.declaration), None)

    def _draw(self, views: Views, changed: list[str], whole: bool) -> Json:
        parents = {name: view.parents for name, view in views.items()}
        if reshaped := parents != self._parents:
            self._parents, self._layout = parents, upright(lay_out(parents))
        if whole or reshaped:
            return {"picture": picture(views.values(), layout=self._layout)}
        if not changed:
            return {}
        cards = [views[name] for name in changed]
        return {"cards": picture(cards, layout=replace(self._layout, routes={}))}

    def _poll(self) -> float | None:
        """While a graph is shown, a file that changes turns its readers pending."""
        if not self._drawing:
            return None
        began = time.monotonic()
        if self._canvas.board.nodes:
            self._canvas.check(variables=False)
        return max(_POLL, (time.monotonic() - began) / _POLL_SHARE)

    def _close(self) -> None:
        self._poller.stop()
        self._painter.stop()
        if self._greetings:
            self._painter.run(lambda: self._send({"type": "closed"}))


@lru_cache(maxsize=4096)
def _facts(view: NodeView) -> Json:
    return {
        "name": view.name,
        "title": look.title(view),
        "description": view.description,
        "state": view.state.value,
        "reused": view.reused,
        "headline": headline(view),
        "caption": look.caption(view),
        "summary": view.summary,
        "finished": view.finished_at,
    }


def _look() -> Json:
    states = {
        state.value: {**look.COLOURS[state]._asdict(), "mark": look.state_mark(state)}
        for state in State
    }
    return {"look": {"states": states, "card": [CARD_WIDTH, CARD_HEIGHT]}}
