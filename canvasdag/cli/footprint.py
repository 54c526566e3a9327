"""What a cell seems to read and to change, judged from its code alone. It errs towards more."""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from IPython.core.error import UsageError
from IPython.core.inputtransformer2 import TransformerManager

from canvasdag.engine.host import Host
from canvasdag.graph import Declaration
from canvasdag.inputs.names import assigned_names, outside_names
from canvasdag.inputs.reach import WORD
from canvasdag.kernel.arguments import declaration_in
from canvasdag.kernel.statements import Statement
from canvasdag.kinds import compile_body

_FILE_NAME = re.compile(r"[\w*?-]*(?:\.[^\W\d]\w*)+")
_WRITES = re.compile(
    r"to_(?!datetime|dict|frame|list|numeric|numpy|pandas|period|string|time)|write|save|dump"
    r"|open|copyfile|urlretrieve|extractall|system"
)
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


class StaticHost(Host):
    """Reads IPython's syntax with no shell."""

    def transform(self, code: str) -> str:
        python: str = TransformerManager().transform_cell(code)
        return python


@dataclass
class Footprint:
    nodes: tuple[str, ...] = ()
    """The names that it declares, if it is a node's cell."""
    reads: set[str] = field(default_factory=set)
    strings: set[str] = field(default_factory=set)
    """Words that may name a node in any case, as SQL's tables do."""
    gives: set[str] = field(default_factory=set)
    """Names that it assigns or changes in place."""
    files: set[str] = field(default_factory=set)
    """The last parts of what look like paths and globs."""
    writes: bool = False
    sees_all: bool = False

    def include(self, other: "Footprint") -> None:
        self.gives |= other.gives
        self.files |= other.files
        self.writes |= other.writes


class Reader:
    """Reads cells in order, and remembers what using each variable brings with it."""

    def __init__(self) -> None:
        self._host = StaticHost({})
        self._variables: dict[str, Footprint] = {}

    def read(self, source: str) -> Footprint:
        try:
            declaration = declaration_in(source)
            found = self._python(source) if declaration is None else self._node(declaration)
        except (UsageError, SyntaxError):
            return Footprint()  # it runs as a plain cell does, and says what is wrong
        self._inherit(found, found.reads)
        return found

    def _node(self, declaration: Declaration) -> Footprint:
        program = compile_body(declaration, self._host.transform)
        found = Footprint(files=_file_names(" ".join([declaration.code, *declaration.watch])))
        if declaration.kind == "python" and not program.key.startswith("broken"):
            found = self._python(declaration.code, private=True)
            found.files |= _file_names(" ".join(declaration.watch))
        found.nodes = declaration.names
        found.gives.update(declaration.names)
        found.reads.update(program.names, declaration.deps, WORD.findall(declaration.conn or ""))
        found.strings.update(program.tables)
        return found

    def _python(self, source: str, *, private: bool = False) -> Footprint:
        python = self._host.transform(source)
        tree = ast.parse(python)
        code = compile(tree, "<cell>", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)
        found = Footprint(reads=set(outside_names(tree, [code])))
        for top in tree.body:
            part = self._statement(top, private)
            found.include(part)
            found.strings |= part.strings
            found.sees_all |= part.sees_all
            if not (private or isinstance(top, ast.Import | ast.ImportFrom)):
                brings = part if isinstance(top, _DEFINITIONS) else Footprint(files=part.files)
                for name in assigned_names(ast.Module([top], [])):
                    self._variables.setdefault(name, Footprint()).include(brings)
        if private:
            found.gives -= assigned_names(tree)
        else:
            found.gives |= assigned_names(tree)
        return found

    def _statement(self, top: ast.stmt, private: bool) -> Footprint:
        parts = list(ast.walk(top))
        texts = (p.value for p in parts if isinstance(p, ast.Constant))
        text = " ".join(each for each in texts if isinstance(each, str))
        names = {part.id for part in parts if isinstance(part, ast.Name)}
        words = names | {part.attr for part in parts if isinstance(part, ast.Attribute)}
        found = Footprint(files=_file_names(text), writes=any(map(_WRITES.match, words)))
        # `np.sort(x)` changes no variable, although `sys.path.append(x)` does.
        functions = {
            (part.value.id, part.attr)
            for part in parts
            if isinstance(part, ast.Attribute)
            and isinstance(part.value, ast.Name)
            and part.value.id not in self._variables
        }
        for statement in (Statement.of(part) for part in parts if isinstance(part, ast.stmt)):
            found.strings |= statement.words
            found.gives.update(name for name, _ in statement.changes - functions)
            found.sees_all |= statement.sees_all
        found.gives.update(n for p in parts if isinstance(p, ast.Global) for n in p.names)
        if "get_ipython" in names or any("canvas" in word for word in words):
            found.strings.update(WORD.findall(text))  # `%canvas_why a` and `canvas["a"]`
        if "get_ipython" in names:  # a magic such as %%time holds code in a string
            found.gives.update(re.findall(r"(\w+)[\w\[\]'\".]* *[-+*|]?=(?!=)", text))
            found.writes |= any(map(_WRITES.match, WORD.findall(text)))
        if found.writes or not private:
            found.gives |= self._variables.keys() & set(_handed_over(parts))
        self._inherit(found, names)
        return found

    def _inherit(self, found: Footprint, names: set[str]) -> None:
        for name in self._variables.keys() & names:
            found.include(self._variables[name])


def _file_names(text: str) -> set[str]:
    return set(_FILE_NAME.findall(text))


def _handed_over(parts: list[ast.AST]) -> Iterator[str]:
    """A call whose result goes unused may change its object or arguments: `a.to_sql(t, conn)`."""
    for part in parts:
        if isinstance(part, ast.Expr) and isinstance(call := part.value, ast.Call):
            owner = call.func.value if isinstance(call.func, ast.Attribute) else None
            given = (owner, *call.args, *(keyword.value for keyword in call.keywords))
            yield from (each.id for each in given if isinstance(each, ast.Name))
