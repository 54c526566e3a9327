"""Which nodes the refreshes under way are waiting for, and whose turn has come."""

import math
from collections import deque
from collections.abc import Collection
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass, field

from canvasdag.engine.board import Board
from canvasdag.engine.events import RefreshEnded, RefreshStarted, Report, State
from canvasdag.engine.node import Node, Result
from canvasdag.engine.refresh import Refresh
from canvasdag.engine.run import Run

RUNS_PER_REFRESH = 3
"""Nodes that keep outdating each other stop after this many runs."""


@dataclass(eq=False)
class Task:
    """A node that some refresh is waiting for."""

    refreshes: set[Refresh] = field(default_factory=set)
    waiting: set[Node] = field(default_factory=set)
    run: Run | None = None
    priority: float = 0.0
    attempts: int = 0
    superseded: int = 0
    made: Result | None = None
    why: str = ""


class Agenda:
    def __init__(self, board: Board) -> None:
        self._board = board
        self.tasks: dict[Node, Task] = {}
        self.due: deque[Node] = deque()
        self.refreshes: dict[Refresh, ExitStack] = {}
        self.changed: dict[Node, None] = {}
        """Nodes outdated by a change that no refresh has acted on yet."""
        self.last_report: Report | None = None

    def open(
        self, refresh: Refresh, targets: Collection[Node], busy: AbstractContextManager[None]
    ) -> None:
        """`busy` is held for as long as the refresh has work."""
        self.refreshes[refresh] = stack = ExitStack()
        wanted = self.enlist({node.name for node in targets}, {refresh})
        refresh.asked = {node for node in targets if node.asked}
        for node in targets:
            if node.state is State.SUCCESS:
                refresh.note(node, "reused")
        if wanted:
            stack.enter_context(busy)
            stack.callback(self._board.emit, RefreshEnded(refresh.report))
            self.last_report = refresh.report
            self._board.emit(RefreshStarted(tuple(wanted), refresh.report))

    def close_finished(self) -> None:
        for refresh in [each for each in self.refreshes if not each.outstanding]:
            refresh.finish()
            self.refreshes.pop(refresh).close()

    def withdraw(self, refresh: Refresh | None) -> dict[Node, Task]:
        """Give up one refresh, or with None, all. Returns the tasks that nobody wants any more."""
        stopped = set(self.refreshes) if refresh is None else {refresh}
        for node, task in self.tasks.items():
            for each in task.refreshes & stopped:
                each.cancelled = True
                each.note(node, "blocked")
                each.outstanding.discard(node)
            task.refreshes -= stopped
        unwanted = {n: self.tasks.pop(n) for n in list(self.tasks) if not self.tasks[n].refreshes}
        self._stop_waiting_for(unwanted)
        return unwanted

    def forget(self, node: Node) -> Task | None:
        """The node has left the board."""
        self.changed.pop(node, None)
        if task := self.tasks.pop(node, None):
            for refresh in task.refreshes:
                refresh.outstanding.discard(node)
            self._stop_waiting_for([node])
        return task

    def enlist(self, names: set[str], refreshes: set[Refresh]) -> list[str]:
        """Give a task to each pending or running node among these and their ancestors."""
        board, unsettled = self._board, self._board.unsettled
        names = {name for name in names if name in unsettled}
        order = board.dag.order(names | board.dag.ancestors(names, unsettled.__contains__))
        wanted = [name for name in order if board.nodes[name].state is not State.ERROR]
        for name in wanted:
            node = board.nodes[name]
            self.changed.pop(node, None)
            if node not in self.tasks:
                self.tasks[node] = Task()
                self.due.append(node)
            self.tasks[node].refreshes |= refreshes
            for refresh in refreshes:
                refresh.outstanding.add(node)
        # When workers are scarce, the longest remaining path goes first.
        for name in reversed(wanted):
            node = board.nodes[name]
            below = (self.tasks.get(board.nodes[child]) for child in board.dag.children[name])
            longest = max((task.priority for task in below if task), default=0.0)
            self.tasks[node].priority = longest + (node.last.duration if node.last else 0.1)
        return wanted

    def finish(self, node: Node, outcome: str) -> None:
        self.changed.pop(node, None)
        for refresh in self.tasks.pop(node).refreshes:
            refresh.note(node, outcome)
            refresh.outstanding.discard(node)
        for child in self._board.dag.children[node.name]:
            self._stop_waiting(self._board.nodes[child], node)

    def _stop_waiting(self, node: Node, parent: Node) -> None:
        task = self.tasks.get(node)
        if task is not None and parent in task.waiting:
            task.waiting.remove(parent)
            if not task.waiting:
                self.due.append(node)

    def requeue(self, nodes: Collection[Node], *, limited: bool = True) -> None:
        """Work under way has outdated these nodes: the refreshes that had them take them again."""
        limit = RUNS_PER_REFRESH if limited else math.inf
        for refresh in self.refreshes:
            again = {
                node.name
                for node in nodes
                if node in refresh.outcomes and refresh.runs[node] < limit
            }
            self.enlist(again, {refresh})
            for node in refresh.asked.intersection(nodes):
                node.asked |= node.name in again
        for node in nodes:
            if any(refresh.runs[node] >= limit for refresh in self.refreshes):
                self.changed.pop(node, None)

    def _stop_waiting_for(self, gone: Collection[Node]) -> None:
        for node, task in self.tasks.items():
            for parent in [parent for parent in task.waiting if parent in gone]:
                self._stop_waiting(node, parent)
