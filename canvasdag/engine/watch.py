"""Notices changes to what nodes have read from outside the graph."""

from collections.abc import Callable, Collection, Iterable, Mapping

from canvasdag.engine.node import Node
from canvasdag.engine.scene import Scene
from canvasdag.inputs.base import Input
from canvasdag.inputs.variables import Variable

LIGHT = 100
"""An input that takes more microseconds than this to observe is checked only on need."""


class Watch:
    """Each input is checked once, however many nodes read it."""

    def __init__(self, scene: Scene) -> None:
        self._scene = scene
        self._seen: dict[Input, str] = {}
        self._readers: dict[Input, set[Node]] = {}
        self._inputs: dict[Node, tuple[Input, ...]] = {}
        self._variables: dict[str, set[Input]] = {}
        self._others: dict[Input, None] = {}

    def readers(self, source: Input) -> Collection[Node]:
        return self._readers.get(source, ())

    def inputs(self, node: Node) -> Collection[Input]:
        return self._inputs.get(node, ())

    def covering(self, path: str) -> list[Input]:
        return [source for source in self._others if source.covers(path)]

    def follow(self, node: Node, inputs: Mapping[Input, str]) -> dict[Node, list[Input]]:
        """Watch what a node has just read. Returns other nodes that saw it in another state."""
        owners = self._scene.board.owners
        outside = {
            source: digest
            for source, digest in inputs.items()
            if not (isinstance(source, Variable) and source.name in owners)
        }
        for source in self._inputs.pop(node, ()):
            self._readers[source].discard(node)
            if not self._readers[source] and source not in outside:
                self._forget(source)
        outdated = self._note(outside.items())
        for source in outside:
            self._readers.setdefault(source, set()).add(node)
            if isinstance(source, Variable):
                self._variables.setdefault(source.name, set()).add(source)
            else:
                self._others[source] = None
        if outside:
            self._inputs[node] = tuple(outside)
        return outdated

    def add(self, node: Node, inputs: Mapping[Input, str]) -> dict[Node, list[Input]]:
        """The same, keeping what the node is watching already."""
        return self.follow(node, {s: self._seen[s] for s in self.inputs(node)} | dict(inputs))

    def surrender(self, name: str) -> Collection[Node]:
        """A node has taken a variable's name. Returns the nodes that read the variable."""
        sources = set(self._variables.get(name, ()))
        readers = {node for source in sources for node in self._readers[source]}
        for node in readers:
            self._inputs[node] = tuple(
                other for other in self._inputs[node] if other not in sources
            )
        for source in sources:
            self._forget(source)
        return readers

    def sweep(
        self, named: Collection[str], matters: Callable[[Collection[Node]], bool]
    ) -> dict[Node, list[Input]]:
        """The nodes whose inputs changed. A heavy variable is checked only when it was rebound,
        is `named`, or has readers that `matters` accepts.
        """
        variables = self._scene.variables
        variables.forget()
        due = [
            source
            for name, sources in self._variables.items()
            for source in sources
            if variables.cost(name) <= LIGHT or name in named or matters(self._readers[source])
        ]
        others = (s for s in self._others if s.cost() <= LIGHT or matters(self._readers[s]))
        return self._check([*due, *others])

    def sweep_outside(self, *, everything: bool = False) -> dict[Node, list[Input]]:
        """The same for everything but variables."""
        return self._check(
            [source for source in self._others if everything or source.cost() <= LIGHT]
        )

    def _check(self, sources: list[Input]) -> dict[Node, list[Input]]:
        return self._note((source, source.observe(self._scene)) for source in sources)

    def _note(self, digests: Iterable[tuple[Input, str]]) -> dict[Node, list[Input]]:
        outdated: dict[Node, list[Input]] = {}
        for source, digest in digests:
            if self._seen.get(source) != digest:
                self._seen[source] = digest
                for node in self._readers.get(source, ()):
                    outdated.setdefault(node, []).append(source)
        return outdated

    def _forget(self, source: Input) -> None:
        del self._seen[source], self._readers[source]
        self._others.pop(source, None)
        if isinstance(source, Variable):
            self._variables[source.name].discard(source)
            if not self._variables[source.name]:
                del self._variables[source.name]
                self._scene.variables.drop(source.name)
