"""The nodes, their edges and their states. Whoever changes them holds `lock`."""

import builtins
import sys
import threading
from collections.abc import Collection, Iterable
from contextlib import suppress
from itertools import pairwise

import xxhash

from canvasdag.engine.events import Event, GraphChanged, Listener, NodeChanged, NodeView, State
from canvasdag.engine.host import Host
from canvasdag.engine.node import Node
from canvasdag.errors import CycleError, DeclarationError, UnknownNodeError, suggestion
from canvasdag.graph import Dag, Declaration
from canvasdag.kinds import Program
from canvasdag.version import __version__

_RUNTIME = f"{__version__} {sys.implementation.name} {sys.version_info[:3]}"


class Board:
    def __init__(self, host: Host) -> None:
        self.host = host
        self.lock = threading.RLock()
        self.dag = Dag()
        self.nodes: dict[str, Node] = {}
        self.owners: dict[str, Node] = {}
        """The node behind each value's name."""
        self.unsettled: set[str] = set()
        """The nodes that are not in `success`."""
        self.listeners: list[Listener] = []
        self._faulty: list[Listener] = []
        self._folded: dict[str, list[str]] = {}
        self._mentions: dict[str, set[Node]] = {}

    def __getitem__(self, name: str) -> Node:
        try:
            return self.owners[name]
        except KeyError:
            hint = suggestion(str(name), self.owners)
            raise UnknownNodeError(f"There is no node `{name}`.{hint}") from None

    def emit(self, event: Event) -> None:
        for listener in self.listeners:
            try:
                listener(event)
            except Exception as error:  # it must not leave a change of state half made
                if listener not in self._faulty:
                    self._faulty.append(listener)
                    self.host.notify(f"A listener failed: {type(error).__name__}: {error}")

    def set_state(self, node: Node, state: State, reason: str) -> None:
        node.state, node.reason, node.progress = state, reason, ""
        if state is State.SUCCESS:
            self.unsettled.discard(node.name)
        else:
            self.unsettled.add(node.name)
        self.emit(NodeChanged(node.name, state))

    def find_table(self, written: str, reader: Node | None) -> str | None:
        own = reader.declaration.names if reader else ()
        spellings = (written, *self._folded.get(written.casefold(), ()))
        for name in spellings:
            if name not in own and (
                name in self.owners or _is_table(self.host.namespace.get(name))
            ):
                return name
        folded = written.casefold()
        for name, value in list(self.host.namespace.items()):
            if name.casefold() == folded and name not in own and _is_table(value):
                return name
        return written if written in self.host.namespace and written not in own else None

    def place(
        self, declaration: Declaration, program: Program, replaces: Collection[Node]
    ) -> tuple[Node, dict[Node, str]]:
        """Add or replace a node. Returns it, and the nodes that this outdates, with reasons.

        `replaces` are nodes that leave in the same step. A refusal changes nothing.
        """
        node = self.nodes.get(declaration.name) or Node(declaration, program)
        self._check_names(declaration, program, {node, *replaces})
        leaving = {other for other in replaces if other is not node}
        outdated = self._check_cycle(node, declaration, program, leaving)
        known = node.name in self.nodes
        lost = set(node.declaration.names).difference(declaration.names) if known else set()
        gained = set(declaration.names).difference(node.declaration.names if known else ())
        for other in leaving:
            outdated |= self.remove(other)
        if known:
            self._index(node, present=False)
            if program.key != node.program.key:
                node.learned.clear()
                node.writers.clear()
                node.orphaned.clear()
                node.exclusive = node.needs_copies = False
        node.declaration, node.program = declaration, program
        self.nodes[node.name] = node
        self.dag.add(node.name)
        self._index(node, present=True)
        if not known:
            self.unsettled.add(node.name)
        if self.link(node) and known:
            outdated[node] = "code changed"
        for child in [self.nodes[name] for name in self.dag.children[node.name] if lost]:
            if not child.learned.isdisjoint(lost):
                child.learned -= lost
                self.link(child)
                outdated[child] = "its parents changed"
        outdated |= self._relink_readers(lost, gained)
        self.emit(GraphChanged(node.name))
        return node, {n: why for n, why in outdated.items() if self.nodes.get(n.name) is n}

    def remove(self, node: Node) -> dict[Node, str]:
        """Take a node away. Returns the nodes that this outdates, with reasons."""
        children = [self.nodes[child] for child in self.dag.children[node.name]]
        self._index(node, present=False)
        self.dag.remove(node.name)
        del self.nodes[node.name]
        self.unsettled.discard(node.name)
        for child in children:
            child.learned.difference_update(node.declaration.names)
            child.writers.discard(node.name)
        outdated = dict.fromkeys(children, f"`{node.name}` was removed")
        outdated |= self._relink_readers(node.declaration.names, ())
        self.emit(GraphChanged(node.name))
        return outdated

    def link(self, node: Node) -> bool:
        """Work out a node's parents and key anew, and say whether its key changed."""
        declaration, program = node.declaration, node.program
        found = ((table, self.find_table(table, node)) for table in program.tables)
        node.tables = {table: name for table, name in found if name is not None}
        parents = self._declared_parents(declaration, program, node.tables.values())
        parents |= self._owners_of([*node.learned, *node.writers])
        if self.dag.connect(node.name, parents - {node.name}):
            self.emit(GraphChanged(node.name))
        d = declaration
        options = (sorted(d.deps), d.conn, d.no_cache, d.watch, d.partition_by, d.append_on)
        parts = (_RUNTIME, self.host.flavour, d.kind, d.names, d.remote, options, program.key)
        key = xxhash.xxh3_128_hexdigest(ascii((parts, sorted(node.tables.items()))).encode())
        changed, node.key = key != node.key, key
        return changed

    def learn(self, node: Node, names: Iterable[str], *, from_file: bool = False) -> None:
        """Add edges that a node's own code does not show. Raises CycleError."""
        known = node.writers if from_file else node.learned
        if new := set(names) - known:
            known |= new
            try:
                self.link(node)
            except CycleError:
                known -= new
                raise

    def unlearn(self, node: Node) -> None:
        if node.learned:
            node.learned.clear()
            with suppress(CycleError):
                self.link(node)

    def readers_of(self, name: str) -> list[Node]:
        """The nodes whose own code reads this name."""
        mentions = self._mentions.get(name.casefold(), ())
        return [node for node in mentions if self._would_read(node, name)]

    def explain_missing(self, name: str) -> str:
        """Sentences to append to "name is not defined"."""
        for node in self.nodes.values():
            if name in node.declaration.code and name in node.program.private_names():
                names = " ".join((*node.declaration.names, name))
                return (
                    f" `{name}` is private to node `{node.name}`."
                    f" To export it, declare `%%canvas_node {names}`."
                )
        return suggestion(name, self.known_names())

    def known_names(self) -> list[str]:
        hidden = self.host.hidden_names()
        plain = (n for n in list(self.host.namespace) if n not in hidden and n[:1] != "_")
        return list(dict.fromkeys([*self.owners, *plain]))

    def view(self, node: Node) -> NodeView:
        result = node.result if node.state is State.SUCCESS else None
        products = result.trace.products if result else {}
        shapes = [
            f"{n}: {p.summary}" if len(products) > 1 else p.summary for n, p in products.items()
        ]
        obstacles = result.obstacles if result else {}
        return NodeView(
            name=node.name,
            names=node.declaration.names,
            kind=node.declaration.kind,
            description=node.declaration.desc,
            code=node.declaration.code,
            parents=self.dag.parents[node.name],
            state=node.state,
            reason=node.reason,
            reused=node.reused and result is not None,
            duration=node.last.duration if node.last else None,
            summary="; ".join(shapes),
            rows=products[node.name].rows if result else None,
            progress=result.work if result and not node.reused else node.progress,
            volatile=tuple(result.trace.volatile) if result else (),
            finished_at=result.trace.finished_at if result else None,
            notes=tuple(f"`{n}` stays in memory only: it holds {o}" for n, o in obstacles.items()),
            traceback=node.failure.text if node.failure and node.state is State.ERROR else "",
        )

    def _owners_of(self, names: Iterable[str]) -> set[str]:
        return {self.owners[name].name for name in names if name in self.owners}

    def _declared_parents(
        self, declaration: Declaration, program: Program, tables: Iterable[str]
    ) -> set[str]:
        return self._owners_of([*declaration.deps, *program.names, *tables])

    def _check_names(self, declaration: Declaration, program: Program, free: set[Node]) -> None:
        for name in declaration.names:
            owner = self.owners.get(name)
            if owner is not None and owner not in free:
                raise DeclarationError(
                    f"`{name}` is already a value of node `{owner.name}`. Choose another name,"
                    f" or first run `%canvas_remove {owner.name}`."
                )
            reads_itself = name in program.names and not hasattr(builtins, name)
            if reads_itself or name in declaration.deps or name in program.tables:
                raise CycleError(
                    [name, name], "A node cannot read its own name: give the result another one."
                )

    def _check_cycle(
        self, node: Node, declaration: Declaration, program: Program, leaving: set[Node]
    ) -> dict[Node, str]:
        """Refuse a cycle. Edges that were only learned give way, and their nodes are returned."""
        own = {*declaration.names}
        tables = (self.find_table(table, None) or table for table in program.tables)
        gone = {node.name, *(other.name for other in leaving)}
        parents = self._declared_parents(declaration, program, tables) - gone
        readers = {
            reader.name
            for name in own
            for reader in self.readers_of(name)
            if reader.name not in gone
        }
        readers.update(c for c in self.dag.children.get(node.name, ()) if c not in gone)
        loosened: dict[Node, str] = {}
        dropped: set[tuple[str, str]] = set()
        while parents and (way := self.dag.path(readers, parents, gone, dropped)):
            path = [node.name, *way, node.name]
            edge = next(
                (e for e in pairwise(path[:-1]) if not self._is_declared(e, own, node)), None
            )
            if edge is None:
                raise CycleError(path)
            dropped.add(edge)
            if edge[0] == node.name:
                readers.discard(edge[1])
            loosened[self.nodes[edge[1]]] = "its parents changed"
        for parent, name in dropped:
            self.nodes[name].learned.clear()
            self.nodes[name].writers.clear()
            self.dag.connect(name, set(self.dag.parents[name]) - {parent})
        return loosened

    def _is_declared(self, edge: tuple[str, str], own: set[str], placed: Node) -> bool:
        names = own if edge[0] == placed.name else self.nodes[edge[0]].declaration.names
        return any(self._would_read(self.nodes[edge[1]], name) for name in names)

    def _would_read(self, reader: Node, name: str) -> bool:
        if name in reader.program.names or name in reader.declaration.deps:
            return True
        return any(
            table == name or (table.casefold() == name.casefold() and table not in self.owners)
            for table in reader.program.tables
        )

    def _relink_readers(self, lost: Collection[str], gained: Collection[str]) -> dict[Node, str]:
        outdated = {}
        for name in (*lost, *gained):
            for reader in self.readers_of(name):
                if name in reader.declaration.names:
                    continue
                self.link(reader)
                if name in lost:
                    reader.orphaned.add(name)
                outdated[reader] = f"`{name}` was {'removed' if name in lost else 'declared'}"
        return outdated

    def _index(self, node: Node, *, present: bool) -> None:
        program = node.program
        for word in (*node.declaration.deps, *program.names, *program.tables):
            readers = self._mentions.setdefault(word.casefold(), set())
            (readers.add if present else readers.discard)(node)
        for name in node.declaration.names:
            spellings = self._folded.setdefault(name.casefold(), [])
            if present:
                self.owners[name] = node
                spellings.append(name)
            else:
                del self.owners[name]
                spellings.remove(name)


def _is_table(value: object) -> bool:
    return hasattr(type(value), "__arrow_c_stream__")
