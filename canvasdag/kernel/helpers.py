"""Which globals a plain statement can reach through functions, found without digesting."""

import gc
from collections.abc import Iterable
from types import FunctionType, ModuleType
from typing import Any

from canvasdag.inputs.bytecode import facts_of
from canvasdag.inputs.reach import words_in

_OBJECTS_FOLLOWED = 2000


def globals_reached(values: Iterable[object], namespace: dict[str, object]) -> set[str] | None:
    """The globals that using these values can read, or None when that is too far to follow."""
    names: set[str] = set()
    seen: set[int] = set()
    stack: list[Any] = list(values)
    while stack:
        value = stack.pop()
        if id(value) in seen or not gc.is_tracked(value) or isinstance(value, ModuleType):
            continue
        seen.add(id(value))
        if len(seen) + len(stack) > _OBJECTS_FOLLOWED:
            return None
        if isinstance(value, FunctionType):
            stack += [value.__closure__, value.__defaults__, value.__kwdefaults__, vars(value)]
            if value.__globals__ is namespace:
                facts = facts_of(value.__code__)
                found = {*facts.loads, *words_in(facts.strings, facts.words)}
                stack += [namespace.get(name) for name in found - names]
                names |= found
        elif isinstance(value, type):
            if value.__module__ == "__main__":
                stack += [*vars(value).values(), *value.__bases__]
        elif value is not namespace and not is_data(value):
            stack += gc.get_referents(value)
    return names


def is_data(value: object) -> bool:
    package = type(value).__module__.partition(".")[0]
    return package in ("pandas", "numpy", "pyarrow", "polars", "canvasdag", "IPython", "ipykernel")
