"""The chart kind."""

import json

import pandas as pd

from canvasdag.errors import BodyError, suggestion
from canvasdag.graph import Declaration
from canvasdag.kinds.chart.body import EXAMPLE, read_body
from canvasdag.kinds.chart.chart import Chart
from canvasdag.kinds.protocol import Program, RunContext


class ChartProgram(Program):
    def __init__(self, declaration: Declaration) -> None:
        super().__init__(declaration)
        self._body = read_body(declaration.code)
        if "data" not in self._body or "mark" not in self._body:
            raise BodyError(f"A chart needs `data` and `mark`, as in:\n{EXAMPLE}")
        self.key = json.dumps(self._body)
        self.names = (self._body["data"],)
        self._fields = {key: self._body[key] for key in ("x", "y", "color") if key in self._body}
        self.columns = {self._body["data"]: frozenset(self._fields.values())}

    def run(self, context: RunContext) -> dict[str, object]:
        frame = context.value(self._body["data"])
        if not isinstance(frame, pd.DataFrame | pd.Series):
            raise BodyError(f"`{self._body['data']}` is not a table.")
        frame = frame.reset_index()
        for name in self._fields.values():
            if name not in frame:
                known = context.all_columns(self._body["data"])
                raise BodyError(f"There is no column `{name}`.{suggestion(name, known)}")
        frame = frame[list(dict.fromkeys(self._fields.values()))]
        types = {"i": "quantitative", "u": "quantitative", "f": "quantitative", "M": "temporal"}
        spec = {
            "data": {"values": json.loads(frame.to_json(orient="records", date_format="iso"))},
            "mark": self._body["mark"],
            "encoding": {
                channel: {"field": name, "type": types.get(frame[name].dtype.kind, "nominal")}
                for channel, name in self._fields.items()
            },
            "title": self._body.get("title", ""),
        }
        chart = Chart(json.dumps(spec), f"{self._body['mark']} of {self._body['data']}")
        _ = chart.png  # a chart that cannot be drawn fails its node
        context.show(chart)
        return {self.declaration.name: chart}
