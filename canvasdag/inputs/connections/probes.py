"""Asks each kind of connection what is behind it, without disturbing it."""

import inspect
import os
import re
import sqlite3
import sys
import uuid
from collections.abc import Iterable, Mapping
from contextlib import closing
from dataclasses import replace
from typing import Any
from urllib.parse import unquote
from weakref import WeakKeyDictionary

from canvasdag.inputs.connections.database import Database
from canvasdag.inputs.settings import PROCESS

IN_MEMORY = "reads a database in memory"
_SECRET = re.compile(r"pass|pwd|secret|token|key|odbc_connect", re.IGNORECASE)
_tokens: WeakKeyDictionary[object, str] = WeakKeyDictionary()
_last_answers: dict[int, tuple[int, bool, list[tuple[str, str]]]] = {}


def is_instance(value: object, module: str, name: str) -> bool:
    """`isinstance` for a class of an optional library, which is not imported for it."""
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


def is_engine(value: object) -> bool:
    return is_instance(value, "sqlalchemy", "Engine")


def is_connection(value: object) -> bool:
    """Whether it is a SQLAlchemy or DB-API connection."""
    methods = ("cursor", "commit", "close")
    return is_instance(value, "sqlalchemy", "Connection") or all(
        callable(getattr(type(value), name, None)) for name in methods
    )


def is_thread_bound(value: Any) -> bool:
    """Whether it must be used on the calling thread, by one node at a time."""
    if is_engine(value):
        return type(value.pool).__name__ in ("SingletonThreadPool", "StaticPool")
    return is_connection(value)


def database_behind(value: Any) -> Database | None:
    """None for a value that is no connection and no engine."""
    if is_engine(value):
        return _of_engine(value)
    if not is_connection(value):
        return None
    try:
        if is_instance(value, "sqlalchemy", "Connection"):
            inner = value.connection.driver_connection
            return database_behind(inner) or _of_engine(value.engine)
        if isinstance(value, sqlite3.Connection):
            return _of_sqlite(value)
        if is_instance(value, "duckdb", "DuckDBPyConnection"):
            return _of_duckdb(value)
        if type(value).__module__.startswith("psycopg"):
            info = value.info
            place = (info.host, info.port, info.dbname, info.user, info.options)
            return Database(f"postgresql {place}", is_server=True)
    except Exception:  # each driver has its own errors for a connection that is closed
        return Database(_own_token(value), "unusable", untracked="uses a closed connection")
    return Database(_own_token(value), is_server=True)


def _own_token(value: object) -> str:
    """An identity that holds for this one object."""
    try:
        return _tokens.setdefault(value, uuid.uuid4().hex)
    except TypeError:
        return f"{PROCESS} {id(value)}"


def _of_files(owner: object, paths: Iterable[str], session: str = "", why: str = "") -> Database:
    """An empty path stands for a database in memory."""
    paths = list(paths)
    files = tuple(path for path in paths if path)
    if len(files) < len(paths):
        return Database(f"{_own_token(owner)} {files}", session, files, untracked=IN_MEMORY)
    return Database(str(files), session, files, untracked=why)


def _of_sqlite(connection: sqlite3.Connection) -> Database:
    changes = connection.total_changes  # raises if it is closed
    try:
        with closing(connection.cursor()) as cursor:
            cursor.row_factory = None
            listed = cursor.execute("pragma database_list").fetchall()
            attached = [(os.fsdecode(name), os.fsdecode(path)) for _, name, path in listed]
            has_temporary = ("temp", "") in attached and bool(
                cursor.execute("select 1 from temp.sqlite_master").fetchall()
            )
        _last_answers[id(connection)] = changes, has_temporary, attached
    except sqlite3.ProgrammingError:  # it answers only on the thread that made it
        known_changes, has_temporary, attached = _last_answers[id(connection)]
        if known_changes > changes:
            raise
    paths = [path for name, path in attached if name != "temp"]
    why = "reads inside an open transaction" if connection.in_transaction else ""
    why = "may read temporary tables" if has_temporary else why
    names = [name for name, _ in attached if name != "temp"]
    session = f"{names} {why} {changes if why or not all(paths) else ''}"
    return replace(_of_files(connection, paths, session, why), changes=changes)


def _of_duckdb(connection: Any) -> Database:
    with closing(connection.cursor()) as cursor:
        attached = cursor.execute(
            "select database_name, coalesce(path, ''), type from duckdb_databases()"
            " where not internal order by 1"
        ).fetchall()
    if any(kind not in ("duckdb", "sqlite") or "://" in path for _, path, kind in attached):
        return Database(_own_token(connection), is_server=True)
    state = duckdb_session(connection)
    why = ""
    if state is None:
        why = "uses a connection that is in the middle of something"
    elif state["in_transaction"]:
        why = "reads while a transaction is open"
    elif state["temporary"]:
        why = "may read temporary tables"
    session = f"{[name for name, *_ in attached]} {state}"
    return _of_files(connection, (path for _, path, _ in attached), session, why)


def duckdb_session(connection: Any) -> dict[str, Any] | None:
    """What only this connection sees, or None while it has an unread result or a failure."""
    duckdb = sys.modules["duckdb"]
    try:
        # Unlike execute(), sql() refuses to discard a result that the user has not read yet.
        [(before,)] = connection.sql("select txid_current()").fetchall()
        [(after, path, zone, temporary)] = connection.sql(
            """
            select txid_current(), current_setting('search_path'), current_setting('TimeZone'), [
                (select list(table_name) from duckdb_tables() where temporary),
                (select list(view_name) from duckdb_views() where temporary and not internal),
                (select list(name) from duckdb_variables())
            ].flatten().list_sort()
            """
        ).fetchall()
    except (duckdb.ResourceInUseException, duckdb.TransactionException):
        return None
    return {
        "in_transaction": before == after,
        "search_path": path,
        "TimeZone": zone,
        "temporary": temporary,
    }


def _of_engine(engine: Any) -> Database:
    # The URL leaves out `connect_args`, and says nothing when the engine has its own `creator`.
    creator = getattr(engine.pool, "_creator", None)
    given = inspect.getclosurevars(creator).nonlocals if inspect.isfunction(creator) else {}
    options = given.get("cparams")
    dialect = engine.dialect.name
    is_file = dialect in ("sqlite", "duckdb") and not engine.url.host
    if not isinstance(options, Mapping):
        why = "uses an engine whose database cannot be seen"
        return Database(_own_token(engine), is_server=not is_file, untracked=why)
    if is_file:
        path = str(next(iter(given.get("cargs_tup", ())), None) or engine.url.database or "")
        if path.startswith("file:"):
            path = "" if "mode=memory" in path else unquote(path[5:].partition("?")[0])
        if path.startswith("md:"):
            return Database(_own_token(engine), is_server=True)
        return _of_files(engine, ["" if path.startswith(":memory:") else path])
    url = engine.url
    place = (url.username, url.host, url.port, url.database)
    settings = {**url.query, **options}
    plain = sorted(
        (name, str(value))
        for name, value in settings.items()
        if isinstance(value, str | int | tuple) and not _SECRET.search(name)
    )
    if not url.host and not plain:
        return Database(_own_token(engine), is_server=True)
    return Database(f"{dialect} {place} {plain}", is_server=True)
