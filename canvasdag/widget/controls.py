"""Small builders for ipywidgets."""

from collections.abc import Callable
from typing import Any

from ipywidgets import HTML, Button, Widget


def classed(widget: Any, *classes: str) -> Any:
    for each in classes:
        widget.add_class(f"canvasdag-{each}")
    return widget


def button(label: str, tooltip: str, action: Callable[[], object], *classes: str) -> Button:
    made = Button(description=label, tooltip=tooltip)
    made.on_click(lambda _: action())
    return classed(made, *classes)


def on_change(widget: Widget, action: Callable[[], object]) -> None:
    widget.observe(lambda _: action(), "value")


def reveal(widget: Widget, shown: object) -> None:
    widget.layout.display = None if shown else "none"


def resend(widget: Widget) -> None:
    """Send again what only the kernel changes, in case the server dropped it."""
    for part in parts(widget):
        keys = ["value"] if isinstance(part, HTML) else ["disabled", "display", "height"]
        part.send_state([key for key in keys if key in part.keys])


def parts(widget: Widget) -> list[Widget]:
    """A widget and all the widgets that it is made of."""
    inside = [getattr(widget, "layout", None), getattr(widget, "style", None)]
    inside += getattr(widget, "children", ())
    return [widget, *(part for each in inside if each is not None for part in parts(each))]
