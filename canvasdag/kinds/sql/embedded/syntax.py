"""A query as DuckDB's own parser sees it."""

import json
import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from typing import Any

import duckdb

from canvasdag.errors import BodyError
from canvasdag.kinds.sql.embedded.database import error_fields, session
from canvasdag.kinds.sql.statement import refusal, single_query
from canvasdag.kinds.sql.text import Edit, Rewritten, Token, items, key_at, point_at, tokenize

Node = dict[str, Any]

_LOCATIONS = re.compile(r'"query_location(?:_length)?":\d+,?')
_NOWHERE = 2**64 - 1
_BEFORE_BARE_TABLE = ("describe", "desc", "show", "summarize", "table")
_PIVOT_LIST = " in ('values found in the data')"
_AFTER_PIVOT_ON = ("using", "group", "order", "limit", "offset", "union", "except", "intersect")


class Syntax:
    """A parsed query. Making one raises BodyError for a body that is not a single query."""

    def __init__(self, code: str, outer_ctes: frozenset[str]) -> None:
        self.code, self._outer_ctes = code, outer_ctes
        self.tokens = single_query(code, tokenize(code))
        pivots = list(_pivot_lists(self.tokens))
        self.pivots_on_data = bool(pivots)
        self.explains = self.tokens[0].key == "explain"
        # DuckDB gives no tree for EXPLAIN, or for a PIVOT with no list, so it gets a close copy.
        self._parsed = Rewritten(code, [*pivots, *self._without_explain()])
        with session() as cursor:
            call = cursor.execute("select json_serialize_sql(?)", [self._parsed.text])
            serialized: str = call.fetchall()[0][0]
            self.tree = _load(serialized)
            """None for a valid query whose tree is not to be had."""
            if self.tree is None or pivots or self.explains:
                self._check(cursor)
        # DuckDB names an unnamed column after the tree, so equal trees give equal results.
        self.key = code if self.tree is None or self.explains else _LOCATIONS.sub("", serialized)
        for node, _ in self.walk():
            if str(node.get("type")).endswith("_QUERY_NODE"):
                raise refusal(node["type"].partition("_")[0])
            if node.get("class") == "PARAMETER" and node["identifier"].isdigit():
                raise BodyError("Write a parameter as `$name`, with the name of a variable.")

    def _without_explain(self) -> list[Edit]:
        if not self.explains or len(self.tokens) < 3:
            return []
        first = self.tokens[2 if self.tokens[1].key in ("analyze", "analyse") else 1]
        return [Edit(0, first.start, "")]

    def _check(self, cursor: duckdb.DuckDBPyConnection) -> None:
        try:
            cursor.extract_statements(self.code)
        except duckdb.Error as error:
            fields = error_fields(error)
            message = fields["exception_message"]
            if "cannot have parameters in their source" in message:
                return  # they are bound as session variables
            if "position" in fields:
                offset = Rewritten(self.code).origin_of_byte(int(fields["position"]))
                message += point_at(self.code, offset)
            raise BodyError(message[0].upper() + message[1:]) from None

    def walk(self) -> Iterator[tuple[Node, frozenset[str]]]:
        """Each part of the tree, with the lowercase names of the CTEs that it can see."""
        return walk(self.tree, self._outer_ctes)

    def index_of(self, node: Node) -> int:
        """The index of the token at which a table or a call starts."""
        if node["query_location"] == _NOWHERE:  # as for the table in `describe orders`
            first = node["qualified_name"]["path"][0]
            return next(
                index
                for index, token in enumerate(self.tokens)
                if token.name == first and key_at(self.tokens, index - 1) in _BEFORE_BARE_TABLE
            )
        offset = self._parsed.origin_of_byte(node["query_location"])
        return bisect_left(self.tokens, offset, key=lambda token: token.start)


def _load(serialized: str) -> Node | None:
    try:
        answer = json.loads(serialized)
    except RecursionError:
        return None
    return None if answer["error"] else dict(answer["statements"][0]["node"])


def walk(root: object, ctes: frozenset[str] = frozenset()) -> Iterator[tuple[Node, frozenset[str]]]:
    stack: list[tuple[object, frozenset[str]]] = [(root, ctes)]
    while stack:
        node, visible = stack.pop()
        if isinstance(node, list):
            stack += [(item, visible) for item in reversed(node)]
        elif isinstance(node, dict):
            parts: list[tuple[object, frozenset[str]]] = []
            for entry in node.get("cte_map", {}).get("map", ()):
                parts.append((entry["value"], visible))
                visible |= {entry["key"].lower()}
            yield node, visible
            for field, part in node.items():
                if field == "right" and node.get("type") == "RECURSIVE_CTE_NODE":
                    parts.append((part, visible | {node["cte_name"].lower()}))
                elif part and field != "cte_map" and isinstance(part, dict | list):
                    parts.append((part, visible))
            stack += reversed(parts)


def _pivot_lists(tokens: Sequence[Token]) -> Iterator[Edit]:
    """Edits that give each column of a PIVOT ... ON a list of values, where it has none."""
    for index, token in enumerate(tokens):
        starts_query = key_at(tokens, index - 1) in (
            "",
            "(",
            ")",
            "explain",
            "summarize",
            "describe",
        )
        if token.key not in ("pivot", "pivot_wider") or not starts_query:
            continue
        waiting = 1  # each JOIN in the source takes an ON of its own
        for later in range(index + 1, len(tokens)):
            level, word = tokens[later].depth - token.depth, tokens[later].key
            if level == 0 and word == "join":
                kinds = {key_at(tokens, later - step) for step in (1, 2, 3)}
                waiting += not kinds & {"natural", "cross", "positional"}
            waiting -= level == 0 and word in ("on", "using")
            if level < 0 or not waiting:
                if word == "on":
                    for item in items(tokens, later + 1, _AFTER_PIVOT_ON):
                        yield from _pivot_list(item)
                break


def _pivot_list(item: list[Token]) -> Iterator[Edit]:
    own = [n for n, token in enumerate(item) if token.depth == item[0].depth and token.key == "in"]
    if item and not own:
        yield Edit(item[0].start, item[0].start, "(")
        yield Edit(item[-1].end, item[-1].end, ")" + _PIVOT_LIST)
    elif own and key_at(item, own[-1] + 2) in ("select", "from", "with"):
        # The list is a subquery. As an item of a plain list, its tables stay in the tree.
        yield Edit(item[own[-1]].end, item[own[-1]].end, " ('values of a subquery', ")
        yield Edit(item[-1].end, item[-1].end, ")")
