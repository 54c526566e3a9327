"""A view's place in the notebook: its two outputs, and the closing of views that it replaces."""

from base64 import b64encode
from collections.abc import Callable
from typing import Any

from IPython.core.getipython import get_ipython
from IPython.display import DisplayHandle

from canvasdag.widget.markup import Markup, tag

TEXT = "<canvas graph>"

_MOST_VIEWS = 8
# The widget's output comes first. Where it cannot run, it holds only an error or plain text.
_HIDE_DEAD_WIDGET = Markup(
    "<style>.jp-OutputArea-child:has(+ .jp-OutputArea-child .canvasdag-picture)"
    ":not(:has(.canvasdag-view)) { display: none }</style>"
)
_CAPTION = "A picture of the graph. Run this cell in Jupyter for the live one."

_open: list["Presence"] = []


class Presence:
    """The picture is an output of its own, because a widget that cannot run shows no other type.

    The live widget hides it with CSS.
    """

    def __init__(self, close: Callable[[], None], after_cell: Callable[[], None]) -> None:
        self.seen = False
        """Whether a front end has ever said that it shows the view."""
        self.awake = True
        self._close, self._after_cell = close, after_cell
        self._handle = DisplayHandle()
        self._svg: str | None = None
        self._shell = get_ipython()
        self._hooked = False
        request: Any = getattr(self._shell, "parent_header", {})
        self._cell = request.get("metadata", {}).get("cellId")
        self._run = request.get("header", {}).get("msg_id")
        for old in list(_open):
            if self._cell and old._cell == self._cell and old._run != self._run:
                old._close()
        # A page that is closed or reloaded never says that its views are gone.
        if len(_open) >= _MOST_VIEWS:
            min(_open, key=lambda old: (old.awake, old.seen))._close()
        _open.append(self)

    def display(self, svg: str) -> None:
        self._svg = svg
        self._handle.display(_bundle(svg), raw=True)
        if self._shell is not None and not (self._cell or self._hooked):
            # Tools that run a notebook with no front end listen only while a cell runs.
            self._hooked = True
            self._shell.events.register("post_run_cell", self._cell_ran)

    def update(self, svg: str) -> None:
        if self._svg not in (None, svg):
            self._svg = svg
            self._handle.update(_bundle(svg), raw=True)

    def leave(self) -> None:
        _open.remove(self)
        if self._shell is not None and self._hooked:
            self._shell.events.unregister("post_run_cell", self._cell_ran)

    def _cell_ran(self, _: object) -> None:
        self._after_cell()


def _bundle(svg: str) -> dict[str, str]:
    # An image, unlike inline SVG, is also shown in a notebook that is not trusted.
    source = f"data:image/svg+xml;base64,{b64encode(svg.encode()).decode()}"
    image = Markup(f'<img alt="The graph of nodes" style="max-width:100%" src="{source}">')
    html = tag("div.picture", _HIDE_DEAD_WIDGET, image, tag("div", tag("small", _CAPTION)))
    return {"text/html": html, "text/plain": TEXT}
