"""Says what a refresh would do, and why a node is as it is. It runs nothing."""

import time
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from canvasdag.engine.events import NodeView, State
from canvasdag.engine.node import Node
from canvasdag.engine.rebuilder import Execute, Rebuilder, Reuse, is_due
from canvasdag.engine.scene import Scene
from canvasdag.engine.signals import NeedsNode
from canvasdag.engine.workshop import Workshop
from canvasdag.errors import join_words
from canvasdag.inputs.base import MISSING
from canvasdag.inputs.modules import Requirements
from canvasdag.inputs.patches import Member
from canvasdag.inputs.settings import Region
from canvasdag.inputs.variables import Variable
from canvasdag.store import Product


@dataclass(frozen=True)
class Step:
    """A node that a refresh would run."""

    name: str
    reason: str
    duration: float | None
    """Seconds that its last run took."""
    certain: bool
    """False when it runs only if a parent gives a new value."""


def plan(shop: Workshop, covered: Sequence[Node], forced: Collection[Node]) -> list[Step]:
    board, asked = shop.board, set(covered)
    assumed: dict[str, Product] = {}
    scene = Scene(board, shop.variables, shop.cluster, assumed)
    rebuilder = Rebuilder(scene, shop.memory)
    names = {node.name for node in covered}
    steps: dict[str, Step] = {}
    stuck: set[str] = set()
    for name in board.dag.order(names | board.dag.ancestors(names)):
        node, parents = board.nodes[name], board.dag.parents[name]
        is_asked = node in asked or node.asked
        due = node in forced or (is_asked and node.result and is_due(node, node.result.trace))
        running = [parent for parent in parents if parent in steps]
        if (
            not stuck.isdisjoint(parents)
            or rebuilder.missing(node, asked=is_asked)
            or (node.state is State.ERROR and not is_asked and not running)
        ):
            stuck.add(name)
            continue
        if node.state is State.SUCCESS and not due and not running:
            continue
        try:
            if running and not due:
                raise NeedsNode(running[0])
            verdict = rebuilder.decide(node, asked=is_asked, forced=node in forced or node.forced)
        except NeedsNode as need:
            certain = bool(due) or not rebuilder.has_run(node)
            verdict = Execute(node.reason if certain else f"if `{need.name}` changes")
        else:
            certain = True
        if isinstance(verdict, Reuse):
            assumed.update(verdict.result.trace.products)
        elif isinstance(verdict, Execute):
            duration = node.last.duration if node.last else None
            steps[name] = Step(name, verdict.reason, duration, certain)
        else:
            stuck.add(name)
    return list(steps.values())


def headline(view: NodeView) -> str:
    """What happened to a node and why, as in "ran: code changed"."""
    verbs = {State.PENDING: "pending", State.STREAMING: "running", State.ERROR: "failed"}
    verb = verbs.get(view.state) or ("reused" if view.reused else "ran")
    return f"{verb}: {view.reason}"


def volatility(node: Node) -> str:
    """Why a node's result holds only as of its time, and how to make it reusable."""
    if node.result is None or not node.result.trace.volatile:
        return ""
    causes = node.result.trace.volatile
    text = f"volatile: it {join_words(causes)}"
    declaration = node.declaration
    if declaration.ttl is not None or declaration.no_cache or declaration.append_on:
        return text
    seeding = "seed a generator of its own, or " if any("random" in c for c in causes) else ""
    return f"{text} ({seeding}add --ttl to reuse it)"


def why(shop: Workshop, node: Node) -> str:
    view = shop.board.view(node)
    lines = [f"`{node.name}` {headline(view)}", *view.notes]
    if node.state is State.SUCCESS and node.result is not None:
        trace = node.result.trace
        when = time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(trace.finished_at))
        lines += [f"computed at {when}", volatility(node)]
        if kept := [f"`{label}`" for label in node.result.kept]:
            lines.append(f"it kept {join_words(kept)} from its last value")
        read = [
            source.describe(shop.scene)
            for source, digest in trace.inputs.items()
            if not isinstance(source, Requirements | Region | Member)
            if not isinstance(source, Variable)
            or (digest != MISSING and shop.scene.variable_role(source.name) != "module")
        ]
        lines.append(f"it read {', '.join(dict.fromkeys(read))}")
    if node.effects:
        unasked = "never reruns unasked" if node.is_manual else "is --auto"
        lines.append(f"it {join_words(list(node.effects))}, and {unasked}")
    return "\n  ".join(line for line in lines if line)
