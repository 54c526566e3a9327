"""Where a function or class lives: in a module, in the notebook or in a node."""

import builtins
import sys
from types import FunctionType, ModuleType
from typing import Any

from canvasdag.values.digesting.bytecode import global_names

Namespace = dict[str, object] | None
_ABSENT = object()


def home_module(value: object, name: str | None = None) -> str | None:
    """The module from which this very object can be imported by its name, if there is one."""
    module = getattr(value, "__module__", None)
    name = name or getattr(value, "__qualname__", None)
    if not isinstance(module, str) or not isinstance(name, str) or module == "__main__":
        return None
    found: object = sys.modules.get(module)
    for part in name.split("."):
        found = getattr(found, part, None)
    return module if found is value else None


def is_defined_here(kind: type) -> bool:
    """Whether a class was made by a `class` statement or the like, and cannot be imported."""
    made_at_run_time, immutable = 1 << 9, 1 << 8
    flags = kind.__flags__ & (made_at_run_time | immutable)
    return flags == made_at_run_time and home_module(kind) is None


def globals_module(function: FunctionType) -> ModuleType | None:
    """The imported module whose globals this function uses."""
    name: Any = dict.get(function.__globals__, "__name__")
    module = None if name == "__main__" else sys.modules.get(name)
    return module if getattr(module, "__dict__", None) is function.__globals__ else None


def named_globals(function: FunctionType) -> dict[str, object]:
    found = {}
    for name in global_names(function.__code__):
        try:
            value = function.__globals__[name]  # a dict subclass may supply it on demand
        except KeyError:
            continue
        if value is not vars(builtins).get(name, _ABSENT):
            found[name] = value
    return found


def bound_to(qualname: str, namespace: Namespace) -> object:
    """What a dotted name means in the notebook now, or None."""
    first, *rest = qualname.split(".")
    found = None if namespace is None else dict.get(namespace, first)
    for part in rest:
        found = vars(found).get(part) if isinstance(found, type) else None
    return found
