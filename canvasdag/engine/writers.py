"""A node that reads a file which another node writes is that node's child."""

from collections.abc import Collection
from contextlib import suppress

from canvasdag.engine.board import Board
from canvasdag.engine.node import Node
from canvasdag.engine.watch import Watch
from canvasdag.errors import CycleError
from canvasdag.inputs.base import Input


class Writers:
    def __init__(self, board: Board, watch: Watch) -> None:
        self._board, self._watch = board, watch
        self._paths: dict[Node, Collection[str]] = {}

    def link_reader(self, reader: Node, inputs: Collection[Input]) -> bool:
        """Make a node the child of those that write its inputs, and say whether one is new."""
        before = reader.writers
        if not (before or self._paths):
            return False
        reader.writers = set()
        self._board.link(reader)
        for writer, paths in self._paths.items():
            if writer is not reader and any(s.covers(path) for path in paths for s in inputs):
                self._adopt(reader, writer)
        return not reader.writers <= before

    def note(self, writer: Node, paths: Collection[str]) -> None:
        """These are all the files that a node now writes."""
        if self._paths.pop(writer, ()):
            for name in list(self._board.dag.children.get(writer.name, ())):
                if writer.name in (child := self._board.nodes[name]).writers and not any(
                    source.covers(path) for source in self._watch.inputs(child) for path in paths
                ):
                    child.writers.discard(writer.name)
                    self._board.link(child)
        if paths:
            self._paths[writer] = paths
        for source in (s for path in paths for s in self._watch.covering(path)):
            for reader in self._watch.readers(source):
                if reader is not writer:
                    self._adopt(reader, writer)

    def _adopt(self, reader: Node, writer: Node) -> None:
        with suppress(CycleError):
            self._board.learn(reader, [writer.name], from_file=True)
