"""What the user's code has put into a library, as in `pd.read_csv = ...`, as an input."""

import sys
from collections.abc import Iterator, Mapping
from functools import partial
from types import FunctionType, ModuleType

import pandas as pd

from canvasdag.inputs.base import World
from canvasdag.inputs.bytecode import CodeFacts
from canvasdag.inputs.loaded import see
from canvasdag.inputs.origins import is_users
from canvasdag.inputs.recorder import Recorder, SharedState
from canvasdag.inputs.settings import PROCESS

_PANDAS_CLASSES = (pd.DataFrame, pd.Series, pd.Index)
LIBRARYS_OWN = "own"


def members_named(facts: CodeFacts, scope: Mapping[str, object]) -> Iterator[str]:
    """The keys of the members that this code may use."""
    words = sorted(facts.words)
    roots = [*map(scope.get, words), *map(sys.modules.get, sorted(facts.imports))]
    modules = list(dict.fromkeys(root for root in roots if isinstance(root, ModuleType)))
    for module in modules:
        members = vars(module)
        if members.get("__spec__") is None or is_users(members):
            continue  # a local module is tracked whole
        for word in words:
            if isinstance(member := members.get(word), ModuleType):
                modules += [member] * (member not in modules)
            elif callable(member):
                yield f"{module.__name__}.{word}"
    yield from (word for word in words if any(hasattr(kind, word) for kind in _PANDAS_CLASSES))


class Member(SharedState):
    """A function of a library by its dotted name, or a method of pandas' classes by its own."""

    def _patches(self) -> list[object]:
        module, _, name = self.key.rpartition(".")
        if module:
            found = [getattr(sys.modules.get(module), "__dict__", {}).get(name)]
        else:
            found = [getattr(kind, name, None) for kind in _PANDAS_CLASSES]
        return [member for member in found if _is_patch(member)]

    def observe(self, world: World) -> str:
        if not (patches := self._patches()):
            return LIBRARYS_OWN
        # A partial of a library's function is just its arguments. Code could read anything.
        sight = see(patches, "") if set(map(type, patches)) == {partial} else None
        if sight and not (sight.obstacle or sight.findings.functions):
            return sight.digest
        return f"{PROCESS} {[id(getattr(patch, '__code__', patch)) for patch in patches]}"

    def on_read(self, recorder: Recorder) -> None:
        if recorder.inputs[self].startswith(PROCESS):
            recorder.mark_volatile(f"may use `{self.key}`, a patch that cannot be followed")


def _is_patch(member: object) -> bool:
    member = member.fget if isinstance(member, property) else member
    if isinstance(member, FunctionType):
        # What `partialmethod` hands out is a function of functools.
        if member.__qualname__.startswith("partialmethod."):
            return True
        scope = member.__globals__
    else:
        kind = member if isinstance(member, type) else type(member)
        if kind is partial or kind.__module__ == "unittest.mock":
            return True
        scope = getattr(sys.modules.get(kind.__module__), "__dict__", {})
    # Code that a library generates has no module.
    return dict.get(scope, "__name__") is not None and is_users(scope)
