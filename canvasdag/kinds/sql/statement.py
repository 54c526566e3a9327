"""Checks that a body is one statement, and that the statement only reads."""

from collections.abc import Sequence
from itertools import takewhile

from canvasdag.errors import BodyError, suggestion
from canvasdag.kinds.sql.text import Token, key_at, point_at

WHY_READ_ONLY = (
    "A SQL node is a query: nodes rerun by themselves, so they must not change anything. "
    "Run statements that write in a plain cell."
)
_QUERIES = (
    *("select", "with", "from", "values", "table", "show", "describe", "desc", "summarize"),
    *("pivot", "unpivot", "pivot_wider", "pivot_longer", "explain"),
)
_ROW_CHANGES = ("insert", "update", "delete", "merge", "replace")
_COMMANDS = (
    *_ROW_CHANGES,
    *("create", "drop", "alter", "truncate", "copy", "grant", "revoke", "comment", "refresh"),
    *("attach", "detach", "export", "import", "install", "load", "use", "set", "reset", "pragma"),
    *("begin", "start", "commit", "rollback", "end", "abort", "savepoint", "release", "lock"),
    *("call", "do", "exec", "execute", "prepare", "declare", "vacuum", "analyze", "checkpoint"),
)


def single_query(code: str, tokens: Sequence[Token]) -> list[Token]:
    """The tokens of the body's one query, without the semicolons around it."""
    inside = [index for index, token in enumerate(tokens) if token.key != ";"]
    if not inside:
        raise BodyError("The node has no query. Write one, such as `select * from 'orders.csv'`.")
    query = list(tokens[inside[0] : inside[-1] + 1])
    for index, token in enumerate(query):
        if _writes(query, index):
            raise refusal(token.text.upper(), point_at(code, token.start))
    for token in query:
        if token.key == ";":
            raise BodyError(
                "A SQL node holds one query, and this one goes on after a semicolon. "
                "Use WITH, or give each query its own node." + point_at(code, token.start)
            )
    first = next((token for token in query if token.key != "("), query[0])
    if first.key not in _QUERIES:
        raise BodyError(
            f"A query cannot start with `{first.text}`."
            + suggestion(first.text, _QUERIES)
            + point_at(code, first.start)
        )
    return query


def refusal(what: str, place: str = "") -> BodyError:
    return BodyError(f"`{what}` is refused. {WHY_READ_ONLY}{place}")


def _writes(tokens: Sequence[Token], index: int) -> bool:
    word, before, after = (key_at(tokens, index + step) for step in (0, -1, 1))
    if before in ("", ";"):
        return word in _COMMANDS
    if tokens[0].key == "explain" and before in (
        "explain",
        "analyze",
        "analyse",
        "verbose",
        "plan",
    ):
        return word in _COMMANDS and word != "analyze"
    if tokens[0].key == "explain" and key_at(tokens, 1) == "(" and _follows_options(tokens, index):
        return word in _COMMANDS
    if word in _ROW_CHANGES and before in ("(", ")"):
        # These words also name columns and functions, so what follows them decides.
        if word == "update":
            target = takewhile(_is_part_of_name, tokens[index + 1 : index + 10])
            return after not in ("from", "as") and "set" in [token.key for token in target][1:]
        if word == "delete":
            return after == "from" and (before == "(" or not _selects(tokens, index))
        return after in ("into", "or") and (after == "into" or key_at(tokens, index + 3) == "into")
    return word == "into" and before not in (".", "as") and _selects(tokens, index)


def _is_part_of_name(token: Token) -> bool:
    return token.kind in ("word", "quoted") or token.text == "."


def _selects(tokens: Sequence[Token], index: int) -> bool:
    """Whether a token is part of a SELECT, and not of a statement within it or after it."""
    for earlier in range(index - 1, -1, -1):
        level = tokens[earlier].depth - tokens[index].depth
        if level < 0 or (level == 0 and tokens[earlier].key in ("select", "unpivot")):
            return tokens[earlier].key == "select"
    return False


def _follows_options(tokens: Sequence[Token], index: int) -> bool:
    return tokens[index - 1].key == ")" and all(token.depth for token in tokens[2 : index - 1])
