"""Compiles and runs the body of a Python node."""

import ast
import asyncio
import contextvars
import inspect
import linecache
from collections.abc import Callable, Coroutine, Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from types import CodeType
from typing import Any

from canvasdag.errors import BodyError, suggestion
from canvasdag.graph import Declaration
from canvasdag.inputs.bytecode import facts_of
from canvasdag.inputs.names import assigned_names, outside_names
from canvasdag.inputs.reach import LOOKS_UP_AT_NAMES, LOOKS_UP_NAMES, Reach, reach_of_code
from canvasdag.inputs.tracking import tracking
from canvasdag.kinds.protocol import Program, RunContext, Term
from canvasdag.kinds.python import terms
from canvasdag.kinds.python.columns import used_columns
from canvasdag.kinds.python.mutation import (
    changed_variables,
    changes_in,
    may_write_through,
    stays_within_pandas,
)
from canvasdag.kinds.python.namespace import Namespace
from canvasdag.kinds.python.syntax import normal_form

FILE_PREFIX = "<node "
_LOOPS = (ast.For, ast.While, ast.comprehension, ast.FunctionDef, ast.Lambda)
_WORK = (ast.With, ast.AsyncWith, ast.For, ast.While, ast.If, ast.Try, ast.Assert, ast.Pass)
_LISTS_NAMES = frozenset({"globals", "locals", "vars", "dir"})
_SEES_NAMESPACE = LOOKS_UP_NAMES | LOOKS_UP_AT_NAMES | _LISTS_NAMES


class PythonProgram(Program):
    def __init__(self, declaration: Declaration, transform: Callable[[str], str]) -> None:
        """`transform` turns IPython's syntax into Python."""
        super().__init__(declaration)
        self._file = f"{FILE_PREFIX}{declaration.name}>"
        self._source, tree = declaration.code, None
        try:
            tree = ast.parse(self._source, self._file)
        except SyntaxError:
            self._source = _transform_in_place(declaration.code, transform)
        # With no modification time, linecache keeps the entry although there is no such file.
        lines = self._source.splitlines(keepends=True)
        linecache.cache[self._file] = (len(self._source), None, lines, self._file)
        tree = tree or ast.parse(self._source, self._file)
        final = tree.body[-1] if tree.body else None
        self._shown = isinstance(final, ast.Expr) and not _ends_in_semicolon(self._source, final)
        # A body that ends in a block, such as one that writes a file, has the value None.
        self._needs_assignment = not isinstance(final, (ast.Expr, *_WORK))
        self._code = self._compile(tree)
        self._words = frozenset[str]().union(*(facts_of(code).words for code in self._code))
        nodes = list(ast.walk(tree))
        self.key = f"{normal_form(nodes)} {self._shown}"
        self.names = outside_names(tree, self._code)
        self._changes = {change for change in changes_in(nodes) if change[0] in self.names}
        if self._words.isdisjoint(LOOKS_UP_NAMES | _LISTS_NAMES) and not _has_formula(nodes):
            self.columns = used_columns(nodes, self.names, declaration.names)
        self.within_pandas = stays_within_pandas(nodes)
        self.writes_through = may_write_through(self._words, nodes)
        is_private = self._words.isdisjoint(_SEES_NAMESPACE)
        self._plain = is_private and _is_loop_bound(nodes)
        self._makes_columns = is_private and any(map(terms.makes_columns, nodes))

    def _compile(self, tree: ast.Module) -> list[CodeType]:
        """The statements, and then the last expression, which gives a value."""
        parts: list[tuple[ast.Module | ast.Expression, str]] = [(tree, "exec")]
        if tree.body and isinstance(final := tree.body[-1], ast.Expr):
            parts = [
                (ast.Module(tree.body[:-1], []), "exec"),
                (ast.Expression(final.value), "eval"),
            ]
        flags = ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
        return [
            compile(part, self._file, mode, flags, dont_inherit=True)
            for part, mode in parts
            if part.body
        ]

    @cached_property
    def _with_terms(self) -> tuple[list[CodeType], list[Term]]:
        tree = ast.parse(self._source, self._file)
        found = terms.wrap_terms(tree)
        return self._compile(tree) if found else self._code, found

    def private_names(self) -> set[str]:
        return assigned_names(ast.parse(self._source)).difference(self.declaration.names)

    def changes(self, namespace: Mapping[str, object]) -> set[str]:
        return changed_variables(self._changes, namespace)

    def reach(self, namespace: Mapping[str, object]) -> Reach:
        return Reach.union(reach_of_code(code, namespace, direct=False) for code in self._code)

    def run(self, context: RunContext) -> dict[str, object]:
        lists = not self._words.isdisjoint(_LISTS_NAMES)
        scope = Namespace(context, lists=lists, plain=self._plain)
        try:
            outside = [*self.names, *context.named_in_strings()]
            scope.fill([name for name in outside if name not in self.declaration.names])
            code = self._code
            if self._makes_columns and (memo := context.column_memo()):
                code, found = self._with_terms
                scope.globals[terms.HELPER] = terms.Helper(found, memo)
            with tracking(context.recorder):
                last = _evaluate(code, scope.globals)
        finally:
            scope.close()
        if self._shown and last is not None:
            context.show(last)
        assigned = dict.keys(scope.globals)
        return {
            name: scope.globals[name] if name in assigned else self._unassigned(name, last)
            for name in self.declaration.names
        }

    def _unassigned(self, name: str, last: object) -> object:
        if len(self.declaration.names) > 1:
            advice = "With several names, the body assigns each of them."
        elif self._needs_assignment:
            advice = f"Assign `{name} = ...`, or end the body with an expression."
        else:
            return last
        hint = suggestion(name, self.private_names())
        raise BodyError(f"The body gave no value for `{name}`. {advice}{hint}")


def _evaluate(parts: list[CodeType], variables: dict[str, object]) -> object:
    if any(code.co_flags & inspect.CO_COROUTINE for code in parts):
        return _await(_evaluate_async(parts, variables))
    result = None
    for code in parts:
        result = eval(code, variables)
    return result


async def _evaluate_async(parts: list[CodeType], variables: dict[str, object]) -> object:
    result = None
    for code in parts:
        result = eval(code, variables)
        if code.co_flags & inspect.CO_COROUTINE:
            result = await result
    return result


def _transform_in_place(code: str, transform: Callable[[str], str]) -> str:
    # IPython drops leading blank lines, which would shift the line numbers in tracebacks.
    blank_lines = code[: len(code) - len(code.lstrip())].count("\n")
    return "\n" * blank_lines + transform(code.split("\n", blank_lines)[-1])


def _ends_in_semicolon(source: str, last: ast.stmt) -> bool:
    if ";" not in source or last.end_lineno is None:
        return False
    line = source.split("\n")[last.end_lineno - 1].encode()  # offsets count bytes
    return line[last.end_col_offset :].lstrip().startswith(b";")


def _is_loop_bound(nodes: list[ast.AST]) -> bool:
    """Whether the speed of global lookups can matter, and no formula needs to see them."""
    return any(isinstance(node, _LOOPS) for node in nodes) and not _has_formula(nodes)


def _has_formula(nodes: list[ast.AST]) -> bool:
    return any(
        isinstance(node, ast.Constant) and isinstance(node.value, str) and "~" in node.value
        for node in nodes
    )


def _await(coroutine: Coroutine[Any, Any, object]) -> object:
    # The kernel's own loop is busy with this very cell, so the body gets a loop of its own.
    pool = ThreadPoolExecutor(1)
    tasks: list[asyncio.Task[Any]] = []

    async def main() -> object:
        tasks.append(asyncio.ensure_future(coroutine))
        return await tasks[0]

    future = pool.submit(contextvars.copy_context().run, asyncio.run, main())
    pool.shutdown(wait=False)
    try:
        while True:  # short waits let a cancel reach this thread
            try:
                future.exception(timeout=0.05)
            except TimeoutError:
                continue
            return future.result()
    finally:
        if tasks and not future.done():
            tasks[0].get_loop().call_soon_threadsafe(tasks[0].cancel)
