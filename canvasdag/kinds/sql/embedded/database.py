"""The one in-memory DuckDB database, which holds nothing between queries."""

import json
import os
import tempfile
import threading
import uuid
from contextlib import closing
from functools import lru_cache
from typing import NamedTuple

import duckdb

from canvasdag.inputs.base import Input, World

Cursor = duckdb.DuckDBPyConnection
_opening = threading.Lock()


class _Database(NamedTuple):
    connection: Cursor
    zone: str


@lru_cache(maxsize=1)
def _open(zone_variable: str | None, process: int) -> _Database:
    """DuckDB reads TZ as it opens, and its threads do not survive a fork."""
    connection = duckdb.connect(
        config={
            "autoinstall_known_extensions": False,
            "errors_as_json": True,
            "python_enable_replacements": False,
            # It trusts a file's modification time, which an edit can keep.
            "enable_external_file_cache": False,
            "temp_directory": os.path.join(tempfile.gettempdir(), f"canvasdag-{uuid.uuid4().hex}"),
        }
    )
    settings = "select current_setting('TimeZone') || ' ' || current_setting('Calendar')"
    return _Database(connection, connection.execute(settings).fetchall()[0][0])


def _database() -> _Database:
    with _opening:
        return _open(os.environ.get("TZ"), os.getpid())


def session() -> closing[Cursor]:
    """A cursor of its own. What is registered on it is private, and goes when it closes."""
    return closing(_database().connection.cursor())


class SqlTimeZone(Input):
    """The zone and calendar in which DuckDB reads and writes times."""

    def observe(self, world: World) -> str:
        return _database().zone

    def describe(self, world: World) -> str:
        return "the time zone"


def error_fields(error: duckdb.Error) -> dict[str, str]:
    """An error's "exception_message" and, where known, its "position", "name" and subtype."""
    text = str(error)
    try:
        fields: dict[str, str] = json.loads(text[text.index('{"') :])
    except ValueError:
        fields = {}
    return {"exception_message": text} | fields
