"""The graph. Only `CanvasView` needs ipywidgets, so it is imported on first use."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from canvasdag.widget.view import CanvasView

__all__ = ["CanvasView"]


def __getattr__(name: str) -> object:
    if name == "CanvasView":
        from canvasdag.widget.view import CanvasView

        return CanvasView
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
