"""The run of a partitioned node, which runs the partitions that no stored trace covers."""

import threading
import time
from collections import deque
from dataclasses import replace
from functools import partial

import pandas as pd

from canvasdag.engine.failure import Failure
from canvasdag.engine.node import Node
from canvasdag.engine.outputs import current_log
from canvasdag.engine.partitions.crew import Crew
from canvasdag.engine.partitions.split import Partition, split
from canvasdag.engine.partitions.tables import is_table, join, take
from canvasdag.engine.rebuilder import Execute, is_due
from canvasdag.engine.run import Done, Failed, Outcome, Run
from canvasdag.engine.scene import Survey
from canvasdag.engine.signals import Cancelled
from canvasdag.engine.workshop import Workshop
from canvasdag.errors import BodyError
from canvasdag.inputs.base import Input
from canvasdag.inputs.recorder import Recorder
from canvasdag.store import MissingValueError, Trace
from canvasdag.values import UndigestableError, describe, digest, present


class PartitionedRun(Run):
    def __init__(self, shop: Workshop, node: Node, survey: Survey, verdict: Execute) -> None:
        super().__init__(shop, node, survey, verdict)
        self._survey, self._forced = survey, node.forced
        self._partitions: list[Partition] = []
        self._finished: dict[int, tuple[Trace, dict[str, object]]] = {}
        self._todo: deque[tuple[int, str]] = deque()
        self._assistants: list[threading.Thread] = []
        self._parts: set[Run] = set()
        self._setbacks: dict[int, Outcome] = {}
        self._lock = threading.Lock()

    def cancel(self) -> None:
        super().cancel()
        for part in list(self._parts):
            part.cancel()

    def execute(self) -> Outcome:
        try:
            return super().execute()
        finally:
            if not any(thread.is_alive() for thread in self._assistants):
                self._partitions, self._finished = [], {}  # or they stay until a collection

    def attempt(self) -> Outcome:
        started = time.perf_counter()
        self._partitions = split(self._tables(), self.declaration.partition_by)
        seen: dict[Input, str] = {}
        for number, partition in enumerate(self._partitions):
            key = self._key_of(partition)
            if not self._reuse(number, key, seen):
                self._todo.append((number, key))
        due = len(self._todo)
        self._report_progress(due)
        crew = Crew(partial(self._run_next, due))
        assist = crew.work if self.declaration.remote else crew.assist
        self._assistants = self.recruit(0 if self.exclusive else due - 1, assist)
        crew.work()
        for thread in self._assistants:
            while thread.is_alive():  # short waits let an interrupt through
                thread.join(0.05)
        if self.reading.cancelled:
            raise Cancelled
        is_empty = not self._partitions[0].label
        if self._setbacks:
            setback = self._setbacks[min(self._setbacks)]
            if not (is_empty and isinstance(setback, Failed)):
                return setback
        values = self._join(is_empty=is_empty)
        outcome = self.conclude(values, time.perf_counter() - started)
        if not isinstance(outcome, Done) or is_empty:
            return outcome
        return self._as_parts(outcome, f"{due:,} of {len(self._partitions):,} partitions")

    def values_to_store(self, done: Done) -> dict[str, object]:
        products = done.result.trace.products
        return {name: value for name, value in done.values.items() if not products[name].parts}

    def _tables(self) -> dict[str, object]:
        """What the body reads by name. Python code gets rows of the frame that it would see."""
        names = [*self.program.names, *self.node.tables.values(), *self._survey.in_strings]
        known = self.reading.defined(dict.fromkeys(names))
        stored = {name: self.reading.borrow(name) for name in names if name in known}
        if self.declaration.kind == "python":
            return {name: present(value) for name, value in stored.items()}
        return stored

    def _key_of(self, partition: Partition) -> str:
        try:
            return digest([self.key, partition.tables])
        except UndigestableError:
            return digest([self.key, partition.label, time.time()])

    def _reuse(self, number: int, key: str, seen: dict[Input, str]) -> bool:
        shop = self.shop
        stored = [] if self._forced else shop.store.traces(_part_name(self.node), key)
        with shop.board.lock:
            trace = shop.rebuilder.find((t for t in stored if not is_due(self.node, t)), seen)
        if trace is None:
            return False
        try:
            values = {name: shop.memory.get(product) for name, product in trace.products.items()}
        except MissingValueError:
            return False
        shop.store.touch(trace)
        self._finished[number] = trace, values
        self._adopt(trace)
        return True

    def _run_next(self, due: int) -> bool:
        """Run one more partition, and say whether there was one."""
        with self._lock:
            if self._setbacks or self.reading.cancelled or not self._todo:
                return False
            number, key = self._todo.popleft()
        self._run_part(number, key)
        self._report_progress(due)
        return True

    def _run_part(self, number: int, key: str) -> None:
        partition = self._partitions[number]
        with self.shop.board.lock:
            if self.reading.cancelled:
                return
            part = _PartRun(self, self._survey, partition, key)
            self._parts.add(part)
        try:
            outcome = part.execute()
        finally:
            self._parts.discard(part)
            self._adopt(part.reading.recorder)
        if isinstance(outcome, Done):
            self._finished[number] = outcome.result.trace, outcome.values
            for name, product in outcome.result.trace.products.items():
                if self.shop.memory.has(product):
                    self.shop.memory.put(product, outcome.values[name], part.checked_at)
            return
        if isinstance(outcome, Failed):
            outcome = replace(outcome, failure=outcome.failure.at(f"partition {partition.label}"))
            for output in part.log.outputs() if partition.label else ():
                self.log.display(output)
        self._setbacks[number] = outcome

    def _adopt(self, part: Trace | Recorder) -> None:
        """What a partition read and did, the node read and did."""
        recorder = self.reading.recorder
        with self._lock:
            for source, seen in list(part.inputs.items()):
                recorder.inputs.setdefault(source, seen)
            for cause in part.volatile:
                recorder.mark_volatile(cause)
            for cause in part.effects:
                recorder.mark_effect(cause)
            recorder.written.extend(path for path in part.written if path not in recorder.written)

    def _report_progress(self, due: int) -> None:
        done = len(self._finished) - (len(self._partitions) - due)
        self.reading.progress(f"{done:,} of {due:,} partitions")

    def _join(self, *, is_empty: bool) -> dict[str, object]:
        names = self.declaration.names
        if is_empty:
            # The body ran on no rows only to learn the columns, and may not have coped.
            _, made = self._finished.get(0, (None, dict.fromkeys(names, pd.DataFrame())))
            values = {name: take(made[name], slice(0, 0)) for name in names}
        else:
            parts = [self._finished[number] for number in range(len(self._partitions))]
            values = {name: join([made[name] for _, made in parts]) for name in names}
            for output in (output for trace, _ in parts for output in trace.outputs):
                self.log.display(output)
        token = current_log.set(self.log)
        self.reading.show(values[names[0]])
        current_log.reset(token)
        return values

    def _as_parts(self, done: Done, work: str) -> Done:
        """The value is stored as its partitions, so the unchanged ones are not written again."""
        trace = done.result.trace
        parts = [self._finished[number][0] for number in range(len(self._partitions))]
        for name, product in trace.products.items():
            digests = tuple(part.products[name].fingerprint.digest for part in parts)
            if all(self.shop.memory.has(part.products[name]) for part in parts):
                trace.products[name] = replace(product, parts=digests)
        if trace.volatile:
            trace.finished_at = min(part.finished_at for part in parts)
        return Done(replace(done.result, work=work), done.values)


class _PartRun(Run):
    """One partition. Its rows are in its key, so its trace holds only the other inputs."""

    def __init__(self, whole: Run, survey: Survey, partition: Partition, key: str) -> None:
        names = [n for n in survey.names if n not in partition.tables or n in survey.indirect]
        own = replace(survey, names=names, indirect=set(survey.indirect))
        super().__init__(whole.shop, whole.node, own, Execute(whole.reason))
        self.reading.rows = partition.tables
        self.trace_name, self.key, self.shareable = _part_name(whole.node), key, False
        self.on_calling_thread = (
            whole.on_calling_thread and whole.thread is threading.current_thread()
        )
        self.attended = whole.attended
        self.overlapped = whole.overlapped or not whole.exclusive

    def conclude(self, values: dict[str, object] | Failure, duration: float) -> Outcome:
        for name, value in values.items() if isinstance(values, dict) else ():
            if not is_table(value):
                error = BodyError(
                    f"With --partition-by, `{name}` must be a table, but the body gave"
                    f" {describe(value)[0]}. Return a DataFrame, even for one row."
                )
                return Failed(Failure.of(error))
        return super().conclude(values, duration)


def _part_name(node: Node) -> str:
    return f"{node.name}[partition]"
