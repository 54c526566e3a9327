"""The notebook as it is now, and what a node would read in it."""

from collections import deque
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from canvasdag.engine.board import Board
from canvasdag.engine.events import State
from canvasdag.engine.node import Node
from canvasdag.engine.remote.cluster import Cluster
from canvasdag.engine.signals import NeedsNode
from canvasdag.inputs.base import MISSING
from canvasdag.inputs.reach import Reach
from canvasdag.inputs.variables import Variables, digest_of_part
from canvasdag.store import Product

_LIBRARIES = {
    "python": ("pandas", "numpy", "pyarrow"),
    "sql": ("pandas", "pyarrow", "duckdb"),
    "chart": ("pandas", "vl_convert"),
}


@dataclass
class Survey:
    """What a node is known to read before it runs."""

    names: list[str] = field(default_factory=list)
    """Nodes' values, plain variables and missing names, in the order met."""
    indirect: set[str] = field(default_factory=set)
    """Those that helpers look up in the notebook's globals."""
    in_strings: list[str] = field(default_factory=list)
    """Those that only the body's strings name."""
    columns: dict[str, frozenset[str]] = field(default_factory=dict)
    """For some of them, the only columns that matter."""
    reach: Reach = field(default_factory=Reach)


class Scene:
    """The world that inputs are observed in."""

    def __init__(
        self,
        board: Board,
        variables: Variables,
        cluster: Cluster,
        assumed: Mapping[str, Product] | None = None,
    ) -> None:
        """`assumed` holds the values that pending nodes would get, for a dry run."""
        self.board = board
        self.variables = variables
        self.cluster = cluster
        self._assumed = {} if assumed is None else assumed

    def product(self, name: str) -> Product:
        """A node's current value. Raises NeedsNode if it has none."""
        node = self.board.owners.get(name)
        if node is not None and node.state is State.SUCCESS and node.result is not None:
            return node.result.trace.products[name]
        if name in self._assumed:
            return self._assumed[name]
        raise NeedsNode(name)

    def variable_digest(self, name: str, columns: Collection[str] | None = None) -> str:
        source = self.product(name) if name in self.board.owners else self.variables.look(name)
        return digest_of_part(source.fingerprint, columns)

    def variable_role(self, name: str) -> str:
        return "parent" if name in self.board.owners else self.variables.role(name)

    def survey(self, node: Node, survey: Survey) -> Survey:
        """Fill a survey by following a node's names. Raises NeedsNode, leaving it part filled."""
        program = node.program
        own = program.reach(self.variables.namespace)
        read = [*program.names, *node.tables.values()]
        survey.in_strings = [w for w in self._named(own.words, node) if w not in read]
        libraries = Reach(modules=_LIBRARIES[node.declaration.kind])
        whole = {*node.declaration.deps, *survey.in_strings}
        reach = self.follow([*read, *whole], node, survey)
        survey.reach = Reach.union([libraries, own, reach])
        for written in (*program.names, *node.tables):
            name = node.tables.get(written, written)
            if (labels := program.columns.get(written)) is None:
                whole.add(name)
            elif name in self.board.owners:
                survey.columns[name] = labels.union(
                    survey.columns.get(name, ()), node.declaration.partition_by
                )
        for name in whole.union(survey.indirect, own.words):
            survey.columns.pop(name, None)
        if "len" in read and self.variable_digest("len") != MISSING:
            survey.columns.clear()  # the proof took `len` for the builtin
        return survey

    def follow(self, names: Collection[str], node: Node, survey: Survey) -> Reach:
        """Add these names to a survey, with all that their values lead to."""
        reaches = []
        seen = set(survey.names)
        queue = deque(names)
        while queue:
            name = queue.popleft()
            if name in seen or name in node.declaration.names:
                continue
            seen.add(name)
            survey.names.append(name)
            is_node = name in self.board.owners
            reach = (self.product(name) if is_node else self.variables.look(name)).reach
            reaches.append(reach)
            if reach.names or reach.words:
                further = [*reach.names, *self._named(reach.words, node)]
                survey.indirect.update(further)
                queue.extend(further)
        return Reach.union(reaches)

    def _named(self, words: Collection[str], node: Node) -> list[str]:
        """The words that name something which the node could read."""
        if not words:
            return []
        board, hidden = self.board, self.board.host.hidden_names()
        below = {node.name, *board.dag.descendants([node.name])}
        return [
            word
            for word in words
            if (
                board.owners[word].name not in below
                if word in board.owners
                else word in self.variables.namespace and word not in hidden
            )
        ]
