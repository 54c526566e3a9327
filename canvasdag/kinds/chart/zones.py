"""Keeps times as the table has them, whatever the viewer's time zone.

Times are embedded with no zone, so a browser reads and shows them in its own, which cancels out.
A time axis alone is given UTC and drawn in UTC, or the viewer's clock changes would bend it.
UTC cannot serve everywhere: Vega-Lite labels UTC facets and tooltips in local time.
"""

import json

from canvasdag.kinds.chart.times import parts_of
from canvasdag.kinds.chart.vocabulary import Json, fields, fill

_DATE_FORMATS = {"year-month": "%b %Y ", "year-month-date": "%b %d, %Y "}  # as Vega-Lite's


def time_axes(encoding: Json) -> list[Json]:
    """The definitions that place marks along a continuous axis of time."""
    found = fields(encoding)
    axes = {name for name, one in found if name in ("x", "y") and one.get("type") == "temporal"}
    return [one for name, one in found if name.removesuffix("2") in axes]


def use_utc(encoding: Json) -> list[Json]:
    """Draw the time axes in UTC. The result is the transforms that their tooltips need."""
    axes = time_axes(encoding)
    for axis in axes:
        if isinstance(unit := axis.get("timeUnit"), dict):
            unit["utc"] = True
        elif isinstance(unit, str) and "utc" not in unit:
            binned = "binned" if unit.startswith("binned") else ""
            axis["timeUnit"] = f"{binned}utc{unit.removeprefix(binned)}"
        if "type" in axis:
            fill(axis, {"scale": {"type": "utc"}})
    names = {axis.get("field") for axis in axes}
    lines = [one for name, one in fields(encoding) if name == "tooltip"]
    return [_as_text(line) for line in lines if line.get("field") in names]


def _as_text(line: Json) -> Json:
    parts = parts_of(str(line.pop("timeUnit", "yearmonthdate")))
    usual = f"timeUnitSpecifier({json.dumps(parts)}, {json.dumps(_DATE_FORMATS)})"
    form = json.dumps(line.pop("format")) if "format" in line else usual
    time = f"datum['{line['field']}']"
    line.update(field=f"{line['field']} as text", type="nominal")
    line.pop("aggregate", None)  # the kernel has done it
    return {"calculate": f"{time} && utcFormat(toDate({time}), {form})", "as": line["field"]}
