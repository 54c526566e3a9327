"""What a running body can ask for. Everything that it reads is recorded."""

import threading
import time
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from types import ModuleType

import pandas as pd

from canvasdag.engine.events import NodeChanged, State
from canvasdag.engine.node import Node
from canvasdag.engine.outputs import open_log
from canvasdag.engine.scene import Survey
from canvasdag.engine.signals import Cancelled
from canvasdag.engine.workshop import Workshop
from canvasdag.errors import UnknownNameError
from canvasdag.inputs import connections
from canvasdag.inputs.modules import module_inputs
from canvasdag.inputs.reach import Reach
from canvasdag.inputs.recorder import Recorder, recording
from canvasdag.inputs.tracking import record_watched
from canvasdag.inputs.variables import Column, Variable, matching_columns
from canvasdag.store import MissingValueError, Product, Trace
from canvasdag.values import (
    Findings,
    Fingerprint,
    SqlTable,
    describe,
    fingerprint,
    intact,
    isolate,
    present,
    shares_memory,
)

_Checkable = tuple[object, Fingerprint, Collection[str] | None]
_SHAREABLE = (pd.DataFrame, pd.Series, dict, list, tuple)

current_reading: ContextVar["Reading | None"] = ContextVar("canvasdag_reading", default=None)


class Reading:
    """The RunContext of one run. Make it while holding the board's lock."""

    def __init__(self, shop: Workshop, node: Node, survey: Survey) -> None:
        self.recorder = Recorder(shop.scene, self._read_global)
        self.cancelled = False
        self.finished = False
        self.plain: dict[str, bool] = {}
        """The plain variables read, and whether a result could share memory with each."""
        self.rows: Mapping[str, object] = {}
        """In the run of one partition: its rows of each parent."""
        self._shop, self._board, self._node, self._survey = shop, shop.board, node, survey
        self._kind, self._key, self._forced = node.declaration.kind, node.key, node.forced
        self._deep = node.program.writes_through or node.needs_copies or bool(node.effects)
        self._borrowed: dict[str, _Checkable] = {}
        self._shared: list[_Checkable] = []
        self._copied: list[_Checkable] = []
        self._alone, self._shares_before, self._verified = True, 0, False
        self._bound: dict[str, bool] = {}
        self._unseen: list[Callable[[], None]] = []
        self._stops: list[Callable[[], object]] = []
        self._stops_lock = threading.Lock()
        self._record(survey.names, survey.reach)
        if node.declaration.no_cache:
            self.recorder.mark_volatile("is --no-cache")

    def begin(self) -> None:
        """The slower preparations, which need no lock."""
        self._shares_before, self._alone = self._shop.memory.shares, not self._shop.memory.sharers
        self._look_outside()
        record_watched(self._node.declaration.watch, self.recorder)
        for name in self._survey.indirect:
            self._bind(name)

    def end(self) -> None:
        self.finished = True
        if self._shared and not self._verified:
            self._shop.memory.distrust()
        self._shop.memory.sharers.discard(self)
        for name, was_bound in self._bound.items():  # a helper may have changed the variable
            with self._board.lock:
                self._shop.supply.unbind(name)
                if was_bound and not self.cancelled:
                    self._shop.supply.bind(name)

    def cancel(self) -> None:
        with self._stops_lock:
            self.cancelled = True
            for stop in self._stops:
                stop()

    def parents_intact(self) -> bool:
        """Whether no write reached what this run read, from itself or from a run beside it."""
        memory, findings = self._shop.memory, Findings(self._shop.host.namespace)
        was_alone = self._alone and memory.shares - self._shares_before == len(self._shared)
        exposed = {id(c[0]): c for c in [*self._shared, *(() if was_alone else self._copied)]}
        self._verified = all(intact(*checked, findings) for checked in exposed.values())
        return self._verified

    def known_values(self) -> list[tuple[object, Fingerprint]]:
        return [(value, print_) for value, print_, _ in self._borrowed.values()]

    def find_table(self, written: str) -> str | None:
        with self._board.lock:
            return self._node.tables.get(written) or self._board.find_table(written, self._node)

    def value(self, name: str) -> object:
        with recording(None):
            stored = self.borrow(name)
            if name in self.rows:
                return isolate(stored, self._shop.host.namespace, True)
            if name not in self._borrowed:
                return stored
            is_shared = not self._deep and shares_memory(present(stored))
            if is_shared:
                self._shop.memory.sharers.add(self)
                self._shop.memory.shares += 1
            view = self._shop.supply.view(name, stored, deep=self._deep)
            _, print_, columns = self._borrowed[name]
            lent = stored.lent if isinstance(stored, SqlTable) else None
            if is_shared:
                self._shared.append((*(lent or (stored, print_)), columns))
            elif lent:
                self._copied.append((*lent, columns))
            return view

    def borrow(self, name: str) -> object:
        if name in self.rows:
            return self.rows[name]
        with recording(None):
            self._read(name)
            if name in self._board.owners and name not in self._node.declaration.names:
                print_ = self._shop.scene.product(name).fingerprint
                labels = self._survey.columns.get(name) if print_.columns else None
                columns = None if labels is None else matching_columns(print_, labels)
                # A table needs one column at least to have rows.
                columns = list(print_.columns or ())[:1] if columns == [] else columns
                stored = self._shop.supply.stored(name, columns)
                self._borrowed[name] = stored, print_, columns
                if isinstance(stored, _SHAREABLE):
                    self._copied.append((stored, print_, columns))
                return stored
            if name in self._shop.host.namespace and name not in self._board.owners:
                return self._shop.host.namespace[name]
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
        own = self._node.declaration.names
        return [n for n in (names.keys() & namespace) | (names.keys() & owners) if n not in own]

    def list_names(self) -> Collection[str]:
        self.recorder.mark_volatile("goes through all variables")
        with self._board.lock:
            owners = self._board.owners
            below = {self._node.name, *self._board.dag.descendants([self._node.name])}
            return [n for n in self.known_names() if n not in owners or owners[n].name not in below]

    def named_in_strings(self) -> Collection[str]:
        return self._survey.in_strings

    def remember(self, token: str, compute: Callable[[], object]) -> object:
        store, name = self._shop.store, f"{self._node.name}[part]"
        for trace in () if self._forced else store.traces(name, token):
            try:
                store.touch(trace)
                return store.load(trace.products[name].fingerprint.digest)
            except MissingValueError:
                break
        value = compute()
        if not self._node.declaration.no_cache:
            products = {name: Product(fingerprint(value), *describe(value))}
            store.save(Trace(name, token, {}, products, finished_at=time.time()), {name: value})
        return value

    def previous(self) -> object | None:
        shop, name = self._shop, self._node.name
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

    def show(self, value: object) -> None:
        # A partitioned node shows its joined value instead.
        if not self.rows and (log := open_log()) and (output := self._shop.host.render(value)):
            log.display(output)

    def progress(self, text: str) -> None:
        with self._board.lock:
            if not (self.cancelled or self.rows) and self._node.state is State.STREAMING:
                self._node.progress = text
                self._board.emit(NodeChanged(self._node.name, State.STREAMING))

    @contextmanager
    def on_cancel(self, stop: Callable[[], object]) -> Iterator[None]:
        with self._stops_lock:
            if self.cancelled:
                raise Cancelled
            self._stops.append(stop)
        try:
            yield
        finally:
            with self._stops_lock:
                self._stops.remove(stop)

    def _read(self, name: str) -> None:
        """Record a name that the survey may not have foreseen."""
        if self.cancelled:
            raise Cancelled
        if name in self._survey.names or name in self._node.declaration.names:
            return
        with self._board.lock:
            if self.cancelled:
                raise Cancelled
            survey, known = self._survey, len(self._survey.names)
            reach = self._shop.scene.follow([name], self._node, survey)
            found = survey.names[known:]
            self._board.learn(self._node, [n for n in found if n in self._board.owners])
            self._record(found, reach)
        self._look_outside()
        for other in survey.indirect.intersection(found):
            self._bind(other)

    def _read_global(self, name: str) -> None:
        with recording(None):
            self._read(name)
            if name in self._survey.columns:
                self.recorder.read(Variable(name))
            self._bind(name)

    def _bind(self, name: str) -> None:
        supply, own = self._shop.supply, self._node.declaration.names
        if name in self._board.owners and name not in self._bound and name not in own:
            self._bound[name] = name in supply.bindings
            # Nothing checks the variable's buffers afterwards, so the helper gets a real copy.
            supply.bind(name, deep=True)

    def _record(self, names: Collection[str], reach: Reach) -> None:
        recorder, owners = self.recorder, self._board.owners
        for name in names:
            labels = self._survey.columns.get(name)
            if labels is None or not self._shop.scene.product(name).fingerprint.columns:
                recorder.read(Variable(name))
            else:
                for label in (None, *sorted(labels)):
                    recorder.read(Column.of(name, label))
            if name not in owners:
                self._record_plain(name)
            elif (result := owners[name].result) and (obstacle := result.obstacles.get(name)):
                recorder.mark_volatile(f"reads `{name}`, which holds {obstacle}")
        for cause in reach.volatile:
            recorder.mark_volatile(cause)
        self._unseen.append(lambda: self._record_modules(reach.modules))

    def _record_plain(self, name: str) -> None:
        look = self._shop.variables.look(name)
        is_module = isinstance(self._shop.host.namespace.get(name), ModuleType)
        self.plain[name] = look.mutable and not is_module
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
