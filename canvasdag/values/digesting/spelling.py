"""Says all about many ordinary objects at once, a type at a time. A walk takes 2 to 7 µs each."""

import datetime as dt
import decimal
import uuid
from collections.abc import Callable
from itertools import chain, compress, repeat
from operator import attrgetter, is_, methodcaller
from typing import Any

import numpy as np
import pandas as pd

from canvasdag.values.cells import SCALARS, day_numbers, join_text
from canvasdag.values.digesting.hashing import are_atoms
from canvasdag.values.digesting.walk import Walk
from canvasdag.values.identities import Identities

_DEEPEST = 12
_recipe = methodcaller("__reduce_ex__", 4)


def _arguments(item: object) -> object:
    return _recipe(item)[1]


_CONTENT: dict[type, Callable[[Any], object]] = {
    decimal.Decimal: str,
    uuid.UUID: attrgetter("int"),
    **dict.fromkeys((dt.time, dt.datetime, dt.timedelta, pd.Timestamp, pd.Timedelta), _arguments),
}
_NUMBERS = frozenset(np.dtype(code).type for code in "?bBhHiIlLqQefd")
_ZONES = ("datetime", "zoneinfo")


class TangledError(Exception):
    """It takes a walk: an object is unusual, or is mutable and stands in two places."""


class Speller:
    """For the pieces of one array."""

    def __init__(self, walk: Walk) -> None:
        self._walk = walk
        self._mutable = Identities()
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
            raise TangledError
        if len(kinds) == 1:
            return types[0].__module__, types[0].__name__, self._alike(items, depth + 1)
        groups = (list(compress(items, map(is_, types, repeat(kind)))) for kind in kinds)
        return list(map(kinds.get, types)), [self.spell(group, depth) for group in groups]

    def finish(self) -> None:
        if not self._mutable.all_differ():
            raise TangledError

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
        if kind in (tuple, list, dict):
            if kind is not tuple:
                self._meet_once(items)
            values = chain.from_iterable(map(dict.values, items)) if kind is dict else ()
            inner = [*chain.from_iterable(items), *values]
            return list(map(len, items)), self.spell(inner, depth)
        if kind in SCALARS or (issubclass(kind, dt.tzinfo) and kind.__module__ in _ZONES):
            distinct = dict(zip(map(id, items), items, strict=True))
            digests = {key: self._walk.aside().digest(item) for key, item in distinct.items()}
            return list(map(digests.get, map(id, items)))
        raise TangledError

    def _arrays(self, items: list[np.ndarray], depth: int) -> object:
        """Arrow gives a column of lists as these."""
        self._meet_once(items)
        forms = set(map(attrgetter("ndim", "dtype"), items))
        dimensions, dtype = forms.pop()
        if forms or dimensions != 1 or not (dtype.kind == "O" or dtype.type in _NUMBERS):
            raise TangledError
        joined = np.concatenate(items)
        content = self.spell(joined.tolist(), depth) if dtype.kind == "O" else joined.tobytes()
        return dtype.str, list(map(len, items)), content

    def _meet_once(self, items: list[Any]) -> None:
        if not self._mutable.add(items):
            raise TangledError
