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
from canvasdag.errors import CanvasError, CycleError, NoValueError
from canvasdag.inputs.bytecode import facts_of
from canvasdag.inputs.reach import WORD, words_in
from canvasdag.inputs.variables import Variable, look_at
from canvasdag.kernel.queue import RunQueue
from canvasdag.kernel.statements import Statement, insert_hooks
from canvasdag.kinds.python.mutation import changed_by_helper, changed_variables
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
        self._changers: set[str] = set()
        self._in_functions: set[str] = set()
        for value in list(self._namespace.values()):
            self._in_functions |= self._reach_of([value]) or set()

    def begin(self) -> None:
        """A new cell starts."""
        self.named, self._deriving, self._hooked, self._changers = set(), set(), [], set()

    def rewrite(self, cell: ast.Module) -> None:
        insert_hooks(cell, self._number, self._may_disturb)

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
            self._refuse_hidden_change(names, needed)
        if statement.sees_all or not _ANYTHING.isdisjoint(reached or ()):
            self.provide(list(owners))
        elif statement.lists:
            self.bind_ready(list(owners), load=True)
        for name in (statement.reads - statement.assigns).intersection(needed):
            # In a branch the plain NameError will do, unless a builtin has that name.
            is_certain = not statement.branches or hasattr(builtins, name)
            if is_certain and name not in self._namespace:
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
        done: set[str] = set()
        # Twice, since computing a lost value again takes its descendants' variables away.
        for name in [*names, *names]:
            is_bound = name in self._touched and supply.bindings.get(name) is self._touched[name][0]
            if engine.board[name].state is State.SUCCESS and not (is_bound and name in done):
                done.add(name)
                with suppress(NoValueError):
                    self._touch(name)

    def _touch(self, name: str) -> None:
        engine = self._canvas.engine
        supply = engine.shop.supply
        try:
            binding = supply.bind(name)
        except NeedsNode:
            binding = engine.read(name, lambda: supply.bind(name))
        if name not in self._touched or self._touched[name][0] is not binding:
            supply.pinned[name] += name not in self._touched
            self._touched[name] = binding, self._digest_when_bound(binding)
            # The cell may keep a view, through which any later code can write.
            engine.shop.memory.exposed = engine.shop.memory.exposed or shares_memory(binding.value)

    def settle(self) -> list[str]:
        """After a cell: undo what it did to nodes' variables, and return their names."""
        engine, namespace = self._canvas.engine, self._namespace
        supply, touched = engine.shop.supply, self._touched
        self._touched = {}
        supply.pinned.subtract(touched.keys())
        try:
            altered = [
                name
                for name, (binding, digest) in touched.items()
                if not self._is_one_shot(name) and self._digest(binding.value) != digest
            ]
        except KeyboardInterrupt:
            altered = []
            for name in touched:  # unchecked, so they are made anew
                supply.unbind(name)
            engine.shop.memory.distrust()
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

    def _number(self, statement: Statement) -> int | None:
        """Note a statement of the current cell, and number it if it needs a hook."""
        self._in_functions |= statement.later
        self._changers |= statement.changers
        self.named.update(statement.reads, statement.assigns, statement.words)
        if not (self._canvas.board.nodes and self._matters(statement)):
            return None
        self._hooked.append(statement)
        return len(self._hooked) - 1

    def _may_disturb(self, statement: Statement) -> bool:
        if not self._canvas.board.nodes:
            return False
        changed = statement.assigns | changed_variables(statement.changes, self._namespace)
        changed |= self._changed_by_helpers(statement.reads)
        return (
            statement.writes
            or not self._changers.isdisjoint(statement.reads)
            or any(self._readers(name) for name in changed)
        )

    def _changed_by_helpers(self, names: Collection[str]) -> set[str]:
        namespace = self._namespace
        reached = self._reach_of(filter(callable, map(namespace.get, names))) or ()
        changed = (changed_by_helper(namespace.get(name), namespace) for name in {*names, *reached})
        return set[str]().union(*changed)

    def _readers(self, name: str) -> set[str]:
        """The nodes that read a plain variable."""
        engine = self._canvas.engine
        if name in engine.board.owners:
            return set()
        readers = [*engine.shop.watch.readers(Variable(name)), *engine.board.readers_of(name)]
        return {node.name for node in readers}

    def _refuse_hidden_change(self, names: Collection[str], needed: Collection[str]) -> None:
        """Inside a function there is no moment at which a node's variable could be renewed."""
        board = self._canvas.board
        for name in self._changed_by_helpers(names):
            if path := board.dag.path(self._readers(name), {board[n].name for n in needed}):
                raise CanvasError(
                    f"This statement calls a function that changes `{name}`, and also reads"
                    f" `{path[-1]}`, which would then be outdated. Read it as"
                    f' `canvasdag.current()["{path[-1]}"]`, or in a statement of its own.'
                )

    def _matters(self, statement: Statement) -> bool:
        owners = self._canvas.board.owners.keys()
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
            self._deriving.update(statement.assigns, (name for name, _ in statement.changes))
        return matters

    def _refuse_loop(self, statement: Statement, needed: Collection[str]) -> None:
        """A variable made from a node must not be an input of that node or of its ancestors."""
        board = self._canvas.board
        changed = statement.assigns | changed_variables(statement.changes, self._namespace)
        sources = {board[name].name for name in needed}
        for name in statement.reads:
            sources.update(n for n in self._derived.get(name, ()) if n in board.nodes)
        for name in changed if sources else ():
            if path := board.dag.path(self._readers(name), sources):
                raise CycleError(
                    [name, *path, name],
                    f"`{path[0]}` reads `{name}`, and no node reruns on its own output."
                    " Give the new value another name.",
                )
        for name in statement.assigns:
            self._derived.pop(name, None)
        for name in changed if sources else ():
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
