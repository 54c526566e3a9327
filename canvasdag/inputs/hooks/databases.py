"""Sees the SQLite and DuckDB files that a run opens itself, and the SQL that it gives DuckDB."""

import os
import sqlite3
import sys
from collections.abc import Callable, Iterator, Mapping
from functools import cache
from types import ModuleType
from typing import Any
from urllib.parse import unquote

from canvasdag.inputs.calling_thread import prefer_calling_thread
from canvasdag.inputs.connections import DatabaseFile
from canvasdag.inputs.connections.views import changing_views
from canvasdag.inputs.files import shown
from canvasdag.inputs.hazards import sql_causes
from canvasdag.inputs.hooks import lookups
from canvasdag.inputs.hooks.arrow import note_use
from canvasdag.inputs.hooks.callers import Call, Hook
from canvasdag.inputs.hooks.filesystem import path_in
from canvasdag.inputs.hooks.patching import call_as_caller, report, watch
from canvasdag.inputs.hooks.sql import Mentions, mentions
from canvasdag.inputs.journal import Change
from canvasdag.inputs.recorder import NETWORK, Recorder

_SQLITE_WRITES = (sqlite3.SQLITE_INSERT, sqlite3.SQLITE_UPDATE, sqlite3.SQLITE_DELETE)
_WRITABLE = "writable DuckDB files"


def _file_named(call: Call, database: object) -> str | None:
    path = path_in(call, database)
    if path is not None and path.startswith("file:"):
        path = "" if "mode=memory" in path else unquote(path[5:].partition("?")[0])
    return None if not path or path.startswith(":") else os.path.expanduser(path)


def _note_write(recorder: Recorder, path: str) -> None:
    """Other nodes may write other tables of the file, so only its presence stays an input."""
    recorder.write(path, Change.APPEND)
    if recorder.inputs.pop(DatabaseFile(path), None) is not None:

        def settle() -> None:
            recorder.inputs.pop(DatabaseFile(path), None)
            if os.path.exists(path):
                recorder.mark_volatile(f"changes the database {shown(path)}")

        recorder.at_finish.append(settle)


def _sqlite_opened(recorder: Recorder, call: Call) -> None:
    recorder.notes[id(call.frame)] = path = _file_named(call, call.args[0])
    if path is not None:
        recorder.read(DatabaseFile(path))


def _sqlite_made(recorder: Recorder, call: Call) -> None:
    # It cannot be used yet, and keeping it would keep it open.
    recorder.notes[sqlite3, id(call.args[0])] = recorder.notes.pop(id(call.frame), None)


def _sqlite_used(recorder: Recorder, call: Call) -> None:
    if (sqlite3, id(call.args[0])) not in recorder.notes:
        return
    main = recorder.notes.pop((sqlite3, id(call.args[0])))
    attached: list[str] = []

    def prepared(recorder: Recorder, call: Call) -> None:
        action, first, second, schema = call.args
        if action == sqlite3.SQLITE_ATTACH and first is None:
            recorder.mark_volatile("attaches a database whose name cannot be followed")
        elif action == sqlite3.SQLITE_ATTACH and (path := _file_named(call, first)):
            attached.append(path)
            recorder.read(DatabaseFile(path))
        elif action == sqlite3.SQLITE_FUNCTION:
            for cause in sql_causes(f"{second}(x, y)"):
                recorder.mark_volatile(cause)
        elif schema != "temp" and not (first == "sqlite_master" and action == _SQLITE_WRITES[1]):
            for path in filter(None, [main] if schema == "main" else attached):
                _note_write(recorder, path)

    def authorize(action: int, *details: str | None) -> int:
        if action in (*_SQLITE_WRITES, sqlite3.SQLITE_ATTACH, sqlite3.SQLITE_FUNCTION):
            report(prepared, sys._getframe().f_back, (action, *details[:3]), {})
        return sqlite3.SQLITE_OK

    call.args[0].set_authorizer(authorize)


def _duckdb_opened(recorder: Recorder, call: Call) -> None:
    _note_duckdb_file(recorder, call, call.argument(0, "database"), call.argument(1, "read_only"))


def _note_duckdb_file(recorder: Recorder, call: Call, database: object, read_only: bool) -> None:
    if (path := _file_named(call, database)) is None:
        return
    if ":" in path[2:].partition("/")[0] or "=" in path:  # a server, a bucket or MotherDuck
        recorder.mark_outside(NETWORK)
        return
    if not os.path.exists(path) and not read_only:
        recorder.write(path, Change.APPEND)  # opening makes it
    else:
        recorder.read(DatabaseFile(path))
    recorder.notes.setdefault(_WRITABLE, {})[path] = not read_only


def _statement_given(recorder: Recorder, call: Call) -> None:
    """The call has a connection, the SQL and maybe parameters."""
    connection, query = call.args[0], call.argument(1, "query", "sql")
    text = str(getattr(query, "query", query))
    found = mentions(text)
    lookups.provide(recorder, call.user, found.tables)
    if connection is None or connection is sys.modules["duckdb"].default_connection():
        _note_default(recorder, call, found)
    for cause in sql_causes(text):
        recorder.mark_volatile(cause)
    if found.is_obscure:
        recorder.mark_volatile("gives DuckDB a path that is only known as the query runs")
    given = list(_texts_in([call.args[2:], call.kwargs])) if found.takes_parameters else []
    for source in (*found.sources, *given):
        note_use(recorder, call, source, writes=False)
    for target in found.targets:
        note_use(recorder, call, target, writes=True)
    for database in found.databases:
        _note_duckdb_file(recorder, call, database, "read_only" in text.lower())
    files = recorder.notes.get(_WRITABLE, {})
    for path in [path for path, writable in files.items() if writable and found.writes]:
        _note_write(recorder, path)
    if files and connection is not None and (found.tables or found.sources):
        named = {name.rpartition(".")[2].lower() for name in (*found.tables, *found.sources)}
        if (key := (changing_views, id(connection), len(files))) not in recorder.notes:
            recorder.notes[key] = changing_views(connection)
        if views := recorder.notes[key] & named:
            recorder.mark_volatile(f"reads the view `{min(views)}`, which changes by itself")


def _module_statement_given(recorder: Recorder, call: Call) -> None:
    call.args = call.kwargs.get("connection"), *call.args
    _statement_given(recorder, call)


def _note_default(recorder: Recorder, call: Call, found: Mentions) -> None:
    """Every cell shares the default connection, and what it holds is in memory."""
    prefer_calling_thread(recorder)
    scopes = (call.user.f_locals, call.user.f_globals) if call.user else ()
    unknown = [name for name in found.tables if not any(name in scope for scope in scopes)]
    unknown += [name for name in found.sources if name.startswith(("main.", "memory.", "temp."))]
    unknown += found.functions - _built_in_words()
    if not found.is_query or any(not name.startswith("__") for name in unknown):
        recorder.mark_volatile("uses what DuckDB's default connection holds in memory")


@cache
def _built_in_words() -> frozenset[str]:
    """Any other name before a bracket is a macro or function that a cell has made."""
    listing = """
        select function_name from duckdb_functions() union select type_name from duckdb_types()
        union select keyword_name from duckdb_keywords()
        """
    with sys.modules["duckdb"].connect() as connection:
        words = frozenset(word.lower() for (word,) in connection.execute(listing).fetchall())
    return words - {"getvariable", "current_setting", "nextval", "currval"}


def _texts_in(value: object) -> Iterator[str]:
    if isinstance(value, str | os.PathLike):
        yield os.fspath(value)
    elif isinstance(value, list | tuple | Mapping):
        for part in value.values() if isinstance(value, Mapping) else value:
            yield from _texts_in(part)


def _unknown_duckdb(recorder: Recorder, call: Call) -> None:
    recorder.mark_volatile("uses a version of DuckDB whose reads cannot be followed")


def _install_duckdb(duckdb: Any) -> None:
    watch(duckdb, "connect", _duckdb_opened)
    watch(duckdb, "execute executemany", _module_statement_given, call_as_caller)
    watch(duckdb.DuckDBPyConnection, "execute executemany", _statement_given, call_as_caller)
    # All SQL of relations passes through here, also what `read_csv` and `write_parquet` make.
    seam = sys.modules.get("duckdb._seam")
    if all(hasattr(seam, name) for name in ("bind", "submit", "prepare_script_parsed")):
        watch(seam, "bind submit prepare_script_parsed", _statement_given)
    else:
        watch(duckdb, "connect sql query read_csv read_json read_parquet", _unknown_duckdb)


EVENTS: dict[str, Hook] = {
    "sqlite3.connect": _sqlite_opened,
    "sqlite3.connect/handle": _sqlite_made,
}

LIBRARIES: dict[str, Callable[[ModuleType], None]] = {"duckdb": _install_duckdb}


def install() -> None:
    watch(sqlite3.Connection, "cursor execute executemany executescript", _sqlite_used)
