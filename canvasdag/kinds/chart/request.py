"""Checks a body and puts it in Vega-Lite's layout. No data is read here."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from canvasdag.errors import BodyError
from canvasdag.kinds.chart import vocabulary as words
from canvasdag.kinds.chart.body import EXAMPLE
from canvasdag.kinds.chart.shorthand import possible_columns
from canvasdag.kinds.chart.vocabulary import Json, check_word, entries, listed

MAX_SIDE = 4000
_MARK_SYNONYMS = {"scatter": "point", "boxplot": "box"}
# With any of these, Vega-Lite may use a row in ways that the channels do not show.
_PROGRAMMING = frozenset(
    {*words.COMPOSITIONS, "transform", "params", "condition", "expr", "signal", "content"}
    | {"argmin", "argmax", "impute"}
)


@dataclass(frozen=True)
class Request:
    """What a body asks for."""

    source: str
    view: Json
    """The Vega-Lite keys, with marks as mappings and all channels under `encoding`."""
    options: Json
    """The short body's own keys, such as `aggregate`."""
    programmed: bool
    """It has layers, transforms or expressions, so Vega-Lite needs the rows themselves."""

    @classmethod
    def parse(cls, body: Json) -> "Request":
        known = ("data", *words.CHANNELS, *words.OPTIONS, *words.VIEW_KEYS)
        for key in body:
            check_word(key, known, "a key of a chart", "A mark's own settings go under `mark`.")
        for key, value in entries(body):
            _check_anywhere(key, value)
        source = body.get("data")
        if not isinstance(source, str) or not source.isidentifier():
            raise BodyError(f"`data` must name a node or a variable, as in:\n{EXAMPLE}")
        view = {key: body[key] for key in body if key in words.VIEW_KEYS}
        channels = {key: body[key] for key in body if key in words.CHANNELS}
        if "spec" in body and "facet" in body:
            view["facet"] = channels.pop("facet")
        given = _mapping(view.get("encoding", {}), "encoding")
        if twice := sorted(channels.keys() & given.keys()):
            raise BodyError(f"`{twice[0]}` is given both by itself and under `encoding`.")
        if channels:
            view["encoding"] = given | channels
        options = {key: body[key] for key in body if key in words.OPTIONS}
        for part in views(view):
            _normalise(part, is_top=part is view)
        _check_options(options, view)
        programmed = any(key in _PROGRAMMING for key, _ in entries(view))
        return cls(source, view, options, programmed)

    @property
    def columns(self) -> frozenset[str] | None:
        """All columns that can affect the chart, or None when that cannot be told."""
        if self.programmed:
            return None
        named = (
            spelling.removeprefix(prefix)
            for key, value in entries([self.view.get("encoding"), self.options])
            if key in ("field", "sort") and isinstance(value, str | int | float)
            for spelling in (str(value), str(value).replace("\\", ""))
            for prefix in ("", "-")
        )
        return frozenset(name for text in named for name in possible_columns(text))


def views(view: Json) -> Iterator[Json]:
    """A view, and all that are layered or placed within it."""
    yield view
    for key in words.COMPOSITIONS:
        for inner in listed(view.get(key, [])):
            yield from views(_mapping(inner, key))


def _mapping(value: object, key: str) -> Json:
    if not isinstance(value, dict):
        raise BodyError(f"`{key}` must hold lines of `key: value`.")
    return value


def _check_anywhere(key: str, value: object) -> None:
    if key in ("url", "usermeta"):  # usermeta can tell the browser to load settings from a URL
        raise BodyError(
            f"A chart cannot use `{key}`: it never loads files or web addresses. "
            "Read the data in a SQL or Python node, and name that node in `data`."
        )
    if key in ("width", "height"):
        length = value.get("step") if isinstance(value, dict) else value
        if isinstance(length, str) and length != "container":
            raise BodyError(f"`{key}` must be a number of pixels, not `{length}`.")
        if isinstance(length, int | float) and not 0 <= length <= MAX_SIDE:
            raise BodyError(f"`{key}` can be at most {MAX_SIDE:,} pixels.")


def _normalise(view: Json, is_top: bool) -> None:
    if "mark" in view:
        view["mark"] = _mark(view["mark"], is_top)
    elif not any(key in view for key in words.COMPOSITIONS):
        raise BodyError(f"A chart needs a `mark`: one of {', '.join(words.SHORT_MARKS)}.")
    if not isinstance(view.get("transform", []), list):
        raise BodyError("`transform` must be a list, as in `transform: [{filter: datum.n > 0}]`.")
    encoding = _mapping(view.get("encoding", {}), "encoding")
    for channel, given in encoding.items():
        check_word(channel, (*words.CHANNELS, "description", "href", "key"), "a channel")
        several = ("tooltip", "detail", "order", *(("x", "y") if is_top and "mark" in view else ()))
        if channel == "tooltip" and given in ("false", False, None):
            encoding[channel] = None
        elif isinstance(given, list) and len(given) > 1 and channel in several:
            encoding[channel] = [_definition(channel, item) for item in given]
        else:
            only = given[0] if isinstance(given, list) and len(given) == 1 else given
            encoding[channel] = _definition(channel, only)
    if encoding.get("tooltip") == {"field": "true"}:
        del encoding["tooltip"]  # which is the default


def _mark(given: object, is_top: bool) -> Json:
    mark: Json = dict(given) if isinstance(given, dict) else {"type": given}
    choices = f"Use one of {', '.join(words.SHORT_MARKS)}."
    if not mark.get("type"):
        raise BodyError(f"`mark` needs a type. {choices}")
    check_word(mark["type"], words.MARKS, "a mark", choices)
    for key in mark:
        check_word(key, words.MARK_KEYS, "a setting of a mark")
    if is_top:
        mark["type"] = _MARK_SYNONYMS.get(mark["type"], mark["type"])
    elif mark["type"] in ("histogram", "heatmap", "pie", "box", "scatter"):
        raise BodyError(f"Inside layers and grids, use Vega-Lite's marks, not `{mark['type']}`.")
    return mark


def _definition(channel: str, given: Any) -> Json:
    if isinstance(given, str):
        is_colour = channel in ("color", "fill", "stroke") and re.fullmatch(r"#\w{3,8}", given)
        return {"value" if is_colour else "field": given}
    if not isinstance(given, dict):
        raise BodyError(f"`{channel}` takes one column, as in `{channel}: city`.")
    for key in given:
        check_word(key, words.CHANNEL_KEYS, f"a setting of `{channel}`")
    if not isinstance(given.get("field", ""), str | dict):
        raise BodyError(f"The `field` of `{channel}` must be the name of one column.")
    if "type" in given:
        types = words.TYPES.values()
        check_word(given["type"], types, "a type", f"Use one of {', '.join(types)}.")
    if not isinstance(given.get("aggregate", {}), dict):
        check_aggregate(given["aggregate"])
    if not isinstance(unit := given.get("timeUnit", {}), dict):
        plain = str(unit).removeprefix("binned").removeprefix("utc")
        check_word(plain, words.TIME_UNITS, "a time unit")
    if not given.keys() & {"field", "value", "datum", "condition"} and (
        given.get("aggregate") != "count"
    ):
        raise BodyError(f"`{channel}` needs a `field`, the name of a column.")
    return given


def check_aggregate(word: object) -> None:
    advice = "Use one of sum, mean, median, min, max, count, distinct."
    check_word(word, words.AGGREGATES, "an aggregate", advice)


def _check_options(options: Json, view: Json) -> None:
    if options and "mark" not in view:
        raise BodyError(f"Without a top-level `mark`, put `{min(options)}` inside its channel.")
    if options.get("aggregate") not in (None, "none"):
        check_aggregate(options["aggregate"])
    if not isinstance(options.get("stack", True), bool):
        advice = "Use true, false, normalize or center."
        check_word(options["stack"], ("zero", "normalize", "center"), "a way to stack", advice)
    if "bins" in options:
        if view["mark"]["type"] not in ("histogram", "heatmap"):
            raise BodyError("`bins` is for `mark: histogram` and `mark: heatmap`.")
        if type(options["bins"]) is not int or options["bins"] < 2:
            raise BodyError("`bins` must be a whole number, 2 or more.")
