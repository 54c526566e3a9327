"""Decides whether a node must run, and says why."""

import os
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice

from canvasdag.engine.memory import Memory
from canvasdag.engine.node import Node, Result
from canvasdag.engine.scene import Scene
from canvasdag.engine.signals import NeedsNode
from canvasdag.errors import join_words
from canvasdag.inputs.base import Input, World
from canvasdag.inputs.variables import Column, Variable
from canvasdag.store import Trace

_CAUSES_NAMED = 3
_CHANGES_SOUGHT = 20


@dataclass(frozen=True)
class Reuse:
    result: Result
    reason: str


@dataclass(frozen=True)
class Execute:
    reason: str
    newest: float = 0.0
    """When the newest stored trace was made, to notice one that another kernel adds."""


@dataclass(frozen=True)
class Hold:
    """The node stays pending."""

    reason: str


Verdict = Reuse | Execute | Hold


def changed_phrase(sources: Iterable[Input], world: World) -> str:
    """As in "parents `a` and `b` changed"."""
    causes: dict[object, str] = {}
    labels: dict[str, list[str | None]] = {}
    for source in sources:
        if isinstance(source, Column):
            labels.setdefault(source.name, []).append(source.label)
            causes[source.name] = Column.describe_many(source.name, labels[source.name])
        else:
            causes[source] = source.describe(world)
    named = list(dict.fromkeys(causes.values()))
    if len(named) > _CAUSES_NAMED:
        named[_CAUSES_NAMED:] = ["more"]
    if len(named) > 1 and all(cause.startswith("parent ") for cause in named):
        return f"parents {join_words([cause.removeprefix('parent ') for cause in named])} changed"
    return f"{join_words(named)} changed"


def is_due(node: Node, trace: Trace) -> bool:
    """Whether a volatile result is too old to answer a request for the node."""
    ttl = node.declaration.ttl
    return bool(trace.volatile) and (ttl is None or time.time() - trace.finished_at >= ttl)


class Rebuilder:
    def __init__(self, scene: Scene, memory: Memory) -> None:
        self._scene, self._memory = scene, memory

    def missing(self, node: Node, *, asked: bool) -> Hold | None:
        """A reason to wait for a name, if there is one."""
        owners, namespace = self._scene.board.owners, self._scene.variables.namespace
        for name in node.declaration.deps:
            if name not in owners:
                return Hold(f"waits for `{name}`, which is not declared yet")
        for name in () if asked else sorted(node.orphaned):
            if name not in owners and name not in namespace:
                return Hold(f"waits for `{name}`, which was removed")
        return None

    def decide(self, node: Node, *, asked: bool, forced: bool, cause: str = "") -> Verdict:
        """For a node whose parents are all current. `cause` says why a run was thrown away."""
        if forced:
            return Execute("forced")
        held = node.result if node.result and node.result.trace.key == node.key else None
        seen: dict[Input, str] = {}
        if held and self._matches(held.trace, seen) and not (asked and is_due(node, held.trace)):
            return Reuse(held, "nothing it reads changed")
        stored = self._memory.store.traces(node.name, node.key)
        for trace in () if node.doubted == node.key else stored:
            if not is_due(node, trace) and self._matches(trace, seen):
                return Reuse(Result(trace), "same code and inputs as a stored run")
        reason = self._why(node, stored, seen)
        node.effects = node.effects or next((tuple(t.effects) for t in stored if t.effects), ())
        if node.is_manual and not asked:
            why = f"it {node.effects[0]}" if node.effects else "it is --manual"
            return Hold(
                f"{cause or reason}, but {why}: run its cell or `%canvas_refresh {node.name}`"
            )
        return Execute(reason, stored[0].finished_at if stored else 0.0)

    def has_run(self, node: Node) -> bool:
        """Whether some result of this code exists, which an unchanged parent would keep."""
        held = node.result is not None and node.result.trace.key == node.key
        return held or bool(self._memory.store.traces(node.name, node.key))

    def find(self, traces: Iterable[Trace], seen: dict[Input, str]) -> Trace | None:
        """The first trace that still holds. `seen` keeps observations, and may give some."""
        return next((trace for trace in traces if self._matches(trace, seen)), None)

    def changes(self, trace: Trace, seen: dict[Input, str]) -> Iterator[Input]:
        for source, digest in trace.inputs.items():
            if source not in seen:
                try:
                    seen[source] = source.observe(self._scene)
                except NeedsNode as need:
                    board = self._scene.board
                    owner, reader = board[need.name].name, trace.name.partition("[")[0]
                    if not board.dag.path([reader], [owner]):
                        raise
                    seen[source] = "a descendant now"
            if seen[source] != digest:
                yield source

    def _matches(self, trace: Trace, seen: dict[Input, str]) -> bool:
        return next(self.changes(trace, seen), None) is None and all(
            self._memory.has(product) for product in trace.products.values()
        )

    def _why(self, node: Node, stored: list[Trace], seen: dict[Input, str]) -> str:
        folder = os.getcwd()
        last = node.last or next((trace for trace in stored if trace.folder == folder), None)
        last = last or self._memory.store.latest(node.name, folder)
        if last is None:
            return "first run"
        node.last = last
        if last.key != node.key:
            return "code changed"
        causes: list[Input] = []
        try:
            for source in islice(self.changes(last, seen), _CHANGES_SOUGHT):
                causes.append(source)
        except NeedsNode as need:
            causes.append(Variable(need.name))
        if causes:
            return changed_phrase(causes, self._scene)
        if node.doubted == node.key:
            return "its last run failed"
        if last.volatile:
            return "it is volatile" if node.declaration.ttl is None else "its --ttl ran out"
        return "its stored value is gone"
