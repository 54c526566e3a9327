"""Plain cells: they see nodes as current variables, and cannot change them."""

import ast
import builtins
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress

import pandas as pd

from canvasdag.engine.canvas import Canvas
from canvasdag.engine.events import Report, State
from canvasdag.engine.signals import NeedsNode
from canvasdag.engine.supply import Binding
from canvasdag.errors import NoValueError
from canvasdag.inputs.reach import WORD
from canvasdag.inputs.variables import look_at
from canvasdag.kernel.feedback import Feedback
from canvasdag.kernel.helpers import globals_reached
from canvasdag.kernel.queue import RunQueue
from canvasdag.kernel.statements import Statement, insert_hooks
from canvasdag.values import shares_memory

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
        self._feedback = Feedback(canvas)
        self._in_functions: set[str] = set()
        for value in list(self._namespace.values()):
            self._in_functions |= globals_reached([value], self._namespace) or set()

    def begin(self) -> None:
        """A new cell starts."""
        self.named, self._hooked = set(), []
        self._feedback.begin()

    def rewrite(self, cell: ast.Module) -> None:
        insert_hooks(cell, self._number, self._feedback.may_disturb)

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
        reached = globals_reached(
            (self._namespace.get(n) for n in names if n not in owners), self._namespace
        )
        names |= self._in_functions if reached is None else reached
        self.named |= names
        needed = [name for name in names if name in owners]
        self._feedback.refuse_loop(statement, needed)
        if needed:
            self.provide(needed)
            self._feedback.refuse_hidden_change(names, needed)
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
        self.named.update(statement.reads, statement.assigns, statement.words)
        reads_nodes = bool(self._canvas.board.nodes) and self._may_read_nodes(statement)
        if not self._feedback.note(statement, reads_nodes=reads_nodes):
            return None
        self._hooked.append(statement)
        return len(self._hooked) - 1

    def _may_read_nodes(self, statement: Statement) -> bool:
        owners = self._canvas.board.owners.keys()
        names = statement.reads | statement.words
        return bool(
            statement.sees_all
            or statement.lists
            or statement.evaluates
            or not owners.isdisjoint(names)
            or (names and not owners.isdisjoint(self._in_functions))
            or (names and not _ANYTHING.isdisjoint(self._in_functions))
        )


def _is_cheap_to_isolate(value: object, size: int) -> bool:
    return size < _SMALL or (isinstance(value, pd.DataFrame | pd.Series) and shares_memory(value))
