"""Picks out of DuckDB's SQL the files and tables that it names. When in doubt, it names more."""

import re
from dataclasses import dataclass, field
from functools import lru_cache

_TOKEN = re.compile(
    r"""--[^\n]* | /\*.*?\*/ | '(?:[^']|'')*' | "(?:[^"]|"")*" | [\w$.]+ | \|\| | \S""",
    re.VERBOSE | re.DOTALL,
)
_READER = re.compile(r"read_\w+|\w+_scan|st_read|glob|sniff_csv|parquet_\w+|query|query_table")
_BEFORE_TABLE = frozenset({"from", "join", "pivot", "unpivot", "summarize", "describe", "copy"})
_AFTER_TABLES = frozenset(
    {"select", "where", "group", "order", "having", "window", "qualify", "limit", "set", "to", ";"}
    | {"union", "except", "intersect", "returning", "values"}
)
_TAKES_FROM = frozenset({"extract", "substring", "trim", "overlay", "position"})
_KEYWORDS = _BEFORE_TABLE | _AFTER_TABLES | {"lateral", "with", "table"}
_WRITERS = frozenset({"insert", "update", "delete", "create", "drop", "alter", "merge", "truncate"})
_QUERIES = frozenset({"select", "from", "with", "(", "values", "explain", "copy"} | _BEFORE_TABLE)


@dataclass
class Mentions:
    tables: list[str] = field(default_factory=list)
    sources: list[str] = field(default_factory=list)
    databases: list[str] = field(default_factory=list)
    targets: list[str] = field(default_factory=list)
    functions: set[str] = field(default_factory=set)
    """With keywords and types that a bracket follows."""
    takes_parameters: bool = False
    """Whether a parameter gives a path."""
    is_obscure: bool = False
    """Whether a path is computed, or a query is given as text."""
    writes: bool = False
    is_query: bool = True


@lru_cache(maxsize=256)
def mentions(text: str) -> Mentions:
    tokens = [t for t in _TOKEN.findall(text) if not t.startswith(("--", "/*"))]
    keys = ["", *(token.lower() for token in tokens), "", ""]
    found, ctes, verb = Mentions(), set(), ""
    # For each open bracket: the word before it, and whether it is now in a list of tables.
    levels = [("", False)]
    for index, token in enumerate(tokens):
        before, key, after = keys[index : index + 3]
        owner, in_tables = levels[-1]
        if before in ("", ";"):
            verb = key
            found.is_query &= verb in _QUERIES
            found.writes |= verb in _WRITERS and not {"temp", "temporary"} & {*keys[index:][:5]}
        if after == "(" and before not in (")", "as") and _unquoted(key).isidentifier():
            found.functions.add(_unquoted(key))
        if key == "(":
            levels.append((before, in_tables and before in ("from", "join", ",", "(")))
        elif key == ")":
            levels = levels[:-1] or levels
        elif key in _KEYWORDS and before != "distinct" and owner not in _TAKES_FROM:
            levels[-1] = owner, key not in _AFTER_TABLES and (in_tables or key in _BEFORE_TABLE)
        elif after == "(" and _READER.fullmatch(key.strip('"')):
            _note_argument(found, tokens[index + 2 :])
            found.is_obscure |= key.startswith("query")
        elif token[0] == "'" and verb == "attach" and before in ("attach", "database", "exists"):
            found.databases.append(_unquoted(token))
        elif verb in ("copy", "export") and len(levels) == 1 and before in ("to", "database"):
            found.targets.append(_unquoted(token))
            found.is_obscure |= token[0] in "?$"
        elif verb == "import" and before == "database":
            found.sources.append(_unquoted(token))
        elif in_tables and (before in _BEFORE_TABLE or before in (",", "(")):
            if after == "(" and token[0] != "'":
                continue  # a table function
            name = _unquoted(token)
            (found.tables if name.isidentifier() else found.sources).append(name)
            found.writes |= verb == "copy" and before == "from" and len(levels) == 1
        if before in ("with", "recursive", ",") and _declares(keys, index + 2):
            ctes.add(_unquoted(key))
    found.functions -= ctes
    found.tables = [name for name in found.tables if name.lower() not in ctes]
    return found


def _declares(keys: list[str], start: int) -> bool:
    """Whether what follows a name is `[(columns)] AS (`, as for a CTE."""
    if keys[start] == "(" and ")" in keys[start:]:
        start = keys.index(")", start) + 1
    return keys[start] == "as" and keys[start + 1] in ("(", "materialized", "not")


def _note_argument(found: Mentions, tokens: list[str]) -> None:
    depth = 0
    for token in tokens:
        depth += (token == "[") - (token == "]")
        if token == ")" or (token == "," and not depth):
            return
        if token[0] in "'\"":
            found.sources.append(_unquoted(token))
        elif token[0] in "?$":
            found.takes_parameters = True
        elif token not in "[],":
            found.is_obscure = True


def _unquoted(token: str) -> str:
    return token[1:-1].replace(token[0] * 2, token[0]) if token[0] in "'\"" else token
