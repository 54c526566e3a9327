"""What a running body can ask for. Everything that it reads is recorded."""

import time
from collections.abc import Callable, Collection, Mapping
from contextlib import AbstractContextManager, suppress
from contextvars import ContextVar
from types import ModuleType

import pandas as pd

from canvasdag.engine.events import NodeChanged, State
from canvasdag.engine.loans import Loans
from canvasdag.engine.node import Node
from canvasdag.engine.outputs import open_log
from canvasdag.engine.recall import Recall
from canvasdag.engine.scene import Survey
from canvasdag.engine.signals import NeedsNode, Stopper
from canvasdag.engine.workshop import Workshop
from canvasdag.errors import CanvasError, UnknownNameError
from canvasdag.inputs import connections
from canvasdag.inputs.base import MISSING
from canvasdag.inputs.modules import module_inputs
from canvasdag.inputs.patches import Member
from canvasdag.inputs.reach import NOTHING, Reach
from canvasdag.inputs.recorder import Recorder, recording
from canvasdag.inputs.tracking import record_watched
from canvasdag.inputs.variables import Column, Variable, matching_columns
from canvasdag.store import MissingValueError, Output, Product, Trace
from canvasdag.values import (
    describe,
    fingerprint,
    isolate,
    present,
)
from canvasdag.values.cells import SCALARS

FEW_ROWS = 20_000

current_reading: ContextVar["Reading | None"] = ContextVar("canvasdag_reading", default=None)


class Reading:
    """The RunContext of one run. Make it while holding the board's lock."""

    def __init__(self, shop: Workshop, node: Node, survey: Survey) -> None:
        self.recorder = Recorder(shop.scene, self._read_global)
        self.stopper = Stopper()
        self.finished = False
        self.plain: dict[str, bool] = {}
        """The plain variables read, and whether a result could share memory with each."""
        self.identities: dict[str, int] = {}
        """The id of each plain variable's value when it was recorded."""
        self.shown: tuple[int, Output] | None = None
        """The id of the value that it showed last, and the output made of it."""
        self.rows: Mapping[str, object] = {}
        """In the run of one partition: its rows of each parent."""
        self._shop, self._board, self.node, self.survey = shop, shop.board, node, survey
        self._kind, self._key, self._forced = node.declaration.kind, node.key, node.forced
        self.saw_rebinding = False
        """It was given another object than was recorded, even if that one is back by the end."""
        self.recall: Recall | None = None
        self._last = node.last
        self._remote = node.declaration.remote
        deep = node.program.writes_through or node.needs_copies or bool(node.effects)
        self.loans = Loans(shop.memory, shop.host.namespace, deep=deep)
        self._bound: dict[str, bool] = {}
        self._unseen: list[Callable[[], None]] = []
        self._record(survey.names, survey.reach)
        is_proven = node.program.within_pandas and not self.recorder.volatile
        self.loans.harmless = is_proven and all(map(self._is_inert, survey.names))
        sizes = [shop.scene.product(n).rows or 0 for n in survey.names if n in self._board.owners]
        self.is_small = self.loans.harmless and sum(sizes) <= FEW_ROWS
        """It is a little work in pandas, which never waits and hardly lets go of the GIL."""
        if node.declaration.no_cache:
            self.recorder.mark_volatile("is --no-cache")

    def begin(self) -> None:
        """The slower preparations, which need no lock."""
        self.loans.begin()
        self._look_outside()
        if not self._remote:
            record_watched(self.node.declaration.watch, self.recorder)
        for name in self.survey.indirect:
            self._bind(name)

    def end(self) -> None:
        self.finished = True
        self.loans.end()
        self.rows, self.recall = {}, None
        for name, was_bound in self._bound.items():  # a helper may have changed the variable
            with self._board.lock, suppress(NeedsNode, CanvasError):
                self._shop.supply.pinned[name] -= 1
                self._shop.supply.unbind(name)
                if was_bound and not self.cancelled:
                    self._shop.supply.bind(name)

    @property
    def cancelled(self) -> bool:
        return self.stopper.cancelled

    def find_table(self, written: str) -> str | None:
        with self._board.lock:
            return self.node.tables.get(written) or self._board.find_table(written, self.node)

    def value(self, name: str) -> object:
        with recording(None):
            stored = self.borrow(name)
            if name in self.rows:
                return isolate(stored, self._shop.host.namespace, True)
            loans = self.loans
            if name not in loans.by_name:
                return stored
            loans.note_view(loans.by_name[name])
            return self._shop.supply.view(name, stored, deep=loans.deep, harmless=loans.harmless)

    def borrow(self, name: str) -> object:
        if name in self.rows:
            return self.rows[name]
        with recording(None):
            self.read_name(name)
            if name in self._board.owners and name not in self.node.declaration.names:
                print_ = self._shop.scene.product(name).fingerprint
                columns = self.columns_of(name)
                stored = self._shop.supply.stored(name, columns)
                self.loans.borrow(name, (stored, print_, columns))
                return stored
            if name in self._shop.host.namespace and name not in self._board.owners:
                value = self._shop.host.namespace[name]
                self.saw_rebinding |= self.identities.get(name, id(value)) != id(value)
                return value
        raise UnknownNameError(f"`{name}` is neither a node nor a variable", name=name)

    def all_columns(self, name: str) -> list[str]:
        is_node = name in self._board.owners
        if is_node and (known := self._shop.scene.product(name).fingerprint.columns):
            return list(known)
        return [str(label) for label in getattr(present(self.borrow(name)), "columns", ())]

    def known_names(self) -> Collection[str]:
        with self._board.lock:
            return self._board.known_names()

    def defined(self, names: Mapping[str, object]) -> Collection[str]:
        namespace, owners = self._shop.host.namespace, self._board.owners
        own, hidden = self.node.declaration.names, self._shop.host.hidden_names()
        found = [name for name in names if name in namespace or name in owners]
        # C code finds `open` in the builtins themselves, so the host's own must not displace it.
        hosts = {n for n in found if n in hidden and n not in owners and self._is_absent(n)}
        return [name for name in found if name not in own and name not in hosts]

    def list_names(self) -> Collection[str]:
        self.recorder.mark_volatile("goes through all variables")
        with self._board.lock:
            owners = self._board.owners
            below = {self.node.name, *self._board.dag.descendants([self.node.name])}
            return [n for n in self.known_names() if n not in owners or owners[n].name not in below]

    def named_in_strings(self) -> Collection[str]:
        return self.survey.in_strings

    def remember(self, token: str, compute: Callable[[], object]) -> object:
        store, name = self._shop.store, f"{self.node.name}[part]"
        for trace in () if self._forced else store.traces(name, token):
            try:
                store.touch(trace)
                return store.load(trace.products[name].fingerprint.digest)
            except MissingValueError:
                break
        value = compute()
        if not self.node.declaration.no_cache:
            products = {name: Product(fingerprint(value), *describe(value))}
            store.save(Trace(name, token, {}, products, finished_at=time.time()), {name: value})
        return value

    def previous(self) -> object | None:
        shop, name = self._shop, self.node.name
        with self._board.lock:
            traces = [] if self._forced else shop.store.traces(name, self._key)
            same = (
                trace
                for trace in traces
                if all(
                    self.recorder.inputs.get(source) == digest
                    for source, digest in trace.inputs.items()
                    if isinstance(source, Variable)
                )
            )
            trace = next(same, None)
        try:
            return trace and shop.memory.get(trace.products[name])
        except MissingValueError:
            return None

    def column_memo(self) -> Recall | None:
        if not (self.rows or self.is_small):
            last = None if self._forced else self._last
            self.recall = Recall(last, self.recorder, self.loans)
        return self.recall

    def show(self, value: object) -> None:
        # A partitioned node shows its joined value instead.
        if not self.rows and (log := open_log()) and (output := self._shop.host.render(value)):
            self.shown = id(value), output
            log.display(output)

    def progress(self, text: str) -> None:
        with self._board.lock:
            if not (self.cancelled or self.rows) and self.node.state is State.STREAMING:
                self.node.progress = text
                self._board.emit(NodeChanged(self.node.name, State.STREAMING))

    def on_cancel(self, stop: Callable[[], object]) -> AbstractContextManager[None]:
        return self.stopper.on_cancel(stop)

    def columns_of(self, name: str) -> list[str] | None:
        """The columns of a parent that the body is given, or None for all of it."""
        print_ = self._shop.scene.product(name).fingerprint
        if not print_.columns or (labels := self.survey.columns.get(name)) is None:
            return None
        # A table needs one column at least to have rows.
        return matching_columns(print_, labels) or [next(iter(print_.columns))]

    def read_name(self, name: str) -> None:
        """Record a name that the survey may not have foreseen."""
        self.stopper.check()
        if name in self.survey.names or name in self.node.declaration.names:
            return
        with self._board.lock:
            self.stopper.check()
            survey, known, indirect = self.survey, len(self.survey.names), set(self.survey.indirect)
            reach = self._shop.scene.follow([name], self.node, survey)
            found = survey.names[known:]
            self._board.learn(self.node, [n for n in found if n in self._board.owners])
            self._record(found, reach)
        self._look_outside()
        for other in survey.indirect - indirect:
            self._read_global(other)

    def _read_global(self, name: str) -> None:
        with recording(None):
            self.read_name(name)
            if self.survey.columns.pop(name, None):
                self.recorder.read(Variable(name))
            self._bind(name)

    def _is_inert(self, name: str) -> bool:
        if name in self._board.owners:
            product = self._shop.scene.product(name)
            if product.fingerprint.columns is not None:
                return product.reach == NOTHING
            held = self._shop.memory.peek(product)
            return held is not None and type(held[0]) in SCALARS
        namespace = self._shop.host.namespace
        if name not in namespace:
            return name in ("len", "int", "float", "str", "round")
        return namespace[name] is pd or type(namespace[name]) in SCALARS

    def _is_absent(self, name: str) -> bool:
        return self._shop.variables.look(name).fingerprint.digest == MISSING

    def _bind(self, name: str) -> None:
        supply, own = self._shop.supply, self.node.declaration.names
        is_due = name in self._board.owners and name not in self._bound and name not in own
        if is_due and not self._remote:
            self._bound[name] = name in supply.bindings
            supply.pinned[name] += 1
            # Nothing checks the variable's buffers afterwards, so the helper gets a real copy.
            binding = supply.bind(name, deep=True)
            self.loans.note_copy(binding.source, binding.product.fingerprint)

    def _record(self, names: Collection[str], reach: Reach) -> None:
        recorder, owners = self.recorder, self._board.owners
        for name in names:
            labels = self.survey.columns.get(name)
            if labels is None or not self._shop.scene.product(name).fingerprint.columns:
                recorder.read(Variable(name))
            else:
                for label in (None, *sorted(labels)):
                    recorder.read(Column.of(name, label))
            if name not in owners:
                self._record_plain(name)
            elif (result := owners[name].result) and (obstacle := result.obstacles.get(name)):
                recorder.mark_volatile(f"reads `{name}`, which holds {obstacle}")
        for key in reach.members:
            recorder.read(Member(key))
        for cause in reach.volatile:
            recorder.mark_volatile(cause)
        self._unseen.append(lambda: self._record_modules(reach.modules))

    def _record_plain(self, name: str) -> None:
        look = self._shop.variables.look(name)
        is_module = isinstance(self._shop.host.namespace.get(name), ModuleType)
        self.plain[name] = look.mutable and not is_module
        self.identities[name] = id(self._shop.host.namespace.get(name))
        if look.obstacle:
            self.recorder.mark_volatile(f"reads `{name}`, which holds {look.obstacle}")
        if look.connections:
            self._unseen.append(lambda: self._record_connections(look.connections))

    def _record_modules(self, names: Collection[str]) -> None:
        for source in module_inputs(names):
            self.recorder.read(source)

    def _record_connections(self, found: Collection[object]) -> None:
        for connection in found:
            connections.record_use(connection, self.recorder, by_python=self._kind == "python")

    def _look_outside(self) -> None:
        while self._unseen:
            self._unseen.pop(0)()
