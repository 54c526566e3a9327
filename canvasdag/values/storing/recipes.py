"""What copying and storing share: ways to pickle the things that pickle gets wrong."""

import dataclasses
import functools
import pickle
from types import CellType, FunctionType, MappingProxyType
from typing import IO, Any

import pandas as pd

from canvasdag.values import internals

_FUNCTION_ATTRIBUTES = (
    "__annotations__",
    "__defaults__",
    "__dict__",
    "__doc__",
    "__kwdefaults__",
    "__module__",
    "__name__",
    "__qualname__",
)
_CachedFunction = type(functools.cache(len))


class Loader(pickle.Unpickler):
    """An unpickler that takes the place of LOADER in what it loads."""

    def __init__(self, stream: IO[bytes], context: Any) -> None:
        super().__init__(stream)
        self.context = context
        self.current: set[int] = set()
        """Ids of the notebook's own classes and functions, which loading must leave alone."""

    def find_class(self, module: str, name: str) -> Any:
        if (module, name) == (__name__, the_loader.__name__):
            return lambda: self
        return super().find_class(module, name)

    def load(self) -> Any:
        try:
            return super().load()
        finally:
            self.memo = {}  # it holds this loader, which would keep the value until a collection


def the_loader() -> Loader:
    raise pickle.UnpicklingError("This pickle can only be read with canvasdag.values.read_value.")


class _Placeholder:
    def __reduce__(self) -> tuple[object, tuple[()]]:
        return the_loader, ()


LOADER = _Placeholder()


def is_cached_function(value: object) -> bool:
    return isinstance(value, _CachedFunction)


def function_attributes(function: FunctionType) -> dict[str, Any]:
    return {name: getattr(function, name) for name in _FUNCTION_ATTRIBUTES}


def set_function_attributes(function: FunctionType, attributes: dict[str, Any]) -> None:
    for name, value in attributes.items():
        setattr(function, name, dict(value) if name == "__dict__" else value)


def reduce_awkward(value: Any) -> Any:
    """A recipe for pickle, or NotImplemented where its own is right."""
    if isinstance(value, CellType):
        try:
            return _new_cell, (), (value.cell_contents,), None, None, _fill_cell
        except ValueError:
            return _new_cell, ()
    if value is dataclasses.MISSING:
        return getattr, (dataclasses, "MISSING")
    if isinstance(value, functools.cached_property):
        return functools.cached_property, (value.func,), {"attrname": value.attrname}
    if isinstance(value, MappingProxyType):
        return _mapping_proxy, (dict(value),)
    if isinstance(value, pd.DataFrame | pd.Series) and (added := internals.added_attributes(value)):
        recipe: Any = value.__reduce_ex__(5)
        return *recipe[:2], recipe[2] | added
    if isinstance(value, BaseException) and type(value).__reduce__ is BaseException.__reduce__:
        return _new_error, (type(value), value.args), vars(value) or None
    return NotImplemented


def _new_cell() -> CellType:
    return CellType()


def _fill_cell(cell: CellType, state: tuple[object]) -> None:
    (cell.cell_contents,) = state


def _mapping_proxy(mapping: dict[object, object]) -> object:
    return MappingProxyType(mapping)


def _new_error(kind: type[BaseException], arguments: tuple[object, ...]) -> BaseException:
    # Pickle would pass `args` to __init__, which may take other arguments.
    return kind(*arguments) if kind.__module__ == "builtins" else kind.__new__(kind, *arguments)
