"""Digests a local module as it is in memory.

The file on disk proves nothing: the module may have been edited since it was imported, reloaded,
patched in place by %autoreload, or assigned to from a cell.
"""

import gc
import operator
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from importlib.machinery import EXTENSION_SUFFIXES
from itertools import chain
from types import BuiltinFunctionType, FunctionType, ModuleType
from typing import Any

from canvasdag.inputs import connections
from canvasdag.inputs.bytecode import facts_of
from canvasdag.inputs.libraries import loaded_file
from canvasdag.inputs.memos import is_memo
from canvasdag.inputs.settings import PROCESS
from canvasdag.inputs.stamps import text_digest
from canvasdag.values import Findings, UndigestableError, digest
from canvasdag.values.digesting.code_rules import class_parts

_KEPT_DUNDERS = ("__getattr__", "__version__", "__file__")
# Such objects hold no data, and what is done through them is seen by hooks.
_TOOLS = (
    "_thread",
    "threading",
    "concurrent",
    "queue",
    "logging",
    "_contextvars",
    "ipykernel",
    "rich",
    "ssl",
)


@dataclass
class Sight:
    """What digesting a part of a module found."""

    digest: str
    findings: Findings
    connections: list[object]
    obstacle: str = ""


def see(value: object, module: str) -> Sight:
    met: list[object] = []

    def opaque(part: object) -> str | None:
        if (text := connections.stand_in(part)) is not None:
            met.append(part)
            return text
        is_tool = str(type(part).__module__).partition(".")[0] in _TOOLS or part is sys.stdout
        return type(part).__name__ if is_tool else None

    findings = Findings(opaque=opaque)
    try:
        return Sight(digest(_opened(value, module), findings), findings, met)
    except UndigestableError as error:
        return Sight(text_digest(PROCESS, id(value)), findings, met, str(error))


def _opened(value: Any, module: str, within: tuple[type, ...] = ()) -> object:
    """Definitions that can be imported are digested by name. This stands for their content."""
    if isinstance(value, FunctionType):
        if value.__module__ != module:
            return value
        copy = FunctionType(
            value.__code__, value.__globals__, value.__name__, value.__defaults__, value.__closure__
        )
        vars(copy).update(vars(value))
        return copy, value.__kwdefaults__, value.__annotations__
    if isinstance(value, type):
        if value.__module__ != module or value in within:
            return value
        return [_opened(part, module, (*within, value)) for part in class_parts(value)]
    if type(value).__name__ == "Spy":
        return _opened(value.__wrapped__, module)
    if (inner := _inside(value)) is not None:
        return type(value), _opened(inner, module, within)
    return value


def _inside(value: Any) -> object:
    """The function behind a static method, a cache or a compiler such as numba."""
    if isinstance(value, staticmethod | classmethod):
        return value.__func__
    return getattr(value, "__dict__", {}).get("__wrapped__") if callable(value) else None


class Outline:
    """A module's definitions and constants, and the paths of its data, which can change."""

    def __init__(self, module: ModuleType) -> None:
        self.module, self.name = module, module.__name__
        self.data: list[str] = []
        self.memos: list[object] = []
        self._views: list[Iterable[object]] = [vars(module).values()]
        self._classes: set[type] = set()
        self._functions: dict[FunctionType, bool] = {}
        file = str(vars(module).get("__file__"))
        # Compiled code cannot be looked into, and a process never loads it twice.
        is_compiled = file.endswith(tuple(EXTENSION_SUFFIXES))
        members = {"": loaded_file(file)} if is_compiled else dict(self._members())
        changing = {name for name, value in members.items() if self._holds_data(name, value)}
        changing.update(*(facts_of(function.__code__).stores for function in self._functions))
        self.data += sorted(changing)
        sights = {n: see(value, self.name) for n, value in members.items() if n not in changing}
        self.digest = text_digest([(name, sights[name].digest) for name in sorted(sights)])
        self.sights = {name: s for name, s in sights.items() if s.obstacle or s.connections}
        self.modules = set().union(*(sight.findings.modules for sight in sights.values()))
        self.modules.update(*(facts_of(f.__code__).imports for f in self._functions))
        self._identities = list(self._parts())

    def holds(self) -> bool:
        now = list(self._parts())
        return len(now) == len(self._identities) and all(map(operator.is_, now, self._identities))

    def _parts(self) -> Iterator[object]:
        # Their code and defaults, in one call: each attribute read would be an audit event.
        return chain(*self._views, gc.get_referents(*self._functions))

    def _members(self) -> Iterator[tuple[str, object]]:
        for name, value in list(vars(self.module).items()):
            is_submodule = isinstance(value, ModuleType) and value.__name__ == f"{self.name}.{name}"
            if not is_submodule and (name in _KEPT_DUNDERS or not name[:2] == name[-2:] == "__"):
                yield name, value

    def _holds_data(self, path: str, value: Any) -> bool:
        """Whether it can change while it stays the same object. It notes the code on the way."""
        if isinstance(value, ModuleType | BuiltinFunctionType) or type(value).__name__ == "Spy":
            return False
        if isinstance(value, FunctionType | type) and value.__module__ != self.name:
            return value.__module__ == "__main__"  # a cell's helper reads the notebook's variables
        if isinstance(value, type):
            self._note_class(path, value)
            return False
        if isinstance(value, FunctionType):
            return self._note_function(path, value)
        if is_memo(value):
            self.memos.append(value)
        if isinstance(value, property):
            return any(self._holds_data(path, part) for part in (value.fget, value.fset))
        inner = _inside(value)
        return see(value, "").findings.mutable if inner is None else self._holds_data(path, inner)

    def _note_class(self, path: str, kind: type) -> None:
        if kind in self._classes:
            return
        self._classes.add(kind)
        self._views.append(vars(kind).values())
        for name, member in list(vars(kind).items()):
            is_machinery = name == "_abc_impl" or name[0] == name[-1] == "_"
            if is_machinery and not isinstance(member, FunctionType):
                continue
            if self._holds_data(f"{path}.{name}", member) and not is_machinery:
                self.data.append(f"{path}.{name}")

    def _note_function(self, path: str, function: FunctionType) -> bool:
        if function in self._functions:
            return self._functions[function]
        self._functions[function] = False
        self._views += [vars(function).values(), (function.__kwdefaults__ or {}).values()]
        kept = [*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values()]
        kept += vars(function).values()
        for cell in function.__closure__ or ():
            try:
                kept.append(cell.cell_contents)
            except ValueError:
                continue
        answers = [self._holds_data(path, part) for part in kept]
        self._functions[function] = any(answers)
        return any(answers)


_outlines: dict[str, list[Outline]] = {}


def outline_of(module: ModuleType) -> Outline:
    # Two are kept, because a module's aliases of hooked functions differ while a node runs.
    known = _outlines.get(module.__name__, [])
    for outline in known:
        if outline.module is module and outline.holds():
            return outline
    made = Outline(module)
    _outlines[module.__name__] = [made, *known[:1]]
    return made
