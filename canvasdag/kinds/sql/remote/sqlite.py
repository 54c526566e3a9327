"""SQLite, through the standard library."""

import datetime
import re
import sqlite3
import uuid
from collections.abc import Iterator
from contextlib import closing, contextmanager
from decimal import Decimal
from itertools import pairwise

import pyarrow as pa

from canvasdag.errors import BodyError
from canvasdag.inputs.connections.views import changing_views
from canvasdag.inputs.hazards import sql_causes
from canvasdag.kinds.sql.parameters import placeholders
from canvasdag.kinds.sql.remote.driver import Driver, Request
from canvasdag.kinds.sql.statement import WHY_READ_ONLY
from canvasdag.kinds.sql.stopping import stoppable
from canvasdag.kinds.sql.text import Rewritten, Token, point_at

_STEPS_BETWEEN_CHECKS = 1_000_000
_NAMED_IN_ERROR = re.compile(r'near "(.+)": syntax|no such (?:column|table|function): "?([^\s"]+)')
_DATE_WORDS = ("now", "localtime", "utc", "subsec", "subsecond")
_FROM_EXTENSIONS = {"match", "snippet", "offsets", "matchinfo", "highlight", "bm25", "optimize"}


class Sqlite(Driver):
    dialect = "sqlite"
    text_order = "binary"

    def fetch(self, request: Request) -> pa.Table:
        body, values = request.body, []

        def bind(name: str, value: object) -> str:
            values.append(_stored_form(name, value))
            return "?"

        edits = placeholders(body.uses, request.values, bind, lambda *_: None)
        text = Rewritten(body.code, [*request.trimmed, *edits]).text
        try:
            self._note_changing_parts(request)
            with self._read_only(), self._interruptible():
                return self.read_rows(self._cursor(), text, values)
        except (sqlite3.Error, OverflowError) as error:
            message = str(error)
        if "readonly" in message:
            message += f". {WHY_READ_ONLY}"
        if named := _NAMED_IN_ERROR.match(message):
            word = (named[1] or named[2].partition(".")[0]).lower()
            places = [token.start for token in body.tokens if token.name.lower() == word]
            message += point_at(body.code, places[0]) if len(places) == 1 else ""
        raise BodyError(message[0].upper() + message[1:])

    def _cursor(self) -> sqlite3.Cursor:
        cursor: sqlite3.Cursor = self.connection.cursor()
        cursor.row_factory = None
        return cursor

    def _pragma(self, text: str) -> list[tuple[object, ...]]:
        with closing(self._cursor()) as cursor:
            return cursor.execute(f"pragma {text}").fetchall()

    @contextmanager
    def _read_only(self) -> Iterator[None]:
        [(before,)] = self._pragma("query_only")
        self._pragma("query_only = 1")
        try:
            yield
        finally:
            self._pragma(f"query_only = {before}")

    @contextmanager
    def _interruptible(self) -> Iterator[None]:
        # interrupt() would also break the user's own open cursors. Running a little Python now
        # and then lets Ctrl-C through as well.
        cancelled: list[bool] = []
        self.connection.set_progress_handler(lambda: bool(cancelled), _STEPS_BETWEEN_CHECKS)
        try:
            with stoppable(self.context, lambda: cancelled.append(True)):
                yield
        except sqlite3.OperationalError as error:
            if str(error) == "interrupted" and not cancelled:
                raise KeyboardInterrupt from None  # sqlite3 swallowed it in the handler
            raise
        finally:
            self.connection.set_progress_handler(None, 0)

    def _note_changing_parts(self, request: Request) -> None:
        recorder, tokens = self.context.recorder, request.body.tokens
        for cause in sql_causes(" ".join(token.text for token in tokens)):
            recorder.mark_volatile(cause)
        texts = [*(t.name for t in tokens if t.kind == "string"), *request.values.values()]
        if any(isinstance(text, str) and text.lower() in _DATE_WORDS for text in texts):
            recorder.mark_volatile("reads the clock or the time zone")
        words = {token.name.lower() for token in tokens}
        for view in sorted(changing_views(self.connection) & words):
            recorder.mark_volatile(f"reads the view `{view}`, which changes by itself")
        added = {
            str(name).lower()
            for name, built_in, *_ in self._pragma("function_list")
            if not built_in
        }
        for function in sorted(added & _called(tokens) - _FROM_EXTENSIONS):
            recorder.mark_volatile(f"calls {function}(), whose result can change")


def _called(tokens: list[Token]) -> set[str]:
    return {name.name.lower() for name, after in pairwise(tokens) if after.text == "("}


def _stored_form(name: str, value: object) -> object:
    """SQLite keeps dates as ISO text, and has no decimals."""
    if isinstance(value, list | dict | datetime.timedelta):
        raise BodyError(
            f"SQLite cannot take `${name}`, a {type(value).__name__}, there. "
            "A list goes after IN, as in `id in $ids`."
        )
    if isinstance(value, datetime.date | datetime.time | uuid.UUID):
        return str(value)
    return float(value) if isinstance(value, Decimal) else value
