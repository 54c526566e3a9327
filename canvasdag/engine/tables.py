"""Shows a SQL result as pandas would, converting only the rows that are shown."""

import pandas as pd

from canvasdag.store import Output
from canvasdag.values import SqlTable

_EDGE_ROWS = 5


def render_table(table: SqlTable) -> Output:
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
