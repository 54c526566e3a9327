"""The engine's operations, each of which takes the lock and looks for changes first."""

import threading
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import TypeVar

from canvasdag.engine.board import Board
from canvasdag.engine.events import State
from canvasdag.engine.node import Node
from canvasdag.engine.reading import current_reading
from canvasdag.engine.refresh import Refresh
from canvasdag.engine.run import remake
from canvasdag.engine.scheduler import Scheduler
from canvasdag.engine.signals import NeedsNode, ValueLost, interrupts_outside
from canvasdag.engine.workshop import Workshop
from canvasdag.errors import CanvasError, NoValueError
from canvasdag.graph import Declaration
from canvasdag.kinds import compile_body
from canvasdag.store import Store

T = TypeVar("T")
_READ_ATTEMPTS = 5


def is_inside_node() -> bool:
    reading = current_reading.get()
    return reading is not None and not reading.finished


class Engine:
    def __init__(self, board: Board, store: Store, memory_limit: int, max_workers: int) -> None:
        self.board = board
        self.shop = Workshop(board, store, memory_limit, remake)
        self.scheduler = Scheduler(self.shop, max_workers)
        self._changer: int | None = None

    @contextmanager
    def changing(self) -> Iterator[None]:
        """Hold the lock for a change, and afterwards let the scheduler act on it."""
        if is_inside_node():
            raise CanvasError("A node cannot declare, remove or refresh nodes. Use a plain cell.")
        if self._changer == threading.get_ident():
            yield
            return
        with interrupts_outside(self.board.lock), self.board.lock:
            self._changer = threading.get_ident()
            try:
                yield
            finally:
                self._changer = None
                self.scheduler.advance()

    def declare(self, declaration: Declaration, replaces: Collection[Node] = ()) -> Node:
        """Add or replace a node, in one step with removing others. Runs nothing new."""
        program = compile_body(declaration, self.board.host.transform)
        with self.changing():
            board, shop = self.board, self.shop
            before = board.nodes.get(declaration.name)
            old_names = before.declaration.names if before else ()
            node, outdated = board.place(declaration, program, replaces)
            for gone in replaces:
                if gone is not node:
                    self._retire(gone)
            for name in set(old_names).difference(declaration.names):
                shop.supply.unbind(name)
            for name in set(declaration.names).difference(old_names):
                board.host.namespace.pop(name, None)
                readers = shop.watch.surrender(name)
                outdated |= dict.fromkeys(readers, f"`{name}` was declared")
            self.scheduler.outdate(outdated)
            node.asked |= before is None or node in outdated
            self.scheduler.watch_orphans(outdated)
            if before is None:
                self.scheduler.outdate({node: "not run yet"})
            return node

    def remove(self, node: Node) -> None:
        with self.changing():
            outdated = self.board.remove(node)
            self._retire(node)
            self.scheduler.outdate(outdated)
            self.scheduler.watch_orphans(outdated)

    def sweep(
        self, needed: Collection[Node] | None = (), named: Collection[str] = ()
    ) -> list[Node]:
        """Make pending whatever a changed input affects, and return those nodes.

        Heavy variables are checked if `named`, or if the `needed` nodes (None: all) rest on them.
        """

        goals = {node.name for node in needed or ()}

        def matters(readers: Collection[Node]) -> bool:
            return needed is None or bool(self.board.dag.path([r.name for r in readers], goals))

        with self.changing():
            return self.scheduler.inputs_changed(self.shop.watch.sweep(named, matters))

    def sweep_outside(self) -> list[Node]:
        """The same for files and all else but variables."""
        with self.changing():
            return self.scheduler.inputs_changed(self.shop.watch.sweep_outside())

    def scope(self, nodes: Sequence[Node], *, only: bool) -> list[Node]:
        """The nodes that a refresh of these (none: all) covers."""
        board = self.board
        if not nodes:
            return list(board.nodes.values())
        names = {node.name for node in nodes}
        covered = names if only else names | board.dag.descendants(names)
        return [board.nodes[name] for name in board.dag.by_declaration(covered)]

    def start(self, nodes: Sequence[Node], *, force: bool = False, only: bool = False) -> Refresh:
        """A refresh that the user asked for: manual, volatile and failed nodes in it run."""
        with self.changing():
            covered = self.scope(nodes, only=only)
            self.sweep(covered if nodes else None)
            forced = set(nodes or covered) if force else set()
            # Parents first, since asking for one can outdate its children.
            for name in self.board.dag.order([node.name for node in covered]):
                node = self.board.nodes[name]
                self.scheduler.ask(node, force=node in forced)
            refresh = self.scheduler.request(covered)
            refresh.asked.update(covered)  # a current one may yet turn out to be evicted
            return refresh

    def ask_for_cell(self, node: Node) -> None:
        """The node's own cell runs."""
        self.scheduler.ask(node, force=False)
        if node.state is State.SUCCESS:
            node.reused = True
            self.board.set_state(node, State.SUCCESS, "nothing it reads changed")

    def start_cell(self, node: Node, besides: Collection[str] = ()) -> Refresh:
        """Bring a node up to date, and then its descendants, unasked."""
        with self.changing():
            covered = self.scope([node], only=not self.board.unsettled)
            return self.scheduler.request(
                [n for n in covered if n is node or n.name not in besides]
            )

    def propagate(self) -> Refresh | None:
        """Act on the changes that sweeps have found."""
        with self.changing():
            roots = list(self.scheduler.agenda.changed)
            return self.scheduler.request(self.scope(roots, only=False)) if roots else None

    def start_reading(self, nodes: Collection[Node], named: Collection[str] = ()) -> Refresh:
        """Bring just these nodes and their ancestors up to date, unasked."""
        with self.changing():
            self.sweep(nodes, named)
            return self.scheduler.request(nodes)

    def run(self, start: Callable[[], T]) -> T:
        """Start a refresh and wait for it. Its first lone node runs on this thread."""
        started = None
        try:
            with self.changing():
                started = start()
                if isinstance(started, Refresh):
                    self.scheduler.executor.callers.append(started)
            if isinstance(started, Refresh):
                started.wait()
        except KeyboardInterrupt:
            if isinstance(started, Refresh):
                started.give_up()
            raise
        return started

    def read(self, name: str, take: Callable[[], T]) -> T:
        """Bring a node up to date, then `take` something of its value."""
        for _ in range(_READ_ATTEMPTS):
            self.run(lambda: self.start_reading([self.board[name]]))
            try:
                return take()
            except ValueLost as lost:
                self.run(partial(self._recover, lost))
            except NeedsNode:
                if self.board[name].examined or self.board[name].state is State.ERROR:
                    break
        raise self.no_value(name)

    def no_value(self, name: str) -> NoValueError:
        node = self.board[name]
        state = "failed" if node.state is State.ERROR else f"is {node.state}"
        return NoValueError(f"`{name}` has no current value. Its node {state}: {node.reason}")

    def _recover(self, lost: ValueLost) -> Refresh:
        """Compute a value again, and let its descendants find that they are still current."""
        return self.scheduler.request(self.scheduler.lose([self.board[lost.name]]))

    def _retire(self, node: Node) -> None:
        for name in node.declaration.names:
            self.shop.supply.unbind(name)
        self.scheduler.retire(node)
