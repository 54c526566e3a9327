"""Finds the parts of a query that can give another result with the same inputs."""

import re
from collections.abc import Iterator
from functools import cache

from canvasdag.kinds.sql.embedded.database import session
from canvasdag.kinds.sql.embedded.syntax import Syntax

_CLOCK_WORDS = ("current_date", "current_time", "current_timestamp", "localtime", "localtimestamp")
_CLOCK = re.compile(r"now|today|ago|age|.*(time|timestamp|date)")
_RANDOM = re.compile(r".*(random|uuid).*")
# DuckDB marks these so that it does not fold or move them. Their results are stable.
_STABLE = {"error", "sleep_ms", "current_database", "current_schema", "current_schemas"}
# DuckDB's data does not tell these from the functions that only depend on the time zone.
_UNSTABLE = {"current_setting", "reservoir_quantile"}


@cache
def _unstable_functions() -> frozenset[str]:
    with session() as cursor:
        functions = cursor.execute(
            """
            select distinct function_name, macro_definition from duckdb_functions()
            where function_type = 'macro' or stability = 'VOLATILE'
               or stability = 'CONSISTENT_WITHIN_QUERY' and parameters = [] and varargs is null
            """
        ).fetchall()
    found = {name for name, macro in functions if macro is None} - _STABLE | _UNSTABLE
    macros = [(name, set(re.findall(r"\w+", macro))) for name, macro in functions if macro]
    while more := {name for name, words in macros if words & {*found, *_CLOCK_WORDS}} - found:
        found |= more
    return frozenset(found)


def volatile_causes(syntax: Syntax) -> Iterator[str]:
    """Each cause completes "it ..."."""
    if syntax.tree is None:
        yield "has a query whose inputs cannot be worked out"
    if syntax.explains:
        yield "shows a query plan"
    for node, _ in syntax.walk():
        if node.get("class") == "COLUMN_REF":
            if (name := node["column_names"][-1].lower()) in _CLOCK_WORDS:
                yield f"reads the clock ({name})"
        elif node.get("class") in ("FUNCTION", "WINDOW"):
            name = node["function_name"].lower()
            if name in _unstable_functions() or (name == "age" and len(node["arguments"]) < 2):
                yield _cause(name)
        elif node.get("sample") and node["sample"]["seed"] < 0:
            yield "takes a sample with no seed (add REPEATABLE (1))"


def unknown_functions(syntax: Syntax) -> list[str]:
    """The functions that a query calls and DuckDB lacks: a database's macros, or Python's."""
    called = {node["function_name"].lower() for node, _ in syntax.walk() if "function_name" in node}
    return sorted(called - _built_in_functions())


@cache
def _built_in_functions() -> frozenset[str]:
    with session() as cursor:
        names = cursor.execute("select distinct function_name from duckdb_functions()").fetchall()
    return frozenset(name for (name,) in names)


def _cause(function: str) -> str:
    if _CLOCK.fullmatch(function):
        return f"reads the clock ({function}())"
    if _RANDOM.fullmatch(function):
        return f"uses random numbers ({function}())"
    return f"calls {function}(), whose result can change"
