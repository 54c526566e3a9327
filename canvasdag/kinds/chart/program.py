"""The chart kind."""

import json
import unicodedata
from functools import partial

from canvasdag.graph import Declaration
from canvasdag.kinds.chart.body import read_body
from canvasdag.kinds.chart.chart import Chart
from canvasdag.kinds.chart.request import Request
from canvasdag.kinds.chart.spec import build_spec
from canvasdag.kinds.chart.table import Table
from canvasdag.kinds.protocol import Program, RunContext


class ChartProgram(Program):
    def __init__(self, declaration: Declaration) -> None:
        super().__init__(declaration)
        body = read_body(declaration.code)
        self.key = json.dumps(body)
        self._request = Request.parse(body)
        self._source = unicodedata.normalize("NFKC", self._request.source)  # as Python reads names
        self.names = (self._source,)
        if (columns := self._request.columns) is not None:
            self.columns = {self._source: columns}

    def run(self, context: RunContext) -> dict[str, object]:
        source = self._source
        table = Table(source, context.borrow(source), partial(context.all_columns, source))
        spec = build_spec(self._request, table)
        mark = self._request.view.get("mark", {}).get("type", "composite")
        chart = Chart(
            json.dumps(spec, allow_nan=False, separators=(",", ":")), f"{mark} of {source}"
        )
        _ = chart.png  # a chart that cannot be drawn must fail its node, not only its display
        context.show(chart)
        return {self.declaration.name: chart}
