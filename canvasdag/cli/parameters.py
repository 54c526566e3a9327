"""`--param NAME=VALUE`: a cell of literals after the one tagged `parameters`, as in papermill."""

import ast
from collections.abc import Sequence
from contextlib import suppress
from unicodedata import normalize

from canvasdag.cli.document import NotebookNode, code_cell, has_tag
from canvasdag.errors import CanvasError, suggestion

_INJECTED = "injected-parameters"
_CONSTANTS = {"true": True, "false": False, "none": None, "null": None}


def inject(notebook: NotebookNode, params: Sequence[str]) -> None:
    if not params:
        return
    cells = notebook.cells
    tagged = [c for c in cells if c.cell_type == "code" and has_tag(c, "parameters")]
    if not tagged:
        raise CanvasError("--param needs a cell with the tag `parameters`, and there is none.")
    defaults = _defaults("\n".join(cell.source for cell in tagged))
    lines = ["# Parameters"]
    for param in params:
        written, equals, text = param.partition("=")
        name = normalize("NFKC", written)  # as Python reads names
        if not equals:
            raise CanvasError(f"--param {param} has no value: write NAME=VALUE.")
        if name not in defaults:
            hint = suggestion(name, defaults) or f" It sets: {', '.join(defaults) or 'nothing'}."
            raise CanvasError(f"The `parameters` cell does not set `{written}`.{hint}")
        value = _value(name, text, defaults[name])
        lines.append(f"{name} = {ast.unparse(value)}")
    injected = code_cell("\n".join(lines), _INJECTED)
    cells[:] = [cell for cell in cells if not has_tag(cell, _INJECTED)]
    cells.insert(cells.index(tagged[-1]) + 1, injected)


def _defaults(source: str) -> dict[str, object]:
    """Each variable that the cell sets, with its value where that is a literal, or else None."""
    try:
        tree = ast.parse(source)
    except SyntaxError:
        from IPython.core.inputtransformer2 import TransformerManager

        try:
            tree = ast.parse(TransformerManager().transform_cell(source))
        except SyntaxError as error:
            raise CanvasError(f"The `parameters` cell is not valid Python: {error}.") from None
    names = (n for n in ast.walk(tree) if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store))
    defaults: dict[str, object] = dict.fromkeys(name.id for name in names)
    for statement in tree.body:
        match statement:
            case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(
                ast.Name(name), _, ast.expr() as value
            ):
                with suppress(ValueError, TypeError):
                    defaults[name] = ast.literal_eval(value)
    return defaults


def _value(name: str, text: str, default: object) -> ast.expr:
    """The default decides the type, so that `01234` stays a postcode and `no` is not true."""
    if isinstance(default, str):
        return ast.Constant(text)
    literal = _literal(text)
    value = ast.literal_eval(literal)
    for types, wanted in (
        ((bool,), "true or false"),
        ((int, float), "a number"),
        ((list, tuple, set), "a list, such as [1, 'a']"),
        ((dict,), "a dict, such as {'a': 1}"),
    ):
        if type(default) in types and type(value) not in types and value is not None:
            raise CanvasError(f"--param {name} must be {wanted}, like its default, not `{text}`.")
    return literal


def _literal(text: str) -> ast.expr:
    """A Python or JSON literal, or else the text itself. Nothing is evaluated."""
    with suppress(SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
        tree: ast.expr = _Constants().visit(ast.parse(text.strip(), mode="eval").body)
        ast.literal_eval(tree)
        is_bare_list = isinstance(tree, ast.Tuple) and not text.lstrip().startswith("(")
        has_comment = text.count("#") != ast.unparse(tree).count("#")
        if not (is_bare_list or has_comment):  # `1,500` is no tuple, and `12 #4` is not 12
            return tree
    return ast.Constant(text)


class _Constants(ast.NodeTransformer):
    def visit_Name(self, node: ast.Name) -> ast.expr:
        if node.id.lower() not in _CONSTANTS:
            return node
        return ast.copy_location(ast.Constant(_CONSTANTS[node.id.lower()]), node)
