"""Plain cells: they see nodes as current variables, and cannot change them."""

import ast
import builtins
import gc
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from types import FunctionType, ModuleType
from typing import Any

from canvasdag.engine.canvas import Canvas
from canvasdag.engine.events import Report, State
from canvasdag.engine.signals import NeedsNode
from canvasdag.engine.supply import Binding
from canvasdag.errors import CycleError, NoValueError
from canvasdag.inputs.bytecode import facts_of
from canvasdag.inputs.reach import WORD, words_in
from canvasdag.inputs.variables import Variable, look_at
from canvasdag.kernel.queue import RunQueue
from canvasdag.kernel.statements import Statement, insert_hooks
from canvasdag.values import SqlTable, shares_memory

_OBJECTS_FOLLOWED = 2000
_SMALL = 1 << 20
_ANYTHING = frozenset({"globals", "eval", "exec"})


class PlainCells:
    def __init__(self, canvas: Canvas, queue: RunQueue, tell: Callable[[Report], None]) -> None:
        self._queue = queue
        self._canvas, self._namespace, self._tell = canvas, canvas.namespace, tell
        self.named: set[str] = set()
        """Every name in the current cell, and in the helpers that it reaches."""
        self._hooked: list[Statement] = []
        self._touched: dict[str, tuple[Binding, str]] = {}
        self._derived: dict[str, set[str]] = {}
        self._deriving: set[str] = set()
        self._in_functions: set[str] = set()
        for value in list(self._namespace.values()):
            self._in_functions |= self._reach_of([value]) or set()

    def rewrite(self, cell: ast.Module, *, has_nodes: bool) -> None:
        watched = self._canvas.engine.shop.watch.variable_names() if has_nodes else ()
        self._deriving = set()
        every, self._hooked = insert_hooks(cell, lambda s: has_nodes and self._matters(s), watched)
        for statement in every:
            self._in_functions |= statement.later
            self.named.update(statement.reads, statement.assigns, statement.words)

    def before(self, number: int) -> None:
        """Runs just before a statement that may read a node."""
        if number >= len(self._hooked):
            return
        statement, engine = self._hooked[number], self._canvas.engine
        owners = engine.board.owners
        names = statement.reads | statement.words
        if statement.evaluates:
            texts = [text for name in names if isinstance(text := self._namespace.get(name), str)]
            names.update(word for text in texts for word in WORD.findall(text))
        reached = self._reach_of(self._namespace.get(n) for n in names if n not in owners)
        names |= self._in_functions if reached is None else reached
        self.named |= names
        needed = [name for name in names if name in owners]
        self._refuse_loop(statement, needed)
        if needed:
            self.provide(needed)
        if statement.sees_all or not _ANYTHING.isdisjoint(reached or ()):
            self.provide(list(owners))
        elif statement.lists:
            self.bind_ready(list(owners), load=True)
        for name in needed:
            # Nothing else would stop Python from falling back on the builtin of that name.
            if hasattr(builtins, name) and name in statement.reads - self._namespace.keys():
                raise engine.no_value(name)

    def provide(self, names: Collection[str]) -> None:
        """Make these nodes current variables. One with no value stays undefined."""
        engine = self._canvas.engine
        supply, nodes = engine.shop.supply, {engine.board[name] for name in names}
        with engine.changing():
            self._queue.release(nodes)
        report = engine.run(lambda: engine.start_reading(nodes, self.named)).report
        if report.executed or report.failed:
            self._tell(report)
        for name in names:
            if engine.board[name].state is not State.SUCCESS:
                continue
            with suppress(NoValueError):
                try:
                    binding = supply.bind(name)
                except NeedsNode:
                    binding = engine.read(name, lambda name=name: supply.bind(name))  # type: ignore[misc]
                if name not in self._touched or self._touched[name][0] is not binding:
                    self._touched[name] = binding, self._digest_when_bound(binding)

    def settle(self) -> list[str]:
        """After a cell: undo what it did to nodes' variables, and return their names."""
        engine, namespace = self._canvas.engine, self._namespace
        supply, touched = engine.shop.supply, self._touched
        self._touched = {}
        altered = [
            name
            for name, (binding, digest) in touched.items()
            if not self._is_one_shot(name) and self._digest(binding.value) != digest
        ]
        with engine.changing():
            bindings, absent = supply.bindings, object()
            rebound = [
                name
                for name in engine.board.owners
                if namespace.get(name, absent)
                is not (bindings[name].value if name in bindings else absent)
            ]
            reported = [name for name in rebound if name in namespace]
            for name in {*altered, *rebound, *filter(self._is_one_shot, touched)}:
                if name in engine.board.owners:
                    bindings.pop(name, None)
                    namespace.pop(name, None)
            if altered:
                engine.scheduler.restore_altered()
            memory = engine.shop.memory
            # The cell may have kept a view, through which a later cell can write.
            memory.exposed |= any(shares_memory(binding.value) for binding, _ in touched.values())
            if memory.exposed:
                memory.distrust()
        return list(dict.fromkeys([*altered, *reported]))

    def bind_ready(self, names: Iterable[str], *, load: bool = False) -> None:
        """Define the variables that are cheap to, or that a callback may read at any time."""
        for name in names:
            shop = self._canvas.engine.shop
            with suppress(NeedsNode):
                held = shop.memory.peek(shop.scene.product(name))
                is_cheap = held is not None and _is_cheap_to_isolate(*held)
                if (load or is_cheap or name in self._in_functions) and not self._is_one_shot(name):
                    shop.supply.bind(name)

    def _is_one_shot(self, name: str) -> bool:
        node = self._canvas.engine.board.owners.get(name)
        return node is not None and node.result is not None and name in node.result.one_shot

    def _digest(self, value: object) -> str:
        return look_at(value, self._namespace).fingerprint.digest

    def _digest_when_bound(self, binding: Binding) -> str:
        if binding.digest is None:
            binding.digest = self._digest(binding.value)
        return binding.digest

    def _matters(self, statement: Statement) -> bool:
        owners = self._canvas.engine.board.owners.keys()
        self._in_functions |= statement.later
        names = statement.reads | statement.words
        matters = bool(
            statement.sees_all
            or statement.lists
            or statement.evaluates
            or not owners.isdisjoint(names)
            or not self._derived.keys().isdisjoint(names | statement.assigns)
            or not self._deriving.isdisjoint(names | statement.assigns)
            or (names and not owners.isdisjoint(self._in_functions))
            or (names and not _ANYTHING.isdisjoint(self._in_functions))
        )
        if matters:
            self._deriving |= statement.assigns | statement.changes
        return matters

    def _refuse_loop(self, statement: Statement, needed: Collection[str]) -> None:
        """A variable made from a node must not be an input of that node or of its ancestors."""
        engine = self._canvas.engine
        board, watch = engine.board, engine.shop.watch
        sources = {board[name].name for name in needed}
        for name in statement.reads:
            sources.update(n for n in self._derived.get(name, ()) if n in board.nodes)
        for name in statement.assigns | statement.changes:
            if name in board.owners:
                continue
            readers = {node.name for node in watch.readers(Variable(name))}
            readers.update(node.name for node in board.readers_of(name))
            if sources and (path := board.dag.path(readers, sources)):
                raise CycleError(
                    [name, *path, name],
                    f"`{path[0]}` reads `{name}`, and no node reruns on its own output."
                    " Give the new value another name.",
                )
        for name in statement.assigns:
            self._derived.pop(name, None)
        for name in statement.assigns | statement.changes if sources else ():
            self._derived.setdefault(name, set()).update(sources)

    def _reach_of(self, values: Iterable[object]) -> set[str] | None:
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
                if value.__globals__ is self._namespace:
                    facts = facts_of(value.__code__)
                    found = {*facts.loads, *words_in(facts.strings, facts.words)}
                    stack += [self._namespace.get(name) for name in found - names]
                    names |= found
            elif isinstance(value, type):
                if value.__module__ == "__main__":
                    stack += [*vars(value).values(), *value.__bases__]
            elif value is not self._namespace and not _is_data(value):
                stack += gc.get_referents(value)
        return names


def _is_data(value: object) -> bool:
    package = type(value).__module__.partition(".")[0]
    return package in ("pandas", "numpy", "pyarrow", "polars", "canvasdag", "IPython", "ipykernel")


def _is_cheap_to_isolate(value: object, size: int) -> bool:
    if isinstance(value, SqlTable):
        return size < _SMALL
    dtypes = getattr(value, "dtypes", None)
    return size < _SMALL or (_is_data(value) and dtypes is not None and "object" not in str(dtypes))
