"""The widget that `%canvas_graph` shows."""

from importlib.resources import files
from typing import TYPE_CHECKING

from ipywidgets import HTML, VBox

from canvasdag.widget.drawing import Drawing
from canvasdag.widget.painter import Painter

if TYPE_CHECKING:
    from canvasdag.engine.canvas import Canvas


class CanvasView(VBox):  # type: ignore[misc]
    """A live graph of a canvas, or of one node with its ancestors and descendants."""

    def __init__(self, canvas: "Canvas", focus: str | None = None) -> None:
        self._canvas, self._focus = canvas, focus
        self._drawing = Drawing(lambda names: None)
        self._painter = Painter()
        css = files(__package__).joinpath("view.css").read_text("utf-8")
        super().__init__([HTML(f"<style>{css}</style>"), self._drawing.box])
        self._paint()
        canvas.subscribe(lambda event: self._painter.ask(self._paint, 0.02))

    def __repr__(self) -> str:
        return "<canvas graph>"

    def _paint(self) -> None:
        canvas, focus = self._canvas, self._focus
        views = {view.name: view for view in canvas.views()}
        if focus in views:
            family = {focus, *canvas.ancestors(focus), *canvas.affected(focus)}
            views = {name: view for name, view in views.items() if name in family}
        self._drawing.show(views, (), None)
        self._drawing.settle()
