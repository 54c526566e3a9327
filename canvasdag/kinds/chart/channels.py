"""Ties each channel to a column, and settles its type and title."""

import re

from canvasdag.errors import BodyError
from canvasdag.kinds.chart.columns import Column
from canvasdag.kinds.chart.shorthand import expand
from canvasdag.kinds.chart.table import Table
from canvasdag.kinds.chart.times import exact_unit
from canvasdag.kinds.chart.vocabulary import COUNTS, FACETS, Json, entries, fields, listed

_FEW_VALUES = 12
_DEFAULT_NAMES = {"key", "value", "density", "prob", "coef", "rSquared"}  # that transforms make
_READ_IN_EXPRESSION = re.compile(r"\bdatum\.(\w+)")
_AGGREGATE_TITLES = {
    "valid": "Count of {}",
    "missing": "Missing {}",
    "distinct": "Distinct {}",
    "q1": "Lower quartile of {}",
    "q3": "Upper quartile of {}",
}
_UNIT_TITLES = {
    **{unit: unit for unit in ("year", "quarter", "month", "week")},
    **{f"year{unit}": unit for unit in ("quarter", "month", "week")},
    "yearmonthdate": "day",
    "day": "weekday",
    "date": "day of month",
    "hours": "hour",
}


class Channels:
    """Knows which names a chart's channels may use."""

    def __init__(self, table: Table, view: Json) -> None:
        self.table = table
        found = list(entries(view))
        self._made = {str(name) for key, names in found if key == "as" for name in listed(names)}
        if any(key == "transform" for key, _ in found):
            self._made |= _DEFAULT_NAMES - set(table.names)
        # These bring in names that only the data can tell.
        self._open = any(key in ("pivot", "data") for key, _ in found)

    def __contains__(self, name: object) -> bool:
        return name in self._made or name in self.table

    def column(self, definition: Json) -> Column | None:
        """None for a count of rows, and for a field that Vega-Lite makes."""
        name = definition.get("field")
        known = isinstance(name, str) and name in self.table and name not in self._made
        return self.table[definition["field"]] if known else None

    def check_transforms(self, transforms: list[Json]) -> None:
        """Vega-Lite takes a misspelt column for a missing value, and would draw nothing."""
        for key, value in entries(transforms):
            if key in ("filter", "calculate") and isinstance(value, str):
                names = _READ_IN_EXPRESSION.findall(value)
            else:
                names = listed(value) if key in ("field", "groupby", "fold") else []
            for name in (str(name).replace("\\", "") for name in names):
                if not self._open and name not in self and name.removesuffix("_end") not in self:
                    raise self.table.missing(name)

    def resolve(self, encoding: Json) -> None:
        """Write out the short forms, and check that each column exists and suits its use."""
        for channel, definition in fields(encoding):
            if isinstance(definition.get("field"), str):
                text = definition.pop("field")
                unescaped = text.replace("\\", "")  # as a Vega-Lite user writes `a\.b`
                text = unescaped if text not in self and unescaped in self else text
                definition.update(expand(text, self) | definition)
            if definition.get("bin") in (False, None):
                definition.pop("bin", None)
            if isinstance(definition.get("field"), str):
                self._check(channel, definition)

    def _check(self, channel: str, definition: Json) -> None:
        name = definition["field"]
        if name not in self and not self._open:
            constant = channel in ("color", "size", "opacity", "shape")
            advice = f" For a fixed {channel}, write `{channel}: {{value: {name}}}`."
            raise self.table.missing(name, advice if constant else "")
        column = self.column(definition)
        counted = definition.get("aggregate") in COUNTS
        if column is None:
            if not definition.keys() & {"type", "aggregate", "bin", "timeUnit"} and (
                not channel.endswith("2")
            ):
                raise BodyError(
                    f"Vega-Lite makes `{name}`, so give its type: "
                    f"`{name}:Q` for numbers, `{name}:N` for text or `{name}:T` for dates."
                )
        elif "timeUnit" in definition or definition.get("type") == "temporal":
            self.table.read_as_dates(name)
        elif not counted and (definition.get("type") == "quantitative" or "bin" in definition):
            require_numbers(column, f"`{channel}`")

    def complete(self, encoding: Json) -> None:
        """Give each channel a type and a title, where it has none."""
        for channel, definition in fields(encoding):
            column = self.column(definition)
            operation = definition.get("aggregate")
            allowed = (*COUNTS, "min", "max") if column and column.is_time else COUNTS
            if column and isinstance(operation, str) and operation not in allowed:
                require_numbers(column, f"`{operation}`")
            if not channel.endswith("2"):
                definition.setdefault("type", _type(channel, definition, column))
            definition.setdefault("title", _title(definition, column))
            if column and column.is_time and is_discrete(definition) and not operation:
                definition.setdefault("timeUnit", exact_unit(column))


def require_numbers(column: Column, user: str) -> None:
    values = column.values
    if values.dtype.kind not in "iufb" and values.notna().any():
        example = values[values.first_valid_index()]
        raise BodyError(
            f"{user} needs numbers, but `{column.label}` holds values such as "
            f"`{str(example)[:40]}`. Convert it in the node that makes it, or use `count()`."
        )


def is_discrete(definition: Json) -> bool:
    return definition.get("type") in ("nominal", "ordinal")


def _type(channel: str, definition: Json, column: Column | None) -> str:
    operation = definition.get("aggregate")
    if operation:
        is_time = column and column.is_time and operation in ("min", "max")
        return "temporal" if is_time else "quantitative"
    if "bin" in definition:
        return "ordinal" if channel in FACETS else "quantitative"
    if channel in (*FACETS, "shape", "strokeDash", "detail", "xOffset", "yOffset"):
        return "nominal"
    if unit := definition.get("timeUnit"):
        on_calendar = "year" in str(unit) and channel in ("x", "y", "tooltip")
        return "temporal" if on_calendar else "ordinal" if channel in ("x", "y") else "nominal"
    if column is None:
        return "quantitative"
    if channel == "color" and column.is_whole and column.distinct <= _FEW_VALUES:
        return "nominal"  # years, ratings and codes
    return column.type


def _title(definition: Json, column: Column | None) -> str:
    label = column.label if column else str(definition.get("field"))
    operation = definition.get("aggregate")
    if operation == "count":
        return "Count"
    if isinstance(operation, str):
        return _AGGREGATE_TITLES.get(operation, f"{operation.capitalize()} of {{}}").format(label)
    unit = _UNIT_TITLES.get(str(definition.get("timeUnit")))
    return f"{label} ({unit})" if unit and unit != label.lower() else label
