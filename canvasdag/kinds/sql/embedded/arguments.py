"""Works out the arguments of a table function before the query runs."""

from collections.abc import Mapping, Sequence
from typing import Any

import duckdb

from canvasdag.kinds.sql.embedded.bindings import Bindings
from canvasdag.kinds.sql.embedded.database import session
from canvasdag.kinds.sql.embedded.query import Query
from canvasdag.kinds.sql.embedded.sources import Source
from canvasdag.kinds.sql.text import Edit, Rewritten, Token

UNKNOWN = object()


def fragment(
    query: Query, tokens: Sequence[Token], values: Mapping[str, object]
) -> tuple[str, dict[str, object]]:
    """A stretch of a query as text, and the values to bind to it."""
    start, end = tokens[0].start, tokens[-1].end
    bindings = Bindings([use for use in query.uses if start <= use.token.start < end], values)
    around = [Edit(0, start, ""), Edit(end, len(query.code), "")]
    return Rewritten(query.code, [*around, *bindings.edits]).text, bindings.values


def evaluate(query: Query, tokens: Sequence[Token], values: Mapping[str, object]) -> object:
    """An argument's value, or UNKNOWN when it takes rows or a connection's state to tell."""
    first = tokens[0]
    is_name = first.kind == "word" and first.key not in ("true", "false", "null")
    if len(tokens) == 1 and (is_name or first.text[0] in "'\""):
        return first.name  # DuckDB takes a bare word here as text
    if any(token.key in ("select", "from", "getvariable") for token in tokens):
        return UNKNOWN
    text, bound = fragment(query, tokens, values)
    try:
        with session() as cursor:
            return cursor.execute(f"select {text}", bound).fetchall()[0][0]
    except duckdb.Error:
        return UNKNOWN


def first_texts(query: Query, call: Source, values: Mapping[str, object]) -> list[str] | None:
    """The text or the list of texts in a call's first argument, or None when it is unknown."""
    if not call.arguments or not call.arguments[0]:
        return []
    value = evaluate(query, call.arguments[0], values)
    texts: list[Any] = value if isinstance(value, list) else [value]
    return texts if all(isinstance(text, str) for text in texts) else None


def named(call: Source) -> dict[str, list[Token]]:
    """The tokens of each named argument's value, whether it follows `=`, `:=` or `=>`."""
    found = {}
    for tokens in call.arguments[1:]:
        signs = "".join(token.text for token in tokens[1:3])
        value = tokens[3 if signs in (":=", "=>") else 2 :]
        if value and signs.startswith(("=", ":=")):
            found[tokens[0].name.lower()] = value
    return found
