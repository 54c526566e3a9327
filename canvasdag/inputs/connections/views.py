"""Finds SQL in a database file whose result can change while the file stays the same."""

import os
import re
import sqlite3
from collections.abc import Iterable
from contextlib import closing
from typing import Any

from canvasdag.inputs.connections.probes import is_instance

_CHANGING = re.compile(
    r"""
    \b(?:random(?:blob)?|uuid(?:v\d)?|gen_random_uuid|now|today|ago|changes|last_insert_rowid
        |get_current_\w+|current_local\w+|transaction_timestamp)"?\s*\(
    | \b(?:current_(?:date|time|timestamp)|localtime(?:stamp)?)\b | '(?:now|utc|subsec\w*)'
    | \b(?:date|time|datetime|julianday|unixepoch)\s*\(\s*\) | \bstrftime\s*\(\s*'[^']*'\s*\)
    | \b(?:using\s+sample|tablesample)\b
    | \b(?:read_\w+|\w+_read|\w+_scan|glob|query|query_table)"?\( # a file
    | ["'][^"']*\.(?:csv|tsv|parquet|json|jsonl|ndjson|xlsx|db|duckdb)(?:\.\w+)?"
    | \bfrom\s+\w+\.(?:csv|tsv|parquet|json)\b
    """,
    re.IGNORECASE | re.VERBOSE,
)


def can_change(sql: str) -> bool:
    """Whether it reads the clock, random numbers or another file."""
    return _CHANGING.search(sql) is not None


def changing_views(connection: Any) -> set[str]:
    """The lowercase names of a SQLite or DuckDB connection's views that change by themselves."""
    definitions = [(name.lower(), sql.lower()) for name, sql in _views(connection)]
    found = {name for name, sql in definitions if can_change(sql)}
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
