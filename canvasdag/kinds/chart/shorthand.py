"""Short ways to write a channel: `sum(amount)`, `yearmonth(day)`, `count()` and `year:O`."""

import re
from collections.abc import Container

from canvasdag.kinds.chart.vocabulary import AGGREGATES, TIME_UNITS, TYPES, Json, check_word

_TYPED = re.compile(rf"(.+):([{''.join(TYPES)}])", re.DOTALL)
_CALL = re.compile(r"(\w+)\((.*)\)", re.DOTALL)


def possible_columns(text: str) -> set[str]:
    """Every name that `expand` may look for."""
    untyped = typed[1] if (typed := _TYPED.fullmatch(text)) else text
    call = _CALL.fullmatch(untyped)
    return {text, untyped, call[2].strip() or text if call else text}


def expand(text: str, columns: Container[str]) -> Json:
    """The definition that the text stands for. A column of that very name comes first."""
    if text not in columns and (typed := _TYPED.fullmatch(text)):
        return _call(typed[1], columns) | {"type": TYPES[typed[2]]}
    return _call(text, columns)


def _call(text: str, columns: Container[str]) -> Json:
    call = _CALL.fullmatch(text)
    if text in columns or not call:
        return {"field": text}
    function, column = call[1].lower(), call[2].strip()
    if function == "count":
        # As in SQL, a count of a column leaves out its missing values.
        whole = column in ("", "*")
        return {"aggregate": "count"} if whole else {"aggregate": "valid", "field": column}
    if column in columns:
        check_word(function, (*AGGREGATES, *TIME_UNITS, "bin"), "an aggregate or a time unit")
    if function in AGGREGATES:
        return {"aggregate": function, "field": column}
    if function in TIME_UNITS:
        return {"timeUnit": function, "field": column}
    return {"bin": True, "field": column} if function == "bin" else {"field": text}
