"""Finds the keys of a node's inputs, and each key's rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from canvasdag.engine.partitions.tables import Rows, column_of, labels_of, take
from canvasdag.errors import BodyError, suggestion

MAX_PARTITIONS = 10_000
Key = tuple[Any, ...] | None
"""None stands for all rows in which a part of the key is missing."""


@dataclass(frozen=True)
class Partition:
    label: str
    tables: dict[str, object]


class _Groups:
    """One table's rows by key."""

    def __init__(self, table: object, columns: Sequence[str], *, limited: bool) -> None:
        self.table, self.columns = table, columns
        values = [column_of(table, label) for label in columns]
        length, starts = len(values[0]), _run_starts(values)
        # Data that grows usually comes in order of key, and then only its runs are hashed.
        found, self.keys = _encode(
            values if len(starts) == length else [v.take(starts) for v in values]
        )
        groups = len(self.keys)
        if limited:
            _check_count(groups + bool((found < 0).any()), columns)
        if len(starts) > groups + 1 or len(np.unique(found)) < len(starts):
            codes = (
                found if len(found) == length else np.repeat(found, np.diff(starts, append=length))
            )
            # One pass puts each key's rows together. NumPy sorts 16-bit integers in linear time.
            order = np.argsort(codes.astype(np.int16) if groups < 2**15 else codes, kind="stable")
            self.table, counts = take(table, order), np.bincount(codes + 1)
            found, starts = np.flatnonzero(counts) - 1, (np.cumsum(counts) - counts)[counts > 0]
        keys: list[Key] = [*self.keys.itertuples(index=False, name=None), None]
        ends = [*starts[1:], length]
        self.rows: dict[Key, Rows] = {
            keys[code]: slice(int(start), int(end))
            for code, start, end in zip(found, starts, ends, strict=False)
        }

    def part(self, key: Key, columns: Sequence[str]) -> object:
        own = key and tuple(key[columns.index(label)] for label in self.columns)
        if key is None and len(self.columns) < len(columns):
            return take(self.table, slice(None))  # the other parts of these keys may be anything
        return take(self.table, self.rows.get(own, slice(0, 0)))


def split(tables: Mapping[str, object], columns: Sequence[str]) -> list[Partition]:
    """The partitions in key order, with missing keys last.

    Keys come from the tables that have all the columns. A table that has only some of them gives
    the rows that agree on those. With no rows at all, there is one partition with no label.
    """
    has = {name: [c for c in columns if c in labels_of(table)] for name, table in tables.items()}
    if not any(len(found) == len(columns) for found in has.values()):
        raise _no_such_column(tables, columns)
    groups = {
        name: _Groups(tables[name], found, limited=len(found) == len(columns))
        for name, found in has.items()
        if found
    }
    whole = [group for group in groups.values() if len(group.columns) == len(columns)]
    keys = _in_order([group.keys for group in whole])
    if any(None in group.rows for group in whole):
        keys.append(None)
    _check_count(len(keys), columns)
    if not keys:
        return [Partition("", {name: take(g.table, slice(0, 0)) for name, g in groups.items()})]
    return [
        Partition(_label(key, columns), {name: g.part(key, columns) for name, g in groups.items()})
        for key in keys
    ]


def _run_starts(columns: Sequence[Any]) -> NDArray[np.intp]:
    """Where the key may change. For keys that are not mostly in runs, that is every row."""
    changes = np.zeros(len(columns[0]), bool)
    changes[:1] = True
    for column in columns:
        if column.dtype == object or isinstance(column.dtype, pd.ArrowDtype):
            return np.arange(len(changes))  # comparing these can raise, or be slow
        cells = column.array
        changes[1:] |= pd.array(cells[1:] != cells[:-1]).to_numpy(bool, na_value=True)
    is_in_runs = np.count_nonzero(changes) < len(changes) / 2
    return np.flatnonzero(changes) if is_in_runs else np.arange(len(changes))


def _encode(columns: Sequence[Any]) -> tuple[NDArray[np.intp], pd.DataFrame]:
    """A number for each row's key (-1: missing), and the key of each number."""
    try:
        factors = [pd.factorize(column) for column in columns]
    except (TypeError, NotImplementedError):
        raise BodyError("Cannot partition by a column that holds lists or dicts.") from None
    codes, first = factors[0]
    keys = [first]
    for more, uniques in factors[1:]:
        present = (codes >= 0) & (more >= 0)
        numbers, pairs = pd.factorize((codes * len(uniques) + more)[present])
        codes = np.full(len(more), -1)
        codes[present] = numbers
        left, right = np.divmod(pairs, max(len(uniques), 1))
        keys = [*(part.take(left) for part in keys), uniques.take(right)]
    return codes, pd.DataFrame(dict(enumerate(keys)))


def _in_order(keys: Sequence[pd.DataFrame]) -> list[Key]:
    kinds = {tuple(_family(frame[c]) for c in frame) for frame in keys if len(frame)}
    if len(kinds) > 1:
        found = " and ".join(sorted(", ".join(kind) for kind in kinds))
        raise BodyError(f"The key has different types in the parents ({found}). Convert one.")
    merged = pd.concat([frame for frame in keys if len(frame)] or keys[:1])
    try:
        ranks = [pd.factorize(merged[column], sort=True)[0] for column in merged]
    except TypeError as error:
        raise BodyError(f"The keys cannot be put in order: {error}.") from None
    ordered = merged.iloc[np.lexsort(ranks[::-1])]
    return list(dict.fromkeys(ordered.itertuples(index=False, name=None)))


def _family(column: "pd.Series[Any]") -> str:
    """Keys of different families never match, which is never what was meant."""
    kind = pd.api.types.infer_dtype(column.astype(object))
    return "number" if kind in ("integer", "floating", "mixed-integer-float", "decimal") else kind


def _label(key: Key, columns: Sequence[str]) -> str:
    if key is None:
        return f"{', '.join(columns)} missing"
    texts = (str(part).removesuffix(" 00:00:00") for part in key)
    return ", ".join(f"{column}={text}" for column, text in zip(columns, texts, strict=True))


def _check_count(count: int, columns: Sequence[str]) -> None:
    if count > MAX_PARTITIONS:
        raise BodyError(
            f"`{', '.join(columns)}` has {count:,} distinct keys, and the limit is"
            f" {MAX_PARTITIONS:,} partitions. Use a coarser key, such as the day or month of a"
            " timestamp."
        )


def _no_such_column(tables: Mapping[str, object], columns: Sequence[str]) -> BodyError:
    known = [str(label) for table in tables.values() for label in labels_of(table)]
    absent = next((column for column in columns if column not in known), None)
    if absent is None:
        return BodyError(f"No parent has all of the columns {', '.join(columns)}.")
    return BodyError(
        f"No parent has a column `{absent}` to partition by.{suggestion(absent, known)}"
    )
