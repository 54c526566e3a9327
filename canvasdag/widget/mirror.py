"""The canvas as last read, so that a frame reads only the nodes that changed."""

from collections.abc import Collection, Mapping
from typing import TYPE_CHECKING

from canvasdag.engine.events import Event, GraphChanged, NodeChanged, NodeView
from canvasdag.errors import UnknownNodeError

if TYPE_CHECKING:
    from canvasdag.engine.canvas import Canvas

Views = Mapping[str, NodeView]
"""Nodes by name, in dependency order."""


class Mirror:
    def __init__(self, canvas: "Canvas") -> None:
        self.views: Views = {}
        self._canvas = canvas
        self._changed: set[str] = set()
        self._reshaped = True

    def note(self, event: Event) -> None:
        if isinstance(event, NodeChanged):
            self._changed.add(event.name)
        elif isinstance(event, GraphChanged):
            self._reshaped = True

    @property
    def behind(self) -> bool:
        return self._reshaped or bool(self._changed)

    def read(self) -> Views:
        # Each mark is taken before its node is read, so a change in between is not lost.
        changed = [self._changed.pop() for _ in range(len(self._changed))]
        if changed and not self._reshaped:
            try:
                self.views = {**self.views, **{name: self._canvas.view(name) for name in changed}}
            except UnknownNodeError:
                self._reshaped = True
        if self._reshaped:
            self._reshaped = False
            self.views = {view.name: view for view in self._canvas.views()}
        return self.views


def family(views: Views, names: Collection[str]) -> set[str]:
    """These nodes, their ancestors and their descendants."""
    above, below = set(names), set(names)
    for name, view in views.items():
        if not below.isdisjoint(view.parents):
            below.add(name)
    for name in reversed(list(views)):
        if name in above:
            above.update(views[name].parents)
    return above | below
