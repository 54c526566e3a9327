"""Shows tables as pandas' display options say."""

from importlib import import_module
from typing import Any

import pandas as pd

from canvasdag.inputs.settings import pandas_options
from canvasdag.inputs.stamps import text_digest
from canvasdag.store import Output
from canvasdag.values import SqlTable
from canvasdag.values.internals import edge_rows

formats: Any = import_module("pandas.io.formats.format")

_EDGE_ROWS = 5


def mark_for_redrawing(output: Output, name: str, value: object) -> None:
    """An output that shows a node's own table can follow the display options with no rerun."""
    if isinstance(value, pd.DataFrame | pd.Series | SqlTable):
        output["table"] = [name, _display_options()]


def name_to_redraw(output: Output) -> str | None:
    """The node's value that this output shows, if the options have changed since."""
    name, options = output.get("table", (None, None))
    return name if name and options != _display_options() else None


def _display_options() -> str:
    return text_digest(repr(pandas_options()["display"]))


class _Formatter(formats.DataFrameFormatter):  # type: ignore[misc]
    """pandas' own, but it copies no hidden rows and formats a column once for text and HTML."""

    def truncate(self) -> None:
        self._formatted: dict[int, list[str]] = {}
        if not (self.is_truncated_vertically and self.max_rows_fitted > 1):
            super().truncate()
            return
        self.tr_row_num = self.max_rows_fitted // 2
        self.tr_frame = edge_rows(self.frame, self.tr_row_num)
        if self.is_truncated_horizontally:
            self._truncate_horizontally()

    def format_col(self, i: int) -> list[str]:
        if i not in self._formatted:
            self._formatted[i] = super().format_col(i)
        return self._formatted[i].copy()  # the HTML writer puts its dots into the list


def has_usual_look() -> bool:
    """Whether the options make a frame's display what `render_frame` gives."""
    options = pandas_options()
    display = options["display"]
    return bool(
        display["large_repr"] == "truncate"
        and display["notebook_repr_html"]
        and options["styler"]["render"]["repr"] == "html"
    )


def render_frame(frame: pd.DataFrame, **overrides: object) -> Output:
    """The frame's `repr` and `_repr_html_`, in about half their time."""
    options = formats.get_dataframe_repr_params() | overrides
    width = options.pop("line_width")
    del options["max_colwidth"]  # it is read from the options anyway
    number_format = pandas_options()["display"]["float_format"]
    formatter = _Formatter(
        frame, bold_rows=True, escape=True, float_format=number_format, **options
    )
    renderer = formats.DataFrameRenderer(formatter)
    html = renderer.to_html(notebook=True)  # first, since fitting text to a terminal drops columns
    text = renderer.to_string(line_width=width)
    return {"data": {"text/plain": text, "text/html": html}, "metadata": {}}


def render_table(table: SqlTable) -> Output:
    """A SQL result, of which only the rows that are shown are converted."""
    rows, limit = table.arrow.num_rows, pd.get_option("display.max_rows")
    if limit is None or rows <= max(limit, 2 * _EDGE_ROWS + 1):
        frame, shown = table.to_pandas(), None
    else:
        edges = [*range(_EDGE_ROWS + 1), *range(rows - _EDGE_ROWS, rows)]
        frame, shown = table.rows(edges), 2 * _EDGE_ROWS
    columns = pd.get_option("display.max_columns") or None
    # The status line has the size.
    return render_frame(
        frame,
        max_rows=shown,
        min_rows=None,
        max_cols=columns,
        show_dimensions=False,
        line_width=None,
    )
