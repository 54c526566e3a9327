"""The panel that shows what a refresh would run, and then starts it."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from ipywidgets import HTML, Checkbox, HBox, VBox

from canvasdag.errors import CanvasError, counted, duration
from canvasdag.widget.controls import button, classed, on_change, reveal
from canvasdag.widget.markup import tag

if TYPE_CHECKING:
    from canvasdag.engine.canvas import Canvas

Request = tuple[Sequence[str], bool, bool]


class Launcher:
    def __init__(self, canvas: "Canvas", changed: Callable[[], None]) -> None:
        self._canvas, self._changed = canvas, changed
        self._targets: Callable[[], Sequence[str]] | None = None
        self._shown: Request | None = None
        self._summary, self._steps = classed(HTML(), "grow"), HTML()
        self._force = Checkbox(False, description="Force", indent=False)
        self._below = Checkbox(True, description="With descendants", indent=False)
        self._run = button("Run", "Start this refresh in the background", self._start, "primary")
        for option in (self._force, self._below):
            on_change(option, self._outdate)
        close = button("Close", "Run nothing", self.close)
        row = classed(HBox([self._summary, self._force, self._below, self._run, close]), "row")
        self.box = classed(VBox([row, self._steps]), "panel", "plan")
        reveal(self.box, False)

    def open(self, targets: Callable[[], Sequence[str]]) -> None:
        self._targets = targets
        self._force.value, self._below.value = False, True
        self._outdate()

    def close(self) -> None:
        self._targets = None
        self._outdate()

    def update(self) -> None:
        """Ask the engine for the plan, which may take a while."""
        if (targets := self._targets) is None:
            reveal(self.box, False)
            return
        names, force, only = request = targets(), self._force.value, not self._below.value
        try:
            steps = self._canvas.plan(*names, force=force, only=only) if names else []
            summary = f"{counted(len(steps), 'node')} to run" if steps else "Nothing needs to run"
        except CanvasError as error:
            names, steps, summary = (), [], str(error)
        rows = [
            tag(
                "tr",
                tag("td.name", step.name),
                tag("td", "runs" if step.certain else "may run"),
                tag("td.track", step.reason),
                tag("td.muted", "" if step.duration is None else f"last {duration(step.duration)}"),
            )
            for step in steps
        ]
        self._summary.value = tag("b", summary)
        self._steps.value = tag("div.scroll", tag("table.list", *rows))
        self._shown = request
        self._run.disabled = not names
        reveal(self.box, True)

    def _outdate(self) -> None:
        self._shown = None
        self._run.disabled = True
        self._changed()

    def _start(self) -> None:
        if self._shown is not None:
            names, force, only = self._shown
            self.close()
            if names:
                self._canvas.start(*names, force=force, only=only)
