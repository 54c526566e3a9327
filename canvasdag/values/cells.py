"""What the cells of an object array hold, remembered for as long as they stay the same."""

import datetime as dt
import decimal
import uuid
import weakref
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from operator import countOf
from typing import Any

import numpy as np
import pandas as pd

from canvasdag.values.digesting.hashing import ATOMS, Hasher, hash_bytes, hash_plain

SCALARS = (
    ATOMS
    | {dt.date, dt.datetime, dt.time, dt.timedelta, decimal.Decimal, uuid.UUID}
    | {pd.Timestamp, pd.Timedelta, pd.Period, pd.Interval, type(pd.NaT), type(pd.NA)}
    | set(np.sctypeDict.values()) - {np.void, np.object_}
)
HOLDERS = (dict, list, tuple)
_WORTH_REMEMBERING = 2_000
_CELLS_AT_ONCE = 1 << 14
_DEEPEST = 9
_GLIMPSE = 16


@dataclass
class Survey:
    kinds: frozenset[type]
    immutable: bool
    digest: str | None = None


# Each entry keeps its cells alive, so an equal address means the same immutable object.
_surveys: dict[int, dict[object, tuple[str, np.ndarray, Survey]]] = {}


def items_of(holder: Any) -> Iterable[Any]:
    """The items of a list or tuple, or the values of a dict."""
    items: Iterable[Any] = holder.values() if type(holder) is dict else holder
    return items


def is_plain(items: Iterable[object], holders: tuple[type, ...] = (tuple,)) -> bool:
    """Whether these are all immutable scalars, or `holders` of such."""
    level: list[Any] = list(items)
    for _ in range(_DEEPEST):
        kinds = set(map(type, level)) - SCALARS
        if not kinds or not kinds.issubset(holders):
            return not kinds
        inner = {id(item): item for item in level if type(item) in kinds}.values()
        level = list(chain.from_iterable(inner))
        if dict in kinds:
            level += (value for item in inner if type(item) is dict for value in item.values())
    return False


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


def immutable_survey(cells: np.ndarray) -> Survey | None:
    """None if a cell can change in place, which the first few mostly show."""
    found = survey(cells) if is_plain(cells[:_GLIMPSE]) else None
    return found if found and found.immutable else None


def _addresses(cells: np.ndarray) -> str:
    return hash_bytes(np.ascontiguousarray(cells).data)


def pieces_of(cells: np.ndarray) -> Iterator[list[Any]]:
    """Lists whose objects stay in the processor's cache from one pass to the next."""
    return (cells[n : n + _CELLS_AT_ONCE].tolist() for n in range(0, len(cells), _CELLS_AT_ONCE))


def _look(cells: np.ndarray) -> Survey:
    if digest := _digest_if_text(cells):
        return Survey(frozenset({str}), True, digest)
    if digest := _digest_if_dates(cells):
        return Survey(frozenset({dt.date}), True, digest)
    items = cells.tolist()
    kinds = frozenset(map(type, items))
    return Survey(kinds, kinds <= SCALARS or (kinds <= SCALARS | {tuple} and is_plain(items)))


def join_text(items: list[Any]) -> bytes | None:
    """The quickest exact form of items that are all text, with no NUL in it."""
    if not items or type(items[0]) is not str or countOf(map(type, items), str) < len(items):
        return None
    joined = "\0".join(items).encode(errors="surrogatepass") + b"\0"
    separators = len(joined) - np.count_nonzero(np.frombuffer(joined, np.uint8))
    return joined if separators == len(items) else None


def _digest_if_text(cells: np.ndarray) -> str | None:
    """Most object columns hold only text, which is checked and hashed in one go."""
    hasher = Hasher(b"text")
    for items in pieces_of(cells):
        if not (text := join_text(items)):
            return None
        hasher.update(text)
    return hasher.hexdigest() if len(cells) else None


def _digest_if_dates(cells: np.ndarray) -> str | None:
    """Parquet readers put one object in all the cells of a day, so only those are looked at."""
    if not len(cells) or type(cells[0]) is not dt.date:
        return None
    addresses, codes = np.frombuffer(np.ascontiguousarray(cells).data.cast("B"), np.intp), None
    if len(pd.unique(addresses[:_CELLS_AT_ONCE])) < min(len(cells), _CELLS_AT_ONCE) // 2:
        codes, distinct = pd.factorize(addresses)
        positions = np.empty(len(distinct), np.intp)
        positions[codes] = np.arange(len(codes))
        cells = cells[positions]
    days = []
    for items in pieces_of(cells):
        if countOf(map(type, items), dt.date) < len(items):
            return None
        days.append(day_numbers(items))
    numbers = np.concatenate(days)
    return hash_plain("dates", hash_bytes((numbers if codes is None else numbers[codes]).data))


def day_numbers(dates: list[dt.date]) -> np.ndarray:
    return np.fromiter(map(dt.date.toordinal, dates), np.int32, len(dates))
