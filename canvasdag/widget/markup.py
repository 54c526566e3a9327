"""HTML in which every string is text unless `tag` made it."""

import re
from html import escape

from canvasdag.engine.events import State
from canvasdag.widget.look import COLOURS, state_mark

_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


class Markup(str):
    """A string that is already HTML."""


def escaped(text: str) -> str:
    return escape(_NOT_XML.sub("\ufffd", text))


def tag(selector: str, *children: str, **attributes: str) -> Markup:
    """An element, as in `tag("p.note", text)`."""
    name, *classes = selector.split(".")
    if classes:
        attributes["class"] = " ".join(f"canvasdag-{each}" for each in classes)
    opening = "".join(f' {key}="{escaped(value)}"' for key, value in attributes.items())
    inside = "".join(each if isinstance(each, Markup) else escaped(each) for each in children)
    return Markup(f"<{name}{opening}>{inside}</{name}>")


def chip(state: State, text: str) -> Markup:
    """A label with the colours and mark of a state."""
    fill, line, ink = COLOURS[state]
    mark = tag("svg", Markup(state_mark(state)), viewBox="0 0 10 10")
    return tag("span.chip", mark, text, style=f"background:{fill};border-color:{line};color:{ink}")


def clipped(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"
