"""The parts of modules, functions and classes."""

import enum
import inspect
import sys
from collections.abc import Iterator
from types import (
    BuiltinFunctionType,
    CellType,
    CodeType,
    FunctionType,
    GetSetDescriptorType,
    MemberDescriptorType,
    MethodType,
    ModuleType,
)
from typing import Any

from canvasdag.values.definitions import (
    globals_module,
    home_module,
    is_defined_here,
    named_globals,
)
from canvasdag.values.digesting.bytecode import digest_code
from canvasdag.values.digesting.walk import Expansion, RefusedError, Rule, Walk

# These follow from a class's other members, and hold addresses, line numbers or caches.
_DERIVED_MEMBERS = frozenset(
    {
        "__abstractmethods__",
        "__annotate_func__",
        "__annotations__",
        "__annotations_cache__",
        "__firstlineno__",
        "__pydantic_core_schema__",
        "__pydantic_parent_namespace__",
        "__pydantic_serializer__",
        "__pydantic_setattr_handlers__",
        "__pydantic_validator__",
        "__signature__",
        "__slotnames__",
        "__static_attributes__",
        "_abc_impl",
    }
)

_GLOBAL_GENERATORS = {"random": "_inst", "numpy.random.mtrand": "_rand"}


def by_name(module: str, name: str, walk: Walk) -> Expansion:
    walk.findings.modules.add(module)
    walk.findings.references.add(f"{module}.{name}")
    return False, ("name", module, name)


def pairs(mapping: Any) -> Iterator[object]:
    """A mapping that belongs to its owner, so that its own identity does not count."""
    yield len(mapping)
    for pair in list(mapping.items()):
        yield from pair


def _module(module: ModuleType, walk: Walk) -> Expansion:
    name = module.__name__
    if name == "__main__" or name not in sys.modules:
        raise RefusedError
    walk.findings.modules.add(name)
    return False, ("module", name)


def _function(function: FunctionType, walk: Walk) -> Expansion:
    if module := home_module(function):
        return by_name(module, function.__qualname__, walk)
    if function.__code__.co_qualname == "singledispatch.<locals>.wrapper":
        return True, ("singledispatch", *pairs(vars(function)["registry"]))
    if function.__code__.co_filename.startswith("<attrs generated"):
        return False, ("attrs", function.__name__)  # its code holds a salted hash
    return True, _function_parts(function, walk)


def _function_parts(function: FunctionType, walk: Walk) -> Iterator[object]:
    walk.findings.functions.append(function)
    walk.findings.weight += 5
    yield from ("function", function.__qualname__, function.__name__, function.__doc__)
    yield digest_code(function.__code__)
    yield function.__defaults__
    yield from pairs(function.__kwdefaults__ or {})
    yield from pairs(function.__annotations__)
    yield from pairs(vars(function))
    yield function.__closure__
    if module := globals_module(function):
        yield module
    elif function.__globals__ is not walk.findings.namespace:
        for pair in named_globals(function).items():
            yield from pair


def _cell(cell: CellType, walk: Walk) -> Expansion:
    try:
        return True, ("cell", cell.cell_contents)
    except ValueError:
        return True, ("empty cell",)


def _method(method: MethodType | BuiltinFunctionType, walk: Walk) -> Expansion:
    owner = method.__self__
    if isinstance(owner, ModuleType):
        return by_name(method.__module__ or owner.__name__, method.__name__, walk)
    for module, generator in _GLOBAL_GENERATORS.items():
        # After `from random import choice`. Hooks see the draws, so its state is no input.
        if owner is getattr(sys.modules.get(module), generator, method):
            return by_name(module, method.__name__, walk)
    if owner is None:
        return by_name(method.__module__ or "builtins", method.__qualname__, walk)
    if isinstance(owner, type) and not is_defined_here(owner):
        by_name(owner.__module__, f"{owner.__qualname__}.{method.__name__}", walk)
    return False, ("method", owner, getattr(method, "__func__", method.__name__))


def _class(kind: type, walk: Walk) -> Expansion:
    if not is_defined_here(kind):
        return by_name(kind.__module__, kind.__qualname__, walk)
    return True, class_parts(kind)


def class_parts(kind: type) -> Iterator[object]:
    yield from ("class", kind.__qualname__, type(kind), kind.__bases__)
    members = {
        name: member
        for name, member in vars(kind).items()
        if name not in _DERIVED_MEMBERS
        and not isinstance(member, GetSetDescriptorType | MemberDescriptorType)
    }
    if "__dataclass_fields__" in members and str(kind.__doc__).startswith(f"{kind.__name__}("):
        members["__doc__"] = None  # made from the reprs of the defaults
    if issubclass(kind, enum.Enum):
        yield from pairs(kind.__members__)
        members = {n: m for n, m in sorted(members.items()) if not _is_enum_machinery(kind, n, m)}
    special = sorted(name for name in members if name.startswith("__"))
    yield from pairs({name: members.pop(name) for name in special})
    yield from pairs(members)  # in order, since `vars(Settings)` can be looped over
    yield from pairs(inspect.get_annotations(kind))


def _is_enum_machinery(kind: type[enum.Enum], name: str, member: object) -> bool:
    if name in kind.__members__ or name == "_generate_next_value_":
        return True
    reserved = name[0] == name[-1] == "_" and not name.startswith("__")
    return reserved and name != "_boundary_" and not isinstance(member, classmethod | FunctionType)


def _member(member: enum.Enum, walk: Walk) -> Expansion:
    own = {name: value for name, value in vars(member).items() if not name.endswith("_")}
    return False, ("member", type(member), member._name_, member._value_, *pairs(own))


def _cached_function(wrapper: Any, walk: Walk) -> Expansion:
    if module := home_module(wrapper):
        return by_name(module, wrapper.__qualname__, walk)
    return False, ("lru_cache", wrapper.__wrapped__, *pairs(wrapper.cache_parameters()))


def _code(code: CodeType, walk: Walk) -> Expansion:
    return False, ("code", digest_code(code))


RULES: dict[str, Rule] = {
    "builtins.builtin_function_or_method": _method,
    "builtins.cell": _cell,
    "builtins.classmethod": lambda v, _: (False, ("classmethod", v.__func__)),
    "builtins.code": _code,
    "builtins.function": _function,
    "builtins.method": _method,
    "builtins.module": _module,
    "builtins.property": lambda v, _: (False, ("property", type(v), v.fget, v.fset, v.fdel)),
    "builtins.staticmethod": lambda v, _: (False, ("staticmethod", v.__func__)),
    "builtins.type": _class,
    "enum.Enum": _member,
    "functools._lru_cache_wrapper": _cached_function,
    "functools.cached_property": lambda v, _: (False, ("cached_property", v.func)),
    "typing.ForwardRef": lambda v, _: (False, ("ForwardRef", v.__forward_arg__)),
}
