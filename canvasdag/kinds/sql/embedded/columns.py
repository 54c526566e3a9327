"""Works out which columns of a table a query can read, where that can be proved."""

import re
from collections.abc import Iterator, Sequence

from canvasdag.kinds.sql.embedded.sources import TABLE_READERS, Source, Sources
from canvasdag.kinds.sql.embedded.syntax import Node, Syntax


class Columns:
    """A query reads a column only by its name, unless it does something to whole rows."""

    def __init__(self, syntax: Syntax, sources: Sources) -> None:
        self._named: set[str] = set()
        self._last_parts: set[str] = set()
        self._starred: set[str] = set()
        self._whole: set[int] = set()
        self._says_columns = any(token.key == "columns" for token in syntax.tokens)
        self._unknown = syntax.tree is None or sources.reads_catalog
        self._unknown |= any(call.name in ("query", *TABLE_READERS) for call in sources.calls)
        for node, _ in syntax.walk():
            self._visit(node)
        # DuckDB calls the second of `a` and `A` by the name `A_1`.
        self._named |= {re.sub(r"(_\d+)+$", "", name) for name in self._named}

    def read_from(self, uses: Sequence[Source]) -> frozenset[str] | None:
        """The names that can matter in a table with these uses, or None when all can."""
        for use in uses:
            node = use.node
            if self._unknown or not node or id(node) in self._whole or node["column_name_alias"]:
                return None
            if (node["alias"] or default_alias(use.name)).lower() in self._last_parts:
                return None  # it may stand for the whole row, as a struct
        return frozenset(self._named)

    def mentions(self, name: str) -> bool:
        """Whether the query has this name for a column, or for the table of one."""
        return name.lower() in {word.lower() for word in self._named | self._starred}

    def _visit(self, node: Node) -> None:
        kind = node.get("type")
        if kind == "COLUMN_REF":
            self._name(node["column_names"])
        elif "function_name" in node:
            self._name(node.get("qualified_name", {}).get("path", [])[:-1])  # as in `city.upper()`
        elif kind == "JOIN":
            self._named.update(node["using_columns"])
            if node["ref_type"] == "NATURAL":
                self._use_whole(node)
        elif kind == "PIVOT":
            self._use_whole(node["source"])
        elif kind == "POSITIONAL_REFERENCE":
            self._unknown = True
        elif kind == "SELECT_NODE":
            # ORDER BY ALL is parsed like COLUMNS(*), though it means only what is selected.
            for star in (s for s in _own_stars(node) if self._says_columns or not s["columns"]):
                self._use_whole(node["from_table"], star["relation_name"])

    def _name(self, parts: list[str]) -> None:
        self._named.update(parts)
        self._last_parts.update(part.lower() for part in parts[-1:])

    def _use_whole(self, table: Node, only: str = "") -> None:
        self._starred.add(only)
        joined = list(_joined(table))
        chosen = [
            node
            for node in joined
            if only and only.lower() == (node["alias"] or node.get("table_name", "")).lower()
        ]
        if only and not chosen:
            self._name([only])  # a struct column, or a table of an outer query
        self._whole.update(id(node) for node in chosen or joined)


def _joined(table: Node) -> Iterator[Node]:
    stack = [table]
    while stack:
        node = stack.pop()
        if node["type"] == "JOIN":
            stack += [node["left"], node["right"]]
        else:
            yield node


def _own_stars(select: Node) -> Iterator[Node]:
    """The stars and COLUMNS() of a SELECT, without those of the queries inside it."""
    stack: list[object] = [part for field, part in select.items() if field != "cte_map"]
    while stack:
        node = stack.pop()
        if isinstance(node, list):
            stack += node
        elif isinstance(node, dict):
            if node.get("class") == "STAR":
                yield node
            # A subquery with no FROM has no table of its own for a star to mean.
            if node.get("type") != "SELECT_NODE" or node["from_table"]["type"] == "EMPTY":
                stack += node.values()


def default_alias(name: str) -> str:
    """What DuckDB calls a table or a file that has no alias."""
    if re.search(r"[*?\[]", name):
        return name
    parts = [part for part in re.split(r"[/\\]", name)[-1].split(".") if part]
    return parts[0] if parts else name
