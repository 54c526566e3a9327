"""`$name` parameters: finding them, and turning Python values into ones that drivers bind."""

import datetime
import enum
import os
import sys
import unicodedata
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence, Set, ValuesView
from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from canvasdag.errors import BodyError
from canvasdag.kinds.protocol import RunContext
from canvasdag.kinds.sql.text import Edit, Token, key_at, point_at
from canvasdag.values import SqlTable

_SCALARS = (
    *(bool, int, float, str, bytes, Decimal, uuid.UUID),
    *(datetime.date, datetime.time, datetime.timedelta),
)


class Use(NamedTuple):
    """One `$name` in a query."""

    name: str
    token: Token
    test: Edit | None
    """Where it is the whole right side of IN: that stretch, and "in" or "not in"."""


def find_uses(code: str, tokens: Sequence[Token]) -> list[Use]:
    uses = []
    for index, token in enumerate(tokens):
        if token.kind != "parameter":
            continue
        name = unicodedata.normalize("NFKC", token.text[1:])
        if not name.isidentifier():
            raise BodyError(
                f"`{token.text}` names no variable. Write a parameter as `$name`."
                + point_at(code, token.start)
            )
        uses.append(Use(name, token, _membership_test(tokens, index)))
    return uses


def _membership_test(tokens: Sequence[Token], index: int) -> Edit | None:
    bracketed = (key_at(tokens, index - 1), key_at(tokens, index + 1)) == ("(", ")")
    first, last = index - 1 - bracketed, index + bracketed
    if key_at(tokens, first) != "in":
        return None
    if not bracketed and key_at(tokens, last + 1) in (":", "[", "."):
        return None  # only the start of an expression, as in `in $ids::int[]`
    negated = key_at(tokens, first - 1) == "not"
    return Edit(tokens[first - negated].start, tokens[last].end, "not in" if negated else "in")


def placeholders(
    uses: Sequence[Use],
    values: Mapping[str, object],
    bind: Callable[[str, object], str],
    bind_list: Callable[[str, str, list[object]], str | None],
) -> Iterator[Edit]:
    """Edits that put a driver's own placeholders in place of each `$name`, in order.

    `bind` takes a name and a value, and gives the placeholder. `bind_list` takes "in" or
    "not in", a name and a list, and gives the whole test, or None to bind each item.
    """
    for name, token, test in uses:
        value = values[name]
        if test and isinstance(value, list):
            text = bind_list(test.text, name, value)
            if text is None:
                bound = ", ".join(bind(f"{name}_{n}", item) for n, item in enumerate(value, 1))
                text = f"{test.text} ({bound or 'select null where 1 = 0'})"
            yield Edit(test.start, test.end, text)
        else:
            yield Edit(token.start, token.end, bind(name, value))


def values_of(uses: Sequence[Use], context: RunContext) -> dict[str, object]:
    names = dict.fromkeys(use.name for use in uses)
    return {name: plain_value(name, context.borrow(name)) for name in names}


def plain_value(name: str, value: Any) -> object:
    """A value as built-in scalars, lists and dicts. A table of one column is a list."""
    if value is None or value is pd.NA or value is pd.NaT:
        return None
    if isinstance(value, enum.Enum):
        return plain_value(name, value.value)
    if isinstance(value, np.datetime64 | np.timedelta64) and value.dtype.str.endswith("ns]"):
        return plain_value(name, pd.array([value])[0])  # item() would give a bare number
    if isinstance(value, np.generic) and not isinstance(value.item(), np.generic):
        return plain_value(name, value.item())
    if isinstance(value, pd.Timestamp | pd.Timedelta):
        return _whole_microseconds(name, value)
    if isinstance(value, _SCALARS):
        return value
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, Mapping):
        return {str(key): plain_value(name, item) for key, item in value.items()}
    return [plain_value(name, item) for item in _items(name, value)]


def _whole_microseconds(name: str, value: pd.Timestamp | pd.Timedelta) -> object:
    if value.nanosecond if isinstance(value, pd.Timestamp) else value.nanoseconds:
        raise BodyError(
            f'`${name}` has nanoseconds, which a parameter cannot hold. Use `.floor("us")`.'
        )
    return value.to_pydatetime() if isinstance(value, pd.Timestamp) else value.to_pytimedelta()


def _items(name: str, value: Any) -> Sequence[object]:
    polars = sys.modules.get("polars")
    if polars and isinstance(value, polars.Series | polars.DataFrame):
        value = value.to_arrow()
    if isinstance(value, SqlTable):
        value = value.arrow
    if isinstance(value, pd.DataFrame | pa.Table):
        if value.shape[1] != 1:
            raise BodyError(
                f"`${name}` is a table of {value.shape[1]} columns, and only a table of one "
                f"column can be a parameter. Read it with `from {name}`."
            )
        value = value.iloc[:, 0] if isinstance(value, pd.DataFrame) else value.column(0)
    if isinstance(value, pa.Array | pa.ChunkedArray):
        return list(value.to_pylist())
    if isinstance(value, np.ndarray) and value.ndim == 1:
        value = pd.Series(value)
    if isinstance(value, pd.Series | pd.Index | pd.api.extensions.ExtensionArray):
        # pandas writes a missing value as NaN, and SQL sees it as NULL in a table too.
        return [None if _is_nan(item) else item for item in value.tolist()]
    if isinstance(value, Set):
        return sorted(value, key=repr)  # a set's own order differs between processes
    if isinstance(value, list | tuple | range | ValuesView):
        return list(value)
    raise BodyError(
        f"`${name}` holds a {type(value).__name__}, which cannot be a parameter. "
        "Use a number, text, a date, a path, or a list of them."
    )


def _is_nan(item: object) -> bool:
    return isinstance(item, float) and item != item
