"""Pickles whose classes and functions come back as the notebook's own, if those are the same."""

import builtins
import enum
import functools
import io
import marshal
import sys
from collections.abc import Callable
from types import CellType, CodeType, FunctionType, ModuleType
from typing import IO, Any

import cloudpickle

from canvasdag.values.definitions import (
    Namespace,
    bound_to,
    globals_module,
    home_module,
    is_defined_here,
    named_globals,
)
from canvasdag.values.digesting.bytecode import nested_code
from canvasdag.values.digests import try_digest
from canvasdag.values.findings import UnstorableError, noun_for
from canvasdag.values.storing import recipes
from canvasdag.values.storing.recipes import LOADER, Loader

_Recipe = tuple[Callable[..., Any], tuple[Any, ...], Any, Callable[[Any, Any], None]]
_NOT_INHERITED = frozenset({"__dict__", "__weakref__", "_abc_impl"})


def dump(value: object, stream: IO[bytes], namespace: Namespace) -> None:
    pickler = _Pickler(stream, namespace)
    try:
        pickler.dump(value)
    except (OSError, MemoryError):
        raise
    except Exception as error:
        raise UnstorableError(noun_for(value if pickler.last is None else pickler.last)) from error


def dumps(value: object, namespace: Namespace) -> bytes:
    stream = io.BytesIO()
    dump(value, stream, namespace)
    return stream.getvalue()


def load(stream: IO[bytes], namespace: Namespace) -> Any:
    return Loader(stream, namespace).load()


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def __init__(self, stream: IO[bytes], namespace: Namespace) -> None:
        super().__init__(stream, protocol=5)
        self.namespace = namespace
        self.last: object = None
        """The object being pickled, for the message if it cannot be."""
        self._scopes: dict[int, dict[str, object]] = {}

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, type):
            if is_defined_here(value):
                return self._definition(value, self._class(value))
        elif isinstance(value, FunctionType):
            if home_module(value):
                return NotImplemented
            return self._definition(value, self._function(value))
        elif isinstance(value, CodeType):  # cloudpickle would drop the file name from tracebacks
            return marshal.loads, (marshal.dumps(value),)
        elif recipes.is_cached_function(value) and not home_module(value):
            arguments = value.__wrapped__, value.cache_parameters()
            return self._definition(value, (_new_cached, arguments, None, _fill_nothing))
        else:
            self.last = value
            if isinstance(value, getattr(sys.modules.get("ipywidgets"), "Widget", ())):
                raise TypeError("A widget lives only as long as its kernel.")
            return recipes.reduce_awkward(value)
        return super().reducer_override(value)

    def _definition(self, value: Any, recipe: _Recipe) -> Any:
        """Store it by value, with the name and digest that let a loader use the current one."""
        build, arguments, state, fill = recipe
        name = getattr(value, "__qualname__", "")
        named = "<" not in name if isinstance(value, type) else bound_to(name, self.namespace)
        digest = try_digest(value, self.namespace) if named else None
        found = LOADER, name, digest, build, arguments
        return _find_or_build, found, (LOADER, fill, state), None, None, _fill_if_built

    def _class(self, kind: type) -> _Recipe:
        build, (*arguments, _, extra), (members, slots), _, _, fill = super().reducer_override(kind)
        # cloudpickle sorts the members and drops those that repeat a base's.
        ordered = {
            name: members.get(name, member)
            for name, member in vars(kind).items()
            if name in members
            or (name not in _NOT_INHERITED and any(name in vars(b) for b in kind.__bases__))
        }
        members = ordered | members | {"__qualname__": kind.__qualname__}
        state: object = members, slots
        if issubclass(kind, enum.Enum):  # it also drops aliases, and the attributes of members
            arguments[3] = {name: member.value for name, member in kind.__members__.items()}
            attributes = {name: vars(member) for name, member in kind.__members__.items()}
            others = {name: members[name] for name in members if name not in attributes}
            state, fill = (fill, (others, slots), attributes), _fill_enum
        elif vars(kind).get("__slots__"):
            arguments[3] = arguments[3] | {"__slots__": vars(kind)["__slots__"]}
        # Given its tracking id, it would load these old members into the live class.
        return build, (*arguments, None, extra), state, fill

    def _function(self, function: FunctionType) -> _Recipe:
        scope: object = globals_module(function)
        named: dict[str, object] = {}
        if scope is None and function.__globals__ is not self.namespace:
            named = named_globals(function)
            scope = self._scopes.setdefault(id(function.__globals__), {"__name__": "__main__"})
        arguments = LOADER, function.__code__, scope, function.__closure__
        state = recipes.function_attributes(function), named, _submodules(function, named)
        return _new_function, arguments, state, _fill_function


def _submodules(function: FunctionType, named: dict[str, object]) -> list[ModuleType]:
    """Modules such as `scipy.stats`, which importing the package alone may not load."""
    attributes = sorted({n for code in nested_code(function.__code__) for n in code.co_names})
    found = [value for value in named.values() if isinstance(value, ModuleType)]
    for module in found:
        inner = (sys.modules.get(f"{module.__name__}.{name}") for name in attributes)
        found.extend(m for m in inner if isinstance(m, ModuleType) and m not in found)
    return found


def _find_or_build(
    loader: Loader,
    name: str,
    digest: str | None,
    build: Callable[..., object],
    arguments: tuple[object, ...],
) -> object:
    current = bound_to(name, loader.context) if digest else None
    if callable(current) and try_digest(current, loader.context) == digest:
        loader.current.add(id(current))
        return current
    return build(*arguments)


def _fill_if_built(value: object, packed: tuple[Loader, Callable[[Any, Any], None], Any]) -> None:
    loader, fill, state = packed
    if id(value) not in loader.current:
        fill(value, state)


def _new_function(
    loader: Loader, code: CodeType, scope: Any, closure: tuple[CellType, ...] | None
) -> FunctionType:
    if isinstance(scope, ModuleType):
        scope = vars(scope)
    elif scope is None:  # it was made in the notebook, and goes on reading the notebook
        scope = {"__builtins__": builtins} if loader.context is None else loader.context
    else:
        scope.setdefault("__builtins__", builtins)
    return FunctionType(code, scope, None, None, closure)


def _fill_function(function: FunctionType, state: tuple[Any, dict[str, object], object]) -> None:
    attributes, named, _ = state
    recipes.set_function_attributes(function, attributes)
    function.__globals__.update(named)  # none, unless the globals were made by this load


def _fill_enum(kind: type[enum.Enum], packed: tuple[Any, object, dict[str, Any]]) -> None:
    fill, state, attributes = packed
    fill(kind, state)
    for name, own in attributes.items():
        vars(kind[name]).update(own)


def _new_cached(function: Callable[..., object], options: dict[str, Any]) -> object:
    return functools.lru_cache(**options)(function)


def _fill_nothing(value: object, state: None) -> None:
    """For a value that is complete once built."""
