"""Takes each node whose turn has come to its next state, and owns every change of state.

Every method is called with the board's lock held. Between calls, the ancestors of a node that is
not pending are all in `success`.
"""

import time
from collections import deque
from collections.abc import Collection, Iterable, Mapping

from canvasdag.engine.agenda import RUNS_PER_REFRESH, Agenda, Task
from canvasdag.engine.events import State
from canvasdag.engine.executor import Executor
from canvasdag.engine.failure import Failure
from canvasdag.engine.node import Node, Result
from canvasdag.engine.partitions.run import PartitionedRun
from canvasdag.engine.rebuilder import Hold, Reuse, changed_phrase, is_due
from canvasdag.engine.refresh import Refresh
from canvasdag.engine.run import Again, Done, Failed, Outcome, Run
from canvasdag.engine.scene import Survey
from canvasdag.engine.signals import NeedsNode, ValueLost
from canvasdag.engine.workshop import Workshop
from canvasdag.errors import BodyError, CycleError
from canvasdag.inputs.base import MISSING, Input
from canvasdag.inputs.variables import Variable

_ATTEMPTS = 200


class Scheduler:
    def __init__(self, shop: Workshop, max_workers: int) -> None:
        self.executor = Executor(
            shop, max_workers, self._started, self._ended, lambda: self.cancel(None)
        )
        self.agenda = Agenda(shop.board)
        self.postponed: set[str] = set()
        """Nodes that must not run for now, because their cell is about to bring new code."""
        self._shop, self._board = shop, shop.board

    def request(self, targets: Collection[Node]) -> Refresh:
        """Bring these nodes, and what they need, up to date. Call `advance` to set it going."""
        if self._shop.memory.exposed:
            self._shop.memory.distrust()
        refresh = Refresh(self._board.lock, self.executor, self.cancel)
        self.agenda.open(refresh, targets, self._shop.store.busy())
        return refresh

    def ask(self, node: Node, *, force: bool) -> None:
        """The node's cell ran, or a refresh covers it."""
        if node.state is State.STREAMING:
            return
        trace = node.result.trace if node.result else None
        if node.state is State.SUCCESS and trace and not (force or is_due(node, trace)):
            return
        why = {State.SUCCESS: "forced" if force else "it is volatile", State.ERROR: "it failed"}
        self.outdate({node: why.get(node.state, node.reason)})
        node.asked, node.forced = True, node.forced or force

    def outdate(self, roots: Mapping[Node, str]) -> list[Node]:
        """Make these nodes and their descendants pending, and return those that were not."""
        board, touched = self._board, []
        queue = deque((node, reason, True) for node, reason in roots.items())
        while queue:
            node, reason, is_root = queue.popleft()
            task = self.agenda.tasks.get(node)
            was_settled = node.state is not State.PENDING or node.examined or (task and task.run)
            node.examined, node.blocker = False, ""
            if not (was_settled or is_root):
                continue
            if task:  # what it runs, or what it waits for, may be out of date
                self._abandon(node, task)
                task.waiting.clear()
                self.agenda.due.append(node)
            for name in node.declaration.names:
                self._shop.supply.unbind(name)
            board.set_state(node, State.PENDING, reason)
            touched.append(node)
            if children := board.dag.children[node.name]:
                waits = f"waits for `{node.name}`"
                queue.extend((board.nodes[child], waits, False) for child in children)
        return touched

    def inputs_changed(self, changes: Mapping[Node, Collection[Input]]) -> list[Node]:
        reasons = {}
        for node, sources in changes.items():
            reasons[node] = changed_phrase(sources, self._shop.scene)
            self.agenda.changed[node] = None
        touched = self.outdate(reasons)
        for node in changes:
            self._board.unlearn(node)
        return touched

    def watch_orphans(self, nodes: Iterable[Node]) -> None:
        """A plain variable may take the place of a removed parent."""
        for node in nodes:
            if absent := [name for name in node.orphaned if name not in self._board.owners]:
                self._shop.watch.follow(node, {Variable(name): MISSING for name in absent})

    def postpone(self, names: Collection[str]) -> None:
        """Start none of these nodes for now. Those that run already go on."""
        self.postponed.update(names)
        waiting = (
            n for n, task in self.agenda.tasks.items() if task.run and n.state is State.PENDING
        )
        self.outdate({node: node.reason for node in waiting if node.name in self.postponed})

    def lose(self, nodes: Iterable[Node]) -> list[Node]:
        """These nodes' values are gone from memory and from disk."""
        reasons = dict.fromkeys(nodes, "its stored value is gone")
        touched = self.outdate(reasons)
        for node in reasons:
            self._hold_result(node, None)
        return touched

    def restore_altered(self) -> list[Node]:
        """Some reader wrote to shared buffers: put right every value that suffered."""
        lost = self._shop.memory.drop_altered()
        return self.lose(
            node
            for node in self._board.nodes.values()
            if node.result
            and any(p.fingerprint.digest in lost for p in node.result.trace.products.values())
        )

    def retire(self, node: Node) -> None:
        """Forget a node that has left the board."""
        if task := self.agenda.forget(node):
            self._abandon(node, task)
        self._hold_result(node, None)
        self._shop.watch.follow(node, {})
        self._shop.writers.note(node, ())

    def cancel(self, refresh: Refresh | None) -> None:
        """Cancel one refresh, or with None, all."""
        for node, task in self.agenda.withdraw(refresh).items():
            self._abandon(node, task)
            node.asked = node.forced = node.examined = False
            self._board.set_state(node, State.PENDING, "cancelled")
        self.advance()

    def advance(self, *, dispatch: bool = True) -> None:
        """Consider every node whose turn has come."""
        while self.agenda.due:
            node = self.agenda.due.popleft()
            task = self.agenda.tasks.get(node)
            if task is not None and task.run is None:
                self._consider(node, task)
        self.agenda.close_finished()
        if dispatch:
            self.executor.dispatch()

    def _consider(self, node: Node, task: Task) -> None:
        shop, board = self._shop, self._board
        behind = [board.nodes[p] for p in board.dag.parents[node.name] if p in board.unsettled]
        if fresh := {p.name for p in behind if p.state is State.PENDING and not p.examined}:
            self.agenda.enlist(
                {n for n in fresh if board.nodes[n] not in self.agenda.tasks}, task.refreshes
            )
        task.waiting = {parent for parent in behind if parent in self.agenda.tasks}
        if task.waiting:
            return
        if behind:
            failed = (p.name if p.state is State.ERROR else p.blocker for p in behind)
            blocker = next(filter(None, failed), "")
            reason = f"blocked by {blocker}" if blocker else f"waits for `{behind[0].name}`"
            self._hold(node, reason, blocker)
        elif node.name in self.postponed:
            self._hold(node, "its cell is about to run")
        elif hold := shop.rebuilder.missing(node, asked=node.asked):
            self._hold(node, hold.reason)
        else:
            try:
                self._decide(node, task)
            except NeedsNode as need:
                self._wait_for(node, need)
            except Exception as error:
                self._fail(node, Failure.of(error))

    def _decide(self, node: Node, task: Task) -> None:
        shop, board = self._shop, self._board
        if node.program.tables:
            board.link(node)  # a plain variable may have become one of its tables
        survey = Survey()
        try:
            shop.scene.survey(node, survey)
        except NeedsNode:
            # If it is blocked there, a change to the helpers on the way may free it.
            met = [Variable(name) for name in survey.names if name not in board.owners]
            self._outdate_readers(
                shop.watch.add(node, {v: v.observe(shop.scene) for v in met}), node
            )
            raise
        cause = "an input changed during its run" if task.attempts else ""
        verdict = shop.rebuilder.decide(node, asked=node.asked, forced=node.forced, cause=cause)
        if isinstance(verdict, Hold):
            self._hold(node, verdict.reason)
        elif isinstance(verdict, Reuse):
            if self._link_to_inputs(node, verdict.result.trace.inputs):
                shop.store.touch(verdict.result.trace)
                # It may have run just now, and only had to wait for a new parent once more.
                ran = task.made is verdict.result
                self._succeed(node, verdict.result, task.why if ran else verdict.reason, not ran)
        else:
            self._link_to_names(node, survey.names)
            kind = PartitionedRun if node.declaration.partition_by else Run
            task.run = kind(shop, node, survey, verdict)
            self.executor.submit(task.run, task.priority)
            self._watch_run(task, task.run)

    def _watch_run(self, task: Task, run: Run) -> None:
        """A change to a variable supersedes a run. Its files are checked when it ends.

        What the run may be changing itself is left out, or it could never end.
        """
        look, plain = self._shop.variables.look, run.reading.plain
        is_suspect = task.superseded >= RUNS_PER_REFRESH
        inputs: dict[Input, str] = {
            source: digest
            for source, digest in run.reading.recorder.inputs.items()
            if isinstance(source, Variable)
            and source.name not in run.changes
            and not (is_suspect and plain.get(source.name) and not look(source.name).widgets)
        }
        self._outdate_readers(self._shop.watch.follow(run.node, inputs), run.node)

    def _outdate_readers(self, changes: dict[Node, list[Input]], besides: Node) -> None:
        changes.pop(besides, None)
        if changes:
            self.agenda.requeue(self.inputs_changed(changes))

    def _link_to_names(self, node: Node, names: Iterable[str]) -> None:
        board = self._board
        known = set(board.dag.parents[node.name])
        board.learn(node, (n for n in names if n in board.owners and board[n].name not in known))

    def _link_to_inputs(self, node: Node, inputs: Collection[Input]) -> bool:
        """Add edges from the nodes behind these inputs. If that finds a new writer of one of its
        files, the node is considered again after the writer, and the answer is False.
        """
        self._link_to_names(node, {s.name for s in inputs if isinstance(s, Variable)})
        if not self._shop.writers.link_reader(node, inputs):
            return True
        self.outdate({node: "waits for a node that writes a file it reads"})
        return False

    def _wait_for(self, node: Node, need: NeedsNode) -> None:
        owner = self._board.owners.get(need.name)
        try:
            self._board.learn(node, [need.name] if owner else [])
        except CycleError as error:
            self._fail(node, Failure.of(error))
            return
        if owner and isinstance(need, ValueLost):
            self.agenda.requeue(self.lose([owner]), limited=False)
        self.agenda.due.append(node)

    def _started(self, run: Run) -> None:
        run.started = time.perf_counter()
        run.node.log = run.log
        self._board.set_state(run.node, State.STREAMING, run.reason)

    def _ended(self, run: Run, outcome: Outcome) -> None:
        node, task = run.node, self.agenda.tasks[run.node]
        task.run = None
        for refresh in task.refreshes:
            refresh.note_run(run, concluded=not isinstance(outcome, Again))
        self._note_effects(node, run)
        match outcome:
            case Done(result, values):
                for name, value in values.items():
                    self._shop.memory.put(result.trace.products[name], value, run.checked_at)
                self._shop.supply.offer_first(result.one_shot)
                self._hold_result(node, result)
                task.made, task.why = result, run.reason
                if self._link_to_inputs(node, result.trace.inputs):
                    self._succeed(node, result, run.reason, reused=False)
            case Failed(failure, mutated):
                inputs = run.reading.recorder.inputs
                if self._link_to_inputs(node, inputs):
                    self._fail(node, failure)
                    self._watch(node, inputs, mutated)
            case Again():
                self._try_again(node, task, outcome)
        self.advance(dispatch=False)

    def _try_again(self, node: Node, task: Task, again: Again) -> None:
        node.exclusive |= again.exclusive
        node.needs_copies |= again.altered
        node.races += again.raced
        node.solo |= again.solo
        task.attempts += 1
        if task.attempts > _ATTEMPTS:
            self._fail(node, Failure.of(BodyError("Its inputs changed during every attempt.")))
            return
        self._board.set_state(node, State.PENDING, "starts again")
        if again.altered:
            self.agenda.requeue(self.restore_altered(), limited=False)
        if again.need is None:
            self.agenda.due.append(node)
        else:
            self._wait_for(node, again.need)

    def _note_effects(self, node: Node, run: Run) -> None:
        if effects := run.reading.recorder.effects:
            node.effects, node.asked, node.forced = tuple(effects), False, False
            for refresh in self.agenda.refreshes:
                refresh.asked.discard(node)

    def _abandon(self, node: Node, task: Task) -> None:
        if task.run is not None:
            self.executor.abandon(task.run)
            self._note_effects(node, task.run)
            task.run, task.superseded = None, task.superseded + 1

    def _hold_result(self, node: Node, result: Result | None) -> None:
        memory = self._shop.memory
        for held, count in ((result, memory.retain), (node.result, memory.release)):
            for product in held.trace.products.values() if held else ():
                count(product)
        node.result = result

    def _succeed(self, node: Node, result: Result, reason: str, reused: bool) -> None:
        trace = result.trace
        self._hold_result(node, result)
        # Code that once had an effect can have it again, whatever this run did.
        earlier = node.effects if node.last and node.last.key == trace.key else ()
        node.last, node.effects, node.reused = trace, tuple(trace.effects) or earlier, reused
        node.failure = node.log = None
        node.asked = node.forced = node.solo = False
        node.races, node.doubted = 0, ""
        node.orphaned.clear()
        self._board.set_state(node, State.SUCCESS, reason)
        self.agenda.finish(node, "reused" if reused else "executed")
        self._shop.writers.note(node, trace.written)
        self._watch(node, trace.inputs, trace.mutated)
        if trace.written and not reused:
            self.agenda.requeue(
                self.inputs_changed(self._shop.watch.sweep_outside(everything=True))
            )

    def _fail(self, node: Node, failure: Failure) -> None:
        node.failure, node.races = failure, 0
        node.doubted = node.key if node.forced else node.doubted
        node.asked = node.forced = False
        self._hold_result(node, None)
        self._board.set_state(node, State.ERROR, failure.line)
        self.agenda.finish(node, "failed")

    def _hold(self, node: Node, reason: str, blocker: str = "") -> None:
        node.examined, node.blocker = True, blocker
        if node.last is not None and node.name not in self.postponed:
            node.asked = node.forced = False  # or an effect would come long after the request
        self._board.set_state(node, State.PENDING, reason)
        self.agenda.finish(node, "blocked")

    def _watch(self, node: Node, inputs: Mapping[Input, str], mutated: Collection[str]) -> None:
        """Watch a node's inputs, and outdate the nodes that saw them in another state."""
        changes = self._shop.watch.follow(node, inputs)
        for other, sources in list(changes.items()):
            # Nodes that change one object are all volatile, and do not set each other off.
            trace = other.result.trace if other.result else None
            shared = {Variable(name) for name in mutated if not trace or name in trace.mutated}
            if shared.issuperset(sources) and (trace or other.state is State.ERROR):
                if trace:
                    trace.inputs.update((source, inputs[source]) for source in sources)
                del changes[other]
        if changes:
            if mutated and self._board.dag.ancestors([node.name]) & {n.name for n in changes}:
                node.effects = (f"changes `{next(iter(mutated))}`, which a node above it reads",)
            self.agenda.requeue(self.inputs_changed(changes))
