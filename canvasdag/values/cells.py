"""What the cells of an object array hold, remembered for as long as they stay the same."""

import datetime as dt
import decimal
import uuid
import weakref
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from operator import countOf
from typing import Any

import numpy as np
import pandas as pd

from canvasdag.values.digesting.hashing import ATOMS, Hasher, encode, hash_bytes

PRINTED = frozenset({dt.date, dt.timedelta, decimal.Decimal, uuid.UUID, type(pd.NaT), type(pd.NA)})
"""Types whose repr says everything about a value."""
SCALARS = (
    ATOMS
    | PRINTED
    | {dt.datetime, dt.time, pd.Timestamp, pd.Timedelta, pd.Period, pd.Interval}
    | set(np.sctypeDict.values()) - {np.void, np.object_}
)
_WORTH_REMEMBERING = 2_000
_CELLS_AT_ONCE = 1 << 14


@dataclass
class Survey:
    kinds: frozenset[type]
    immutable: bool
    digest: str | None = None


# Each entry keeps its cells alive, so an equal address means the same immutable object.
_surveys: dict[int, dict[object, tuple[str, np.ndarray, Survey]]] = {}


def is_plain(items: Iterable[object], holders: tuple[type, ...] = (tuple,), depth: int = 8) -> bool:
    """Whether these are all immutable scalars, or `holders` of such."""
    for item in items:
        if type(item) not in SCALARS:
            if not depth or type(item) not in holders:
                return False
            inner = (*item, *item.values()) if isinstance(item, dict) else item
            if not isinstance(inner, Iterable) or not is_plain(inner, holders, depth - 1):
                return False
    return True


def survey(cells: np.ndarray) -> Survey:
    """Looking at a million cells again costs as little as hashing their addresses."""
    if len(cells) < _WORTH_REMEMBERING:
        return _look(cells)
    owner = cells
    while isinstance(owner.base, np.ndarray):
        owner = owner.base
    place = cells.ctypes.data, cells.shape, cells.strides
    known = _surveys.get(id(owner), {}).get(place)
    if known and known[0] == _addresses(cells):
        return known[2]
    snapshot = cells.copy()
    found = _look(snapshot)
    if found.immutable:
        if id(owner) not in _surveys:
            weakref.finalize(owner, _surveys.pop, id(owner), None)
        _surveys.setdefault(id(owner), {})[place] = _addresses(snapshot), snapshot, found
    return found


def _addresses(cells: np.ndarray) -> str:
    return hash_bytes(np.ascontiguousarray(cells).data)


def pieces_of(cells: np.ndarray) -> Iterator[list[Any]]:
    """Lists whose objects stay in the processor's cache from one pass to the next."""
    return (cells[n : n + _CELLS_AT_ONCE].tolist() for n in range(0, len(cells), _CELLS_AT_ONCE))


def _look(cells: np.ndarray) -> Survey:
    if digest := _digest_if_text(cells):
        return Survey(frozenset({str}), True, digest)
    items = cells.tolist()
    kinds = frozenset(map(type, items))
    return Survey(kinds, kinds <= SCALARS or is_plain(items))


def _digest_if_text(cells: np.ndarray) -> str | None:
    """Most object columns hold only text, which is checked and hashed in one go."""
    hasher = Hasher(b"text")
    for items in pieces_of(cells):
        if countOf(map(type, items), str) < len(items):
            return None
        joined = "\0".join(items).encode(errors="surrogatepass")
        separators = len(joined) - np.count_nonzero(np.frombuffer(joined, np.uint8))
        hasher.update(encode(joined if separators == len(items) - 1 else items))
    return hasher.hexdigest() if len(cells) else None
