"""The widget that `%canvas_graph` shows."""

import time
from importlib.resources import files
from typing import TYPE_CHECKING, Any

from IPython.display import display
from ipywidgets import HTML, VBox

from canvasdag.engine.events import Closed, Event, NodeView, OutputChanged
from canvasdag.errors import counted
from canvasdag.widget.controls import classed, on_change, parts, resend, reveal
from canvasdag.widget.details import details
from canvasdag.widget.drawing import Drawing
from canvasdag.widget.launcher import Launcher
from canvasdag.widget.markup import clipped, tag
from canvasdag.widget.mirror import Mirror, Views, family
from canvasdag.widget.painter import Painter
from canvasdag.widget.picture import picture
from canvasdag.widget.presence import TEXT, Presence
from canvasdag.widget.progress import Progress
from canvasdag.widget.timeline import timeline
from canvasdag.widget.toolbar import Toolbar

if TYPE_CHECKING:
    from canvasdag.engine.canvas import Canvas

# In seconds.
_GATHER, _FRAME, _TICK, _QUIET, _POLL = 0.005, 0.03, 0.25, 0.5, 1.0
_RATE_WINDOW = 3.5  # after this, a server that dropped messages passes them again
_PICTURE_DELAY_PER_NODE = 0.002
_POLL_SHARE = 0.02


class CanvasView:
    """A live graph of a canvas, or of one node with its ancestors and descendants.

    Events and clicks only note what changed. One thread draws, and another asks the engine the
    questions that may be slow.
    """

    def __init__(self, canvas: "Canvas", focus: str | None = None) -> None:
        self._canvas = canvas
        self._focus = [] if focus is None else [canvas.view(focus).name]
        self._selected: list[str] = []
        self._described: list[NodeView] = []
        self._next_frame = 0.0
        self._closed = False
        self._painter, self._asker = Painter(), Painter()
        self._mirror, self._progress = Mirror(canvas), Progress(canvas.last_report)
        self._presence = Presence(self.close, self._update_picture)
        self._drawing = Drawing(self._select)
        self._launcher = Launcher(canvas, lambda: self._asker.ask(self._update_panels))
        self._toolbar = bar = Toolbar(
            fit=lambda: self._painter.ask(self._drawing.fit),
            refresh_selected=lambda: self._launcher.open(lambda: self._selected),
            refresh_outdated=lambda: self._launcher.open(canvas.outdated),
            cancel=canvas.cancel,
        )
        bar.focus.value = bool(self._focus)
        on_change(bar.focus, self._toggle_focus)
        on_change(bar.timeline, lambda: self._asker.ask(self._update_panels))
        on_change(bar.search, lambda: self._painter.ask(self._search, _GATHER))
        bar.search.on_msg(lambda *_: self._select(bar.matches(self._visible()) or []))  # Enter
        self._details = classed(HTML(), "panel", "details")
        self._timeline = classed(HTML(), "panel", "timeline")
        css = files(__package__).joinpath("view.css").read_text("utf-8")
        sheet = classed(HTML(f"<style>{css}</style>"), "sheet")
        panels = [self._launcher.box, self._details, self._timeline]
        self.widget = VBox([sheet, bar.top, self._drawing.box, bar.bottom, *panels], _view_count=0)
        classed(self.widget, "view").observe(self._views_changed, "_view_count")

        self._unsubscribe = canvas.subscribe(self._note)
        self._painter.run(self._paint)
        self._asker.run(self._update_panels)
        self._painter.ask(self._drawing.settle, _TICK)
        self._asker.ask(self._poll, _POLL)

    def __repr__(self) -> str:
        return TEXT

    def _ipython_display_(self) -> None:
        if not self._closed:
            display({**self.widget._repr_mimebundle_(), "text/plain": TEXT}, raw=True)
        self._painter.run(lambda: self._presence.display(self._picture()))

    def close(self) -> None:
        """Stop following the canvas. The picture takes the widget's place."""
        if not self._closed:
            self._closed = True
            self._unsubscribe()
            self._presence.leave()
            self._asker.stop()
            self._painter.stop(self._dispose)

    def _dispose(self) -> None:
        self._drawing.close()
        for part in parts(self.widget):
            part.close()

    def _note(self, event: Event) -> None:
        if isinstance(event, Closed):
            self.close()
        elif not isinstance(event, OutputChanged):
            self._mirror.note(event)
            self._progress.note(event)
            self._repaint()

    def _repaint(self) -> None:
        if self._presence.awake:
            self._painter.ask(self._paint, max(_GATHER, self._next_frame - time.monotonic()))

    def _views_changed(self, change: Any) -> None:
        """An output that is cleared may come back, as when its cell is moved, so it only sleeps."""
        self._presence.seen, self._presence.awake = True, change.new > 0
        if change.new > change.old:
            self._repaint()
            self._painter.ask(self._drawing.fit if change.old else self._drawing.settle, _FRAME)
            self._asker.ask(self._poll)

    def _select(self, names: list[str]) -> None:
        self._selected = names
        self._repaint()

    def _toggle_focus(self) -> None:
        self._focus = self._selected if self._toolbar.focus.value else []
        self._painter.ask(self._refocus)

    def _refocus(self) -> None:
        self._drawing.follow(True)
        self._paint()

    def _search(self) -> None:
        self._selected = []
        self._paint()
        if (found := self._toolbar.matches(self._visible())) != []:
            self._drawing.fit(found or ())

    def _visible(self) -> Views:
        views = self._mirror.views
        if focus := [name for name in self._focus if name in views]:
            kept = family(views, focus)
            return {name: view for name, view in views.items() if name in kept}
        return views

    def _paint(self) -> None:
        began = time.monotonic()
        everything, views = self._mirror.read(), self._visible()
        selected = [name for name in self._selected if name in views]
        found = self._toolbar.matches(views)
        pause = self._drawing.show(views, selected, family(views, selected) if selected else found)
        self._toolbar.show(everything, selected, found)
        if self._tick() is not None:
            self._painter.ask(self._tick, _TICK)
        # Drawing shares the interpreter with the nodes, so it rests for longer than it works.
        now = time.monotonic()
        self._next_frame = now + max(_FRAME, pause, min(3 * (now - began), _QUIET))
        self._painter.ask(
            self._paint_picture, _QUIET + len(views) * _PICTURE_DELAY_PER_NODE, postpone=True
        )
        self._painter.ask(self._repeat, _RATE_WINDOW, postpone=True)
        self._asker.ask(self._update_panels, _FRAME)

    def _tick(self) -> float | None:
        views = self._mirror.views
        reading = self._progress.read(views, self._canvas.max_workers)
        lasting = reading if reading and reading.elapsed >= _TICK else None
        self._toolbar.show_progress(lasting, empty=not views)
        return _TICK if reading and self._presence.awake else None

    def _repeat(self) -> float | None:
        if not self._drawing.repeat():
            return _TICK
        for part in self.widget.children[1:]:  # all but the CSS, which never changes
            resend(part)
        return None

    def _picture(self) -> str:
        return picture(self._drawing.views.values(), timings=False, layout=self._drawing.layout)

    def _paint_picture(self) -> None:
        self._presence.update(self._picture())

    def _update_picture(self) -> None:
        if self._presence.awake and self._mirror.behind:
            self._painter.run(self._paint)
        self._painter.run(self._paint_picture)

    def _update_panels(self) -> None:
        views = self._mirror.views
        chosen = [views[name] for name in self._selected if name in views]
        if chosen != self._described:
            self._described = chosen
            self._details.value = self._describe(chosen)
        reveal(self._details, chosen)
        if self._toolbar.timeline.value:
            self._timeline.value = timeline(self._progress.last, views)
        reveal(self._timeline, self._toolbar.timeline.value)
        self._launcher.update()

    def _describe(self, chosen: list[NodeView]) -> str:
        if len(chosen) == 1:
            return details(self._canvas, chosen[0])
        names = clipped(", ".join(view.name for view in chosen), 500)
        return tag("div.heading", tag("b", counted(len(chosen), "node")), tag("span.muted", names))

    def _poll(self) -> float | None:
        if not self._presence.awake:
            return None
        began = time.monotonic()
        self._canvas.check(variables=False)
        return max(_POLL, (time.monotonic() - began) / _POLL_SHARE)
