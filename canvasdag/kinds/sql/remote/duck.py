"""A DuckDB database of the user's own."""

import os
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any

import duckdb
import pyarrow as pa

from canvasdag.errors import BodyError
from canvasdag.inputs.connections.probes import duckdb_session
from canvasdag.inputs.connections.views import changing_views
from canvasdag.kinds.sql.embedded.bindings import Bindings
from canvasdag.kinds.sql.embedded.calls import track_call, track_path
from canvasdag.kinds.sql.embedded.database import Cursor, SqlTimeZone, error_fields
from canvasdag.kinds.sql.embedded.query import Query
from canvasdag.kinds.sql.embedded.volatility import unknown_functions
from canvasdag.kinds.sql.remote.driver import Driver, Request
from canvasdag.kinds.sql.results import Fetch
from canvasdag.kinds.sql.stopping import stoppable


class Duck(Driver):
    dialect = "duckdb"
    text_order = "c"
    declares_types = True

    def fetch(self, request: Request) -> pa.Table:
        query = Query(request.body.code)
        self.context.recorder.read(SqlTimeZone(""))
        try:
            self._track(query, request)
            with self._read_only(query) as cursor, stoppable(self.context, cursor.interrupt):
                bindings = Bindings(query.uses, request.values)
                fetch = Fetch(query.code, bindings.edits)
                return fetch.table(cursor, bindings.values, self.report)
        except duckdb.Error as error:
            message = error_fields(error)["exception_message"]
        raise BodyError(message)

    def _track(self, query: Query, request: Request) -> None:
        recorder = self.context.recorder
        for cause in query.volatile:
            recorder.mark_volatile(cause)
        for function in unknown_functions(query.syntax):
            recorder.mark_volatile(f"calls {function}(), whose inputs cannot be seen")
        words = {token.name.lower() for token in query.syntax.tokens}
        for view in sorted(changing_views(self.connection) & words):
            recorder.mark_volatile(f"reads the view `{view}`, which changes by itself")
        for file in query.sources.files:
            if len(file.tokens) == 1 or os.path.exists(file.name):  # else it is `schema.table`
                track_path(recorder, file.name)
        for call in query.sources.calls:
            for inner in track_call(query, call, request.values, recorder):
                self._track(inner, request)

    @contextmanager
    def _read_only(self, query: Query) -> Iterator[Cursor]:
        state = duckdb_session(self.connection)
        if state is not None and not state["in_transaction"]:
            with _read_only_transaction(self.connection):
                yield self.connection
            return
        # DuckDB has no savepoints, so a failure would abort the user's transaction, and any query
        # would discard a result that they have not read. A second connection does neither.
        with closing(self.connection.cursor()) as cursor:
            _copy_session(state, cursor, query)
            with _read_only_transaction(cursor):
                yield cursor


@contextmanager
def _read_only_transaction(cursor: Cursor) -> Iterator[None]:
    cursor.execute("begin transaction read only")
    try:
        yield
    finally:
        cursor.execute("rollback")


def _copy_session(state: dict[str, Any] | None, cursor: Cursor, query: Query) -> None:
    if state is None:
        [(has_namesakes,)] = cursor.execute(
            "select count(*) > count(distinct lower(table_name)) from information_schema.tables"
        ).fetchall()
        if has_namesakes:
            raise BodyError(
                "The connection has an unread result or a failed transaction, so its schema "
                "cannot be told. Call `.abort()` or `.rollback()` on it."
            )
        return
    words = {token.name.lower() for token in query.syntax.tokens}
    for name in state["temporary"]:
        if name.lower() in words:
            raise BodyError(
                f"`{name}` is temporary, and a node cannot read it while a transaction is open. "
                "Commit or roll back first."
            )
    for setting in ("search_path", "TimeZone"):
        if state[setting]:
            cursor.execute(f"set session {setting} = ?", [state[setting]])
