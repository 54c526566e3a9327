"""Finds SQL in a database file whose result can change while the file stays the same."""

import os
import re
import sqlite3
from collections.abc import Iterable
from contextlib import closing
from typing import Any

from canvasdag.inputs.connections.probes import is_instance
from canvasdag.inputs.hazards import sql_causes

_READS_ELSEWHERE = re.compile(
    r"""
    \b(?:read_\w+|\w+_read|\w+_scan|glob|query|query_table)"?\(
    | ["'][^"']*\.(?:csv|tsv|parquet|json|jsonl|ndjson|xlsx|db|duckdb)(?:\.\w+)?"
    | \bfrom\s+\w+\.(?:csv|tsv|parquet|json)\b
    """,
    re.IGNORECASE | re.VERBOSE,
)


def changing_views(connection: Any) -> set[str]:
    """The lowercase names of a SQLite or DuckDB connection's views that change by themselves."""
    definitions = [(name.lower(), sql.lower()) for name, sql in _views(connection)]
    found = {name for name, sql in definitions if sql_causes(sql) or _READS_ELSEWHERE.search(sql)}
    fresh = found
    while fresh:
        mention = re.compile("|".join(rf"(?<!\w){re.escape(name)}(?!\w)" for name in fresh))
        fresh = {name for name, sql in definitions if name not in found and mention.search(sql)}
        found = found | fresh
    return found


def _views(connection: Any) -> Iterable[tuple[str, str]]:
    if is_instance(connection, "duckdb", "DuckDBPyConnection"):
        with closing(connection.cursor()) as cursor:
            views = "select view_name, sql from duckdb_views() where not internal"
            yield from cursor.execute(views).fetchall()
    elif isinstance(connection, sqlite3.Connection):
        with closing(connection.cursor()) as cursor:
            cursor.row_factory = None
            for _, schema, _ in cursor.execute("pragma database_list").fetchall():
                quoted = os.fsdecode(schema).replace('"', '""')
                views = f"""select name, sql from "{quoted}".sqlite_master where type = 'view'"""
                for name, sql in cursor.execute(views).fetchall():
                    yield os.fsdecode(name), os.fsdecode(sql)
