"""What each mark of the short body means in Vega-Lite, and what it assumes when not told."""

from dataclasses import dataclass

from canvasdag.errors import BodyError
from canvasdag.kinds.chart.channels import Channels, is_discrete, require_numbers
from canvasdag.kinds.chart.columns import Column
from canvasdag.kinds.chart.groups import group_key, group_numbers
from canvasdag.kinds.chart.times import exact_unit, is_short_run, unit_for_bins
from canvasdag.kinds.chart.vocabulary import COUNTS, Json, fields, fill

HISTOGRAM_BINS = 40
_MOST_BANDS = 60  # beyond this, numbers on an axis are no longer labels


@dataclass
class Plot:
    """A view with one mark, while its defaults are filled in."""

    mark: Json
    encoding: Json
    options: Json
    channels: Channels
    programmed: bool
    measure: str = "y"
    """The channel that shows amounts."""
    dimension: str = "x"
    """The channel that the amounts are broken down by."""

    @property
    def measures(self) -> list[Json]:
        return [one for channel, one in fields(self.encoding) if channel == self.measure]

    @property
    def has_series(self) -> bool:
        return len(self.measures) > 1

    @property
    def is_aggregated(self) -> bool:
        return any("aggregate" in one for _, one in fields(self.encoding))

    def field(self, channel: str) -> Json | None:
        return next((one for name, one in fields(self.encoding) if name == channel), None)

    def column(self, channel: str) -> Column | None:
        definition = self.field(channel)
        return self.channels.column(definition) if definition else None


def apply_mark(plot: Plot) -> None:
    kind = plot.mark["type"]
    if all(isinstance(plot.encoding.get(axis), list) for axis in "xy"):
        raise BodyError("Only one of `x` and `y` can list several columns.")
    if not fields(plot.encoding):
        raise BodyError(f"Say which columns to draw, as in `mark: {kind}` with `x: city`.")
    if kind in ("histogram", "heatmap", "pie", "box") and any(
        isinstance(plot.encoding.get(axis), list) for axis in "xy"
    ):
        raise BodyError(f"A {kind} takes one column for each of `x` and `y`.")
    if _is_horizontal(plot):
        plot.measure, plot.dimension = "x", "y"
    rules = {
        "bar": _bar,
        "line": _line,
        "area": _line,
        "point": _point,
        "histogram": _histogram,
        "box": _box,
        "heatmap": _heatmap,
        "pie": _pie,
    }
    rules.get(kind, _aggregate)(plot)
    if "stack" in plot.options:
        for measure in plot.measures:
            measure.setdefault("stack", plot.options["stack"])


def _is_amount(plot: Plot, channel: str) -> bool:
    definition, column = plot.field(channel), plot.column(channel)
    if not definition or definition.keys() & {"bin", "timeUnit"} or is_discrete(definition):
        return False
    if "aggregate" in definition or definition.get("type") == "quantitative":
        return True
    return bool(column and column.is_number)


def _is_horizontal(plot: Plot) -> bool:
    x, y = plot.field("x"), plot.field("y")
    if several := [axis for axis in "xy" if isinstance(plot.encoding.get(axis), list)]:
        return several == ["x"]
    if "orient" in plot.mark:
        return bool(plot.mark["orient"] == "horizontal")
    if "x2" in plot.encoding and not _is_amount(plot, "y"):
        return True
    if not x or not y:
        # A lone column is counted by, unless it is plainly the amount.
        operation = plot.options.get("aggregate")
        is_amount = (
            plot.mark["type"] == "box"
            or "aggregate" in (x or y or {})
            or operation not in (None, "count")
        )
        return bool(x if is_amount else y)
    if "aggregate" in x and "aggregate" not in y:
        return True
    if plot.options.get("aggregate") in COUNTS or plot.mark["type"] in ("line", "area", "pie"):
        return False
    return _is_amount(plot, "x") and not _is_amount(plot, "y")


def _aggregate(plot: Plot, count_if_absent: bool = False) -> None:
    """Apply the body's `aggregate` to the amounts."""
    operation = plot.options.get("aggregate")
    if plot.measure not in plot.encoding:
        if operation not in (None, "none", "count"):
            raise BodyError(f"`aggregate: {operation}` needs a column in `{plot.measure}`.")
        if count_if_absent or operation == "count":
            plot.encoding[plot.measure] = {"aggregate": "count"}
    elif operation not in (None, "none"):
        for measure in plot.measures:
            measure.setdefault("aggregate", operation)


def _sum_repeats(plot: Plot) -> None:
    """Add up rows that would otherwise be drawn on top of each other."""
    all_fields = fields(plot.encoding)
    if (
        plot.programmed
        or "aggregate" in plot.options
        or any("aggregate" in one or channel.endswith("2") for channel, one in all_fields)
        or not _is_amount(plot, plot.measure)
    ):
        return
    table = plot.channels.table
    keys = [group_key(name, one, table) for name, one in all_fields if name != plot.measure]
    numbers = group_numbers(keys, table.rows)
    if len(numbers) and numbers.max() + 1 < table.rows:
        for measure in plot.measures:
            measure["aggregate"] = "sum"


def _as_bands(plot: Plot, channel: str) -> None:
    """Give each value on an axis some width."""
    definition, column = plot.field(channel), plot.column(channel)
    if not definition or not column or definition.keys() & {"bin", "aggregate"}:
        return
    if column.is_time:
        if "timeUnit" not in definition:
            fill(definition, {"title": column.label, "timeUnit": exact_unit(column)})
        if is_short_run(column, definition["timeUnit"]):
            definition.setdefault("type", "ordinal")  # each bar gets its own label
    elif column.is_number and column.distinct <= _MOST_BANDS:
        definition.setdefault("type", "ordinal")


def _bar(plot: Plot) -> None:
    _aggregate(plot, count_if_absent=True)
    _sum_repeats(plot)
    if f"{plot.measure}2" not in plot.encoding:
        _as_bands(plot, plot.dimension)
        if (column := plot.column(plot.measure)) and "aggregate" not in plot.measures[0]:
            require_numbers(column, f"The length of a bar, `{plot.measure}`,")
    plot.mark.setdefault("orient", "vertical" if plot.measure == "y" else "horizontal")


def _line(plot: Plot) -> None:
    if "x" not in plot.encoding:
        raise BodyError(f"`mark: {plot.mark['type']}` needs `x`. For the index, write `x: index`.")
    _aggregate(plot, count_if_absent=True)
    dimension = plot.field(plot.dimension) or {}
    if plot.mark["type"] == "area" or dimension.keys() & {"timeUnit", "bin"}:
        _sum_repeats(plot)
    if _is_amount(plot, "color") and "aggregate" not in plot.encoding["color"]:
        plot.encoding["color"].setdefault("type", "nominal")  # a line for each value


def _point(plot: Plot) -> None:
    _aggregate(plot)
    plot.mark.setdefault("filled", True)


def _histogram(plot: Plot) -> None:
    plot.mark["type"] = "bar"
    plot.dimension, plot.measure = ("x", "y") if plot.field("x") else ("y", "x")
    if not plot.field(plot.dimension):
        raise BodyError("A histogram needs `x`, the column to count by.")
    _bin(plot, plot.dimension)
    _aggregate(plot, count_if_absent=True)
    for measure in plot.measures:
        measure.setdefault("aggregate", "sum")


def _bin(plot: Plot, channel: str) -> None:
    definition, column = plot.encoding[channel], plot.column(channel)
    most = plot.options.get("bins", HISTOGRAM_BINS)
    if definition.keys() & {"timeUnit", "aggregate"} or is_discrete(definition):
        return
    if column and column.is_time:
        definition["timeUnit"] = unit_for_bins(column, plot.options.get("bins", _MOST_BANDS))
    elif (not column or column.is_number) and definition.get("bin", True) is True:
        definition["bin"] = {"maxbins": most}
        if column and column.is_whole and not plot.programmed:
            # The last bin includes its upper edge, which would merge the two greatest integers.
            low, high = column.extent
            definition["bin"] |= {"minstep": 1, "extent": [low, high + 1]}


def _box(plot: Plot) -> None:
    if "aggregate" in plot.options or plot.is_aggregated:
        raise BodyError("A box shows the spread of single rows, so it takes no aggregate.")
    if not plot.measures:
        raise BodyError("A box needs `y`, the column of numbers to show the spread of.")
    if column := plot.column(plot.measure):
        require_numbers(column, "A box")
    plot.measures[0].setdefault("type", "quantitative")
    for channel in (plot.dimension, "color"):
        if (definition := plot.field(channel)) and "bin" not in definition:
            definition.setdefault("type", "ordinal" if channel == plot.dimension else "nominal")


def _heatmap(plot: Plot) -> None:
    plot.mark["type"] = "rect"
    plot.measure, plot.dimension = "color", "x"
    if not plot.field("x") or not plot.field("y"):
        raise BodyError("A heatmap needs `x` and `y`. `color` is the amount, a count by default.")
    for axis in "xy":
        column = plot.column(axis)
        if column and "bins" not in plot.options and column.distinct <= _MOST_BANDS:
            _as_bands(plot, axis)
        _bin(plot, axis)
    _aggregate(plot, count_if_absent=True)
    _sum_repeats(plot)
    if _is_amount(plot, "color"):
        plot.encoding["color"].setdefault("type", "quantitative")


def _pie(plot: Plot) -> None:
    plot.mark["type"] = "arc"
    for axis, channel in (("x", "color"), ("y", "theta")):
        if axis in plot.encoding:
            if channel in plot.encoding:
                raise BodyError(f"In a pie, `{axis}` and `{channel}` mean the same: keep one.")
            plot.encoding[channel] = plot.encoding.pop(axis)
    plot.measure, plot.dimension = "theta", "color"
    if not (slices := plot.field("color")):
        raise BodyError("A pie needs `x`, the column that names the slices.")
    slices.setdefault("type", "nominal")
    _aggregate(plot, count_if_absent=True)
    _sum_repeats(plot)
    if (column := plot.column("theta")) and plot.encoding["theta"].get("aggregate") not in COUNTS:
        require_numbers(column, "The size of a slice")
    fill(plot.encoding, {"theta": {"stack": True}})
    if not (column := plot.column("color")) or column.type != "ordinal":
        plot.options.setdefault("sort", "descending")
