"""One attempt to compute a node, from its inputs to a trace. It changes no state."""

import os
import threading
import time
from collections.abc import Callable, Collection
from contextlib import nullcontext
from dataclasses import dataclass, replace

from canvasdag.engine.events import OutputChanged
from canvasdag.engine.failure import Failure
from canvasdag.engine.node import Node, Result
from canvasdag.engine.outputs import OutputLog, current_log
from canvasdag.engine.reading import Reading, current_reading
from canvasdag.engine.rebuilder import Execute
from canvasdag.engine.remote.cluster import require_dask
from canvasdag.engine.scene import Survey
from canvasdag.engine.signals import Cancelled, NeedsNode
from canvasdag.engine.tables import mark_for_redrawing
from canvasdag.engine.workshop import Workshop
from canvasdag.errors import BodyError
from canvasdag.inputs.stamps import text_digest
from canvasdag.inputs.tracking import NeedsCallingThread, allow_calling_thread_work
from canvasdag.inputs.variables import Variable, look_at
from canvasdag.kinds.python.mutation import changed_by_helper
from canvasdag.store import Claim, Deferred, Output, Product, Trace
from canvasdag.values import Fingerprint, describe, digest, is_one_shot, isolate

_REMOTE_WEIGHT = 1 / 64  # its thread only waits
_RACES_BEFORE_BLAME = 3
_WIDGET = "application/vnd.jupyter.widget-view+json"


@dataclass(frozen=True)
class Done:
    result: Result
    values: dict[str, object]


@dataclass(frozen=True)
class Failed:
    failure: Failure
    mutated: Collection[str] = ()


@dataclass(frozen=True)
class Again:
    """Nothing came of the run; the node is to be considered anew."""

    need: NeedsNode | None = None
    exclusive: bool = False
    altered: bool = False
    """A parent's buffers were written to."""
    raced: bool = False
    """An input changed during the run."""
    solo: bool = False
    """Another run may have changed it."""


Outcome = Done | Failed | Again


class Run:
    """Make it while holding the board's lock, and execute it without."""

    def __init__(self, shop: Workshop, node: Node, survey: Survey, verdict: Execute) -> None:
        self.node, self.reason = node, verdict.reason
        self.reading = Reading(shop, node, survey)
        self.log = OutputLog(self._output_changed, echo=shop.host.echoes_prints)
        self.changes = _expected_changes(shop, node, survey)
        """The plain variables that it will probably change."""
        self.solo = bool(self.changes) or node.solo
        """It never runs beside another run that reads a mutable variable."""
        self.overlapped = False
        """It did run beside such a one."""
        helpers_read_nodes = any(name in shop.board.owners for name in survey.indirect)
        self.exclusive = not node.declaration.remote and bool(
            self.solo or node.exclusive or survey.reach.exclusive or helpers_read_nodes
        )
        self.brief = self.reading.is_small and not (
            self.exclusive or node.declaration.remote or node.declaration.partition_by
        )
        self.weight = _REMOTE_WEIGHT if node.declaration.remote else 1.0
        """How much of a worker it takes."""
        self.on_calling_thread = False
        self.attended = True
        """Whether a caller has waited throughout, so that no plain cell can have run."""
        self.started = 0.0
        self.thread: threading.Thread | None = None
        self.recruit: Callable[[int, Callable[[], None]], list[threading.Thread]] = _nobody
        """Starts up to so many spare workers on a piece of this run's work."""
        self.trace_name = node.name
        self.checked_at = shop.memory.alarms
        self.shop, self._newest = shop, verdict.newest
        self.declaration, self.program, self.key = node.declaration, node.program, node.key
        self._announce = OutputChanged(node.name)
        volatile = node.declaration.no_cache or (node.last and node.last.volatile)
        self.shareable = not node.forced and not (volatile and node.declaration.ttl is None)

    def execute(self) -> Outcome:
        store, claim, self.thread = self.shop.store, None, threading.current_thread()
        try:
            if self._variables_moved():
                return Again()
            # In the background, cells could see what it writes to a parent before it is checked.
            self.reading.loans.deep |= not self.attended
            self.reading.begin()
            if self.shareable:
                claim = self._claim()
                stored = store.traces(self.node.name, self.key)
                if stored and stored[0].finished_at != self._newest:
                    return Again()  # another kernel has just computed something
            outcome = self.attempt()
            if isinstance(outcome, Done) and self._should_store(outcome.result):
                trace = outcome.result.trace
                trace = replace(trace, outputs=_storable(trace.outputs))
                store.save(trace, self.values_to_store(outcome), claim)
                claim = None
            return outcome
        except NeedsNode as need:
            return Again(need=need)
        except NeedsCallingThread:
            return Again(exclusive=True)
        except Cancelled:
            return Again()
        except BaseException as error:
            if isinstance(error, KeyboardInterrupt) and self.on_calling_thread:
                raise
            return Failed(Failure.of(error))
        finally:
            if claim is not None:
                claim.release()
            self.log.closed = True
            self.reading.end()

    @property
    def reads_mutable(self) -> bool:
        return self.solo or any(list(self.reading.plain.values()))

    def cancel(self) -> None:
        self.reading.stopper.cancel()

    def values_to_store(self, done: Done) -> dict[str, object]:
        room = self.shop.memory.limit  # a remote value passes through memory on its way to disk
        return {
            n: v for n, v in done.values.items() if not isinstance(v, Deferred) or v.size < room
        }

    def evaluate(self) -> dict[str, object]:
        """Run the body with its outputs captured."""
        if self.declaration.remote:
            require_dask()
            from canvasdag.engine.remote.call import RemoteCall

            return RemoteCall(self.shop, self.reading, self.log).run()
        stopper = self.reading.stopper
        log_token, reading_token = current_log.set(self.log), current_reading.set(self.reading)
        try:
            with (
                allow_calling_thread_work(self.on_calling_thread),
                self.shop.host.around_body(exclusive=self.on_calling_thread),
                # An exception from outside could land in the caller's own code.
                nullcontext() if self.on_calling_thread else stopper.interruptible(),
            ):
                stopper.check()
                return self.program.run(self.reading)
        finally:
            current_log.reset(log_token)
            current_reading.reset(reading_token)

    def _variables_moved(self) -> bool:
        """Whether another run changed a variable while this one was queued."""
        inputs, look = self.reading.recorder.inputs, self.shop.variables.look
        mutable = (name for name, is_mutable in self.reading.plain.items() if is_mutable)
        return any(inputs[Variable(name)] != look(name).fingerprint.digest for name in mutable)

    def _claim(self) -> Claim:
        token = text_digest(self.key, sorted(self.reading.recorder.inputs.values()))
        return self.shop.store.claim(token, lambda: self.reading.cancelled)

    def attempt(self) -> Outcome:
        started = time.perf_counter()
        values: dict[str, object] | Failure
        try:
            values = self.evaluate()
        except (NeedsNode, NeedsCallingThread, Cancelled):
            raise
        except BaseException as error:
            if isinstance(error, KeyboardInterrupt) and self.on_calling_thread:
                raise
            values = Failure.of(self._explained(error))
        return self.conclude(values, time.perf_counter() - started)

    def conclude(self, values: dict[str, object] | Failure, duration: float) -> Outcome:
        """Check that what the body read held still, and make the trace."""
        if self.reading.cancelled:
            raise Cancelled
        mutated = self._settle_inputs()
        if isinstance(mutated, Again):
            return mutated
        outcome: Outcome
        self.checked_at = self.shop.memory.alarms
        if isinstance(values, Failure):
            outcome = Failed(values, mutated)
        else:
            outcome = self._file(values, mutated, duration)
        # Last, because the result may share its parents' buffers.
        return outcome if self.reading.loans.are_intact() else Again(altered=True)

    def _settle_inputs(self) -> list[str] | Again:
        """Check the inputs again, and return the variables that the run changed."""
        recorder, scene = self.reading.recorder, self.shop.scene
        self.shop.variables.forget(self.reading.plain)
        if self.reading.saw_rebinding and not self.attended:
            return Again(raced=True)
        mutated = []
        for source in recorder.finish():
            if not isinstance(source, Variable):
                if not self.node.races:
                    return Again(raced=True)
                # It changes all the time, so watching it would refresh the node for ever.
                recorder.mark_volatile(f"reads {source.describe(scene)}, which keeps changing")
                del recorder.inputs[source]
            elif self._is_own_change(source.name):
                recorder.mark_volatile(f"changes `{source.name}`, which a plain cell made")
                recorder.inputs[source] = source.observe(scene)
                mutated.append(source.name)
                self.shop.variables.forget()  # other names may lead to the same object
            else:
                return Again(raced=True, solo=self.overlapped)
        return mutated

    def _is_own_change(self, name: str) -> bool:
        if self.shop.variables.look(name).widgets:
            return False
        if name in self.changes or (self.attended and not self.overlapped):
            return True
        # Nothing else changes one object in place during every one of so many runs.
        is_same = self.reading.identities.get(name) == id(self.shop.host.namespace.get(name))
        return is_same and not self.overlapped and self.node.races >= _RACES_BEFORE_BLAME

    def _file(self, values: dict[str, object], mutated: list[str], duration: float) -> Done:
        recorder, namespace = self.reading.recorder, self.shop.host.namespace
        products, obstacles, recall = {}, {}, self.reading.recall
        one_shot = frozenset(name for name, value in values.items() if is_one_shot(value))
        for name, value in values.items():
            if self.reading.shown and self.reading.shown[0] == id(value):
                mark_for_redrawing(self.reading.shown[1], name, value)
            if isinstance(value, Deferred):
                products[name] = value.product
                continue
            if name in one_shot:
                # Reading it would use it up, so it is known by how it was made.
                recipe = [name, self.key, list(recorder.inputs.values())]
                made = digest([*recipe, time.time() if recorder.volatile else 0])
                products[name] = Product(Fingerprint(made), *describe(value))
                continue
            if any(self.reading.plain.values()):
                values[name] = value = isolate(value, namespace)  # it may be part of a variable
            look = look_at(value, namespace, self.reading.loans.known())
            print_ = look.fingerprint
            if look.obstacle or look.connections:
                obstacles[name] = look.obstacle or "a database connection"
                print_ = Fingerprint(os.urandom(16).hex())
            products[name] = Product(print_, *describe(value), reach=look.reach)
            if print_.columns and (held := self.shop.memory.peek(products[name])):
                values[name] = held[0]  # an equal table, so the new one need not stay as well
        trace = Trace(
            name=self.trace_name,
            key=self.key,
            inputs=recorder.inputs,
            products=products,
            outputs=self.log.outputs(),
            volatile=recorder.volatile,
            effects=recorder.effects,
            written=recorder.written,
            mutated=mutated,
            folder=os.getcwd(),
            duration=duration,
            finished_at=time.time(),
            terms=recall.terms_in(products) if recall else {},
        )
        kept = tuple(recall.kept) if recall else ()
        return Done(Result(trace, obstacles, one_shot, kept=kept), values)

    def _should_store(self, result: Result) -> bool:
        return result.storable and not self.declaration.no_cache and not self.reading.cancelled

    def _explained(self, error: BaseException) -> BaseException:
        name = error.name if isinstance(error, NameError) else None
        if name:
            with self.shop.board.lock:
                if name in self.declaration.names:
                    advice = " A node cannot read its own value."
                else:
                    advice = self.shop.board.explain_missing(name)
            if advice:
                error.args = (f"{error}.{advice}",)
        return error

    def _output_changed(self) -> None:
        if not self.reading.cancelled:
            self.shop.board.emit(self._announce)


def _nobody(count: int, work: Callable[[], None]) -> list[threading.Thread]:
    return []


def remake(shop: Workshop, node: Node) -> dict[str, object]:
    """Run a current node's body again, unseen, for one more reader of a one-shot value."""
    if node.effects:
        raise BodyError(
            f"`{node.name}` can be read only once, and making it again would repeat an effect:"
            f" it {node.effects[0]}. Let it give a list instead."
        )
    with shop.board.lock:
        run = Run(shop, node, shop.scene.survey(node, Survey()), Execute("read again"))
    run.log, run.on_calling_thread = OutputLog(lambda: None), True
    try:
        run.reading.begin()
        return run.evaluate()
    finally:
        run.reading.end()


def _expected_changes(shop: Workshop, node: Node, survey: Survey) -> set[str]:
    namespace, owners = shop.host.namespace, shop.board.owners
    names = {*node.program.changes(namespace), *(node.last.mutated if node.last else ())}
    for name in survey.names:
        if name not in owners:
            names |= changed_by_helper(namespace.get(name), namespace)
            if "shared state" in shop.variables.look(name).reach.exclusive and name in namespace:
                names.add(name)
    return {name for name in names if name not in owners and name in namespace}


def _storable(outputs: list[Output]) -> list[Output]:
    """A widget dies with its kernel, so only its text is worth replaying."""
    return [
        output | {"data": {mime: v for mime, v in output["data"].items() if mime != _WIDGET}}
        for output in outputs
    ]
