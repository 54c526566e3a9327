"""Refreshes the nodes that read an ipywidget when its value changes."""

from collections.abc import Callable
from typing import Any
from weakref import WeakSet

from canvasdag.engine.canvas import Canvas
from canvasdag.engine.engine import is_inside_node


class Controls:
    def __init__(self, canvas: Canvas, is_in_cell: Callable[[], bool]) -> None:
        self._canvas, self._is_in_cell = canvas, is_in_cell
        self._widgets: WeakSet[Any] = WeakSet()
        self._names: set[str] = set()

    def follow(self, name: str, widget: Any) -> None:
        """A node reads this widget through the variable `name`."""
        self._names.add(name)
        if widget not in self._widgets and widget.has_trait("value"):
            self._widgets.add(widget)
            widget.observe(self._changed, names="value")

    def close(self) -> None:
        for widget in self._widgets:
            widget.unobserve(self._changed, names="value")

    def _changed(self, change: object) -> None:
        if is_inside_node() or self._is_in_cell():
            return  # the end of the cell looks for changes anyway
        engine = self._canvas.engine
        with engine.changing():
            # This supersedes a run on an older value, and the kernel stays free for the next.
            engine.sweep((), self._names)
            if self._canvas.mode == "auto":
                engine.propagate()
