"""What pointing at a mark shows."""

from canvasdag.errors import BodyError
from canvasdag.kinds.chart.axes import number_format
from canvasdag.kinds.chart.columns import beyond_javascript
from canvasdag.kinds.chart.groups import group_numbers
from canvasdag.kinds.chart.rows import Rows, can_summarise
from canvasdag.kinds.chart.times import exact_unit
from canvasdag.kinds.chart.vocabulary import FACETS, Json, fields

_SHARED = ("field", "type", "aggregate", "bin", "timeUnit", "title", "format")
_UNLISTED = ("order", "xOffset", "yOffset", *FACETS)


def add_tooltips(encoding: Json, rows: Rows) -> None:
    """List what the channels show, and then the columns that `tooltip` names."""
    if "tooltip" in encoding and not any(name == "tooltip" for name, _ in fields(encoding)):
        return  # switched off, or a fixed text
    lines: dict[str, Json] = {}
    ordered = sorted(fields(encoding), key=lambda pair: (pair[0] == "tooltip", pair[0] not in "xy"))
    for channel, definition in ordered:
        if channel not in _UNLISTED:
            line = {key: definition[key] for key in _SHARED if key in definition}
            identity = [line.get(key) for key in ("field", "aggregate", "bin", "timeUnit")]
            lines[repr(identity)] = _finish(line, rows)
    encoding["tooltip"] = list(lines.values())


def _finish(line: Json, rows: Rows) -> Json:
    column = rows.column(line)
    line["title"] = line.get("title") or line.get("field", "Count")
    if column:
        line.setdefault("type", column.type)
    if column and column.is_time and line["type"] == "temporal":
        line.setdefault("timeUnit", exact_unit(column))
    elif column and beyond_javascript(column.values) and "aggregate" not in line:
        line["type"] = "nominal"
    elif line.get("type") == "quantitative":
        known = column and column.is_number and "bin" not in line
        digits = number_format(column) if column and known else ",.10~g"
        line.setdefault("format", ",d" if digits == "d" and "aggregate" in line else digits)
    return line


def add_shares(encoding: Json, rows: Rows) -> None:
    """Tell each slice's share of its pie, and refuse slices that have none."""
    theta = encoding.get("theta", {})
    if not (sizes := rows.column(theta)) or not sizes.is_number:
        return
    if sizes.extent[0] < 0:
        raise BodyError(f"A pie cannot show the negative values of `{theta['title']}`: use bars.")
    panels = [one for channel, one in fields(encoding) if channel in FACETS]
    # Where Vega-Lite still has rows to merge, the shares are not known here.
    is_final = can_summarise(encoding) and ("aggregate" in theta or not panels)
    if is_final and isinstance(encoding.get("tooltip"), list):
        pies = group_numbers([rows.columns[one["field"]].values for one in panels], len(rows))
        amounts = sizes.finite_numbers()
        shares = amounts / amounts.groupby(pies).transform("sum")
        line = {"field": rows.add(rows.name("share", "pie"), shares), "type": "quantitative"}
        encoding["tooltip"].append(line | {"title": "Share", "format": ".1%"})
