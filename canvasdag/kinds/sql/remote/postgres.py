"""PostgreSQL through psycopg 3. Rows go from libpq to Arrow as text, never as Python values."""

import re
import selectors
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from canvasdag.errors import BodyError
from canvasdag.kinds.sql.parameters import placeholders
from canvasdag.kinds.sql.remote.driver import BATCH_ROWS, Driver, Request
from canvasdag.kinds.sql.statement import WHY_READ_ONLY
from canvasdag.kinds.sql.stopping import stoppable
from canvasdag.kinds.sql.text import Rewritten, point_at

if TYPE_CHECKING:
    from psycopg.pq.abc import PGresult

ARRAY_TESTS = {"in": "= any", "not in": "<> all"}
_IDLE, _IN_TRANSACTION, _FAILED = 0, 2, 3
_MOST_ITEMS = 1000
_CANCEL_SECONDS = 5
# They last only as long as the transaction or savepoint, and fix how values are spelled.
_SETTINGS = (
    "set transaction read only; set local datestyle to iso; set local extra_float_digits to 3;"
    " set local intervalstyle to postgres"
)
_READ_ONLY_VIOLATION, _UNTYPED_PARAMETER = "25006", "42P18"


@contextmanager
def read_only_transaction(connection: Any) -> Iterator[None]:
    """A transaction that cannot write, or a savepoint in the one that the user has open."""

    def run(statements: str) -> None:
        with closing(connection.cursor()) as cursor:
            cursor.execute(statements)

    status = connection.info.transaction_status
    if connection.closed:
        raise BodyError("The connection is closed or was lost. Connect again in a plain cell.")
    if status not in (_IDLE, _IN_TRANSACTION):
        raise BodyError(
            "The connection's transaction has failed. Call `.rollback()` on it."
            if status == _FAILED
            else "The connection is busy with another query."
        )
    nested, explicit = status == _IN_TRANSACTION, connection.autocommit
    try:
        run(("savepoint canvasdag; " if nested else "begin; " if explicit else "") + _SETTINGS)
        yield
    finally:
        if connection.closed:
            pass
        elif nested:
            run("rollback to savepoint canvasdag; release savepoint canvasdag")
        elif explicit:
            run("rollback")
        else:
            connection.rollback()


class Postgres(Driver):
    dialect = "postgresql"
    text_order = '"C"'
    declares_types = True

    def fetch(self, request: Request) -> pa.Table:
        import psycopg

        values: list[object] = []

        def bind(name: str, value: object) -> str:
            values.append(value)
            return f"${len(values)}"

        def bind_list(operator: str, name: str, items: list[object]) -> str | None:
            if 0 < len(items) <= _MOST_ITEMS:
                return None
            return f"{ARRAY_TESTS[operator]}({bind(name, items)})"

        body = request.body
        edits = placeholders(body.uses, request.values, bind, bind_list)
        sent = Rewritten(body.code, [*request.trimmed, *edits])
        as_text: set[int] = set()
        while True:
            try:
                with read_only_transaction(self.connection):
                    return self._stream(sent.text, values, as_text)
            except psycopg.Error as error:
                number = re.search(r"\$(\d+)", str(error.diag.message_primary))
                if (
                    error.sqlstate == _UNTYPED_PARAMETER
                    and number
                    and int(number[1]) not in as_text
                ):
                    as_text.add(int(number[1]))  # as in `$city is null`, where any type would do
                    continue
                message = self._explain(error, sent)
            raise BodyError(message)

    def _stream(self, text: str, values: list[object], as_text: set[int]) -> pa.Table:
        import psycopg

        from canvasdag.kinds.sql.remote.postgres_types import Columns, dumped

        connection, pgconn = self.connection, self.connection.pgconn
        columns, failure = Columns(connection), None
        with connection.lock, stoppable(self.context, self._cancel):
            try:
                pgconn.send_query_params(
                    text.encode(connection.info.encoding), *dumped(connection, values, as_text)
                )
                if psycopg.capabilities.has_stream_chunked():
                    pgconn.set_chunked_rows_mode(BATCH_ROWS)
                for result in self._results():
                    if result.status == psycopg.pq.ExecStatus.FATAL_ERROR:
                        encoding = connection.info.encoding
                        failure = failure or psycopg.errors.error_from_result(result, encoding)
                    else:
                        columns.add(result)
                        self.report(columns.rows)
            except BaseException:
                self._abandon()
                raise
        if failure:
            raise failure
        return columns.table()

    def _results(self) -> Iterator["PGresult"]:
        """Waits in Python, where Ctrl-C gets through."""
        pgconn = self.connection.pgconn
        with selectors.DefaultSelector() as selector:
            socket = pgconn.socket
            selector.register(socket, selectors.EVENT_READ | selectors.EVENT_WRITE)
            while pgconn.flush():
                selector.select(1)
                pgconn.consume_input()
            selector.modify(socket, selectors.EVENT_READ)
            while True:
                while pgconn.is_busy():
                    selector.select(1)
                    pgconn.consume_input()
                if (result := pgconn.get_result()) is None:
                    return
                yield result

    def _cancel(self) -> None:
        self.connection.cancel_safe(timeout=_CANCEL_SECONDS)

    def _abandon(self) -> None:
        """Stop the query on the server and drop what it has sent, to free the connection."""
        import psycopg

        if self.connection.closed:
            return
        try:
            self._cancel()
            for _ in self._results():
                pass
        except psycopg.Error:
            self.connection.pgconn.finish()

    def _explain(self, error: Any, sent: Rewritten) -> str:
        message: str = error.diag.message_primary or str(error).strip()
        if self.connection.closed:
            return f"The connection to the database was lost: {message}"
        message = message[0].upper() + message[1:]
        if error.sqlstate == _READ_ONLY_VIOLATION:
            message += f". {WHY_READ_ONLY}"
        for more in (error.diag.message_detail, error.diag.message_hint):
            message += f"\n{more}" if more else ""
        if error.diag.statement_position:
            message += point_at(sent.code, sent.origin(int(error.diag.statement_position) - 1))
        return message
