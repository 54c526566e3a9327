"""Describes a node's parents for a language model, as JSON or as Markdown."""

import datetime
import json
import math
import re
import reprlib
from collections.abc import Iterable, Mapping
from contextlib import suppress
from itertools import islice
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import pyarrow as pa

from canvasdag.engine.events import State
from canvasdag.engine.signals import NeedsNode, ValueLost
from canvasdag.errors import CanvasError
from canvasdag.store import MissingValueError, Product
from canvasdag.values import SqlTable

if TYPE_CHECKING:
    from canvasdag.engine.canvas import Canvas

CELL_LIMIT = 200
"""Characters of a cell, after which it is cut."""
_PREVIEW_FILE_LIMIT = 1_000_000
_MARKUP = re.compile(r"[\\`*_\[\]<>&|~$#@:]|(?<=www)\.")

Entry = dict[str, Any]


class Context(list[Entry]):
    """One entry for each value of each parent. It is a plain list to `json.dumps`."""

    def to_markdown(self) -> str:
        """The same facts, to paste into a prompt."""
        return "\n\n".join(part for entry in self for part in _paragraphs(entry))


def describe_parents(canvas: "Canvas", name: str, sample_rows: int) -> Context:
    """Runs nothing, and never describes an outdated value."""
    if not isinstance(sample_rows, int) or sample_rows < 0:
        raise ValueError(f"sample_rows must be a whole number, 0 or more, not {sample_rows!r}.")
    canvas.status(name)  # which looks for changed inputs, also those of the parents
    context = Context()
    for parent in canvas.view(name).parents:
        for value in canvas.view(parent).names:
            entry: Entry = {"id": value, "description": _text(canvas.view(parent).description)}
            context.append(entry | {"dataframe": None} | _contents(canvas, value, sample_rows))
    for awaited in canvas.board[name].declaration.deps:
        if awaited not in canvas and awaited not in canvas.namespace:
            entry = {"id": awaited, "description": "", "dataframe": None}
            context.append(entry | _absence(State.PENDING, "not declared yet"))
    return context


def _contents(canvas: "Canvas", name: str, sample_rows: int) -> Entry:
    try:
        product = canvas.engine.shop.scene.product(name)
        if product.rows is not None:
            head = _as_frame(canvas.head(name, sample_rows), sample_rows)
            if head is not None:
                return {"dataframe": _table(head, product.rows)}
        preview = _preview(canvas, name, product) if sample_rows else None
        value = {"summary": product.summary, "preview": preview}
        return {"status": State.SUCCESS.value, "value": value}
    except (NeedsNode, ValueLost, MissingValueError, CanvasError):
        view = canvas.view(name)
        if view.state is State.SUCCESS:
            return _absence(State.PENDING, "its value has left the cache")
        return _absence(view.state, view.reason)


def _absence(state: State, reason: str) -> Entry:
    return {"status": state.value, "reason": _cut(reason)}


def _preview(canvas: "Canvas", name: str, product: Product) -> str | None:
    """A short repr, unless that would use the value up or load a large file."""
    shop, result = canvas.engine.shop, canvas.board[name].result
    if result is None or name in result.one_shot:
        return None
    digest = product.fingerprint.digest
    on_disk_only = shop.memory.peek(product) is None and shop.store.is_written(digest)
    if on_disk_only and shop.store.path(digest).stat().st_size > _PREVIEW_FILE_LIMIT:
        return None
    return _short_repr(shop.supply.stored(name))


def _as_frame(head: Any, rows: int) -> pd.DataFrame | None:
    if isinstance(head, pd.Series):
        return head.to_frame("value" if head.name is None else head.name)
    if isinstance(head, pd.DataFrame):
        return head
    if hasattr(head, "to_arrow"):  # polars
        head = head.to_frame().to_arrow() if hasattr(head, "to_frame") else head.to_arrow()
    if isinstance(head, pa.Table | pa.RecordBatch):
        return SqlTable(pa.table(head).slice(0, rows)).to_pandas()
    return None


def _table(head: pd.DataFrame, rows: int) -> Entry:
    index = head.index
    # Bare row numbers say nothing, but any other index is data, such as the keys of a groupby.
    levels = [
        ("index" if name is None else name, index.get_level_values(level))
        for level, name in enumerate(index.names)
        if name is not None or index.nlevels > 1 or index.dtype.kind not in "iu"
    ]
    # Columns are named first, so that it is the index that gives way in a clash.
    names = _distinct([*head.columns, *(name for name, _ in levels)])
    names = names[head.shape[1] :] + names[: head.shape[1]]
    columns: list[Any] = [
        *(values for _, values in levels),
        *(values for _, values in head.items()),
    ]
    cells = [[_cell(value) for value in values.array] for values in columns]
    table = {
        "columns": names,
        "dtypes": {name: _cut(str(one.dtype)) for name, one in zip(names, columns, strict=True)},
        "rows": rows,
        "sample_data": [dict(zip(names, row, strict=True)) for row in zip(*cells, strict=True)],
    }
    return table | ({"index": names[: len(levels)]} if levels else {})


def _distinct(labels: Iterable[object]) -> list[str]:
    """JSON keys for the labels: a repeated one is numbered, as in `amount (2)`."""
    taken: dict[str, int] = {}
    for label in labels:
        name = text = _text(str(label))
        while name in taken:
            taken[text] += 1
            name = f"{text} ({taken[text]})"
        taken[name] = 1
    return list(taken)


def _cell(value: object) -> object:
    plain = _plain(value, [CELL_LIMIT])
    if isinstance(plain, list | dict) and len(text := _json(plain)) > CELL_LIMIT:
        return _cut(text)
    return plain


def _plain(value: Any, room: list[int]) -> object:
    """Strict JSON. `room` counts down the items left, which bounds huge and cyclic cells."""
    room[0] -= 1
    if value is None or value is pd.NA or value is pd.NaT:
        return None
    if isinstance(value, np.floating):
        value = float(str(value))  # a float32's own digits, not those of its float64
    elif isinstance(value, np.integer | np.bool) and not isinstance(value, np.timedelta64):
        value = value.item()
    if isinstance(value, float):
        return value if math.isfinite(value) else None if math.isnan(value) else str(value)
    if isinstance(value, int):
        return value if value.bit_length() < 3 * CELL_LIMIT else "a very large integer"
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    if isinstance(value, Mapping):
        items = islice(value.items(), max(room[0], 0))
        return {_cut(str(key)): _plain(item, room) for key, item in items}
    if isinstance(value, list | tuple) or (isinstance(value, np.ndarray) and value.ndim):
        return [_plain(item, room) for item in islice(value, max(room[0], 0))]
    if not isinstance(value, bytes | bytearray | set | frozenset):
        with suppress(Exception):  # a user's own __str__
            return _cut(str(value))
    return _short_repr(value[:CELL_LIMIT] if isinstance(value, bytes | bytearray) else value)


def _short_repr(value: object) -> str:
    shortener = reprlib.Repr()
    shortener.maxstring = shortener.maxother = CELL_LIMIT
    shortener.maxlevel, shortener.maxdict, shortener.maxlist = 3, 10, 10
    return _cut(shortener.repr(value))


def _cut(text: str) -> str:
    return _text(text if len(text) <= CELL_LIMIT else f"{text[: CELL_LIMIT - 1]}…")


def _text(text: str) -> str:
    return text.encode(errors="replace").decode()  # half of a surrogate pair is not valid JSON


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def _paragraphs(entry: Entry) -> Iterable[str]:
    yield f"## {_code(entry['id'])}"
    if entry["description"]:
        yield f"Description: {_prose(entry['description'])}"
    if "reason" in entry:
        yield f"No data. Status: {entry['status']} ({_prose(entry['reason'])})"
    if value := entry.get("value"):
        preview = f": {_code(value['preview'])}" if value["preview"] else ""
        yield f"Not a table. It is {_code(value['summary'])}{preview}"
    if table := entry["dataframe"]:
        yield f"Rows: {table['rows']:,}. Columns:"
        yield "\n".join(
            f"- {_code(name)}{' (index)' * (name in table.get('index', ()))}: {_code(dtype)}"
            for name, dtype in table["dtypes"].items()
        )
        if table["sample_data"]:
            # Each line starts with a brace, so no cell can end the block.
            rows = "\n".join(_json(row) for row in table["sample_data"])
            yield f"First rows:\n\n```json\n{rows}\n```"


def _prose(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", " ".join(text.split()))


def _code(text: str) -> str:
    """A code span that no text can end early."""
    text = re.sub(r"[\r\n]+", " ", text)
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    padding = " " if not text or text[0] in "` " or text[-1] in "` " else ""
    return f"{fence}{padding}{text}{padding}{fence}"
