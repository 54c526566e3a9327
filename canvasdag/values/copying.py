"""Independent copies of any object, made by pickle because it is far quicker than deepcopy."""

import copy
import enum
import io
import pickle
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from itertools import chain, repeat
from operator import is_
from types import CellType, FunctionType, ModuleType
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from canvasdag.values.cells import SCALARS
from canvasdag.values.definitions import Namespace, bound_to, home_module, is_defined_here
from canvasdag.values.digests import try_digest
from canvasdag.values.identities import Identities
from canvasdag.values.shapes import is_polars
from canvasdag.values.sqltable import SqlTable
from canvasdag.values.storing import recipes

_IMMUTABLE = (pa.Table, pa.RecordBatch, pa.Array, pa.ChunkedArray, SqlTable)
_Maker = Callable[[], object]


class Copier:
    """Copies a value. Frames that `is_frame` accepts are left to `copy_frame`."""

    def __init__(
        self,
        namespace: Namespace,
        is_frame: Callable[[object], bool],
        copy_frame: Callable[[object], object] = copy.copy,
    ) -> None:
        self.namespace = namespace
        self.is_frame = is_frame
        self.copy_frame = copy_frame

    def copy(self, value: object, depth: int = 4) -> object:
        """What cannot be copied is given as it is, within a copy of any plain container."""
        with suppress(Exception):
            return self._take_apart(value)()
        if isinstance(value, pd.DataFrame | pd.Series):
            return value.copy()
        if depth and type(value) is dict:
            return {key: self.copy(item, depth - 1) for key, item in value.items()}
        if depth and (type(value) is list or type(value) is tuple):
            return type(value)(self.copy(item, depth - 1) for item in value)
        return value

    def can_copy(self, value: object) -> bool:
        try:
            self._take_apart(value)
        except Exception:
            return False
        return True

    def _take_apart(self, value: object) -> _Maker:
        stream = io.BytesIO()
        pickler = _Pickler(stream, self)
        pickler.dump(value)
        stream.seek(0)
        return recipes.Loader(stream, pickler.makers).load

    def maker(self, value: Any) -> _Maker | None:
        """A way to copy or keep a value that pickle would get wrong or be slow on."""
        if type(value) in SCALARS:
            return lambda: value
        if isinstance(value, type):
            return partial(self._current_class, value)
        if type(value) is np.ndarray and not value.dtype.hasobject:
            return partial(value.copy, "K")
        if self.is_frame(value):
            return partial(self.copy_frame, value)
        if is_polars(value, "DataFrame", "Series", "LazyFrame"):
            return partial(copy.copy, value)
        return (lambda: value) if _stays_itself(value) else None

    def _current_class(self, kind: type) -> object:
        current = bound_to(kind.__qualname__, self.namespace) if is_defined_here(kind) else None
        if current is kind or not isinstance(current, type):
            return kind
        before = try_digest(kind, self.namespace)
        return current if before and before == try_digest(current, self.namespace) else kind


def copy_flat_cells(cells: Any, seen: Identities) -> np.ndarray | None:
    """A copy, if the cells hold scalars, and lists or arrays of scalars."""
    if not (isinstance(cells, np.ndarray) and cells.dtype == object):
        return None
    types = list(map(type, cells.tolist()))
    kinds = set(types) - SCALARS
    if kinds != {list} and kinds != {np.ndarray}:
        return None
    (kind,) = kinds
    is_holder = np.fromiter(map(is_, types, repeat(kind)), bool, len(cells))
    holders = cells[is_holder].tolist()
    inner = holders if kind is list else [array.flat for array in holders if array.dtype.hasobject]
    if not (seen.add(holders) and SCALARS.issuperset(map(type, chain.from_iterable(inner)))):
        return None
    copy_one: Any = list.copy if kind is list else np.ndarray.__copy__
    copy = cells.copy()
    copy[is_holder] = np.fromiter(map(copy_one, holders), object, len(holders))
    return copy


def _stays_itself(value: Any) -> bool:
    if isinstance(value, FunctionType):
        return not value.__closure__ or home_module(value) is not None
    if isinstance(value, enum.Enum):
        return False  # it follows its class
    widget = getattr(sys.modules.get("ipywidgets"), "Widget", ())
    return (
        type(value) is object  # a sentinel
        or isinstance(value, (ModuleType, widget, *_IMMUTABLE))
        or recipes.is_cached_function(value)
    )


def _make(loader: recipes.Loader, number: int) -> object:
    return loader.context[number]()


def _with_closure(function: FunctionType, closure: tuple[CellType, ...]) -> FunctionType:
    twin = FunctionType(function.__code__, function.__globals__, None, None, closure)
    recipes.set_function_attributes(twin, recipes.function_attributes(function))
    return twin


class _Pickler(pickle.Pickler):
    def __init__(self, stream: io.BytesIO, copier: Copier) -> None:
        super().__init__(stream, protocol=5)
        self.copier = copier
        self.makers: list[_Maker] = []

    def reducer_override(self, value: Any) -> Any:
        if value is _make or value is recipes.the_loader:
            return NotImplemented
        if maker := self.copier.maker(value):
            self.makers.append(maker)
            return _make, (recipes.LOADER, len(self.makers) - 1)
        if isinstance(value, FunctionType):  # a closure is state, such as a counter
            return _with_closure, (_Kept(value), value.__closure__)
        if isinstance(value, _Kept):
            self.makers.append(lambda: value.value)
            return _make, (recipes.LOADER, len(self.makers) - 1)
        return recipes.reduce_awkward(value)


class _Kept:
    def __init__(self, value: object) -> None:
        self.value = value
