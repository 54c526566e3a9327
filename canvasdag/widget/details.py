"""All that is known about one node, as HTML."""

import reprlib
import time
from typing import TYPE_CHECKING, Any

import pandas as pd

from canvasdag.engine.events import NodeView, State
from canvasdag.errors import counted
from canvasdag.widget import look
from canvasdag.widget.markup import Markup, chip, clipped, tag

if TYPE_CHECKING:
    from canvasdag.engine.canvas import Canvas

_ROWS, _COLUMNS = 5, 200
_LONGEST_CELL, _LONGEST_TEXT = 80, 20_000


def details(canvas: "Canvas", view: NodeView) -> str:
    about = [view.kind, view.summary, view.progress]
    if view.finished_at is not None:
        about.append(time.strftime("computed %Y-%m-%d %H:%M:%S", time.localtime(view.finished_at)))
    heading = tag(
        "div.heading",
        tag("b", look.title(view)),
        chip(view.state, look.caption(view)),
        tag("span.muted", " · ".join(filter(None, about))),
    )
    facts = {
        "About": view.description,
        "Error" if view.state is State.ERROR else "Why": view.reason,
        "Volatile": "; ".join(view.volatile),
        "Note": "; ".join(view.notes),
    }
    rows = [
        (label, tag("div", clipped(text, _LONGEST_TEXT))) for label, text in facts.items() if text
    ]
    if view.traceback and view.traceback != view.reason:
        rows.append(("Traceback", tag("pre.traceback", view.traceback[-_LONGEST_TEXT:].strip())))
    rows.append(("Code", tag("pre.code", clipped(view.code.strip(), _LONGEST_TEXT))))
    if view.state is State.SUCCESS and view.kind != "chart":
        several = len(view.names) > 1
        rows += [(name if several else "Value", _preview(canvas, name)) for name in view.names]
    cells = (cell for label, body in rows for cell in (tag("dt", label), tag("dd", body)))
    return tag("div", heading, tag("dl", *cells))


def _preview(canvas: "Canvas", name: str) -> Markup:
    try:
        return _value(canvas.head(name, _ROWS))
    except Exception as error:  # the value went out of date, or its own code failed
        return tag("div.muted", f"{type(error).__name__}: {error}")


def _value(value: object) -> Markup:
    if isinstance(value, pd.Series | pd.DataFrame):
        return _table(pd.DataFrame(value))
    brief = reprlib.Repr()
    brief.maxstring = brief.maxother = 1000
    brief.maxlist = brief.maxtuple = brief.maxdict = brief.maxset = 20
    return tag("pre", clipped(brief.repr(value), _LONGEST_TEXT))


def _table(frame: pd.DataFrame) -> Markup:
    shown = frame.iloc[:, :_COLUMNS]
    columns: list[tuple[Any, Any]] = list(shown.items())
    index = shown.index
    if index.name is not None or not isinstance(index, pd.RangeIndex):
        levels = [index.get_level_values(level) for level in range(index.nlevels)]
        columns[:0] = [("" if level.name is None else level.name, level) for level in levels]
    heads = [tag("th", _cell(label), tag("small", str(each.dtype))) for label, each in columns]
    # Column by column, because a row of mixed types would turn large integers into floats.
    cells = [[tag("td", _cell(value)) for value in _values(each)] for _, each in columns]
    body = [tag("tr", *row) for row in zip(*cells, strict=True)]
    table = tag("div.scroll", tag("table.rows", tag("tr", *heads), *body))
    if more := frame.shape[1] - shown.shape[1]:
        return tag("div", table, tag("div.muted", f"and {counted(more, 'more column')}"))
    return table


def _values(column: Any) -> Any:
    """pandas leaves out the time of day when it writes a column that holds only dates."""
    dates = pd.api.types.is_datetime64_any_dtype(column.dtype)
    return (column.astype(str).fillna("NaT") if dates else column).array


def _cell(value: object) -> str:
    return clipped(str(value), _LONGEST_CELL)
