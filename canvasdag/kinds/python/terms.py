"""Finds the pure expressions that make a body's columns, so that a later run can keep them."""

import ast
import weakref
from collections.abc import Callable, Iterator
from contextlib import suppress
from time import perf_counter

from canvasdag.inputs.recorder import recording
from canvasdag.kinds.protocol import ColumnMemo, Term
from canvasdag.kinds.python.columns import used_columns
from canvasdag.kinds.python.mutation import is_pure
from canvasdag.kinds.python.syntax import normal_form
from canvasdag.values import UndigestableError, digest

HELPER = "__canvasdag_terms__"
_WRAPPER = "({helper}.find({number}, lambda: [{names}]) or {helper}.keep({number}, ...))[0]"
_RUN_AGAIN_OR_LATER = (
    *(ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda, ast.ClassDef, ast.While, ast.For),
    *(ast.AsyncFor, ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp),
)


def makes_columns(node: ast.AST) -> bool:
    return next(_holders(node), None) is not None


def _holders(node: ast.AST) -> Iterator[ast.Assign | ast.keyword]:
    """The parts of a node whose `value` becomes a column."""
    match node:
        case ast.Assign(targets=[ast.Subscript(slice=ast.Constant(value=str()))]):
            yield node
        case ast.Call(func=ast.Attribute(attr="assign")):
            yield from (keyword for keyword in node.keywords if keyword.arg)


def wrap_terms(tree: ast.Module) -> list[Term]:
    """Make each term ask the helper first, and return them in the order of their numbers."""
    nodes: list[ast.AST] = [tree]
    for node in nodes:
        nodes.extend(
            c for c in ast.iter_child_nodes(node) if not isinstance(c, _RUN_AGAIN_OR_LATER)
        )
    terms: list[Term] = []
    for holder in (holder for node in nodes for holder in _holders(node)):
        is_lambda = isinstance(holder, ast.keyword) and isinstance(holder.value, ast.Lambda)
        owner, field = (holder.value, "body") if is_lambda else (holder, "value")
        expression = getattr(owner, field)
        if term := _term_of(expression):
            setattr(owner, field, _wrapped(expression, len(terms), term))
            terms.append(term)
    return terms


def _term_of(expression: ast.expr) -> Term | None:
    nodes = list(ast.walk(expression))
    names = _free_names(expression) if is_pure(nodes) else ()
    if not names:
        return None
    return Term(digest(normal_form(nodes)), names, used_columns(nodes, names, ()))


def _free_names(expression: ast.expr) -> tuple[str, ...]:
    """A pure expression binds names only as the parameters of its lambdas."""
    found: dict[str, None] = {}
    scoped: list[tuple[ast.AST, frozenset[str]]] = [(expression, frozenset())]
    for node, bound in scoped:
        if isinstance(node, ast.Name) and node.id not in bound:
            found[node.id] = None
        elif isinstance(node, ast.Lambda):
            own = (
                part.arg for part in ast.iter_child_nodes(node.args) if isinstance(part, ast.arg)
            )
            scoped += [(node.args, bound), (node.body, bound.union(own))]
        else:
            scoped += ((child, bound) for child in ast.iter_child_nodes(node))
    return tuple(found)


def _wrapped(expression: ast.expr, number: int, term: Term) -> ast.expr:
    """The expression stays in its own frame and place, so tracebacks do not change."""
    source = _WRAPPER.format(helper=HELPER, number=number, names=", ".join(term.names))
    wrapper = ast.parse(source, mode="eval").body
    parts = [ast.copy_location(part, expression) for part in ast.walk(wrapper)]
    keep = [part for part in parts if isinstance(part, ast.Call)][-1]
    keep.args[-1] = expression
    return wrapper


class Helper:
    """What wrapped terms call. Its answers are in tuples, because a Series has no truth value."""

    def __init__(self, terms: list[Term], memo: ColumnMemo | None) -> None:
        # Functions that the body defines keep its globals, and must not keep the run.
        self._terms = terms
        self._memo = weakref.ref(memo) if memo else lambda: None
        self._begun: dict[int, tuple[list[object], float]] = {}

    def __reduce__(self) -> tuple[object, ...]:
        """For a lambda that some other kind of `assign` has stored."""
        return Helper, ([], None)

    def find(self, number: int, operands: Callable[[], list[object]]) -> tuple[object] | None:
        self._begun.pop(number, None)
        # A name may be missing in a branch that the term never takes.
        with recording(None), suppress(NameError, UndigestableError):
            if memo := self._memo():
                values = operands()
                if (column := memo.find(self._terms[number], values)) is not None:
                    return (column,)
                self._begun[number] = values, perf_counter()
        return None

    def keep(self, number: int, value: object) -> tuple[object]:
        if (begun := self._begun.pop(number, None)) and (memo := self._memo()):
            with recording(None), suppress(UndigestableError):
                memo.keep(self._terms[number], begun[0], value, perf_counter() - begun[1])
        return (value,)
