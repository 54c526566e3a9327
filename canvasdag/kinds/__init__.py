"""Python, SQL and chart nodes, behind one protocol."""

from collections.abc import Callable

from canvasdag.errors import BodyError
from canvasdag.graph import Declaration
from canvasdag.kinds.protocol import Program, RunContext
from canvasdag.kinds.python import PythonProgram

__all__ = ["Program", "RunContext", "compile_body"]


class _Broken(Program):
    """A body that does not compile. It is a node all the same, and fails when run."""

    def __init__(self, declaration: Declaration, error: Exception) -> None:
        super().__init__(declaration)
        self.key = f"broken {declaration.code}"
        self._error = error

    def run(self, context: RunContext) -> dict[str, object]:
        raise self._error.with_traceback(None)


def compile_body(declaration: Declaration, transform: Callable[[str], str]) -> Program:
    """`transform` turns IPython's syntax into Python. The other kinds load on first use."""
    try:
        if declaration.kind == "sql":
            from canvasdag.kinds.sql import SqlProgram

            return SqlProgram(declaration)
        if declaration.kind == "chart":
            from canvasdag.kinds.chart import ChartProgram

            return ChartProgram(declaration)
        return PythonProgram(declaration, transform)
    except (SyntaxError, BodyError) as error:
        return _Broken(declaration, error)
