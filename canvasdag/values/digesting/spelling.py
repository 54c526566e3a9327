"""Says all about many ordinary objects at once, a type at a time. A walk takes 2 to 7 µs each."""

import datetime as dt
import decimal
import uuid
from collections.abc import Callable, Iterable
from itertools import chain, compress, repeat
from operator import attrgetter, is_
from typing import Any

import numpy as np
import pandas as pd

from canvasdag.values.cells import HOLDERS, SCALARS, day_numbers, items_of, join_text
from canvasdag.values.digesting.hashing import Hasher, are_atoms, encode
from canvasdag.values.digesting.walk import Walk
from canvasdag.values.identities import Identities

_DEEPEST = 12
_LONG = 256


def _arguments(item: object) -> object:
    return item.__reduce_ex__(4)[1]


_CONTENT: dict[type, Callable[[Any], object]] = {
    decimal.Decimal: str,
    uuid.UUID: attrgetter("int"),
    **dict.fromkeys((dt.time, dt.datetime, dt.timedelta, pd.Timestamp, pd.Timedelta), _arguments),
}
_NUMBERS = frozenset(np.dtype(code).type for code in "?bBhHiIlLqQefd")
_ZONES = ("datetime", "zoneinfo")


class _TangledError(Exception):
    """It takes a walk: an object is unusual, or is mutable and stands in two places."""


def digest_spelled(pieces: Iterable[list[Any]], walk: Walk) -> str | None:
    """A digest of the items of these lists, or None if it takes a walk."""
    hasher, speller = Hasher(b"spelled"), _Speller(walk)
    try:
        for items in pieces:
            hasher.update(encode(speller.spell(items)))
    except _TangledError:
        return None
    if not speller.mutable.all_differ():
        return None
    walk.findings.mutable |= bool(speller.mutable)
    walk.findings.weight += speller.count // 10
    return hasher.hexdigest()


def is_long(value: Any) -> bool:
    """Whether it is, or directly holds, a long container of more than atoms, such as records."""
    if type(value) not in HOLDERS:
        return False
    parts = [value] if len(value) >= _LONG else items_of(value)
    return any(
        type(part) in HOLDERS and len(part) >= _LONG and not are_atoms(items_of(part))
        for part in parts
    )


class _Speller:
    def __init__(self, walk: Walk) -> None:
        self._walk = walk
        self.mutable = Identities()
        self.count = 0

    def spell(self, items: list[Any], depth: int = 0) -> object:
        """Atoms, in lists and tuples."""
        self.count += len(items)
        if text := join_text(items):
            return text
        if are_atoms(items):
            return items
        types = list(map(type, items))
        kinds = {kind: number for number, kind in enumerate(dict.fromkeys(types))}
        if depth > _DEEPEST:
            raise _TangledError
        if len(kinds) == 1:
            return types[0].__module__, types[0].__name__, self._alike(items, depth + 1)
        groups = (list(compress(items, map(is_, types, repeat(kind)))) for kind in kinds)
        return list(map(kinds.get, types)), [self.spell(group, depth) for group in groups]

    def _alike(self, items: list[Any], depth: int) -> object:
        kind = type(items[0])
        if kind is dt.date:
            return day_numbers(items).tobytes()
        if kind in _NUMBERS:
            return np.array(items, kind).tobytes()
        if kind in _CONTENT:
            return self.spell(list(map(_CONTENT[kind], items)), depth)
        if kind is np.ndarray:
            return self._arrays(items, depth)
        if kind in HOLDERS:
            if kind is not tuple:
                self._meet_once(items)
            values = chain.from_iterable(map(dict.values, items)) if kind is dict else ()
            inner = [*chain.from_iterable(items), *values]
            return list(map(len, items)), self.spell(inner, depth)
        if kind in SCALARS or (issubclass(kind, dt.tzinfo) and kind.__module__ in _ZONES):
            distinct = dict(zip(map(id, items), items, strict=True))
            digests = {key: self._walk.aside().digest(item) for key, item in distinct.items()}
            return list(map(digests.get, map(id, items)))
        raise _TangledError

    def _arrays(self, items: list[np.ndarray], depth: int) -> object:
        """Arrow gives a column of lists as these."""
        self._meet_once(items)
        forms = set(map(attrgetter("ndim", "dtype"), items))
        dimensions, dtype = forms.pop()
        if forms or dimensions != 1 or not (dtype.kind == "O" or dtype.type in _NUMBERS):
            raise _TangledError
        lengths = list(map(len, items))
        if sum(lengths) > _LONG * len(items):
            raise _TangledError  # a walk hashes long arrays where they are
        joined = np.concatenate(items)
        content = self.spell(joined.tolist(), depth) if dtype.kind == "O" else joined.tobytes()
        return dtype.str, lengths, content

    def _meet_once(self, items: list[Any]) -> None:
        if not self.mutable.add(items):
            raise _TangledError
