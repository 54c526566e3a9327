"""The parts that a canvas is made of, wired together."""

from collections.abc import Callable
from functools import partial

from canvasdag.engine.board import Board
from canvasdag.engine.memory import Memory
from canvasdag.engine.node import Node
from canvasdag.engine.rebuilder import Rebuilder
from canvasdag.engine.remote.cluster import Cluster
from canvasdag.engine.scene import Scene
from canvasdag.engine.supply import Supply
from canvasdag.engine.watch import Watch
from canvasdag.engine.writers import Writers
from canvasdag.inputs.variables import Variables
from canvasdag.store import Store


class Workshop:
    def __init__(
        self,
        board: Board,
        store: Store,
        memory_limit: int,
        remake: Callable[["Workshop", Node], dict[str, object]],
    ) -> None:
        self.board, self.host = board, board.host
        self.variables = Variables(board.host.namespace, board.host.follow_widget)
        self.cluster = Cluster()
        self.scene = Scene(board, self.variables, self.cluster)
        self.memory: Memory = Memory(
            store,
            memory_limit,
            board.host.namespace,
            lambda *gone: self.supply.unbind_digest(*gone),
        )
        self.supply = Supply(self.scene, self.memory, partial(remake, self))
        self.rebuilder = Rebuilder(self.scene, self.memory)
        self.watch = Watch(self.scene)
        self.writers = Writers(board, self.watch)

    @property
    def store(self) -> Store:
        return self.memory.store
