"""Axes and number formats that suit the values drawn."""

from canvasdag.kinds.chart.channels import is_discrete
from canvasdag.kinds.chart.columns import Column
from canvasdag.kinds.chart.marks import Plot
from canvasdag.kinds.chart.times import span_in_days
from canvasdag.kinds.chart.vocabulary import Json

_LETTER_WIDTH = 6.4
_POINTS = ("point", "circle", "square")


def number_format(column: Column) -> str:
    """A d3 format that shows every digit before the point, and enough after it."""
    low, high = column.extent
    if column.is_whole and low >= 1000 and high <= 2200:
        return "d"  # probably years, which take no comma
    return ",.5~r" if max(-low, high) < 1000 else ",.2~f"


def axis_defaults(plot: Plot, channel: str, column: Column | None, room: float) -> Json:
    """The `axis` and `scale` for x or y, which is `room` pixels long."""
    definition = plot.encoding[channel]
    if is_discrete(definition):
        if not column or column.values.empty:
            return {}
        return {"axis": _category_axis(channel, definition, column, room)}
    axis: Json = {"labelFlush": False, "labelSeparation": 8}
    if channel == plot.dimension and plot.mark["type"] not in _POINTS:
        axis["grid"] = False
    if "bin" in definition:
        axis |= {"labelOverlap": True, "labelSeparation": 16 if channel == "x" else 8}
    else:
        axis["tickCount"] = max(2, round(room / (80 if channel == "x" else 55)))
    given = definition.get("axis")
    has_format = "format" in definition or (isinstance(given, dict) and "format" in given)
    if definition.get("stack") == "normalize":
        axis["format"] = ".0%"
    elif column and column.is_time and not has_format:
        axis["format"] = _date_formats(column)
    elif column and column.is_number and not has_format:
        axis |= _number_axis(definition, column)
    scale = _scale(plot, channel, column)
    return {"axis": axis, "scale": scale} if scale else {"axis": axis}


def _scale(plot: Plot, channel: str, column: Column | None) -> Json:
    definition, kind = plot.encoding[channel], plot.mark["type"]
    if definition.get("type") == "temporal":
        return {"padding": 10} if kind in _POINTS else {}
    if "bin" in definition or (kind in ("bar", "area") and channel == plot.measure):
        return {}  # a length is measured from zero
    if channel == plot.dimension and kind in ("line", "area"):
        return {"zero": False, "nice": False}
    if channel == plot.dimension and kind == "bar":
        return {"zero": False}
    is_near_zero = column and column.is_number and column.extent[0] <= column.extent[1] / 2
    return {} if kind == "line" and is_near_zero else {"zero": False}


def _category_axis(channel: str, definition: Json, column: Column, room: float) -> Json:
    band = room / column.distinct
    is_sequence = (column.is_number or column.is_time) and not isinstance(
        definition.get("sort"), dict
    )
    if channel == "x" and is_sequence:  # its labels can be thinned out instead of turned
        return {"labelAngle": 0, "labelOverlap": True, "labelSeparation": 6}
    axis: Json = {"labelOverlap": True} if band < 12 else {}
    if channel == "x":
        labels = [str(value) for value in column.values.unique()]
        widest = max(len(label) + sum(sign > "\u2e80" for sign in label) for label in labels)
        fits = widest * _LETTER_WIDTH < band - 4
        axis["labelAngle"] = 0 if fits else -40 if band >= 17 else -90
    return axis


def _number_axis(definition: Json, column: Column) -> Json:
    low, high = column.extent
    largest = max(-low, high)
    axis: Json = {"tickMinStep": 1} if column.is_whole and "bin" not in definition else {}
    if number_format(column) == "d" and "aggregate" not in definition:
        axis["format"] = "d"
    elif largest >= 100_000 and high - low > largest / 100:
        axis |= {"format": "~s", "labelExpr": "datum.value ? replace(datum.label, 'G', 'B') : 0"}
    elif "bin" in definition:
        axis["format"] = ",.10~g"
    return axis


def _date_formats(column: Column) -> Json:
    """Each tick is named by the largest unit that starts at it."""
    days = span_in_days(column)
    day = "%b %-d"
    month = "%b %Y" if days > 100 else day
    year = "%Y" if days > 1800 else month if days > 100 else "%b %-d, %Y"
    clock = {"hours": "%H:%M", "minutes": "%H:%M", "seconds": "%H:%M:%S"}
    return {"year": year, "quarter": month, "month": month, "week": day, "date": day, **clock}
