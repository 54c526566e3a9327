"""The tables, files and table functions that a query names."""

from dataclasses import dataclass, field

from canvasdag.kinds.sql.embedded.syntax import Node, Syntax
from canvasdag.kinds.sql.text import Token, items, key_at

_OWN_SCHEMAS = ("main", "temp", "temp.main", "memory", "memory.main")
_CATALOG_SCHEMAS = ("information_schema", "pg_catalog", "system")
TABLE_READERS = ("query_table", "histogram", "histogram_values")


@dataclass(frozen=True)
class Source:
    """One thing after FROM or JOIN."""

    name: str
    """A table's name, a file's path or a function's name."""
    node: Node
    tokens: list[Token]
    arguments: list[list[Token]] = field(default_factory=list)
    ctes: frozenset[str] = frozenset()


class Sources:
    def __init__(self, syntax: Syntax) -> None:
        self.tables: list[Source] = []
        self.files: list[Source] = []
        self.calls: list[Source] = []
        self.reads_catalog = False
        for node, ctes in syntax.walk():
            if node.get("type") == "BASE_TABLE":
                self._add_named(syntax, node, ctes)
            elif node.get("type") == "TABLE_FUNCTION":
                self._add_call(syntax, node, ctes)
            elif node.get("type") == "SHOW_REF" and not node["query"]:
                self.reads_catalog = True
        if syntax.tree is None:
            self._guess(syntax)

    def _add_named(self, syntax: Syntax, node: Node, ctes: frozenset[str]) -> None:
        *schema, name = path = node["qualified_name"]["path"]
        if not schema and name.lower() in ctes:
            return
        first = last = syntax.index_of(node)
        while key_at(syntax.tokens, last + 1) == ".":
            last += 2
        tokens = syntax.tokens[first : last + 1]
        if schema and schema[0].lower() in _CATALOG_SCHEMAS:
            self.reads_catalog = True
        elif is_path(name) or (schema and ".".join(schema).lower() not in _OWN_SCHEMAS):
            self.files.append(Source(".".join(path), node, tokens))
        else:
            self.tables.append(Source(name, node, tokens))

    def _add_call(self, syntax: Syntax, node: Node, ctes: frozenset[str]) -> None:
        tokens = syntax.tokens
        first = opening = syntax.index_of(node)
        while tokens[opening].key != "(":
            opening += 1
        last = opening + 1
        while tokens[last].depth > tokens[opening].depth:
            last += 1
        name = node["function"]["function_name"].lower()
        arguments = list(items(tokens, opening + 1))
        self.calls.append(Source(name, node, tokens[first : last + 1], arguments, ctes))
        if name in TABLE_READERS and arguments and len(arguments[0]) == 1:
            table = arguments[0][0]
            if table.name.isidentifier() and table.name.lower() not in ctes:
                self.tables.append(Source(table.name, {}, [table]))

    def _guess(self, syntax: Syntax) -> None:
        """With no tree, any name may be a table."""
        for token in syntax.tokens:
            if token.kind in ("word", "quoted", "string") and token.name.isidentifier():
                self.tables.append(Source(token.name, {}, [token]))


def is_path(name: str) -> bool:
    return any(sign in name for sign in "./\\")
