"""The words that a chart's body may use."""

from collections.abc import Collection, Iterator
from typing import Any

from canvasdag.errors import BodyError, suggestion

Json = dict[str, Any]


def _words(text: str) -> tuple[str, ...]:
    return tuple(text.split())


SHORT_MARKS = _words("bar line area point histogram box heatmap pie")
MARKS = SHORT_MARKS + _words(
    "scatter arc boxplot circle errorband errorbar rect rule square text tick trail"
)
FACETS = _words("facet row column")
CHANNELS = FACETS + _words(
    """x y x2 y2 xOffset yOffset xError yError xError2 yError2 theta theta2 radius radius2
    longitude latitude longitude2 latitude2 color fill stroke opacity fillOpacity strokeOpacity
    strokeWidth strokeDash size angle shape text detail order tooltip"""
)
OPTIONS = _words("aggregate sort stack bins")
COMPOSITIONS = _words("layer concat hconcat vconcat spec")
VIEW_KEYS = COMPOSITIONS + _words(
    """$schema align autosize background bounds center columns config datasets description encoding
    height mark name padding params projection repeat resolve spacing title transform view width"""
)
CHANNEL_KEYS = _words(
    """aggregate align axis bandPosition bin bounds center columns condition datum field format
    formatType header impute legend scale sort spacing stack timeUnit title type value"""
)
MARK_KEYS = _words(
    """align angle aria ariaRole ariaRoleDescription aspect band bandSize baseline binSpacing blend
    borders box clip color continuousBandSize cornerRadius cornerRadiusBottomLeft
    cornerRadiusBottomRight cornerRadiusEnd cornerRadiusTopLeft cornerRadiusTopRight cursor
    description dir discreteBandSize dx dy ellipsis endAngle extent fill fillOpacity filled font
    fontSize fontStyle fontWeight height href innerRadius interpolate invalid limit line lineBreak
    lineHeight median minBandSize opacity order orient outerRadius outliers padAngle point radius
    radius2 radius2Offset radiusOffset rule shape size smooth startAngle stroke strokeCap strokeDash
    strokeDashOffset strokeJoin strokeMiterLimit strokeOffset strokeOpacity strokeWidth style
    tension text theta theta2 theta2Offset thetaOffset thickness ticks timeUnitBandPosition
    timeUnitBandSize tooltip type width x x2 x2Offset xOffset y y2 y2Offset yOffset"""
)
TYPES = {"Q": "quantitative", "N": "nominal", "O": "ordinal", "T": "temporal"}
COUNTS = _words("count valid missing distinct")
KERNEL_AGGREGATES = COUNTS + _words(
    "sum mean average median min max q1 q3 stdev stdevp variance variancep stderr"
)
AGGREGATES = KERNEL_AGGREGATES + _words("product ci0 ci1")
TIME_UNITS = _words(
    """year quarter month week day dayofyear date hours minutes seconds milliseconds yearquarter
    yearquartermonth yearmonth yearmonthdate yearmonthdatehours yearmonthdatehoursminutes
    yearmonthdatehoursminutesseconds yearweek yearweekday yeardayofyear quartermonth monthdate
    monthdatehours weekday dayhours dayhoursminutes hoursminutes hoursminutesseconds
    minutesseconds secondsmilliseconds"""
)
# What people who know SQL, pandas or British spelling write.
_SYNONYMS = {
    "avg": "mean",
    "std": "stdev",
    "stddev": "stdev",
    "var": "variance",
    "nunique": "distinct",
    "count_distinct": "distinct",
    "agg": "aggregate",
    "hue": "color",
    "kind": "mark",
    "type": "mark",
    "hist": "histogram",
    "donut": "pie",
}


def check_word(word: object, choices: Collection[str], what: str, advice: str = "") -> None:
    """`what` completes "`word` is not ...". The advice is given when no choice is close."""
    if isinstance(word, str) and word in choices:
        return
    synonym = _SYNONYMS.get(str(word))
    hint = f" Did you mean `{synonym}`?" if synonym in choices else suggestion(str(word), choices)
    raise BodyError(f"`{word}` is not {what}.{hint or f' {advice}'}".rstrip())


def entries(value: object) -> Iterator[tuple[str, Any]]:
    """Every key of a specification with its value, at any depth, leaving out inline rows."""
    if isinstance(value, list):
        for item in value:
            yield from entries(item)
    elif isinstance(value, dict):
        for key, item in value.items():
            yield key, item
            if key not in ("values", "datasets"):
                yield from entries(item)


def listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def fields(encoding: Json) -> list[tuple[str, Json]]:
    """Each definition that draws on the data, with its channel."""
    return [
        (channel, definition)
        for channel, given in encoding.items()
        for definition in listed(given)
        if definition and (isinstance(definition.get("field"), str) or "aggregate" in definition)
    ]


def fill(given: Json, defaults: Json) -> None:
    """Add the defaults, at any depth, wherever the user said nothing."""
    for key, default in defaults.items():
        if isinstance(default, dict):
            if isinstance(given.setdefault(key, {}), dict):
                fill(given[key], default)
        else:
            given.setdefault(key, default)
