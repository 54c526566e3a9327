"""Finds plain statements that change what a node reads while they, or because they, read it."""

from collections.abc import Collection

from canvasdag.engine.canvas import Canvas
from canvasdag.errors import CanvasError, CycleError
from canvasdag.inputs.variables import Variable
from canvasdag.kernel.helpers import globals_reached
from canvasdag.kernel.statements import Statement
from canvasdag.kinds.python.mutation import changed_by_helper, changed_variables


class Feedback:
    def __init__(self, canvas: Canvas) -> None:
        self._canvas, self._namespace = canvas, canvas.namespace
        self._derived: dict[str, set[str]] = {}
        """The nodes that each plain variable was made from."""
        self._deriving: set[str] = set()
        self._changers: set[str] = set()

    def begin(self) -> None:
        self._deriving, self._changers = set(), set()

    def note(self, statement: Statement, *, reads_nodes: bool) -> bool:
        """Take in the current cell's next statement, and say whether it has to be checked."""
        self._changers |= statement.changers
        names = statement.reads | statement.words | statement.assigns
        if reads_nodes or any(name in self._derived or name in self._deriving for name in names):
            self._deriving.update(statement.assigns, (name for name, _ in statement.changes))
            return True
        return False

    def may_disturb(self, statement: Statement) -> bool:
        if not self._canvas.board.nodes:
            return False
        changed = statement.assigns | changed_variables(statement.changes, self._namespace)
        changed |= self._changed_by_helpers(statement.reads)
        return (
            statement.writes
            or not self._changers.isdisjoint(statement.reads)
            or any(self._readers(name) for name in changed)
        )

    def _changed_by_helpers(self, names: Collection[str]) -> set[str]:
        namespace = self._namespace
        reached = globals_reached(filter(callable, map(namespace.get, names)), namespace) or ()
        changed = (changed_by_helper(namespace.get(name), namespace) for name in {*names, *reached})
        return set[str]().union(*changed)

    def _readers(self, name: str) -> set[str]:
        """The nodes that read a plain variable."""
        engine = self._canvas.engine
        if name in engine.board.owners:
            return set()
        readers = [*engine.shop.watch.readers(Variable(name)), *engine.board.readers_of(name)]
        return {node.name for node in readers}

    def refuse_hidden_change(self, names: Collection[str], needed: Collection[str]) -> None:
        """Inside a function there is no moment at which a node's variable could be renewed."""
        board = self._canvas.board
        for name in self._changed_by_helpers(names):
            if path := board.dag.path(self._readers(name), {board[n].name for n in needed}):
                raise CanvasError(
                    f"This statement calls a function that changes `{name}`, and also reads"
                    f" `{path[-1]}`, which would then be outdated. Read it as"
                    f' `canvasdag.current()["{path[-1]}"]`, or in a statement of its own.'
                )

    def refuse_loop(self, statement: Statement, needed: Collection[str]) -> None:
        """A variable made from a node must not be an input of that node or of its ancestors."""
        board = self._canvas.board
        changed = statement.assigns | changed_variables(statement.changes, self._namespace)
        sources = {board[name].name for name in needed}
        for name in statement.reads:
            sources.update(n for n in self._derived.get(name, ()) if n in board.nodes)
        for name in changed if sources else ():
            if path := board.dag.path(self._readers(name), sources):
                raise CycleError(
                    [name, *path, name],
                    f"`{path[0]}` reads `{name}`, and no node reruns on its own output."
                    " Give the new value another name.",
                )
        for name in statement.assigns:
            self._derived.pop(name, None)
        for name in changed if sources else ():
            self._derived.setdefault(name, set()).update(sources)
