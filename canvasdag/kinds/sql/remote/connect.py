"""From a URL, an engine or a connection to a driver."""

import os
import re
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import duckdb

from canvasdag.errors import BodyError
from canvasdag.inputs.connections import DatabaseFile, record_database
from canvasdag.inputs.connections.probes import (
    database_behind,
    is_connection,
    is_engine,
    is_instance,
)
from canvasdag.kinds.protocol import RunContext
from canvasdag.kinds.sql.remote.dbapi import DbApi
from canvasdag.kinds.sql.remote.driver import Driver
from canvasdag.kinds.sql.remote.duck import Duck
from canvasdag.kinds.sql.remote.postgres import Postgres
from canvasdag.kinds.sql.remote.sqlite import Sqlite

_FILE_URL = re.compile(r"(sqlite|duckdb):///(?!:memory:|file:|md:)([^?]+)")
_EXAMPLES = "such as postgresql://user:password@host/database or sqlite:///shop.db"
_CONNECT_SECONDS = 10
_DIALECTS = {
    "psycopg2": "postgresql",
    "pymysql": "mysql",
    "MySQLdb": "mysql",
    "mysql": "mysql",
    "mariadb": "mariadb",
    "pymssql": "mssql",
}


@contextmanager
def connected(name: str, target: Any, context: RunContext) -> Iterator[tuple[Driver, str]]:
    """A driver for the variable of this name, and the identity of its database."""
    with ExitStack() as stack:
        dialect = None
        if isinstance(target, str) or is_instance(target, "sqlalchemy", "URL"):
            target = _open_url(name, target, context, stack)
        if database := database_behind(target):
            record_database(database, context.recorder)
        if is_engine(target):
            connection = stack.enter_context(_checked_out(name, target))
            dialect = target.dialect.name
        elif is_instance(target, "sqlalchemy", "Connection"):
            if target.closed:
                raise BodyError(f"`{name}` is closed. Connect again in a plain cell.")
            connection, dialect = target.connection.driver_connection, target.dialect.name
        elif is_connection(target):
            connection = target
        if database is None:
            raise BodyError(
                f"--conn needs a URL, a SQLAlchemy engine or a connection, and `{name}` is a "
                f"{type(target).__name__}."
            )
        yield _driver(connection, context, dialect, is_engine(target)), database.identity


def _driver(connection: Any, context: RunContext, dialect: str | None, pooled: bool) -> Driver:
    library = type(connection).__module__.partition(".")[0]
    if library == "duckdb_engine":
        connection = connection._ConnectionWrapper__c  # its wrapper has no other way to it
    if isinstance(connection, sqlite3.Connection):
        return Sqlite(connection, context)
    if isinstance(connection, duckdb.DuckDBPyConnection):
        return Duck(connection, context)
    if is_instance(connection, "psycopg", "Connection"):
        return Postgres(connection, context)
    if library.startswith("adbc") or is_instance(connection, "psycopg", "AsyncConnection"):
        raise BodyError("--conn takes no ADBC or async connection. Give it the database's URL.")
    return DbApi(connection, context, dialect or _DIALECTS.get(library, ""), pooled)


def _open_url(name: str, url: Any, context: RunContext, stack: ExitStack) -> object:
    """A connection or an engine that lasts for this run."""
    if isinstance(url, str) and (file := _FILE_URL.fullmatch(url)):
        return stack.enter_context(closing(_open_file(file[1], unquote(file[2]), context)))
    try:
        import sqlalchemy
    except ImportError:
        raise BodyError(
            "A database URL needs SQLAlchemy: install canvasdag's `sql` extra."
        ) from None
    try:
        parsed = sqlalchemy.make_url(url)
    except (sqlalchemy.exc.ArgumentError, ValueError):
        parsed = None  # the error may quote the password
    if parsed is None or "@" in f"{parsed.host}{parsed.database}":
        raise BodyError(
            f"`{name}` is not a database URL, {_EXAMPLES}. In a password, write @ as %40."
        )
    if parsed.drivername in ("postgres", "postgresql"):
        parsed = parsed.set(drivername="postgresql+psycopg")
    if parsed.drivername == "postgresql+psycopg" and "connect_timeout" not in parsed.query:
        parsed = parsed.update_query_dict({"connect_timeout": str(_CONNECT_SECONDS)})
    try:
        engine = sqlalchemy.create_engine(parsed, poolclass=sqlalchemy.NullPool)
    except (ImportError, sqlalchemy.exc.ArgumentError) as error:
        raise BodyError(f"The driver for `{name}` is not installed: {error}") from None
    stack.callback(engine.dispose)
    return engine


def _open_file(dialect: str, path: str, context: RunContext) -> Any:
    path = os.path.expanduser(path)
    context.recorder.read(DatabaseFile(path))
    if not os.path.isfile(path):
        raise BodyError(f"There is no database file `{os.path.abspath(path)}`.")
    try:
        if dialect == "sqlite":
            return sqlite3.connect(f"{Path(path).absolute().as_uri()}?mode=ro", uri=True)
        try:
            return duckdb.connect(path, read_only=True)
        except duckdb.ConnectionException:  # this kernel has it open for writing
            return duckdb.connect(path)
    except (sqlite3.Error, duckdb.Error) as error:
        raise BodyError(f"`{path}` cannot be opened: {error}") from None


@contextmanager
def _checked_out(name: str, engine: Any) -> Iterator[Any]:
    """A live connection from the pool. Those that died while they waited are dropped."""
    if is_instance(engine.pool, "sqlalchemy", "StaticPool"):
        # It lends one connection to all, and taking it back would roll back the user's work.
        yield engine.pool.connection.driver_connection
        return
    pooled = None
    for is_last in [False] * getattr(engine.pool, "checkedin", lambda: 0)() + [True]:
        try:
            pooled = engine.raw_connection()
        except Exception as error:  # each driver has its own
            cause = str(getattr(error, "orig", error)).strip()
            raise BodyError(f"Cannot connect through `{name}`: {cause}") from None
        if is_last or _is_alive(engine, pooled):
            break
        pooled.invalidate()
    assert pooled is not None
    try:
        yield pooled.driver_connection
    finally:
        if getattr(pooled.driver_connection, "closed", False):
            pooled.invalidate()
        else:
            pooled.close()


def _is_alive(engine: Any, pooled: Any) -> bool:
    try:
        return bool(engine.dialect.do_ping(pooled.dbapi_connection))
    except Exception:  # each driver has its own
        return False
