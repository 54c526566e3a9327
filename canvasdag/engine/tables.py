"""Shows tables as pandas' display options say."""

import pandas as pd

from canvasdag.inputs.settings import pandas_options
from canvasdag.inputs.stamps import text_digest
from canvasdag.store import Output
from canvasdag.values import SqlTable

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


def render_table(table: SqlTable) -> Output:
    """A SQL result, of which only the rows that are shown are converted."""
    rows, limit = table.arrow.num_rows, pd.get_option("display.max_rows")
    if limit is None or rows <= max(limit, 2 * _EDGE_ROWS + 1):
        frame, shown = table.to_pandas(), None
    else:
        edges = [*range(_EDGE_ROWS + 1), *range(rows - _EDGE_ROWS, rows)]
        frame, shown = table.rows(edges), 2 * _EDGE_ROWS
    columns = pd.get_option("display.max_columns") or None
    html = frame.to_html(max_rows=shown, max_cols=columns, notebook=True)
    text = frame.to_string(max_rows=shown, max_cols=columns, max_colwidth=50)
    return {"data": {"text/plain": text, "text/html": html}, "metadata": {}}
