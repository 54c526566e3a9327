"""Rewrites a plain cell so that nodes are made current just before a statement reads them."""

import ast
from collections.abc import Callable
from dataclasses import dataclass, field

from canvasdag.inputs.reach import LOOKS_UP_AT_NAMES, LOOKS_UP_NAMES, words_in
from canvasdag.kinds.python.mutation import Changes, changes_in

HOOK = "__canvasdag_before__"
_SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)
_BRANCHES = (ast.IfExp, ast.BoolOp, ast.Lambda, ast.comprehension, ast.ClassDef, ast.For, ast.While)
_BLOCKS = ("body", "orelse", "finalbody", "handlers", "cases")
_WRITING_WORDS = ("to_", "write", "save", "dump", "open", "environ", "chdir", "unlink", "remove")
_LISTING_MAGICS = frozenset({"who", "whos", "who_ls", "run", "store"})


@dataclass
class Statement:
    """What one statement of a plain cell names, without the blocks inside it."""

    reads: set[str] = field(default_factory=set)
    words: set[str] = field(default_factory=set)
    """Words in its strings, which it may look up."""
    assigns: set[str] = field(default_factory=set)
    changes: Changes = field(default_factory=set)
    later: set[str] = field(default_factory=set)
    """Names in the functions that it defines."""
    changers: set[str] = field(default_factory=set)
    """Those of its functions that seem to change the notebook's variables."""
    evaluates: bool = False
    """It may look up names that are in string variables, or that it builds."""
    sees_all: bool = False
    lists: bool = False
    """It lists the variables, which is no reason to run a node."""
    writes: bool = False
    branches: bool = False
    """It may not read all of its names."""

    @staticmethod
    def of(statement: ast.AST) -> "Statement":
        found, strings, vocabulary = Statement(), [], set()
        nodes = [statement]
        for node in nodes:
            if isinstance(node, ast.Name):
                vocabulary.add(node.id)
                (found.reads if isinstance(node.ctx, ast.Load) else found.assigns).add(node.id)
            elif isinstance(node, ast.Constant):
                if isinstance(node.value, str):
                    strings.append(node.value)
            elif isinstance(node, ast.Attribute):
                vocabulary.add(node.attr)
                nodes.append(node.value)
            elif isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
                found.later.update(_all_words(node))
                if _changes_globals(node):
                    found.changers.add(node.name)
                nodes.extend([*node.decorator_list, node.args])
            elif node is statement and hasattr(node, "body") and not isinstance(node, ast.ClassDef):
                blocks = {id(part) for name in _BLOCKS for part in getattr(node, name, ())}
                nodes.extend(c for c in ast.iter_child_nodes(node) if id(c) not in blocks)
            else:
                if isinstance(node, ast.Lambda):
                    found.later.update(_all_words(node))
                elif isinstance(node, ast.AugAssign) and isinstance(node.target, ast.Name):
                    found.reads.add(node.target.id)
                nodes.extend(ast.iter_child_nodes(node))
        found.branches = any(isinstance(node, _BRANCHES) for node in nodes)
        found.changes = changes_in(nodes)
        found.words = set(words_in(strings, frozenset(vocabulary)))
        found.evaluates = not vocabulary.isdisjoint(LOOKS_UP_NAMES | LOOKS_UP_AT_NAMES)
        found.writes = any(word.startswith(_WRITING_WORDS) for word in vocabulary)
        found.sees_all = "user_ns" in vocabulary or any(map(_looks_up_any_name, nodes))
        if "run_line_magic" in vocabulary or "run_cell_magic" in vocabulary:
            magic = next((text for text in strings if text.isidentifier()), "")
            if magic.startswith("canvas_"):
                return Statement()
            found.lists = magic in _LISTING_MAGICS
        return found


def _looks_up_any_name(node: ast.AST) -> bool:
    match node:
        case ast.Call(func=ast.Name(id="globals" | "locals" | "vars"), args=[]):
            return True
        case ast.Call(func=ast.Name(id="eval" | "exec"), args=[source, *_]):
            return not isinstance(source, ast.Constant)
    return False


def _changes_globals(function: ast.AST) -> bool:
    nodes = list(ast.walk(function))
    own = {n.id for n in nodes if isinstance(n, ast.Name) and not isinstance(n.ctx, ast.Load)}
    return any(isinstance(node, ast.Global) for node in nodes) or any(
        name not in own for name, _ in changes_in(nodes)
    )


def _all_words(function: ast.AST) -> set[str]:
    nodes = list(ast.walk(function))
    names = {n.id for n in nodes if isinstance(n, ast.Name)}
    vocabulary = frozenset(names | {n.attr for n in nodes if isinstance(n, ast.Attribute)})
    strings = (n.value for n in nodes if isinstance(n, ast.Constant) and isinstance(n.value, str))
    return names.union(words_in(strings, vocabulary))


def insert_hooks(
    cell: ast.Module,
    hook_number: Callable[[Statement], int | None],
    may_disturb: Callable[[Statement], bool],
) -> None:
    """Put `HOOK(number)` before each statement that gets a number.

    A loop gets hooks inside it only if it may change what nodes read; otherwise one before it.
    """

    def rewrite(block: list[ast.stmt]) -> list[ast.stmt]:
        result: list[ast.stmt] = []
        for node in block:
            statement = Statement.of(node)
            inner_blocks = [] if isinstance(node, (*_SCOPES, ast.ClassDef)) else _blocks_of(node)
            if isinstance(node, ast.For | ast.AsyncFor | ast.While):
                parts = [statement, *(Statement.of(n) for n in _statements_in(inner_blocks))]
                if not any(may_disturb(part) for part in parts):
                    statement, inner_blocks = _combined(parts), []
            if (number := hook_number(statement)) is not None:
                call = ast.Call(ast.Name(HOOK, ast.Load()), [ast.Constant(number)], [])
                result.append(ast.copy_location(ast.Expr(call), node))
            for inner in inner_blocks:
                inner[:] = rewrite(inner)
            result.append(node)
        return result

    cell.body = rewrite(cell.body)


def _blocks_of(node: ast.AST) -> list[list[ast.stmt]]:
    clauses = [node, *getattr(node, "handlers", ()), *getattr(node, "cases", ())]
    found = (getattr(clause, name, None) for clause in clauses for name in _BLOCKS[:3])
    return [block for block in found if block]


def _statements_in(blocks: list[list[ast.stmt]]) -> list[ast.stmt]:
    nodes = [node for block in blocks for node in block]
    for node in nodes:
        if not isinstance(node, (*_SCOPES, ast.ClassDef)):
            nodes.extend(inner for block in _blocks_of(node) for inner in block)
    return nodes


def _combined(parts: list[Statement]) -> Statement:
    whole = Statement()
    for part in parts:
        for name, value in vars(part).items():
            setattr(whole, name, getattr(whole, name) | value)
    return whole
