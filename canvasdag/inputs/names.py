"""Which outside names a block of Python reads, by Python's own scoping."""

import ast
from collections.abc import Iterable
from types import CodeType

from canvasdag.inputs.bytecode import facts_of

_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)
_COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)


def outside_names(tree: ast.Module, code: Iterable[CodeType]) -> list[str]:
    """The names that a body reads before it assigns them. `code` is the compiled tree.

    A name that a loop or a `try` may have assigned counts as assigned. If the run reads the
    outer one after all, that is recorded then.
    """
    flow = _Flow()
    flow.block(tree.body)
    if flow.has_functions:
        # Functions run later and see the whole body's variables. The compiler has already
        # told their locals from their globals.
        inner = [const for part in code for const in part.co_consts if isinstance(const, CodeType)]
        own = flow.ever_bound.union(*(facts_of(scope).stores for scope in inner))
        for scope in inner:
            flow.reads.update(dict.fromkeys(n for n in facts_of(scope).loads if n not in own))
    return list(flow.reads)


def assigned_names(tree: ast.Module) -> set[str]:
    """The variables that a body may assign at its top level."""
    flow = _Flow()
    flow.block(tree.body)
    return flow.ever_bound


class _Flow:
    """Walks code that runs at once, in the order in which Python evaluates it."""

    def __init__(self) -> None:
        self.reads: dict[str, None] = {}
        self.bound: set[str] = set()
        self.ever_bound: set[str] = set()
        self.has_functions = False

    def block(self, nodes: Iterable[ast.AST | None]) -> None:
        # A stack, because a long method chain or sum is a very deep tree.
        stack: list[ast.AST | str | None] = list(nodes)[::-1]  # type: ignore[assignment]
        while stack:
            node = stack.pop()
            if isinstance(node, str):
                self.bound.add(node)
                self.ever_bound.add(node)
            elif node is not None:
                stack.extend(reversed(self._steps(node)))

    def _steps(self, node: ast.AST) -> list[ast.AST | str | None]:
        """What happens in a node, in order: parts to walk, and names that become bound."""
        match node:
            case ast.Name(ctx=ast.Store()):
                return [node.id]
            case ast.Name():
                if node.id not in self.bound:
                    self.reads[node.id] = None
            case ast.Attribute():
                return [node.value]
            case ast.Constant():
                pass
            case ast.Assign():
                return [node.value, *node.targets]
            case ast.AnnAssign():
                return [node.value, node.annotation, node.target if node.value else None]
            case ast.AugAssign(target=ast.Name(id=name)):
                return [ast.Name(name, ast.Load()), node.value, name]
            case ast.NamedExpr():
                return [node.value, node.target]
            case ast.For() | ast.AsyncFor():
                return [node.iter, node.target, *node.body, *node.orelse]
            case ast.alias():
                return [node.asname or node.name.partition(".")[0]]
            case ast.ExceptHandler():
                return [node.type, node.name, *node.body]
            case ast.MatchAs(name=captured) | ast.MatchStar(name=captured):
                return [*ast.iter_child_nodes(node), captured]
            case ast.MatchMapping():
                return [*ast.iter_child_nodes(node), node.rest]
            case ast.If():
                self._branches(node)
            case ast.ClassDef():
                self.block([*node.decorator_list, *node.bases, *node.keywords])
                self._inner_scope(node.body)
                return [node.name]
            case _ if isinstance(node, _FUNCTIONS):
                self.has_functions = True
                if isinstance(node, ast.Lambda):
                    return [node.args]
                return [*node.decorator_list, node.args, node.returns, node.name]
            case _ if isinstance(node, _COMPREHENSIONS):
                self._comprehension(node)
            case _:
                return list(ast.iter_child_nodes(node))
        return []

    def _branches(self, node: ast.If) -> None:
        self.block([node.test])
        before = set(self.bound)
        outcomes = []
        for branch in (node.body, node.orelse):
            self.bound = set(before)
            self.block(branch)
            if not (branch and isinstance(branch[-1], ast.Raise | ast.Continue | ast.Break)):
                outcomes.append(self.bound)
        self.bound = set.intersection(*outcomes) if outcomes else before

    def _inner_scope(self, nodes: Iterable[ast.AST]) -> None:
        outer = set(self.bound), set(self.ever_bound)
        self.block(nodes)
        self.bound, self.ever_bound = outer

    def _comprehension(
        self, node: ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp
    ) -> None:
        loops = [part for g in node.generators for part in (g.iter, g.target, *g.ifs)]
        results = [node.key, node.value] if isinstance(node, ast.DictComp) else [node.elt]
        self._inner_scope([*loops, *results])
        self.block(part.target for part in ast.walk(node) if isinstance(part, ast.NamedExpr))
