"""One run of a query on the embedded database."""

from collections.abc import Iterator
from contextlib import closing
from functools import cache

import duckdb
import pyarrow as pa

from canvasdag.errors import BodyError
from canvasdag.kinds.protocol import RunContext
from canvasdag.kinds.sql.embedded import frames
from canvasdag.kinds.sql.embedded.bindings import Bindings
from canvasdag.kinds.sql.embedded.calls import track_call, track_path
from canvasdag.kinds.sql.embedded.database import Cursor, SqlTimeZone, error_fields, session
from canvasdag.kinds.sql.embedded.errors import explained, located
from canvasdag.kinds.sql.embedded.query import Query
from canvasdag.kinds.sql.files.reader import FileReader
from canvasdag.kinds.sql.parameters import values_of
from canvasdag.kinds.sql.results import Fetch
from canvasdag.kinds.sql.stopping import stoppable
from canvasdag.kinds.sql.text import Edit, quote_name


def run_embedded(query: Query, context: RunContext) -> pa.Table:
    context.recorder.read(SqlTimeZone(""))
    with session() as cursor, stoppable(context, cursor.interrupt):
        run = _Run(query, context, cursor)
        with closing(run.files):
            return run.result()


class _Run:
    def __init__(self, query: Query, context: RunContext, cursor: Cursor) -> None:
        self.query, self.context, self.cursor = query, context, cursor
        self.values = values_of(query.uses, context)
        self.files = FileReader(context, cursor, self.values)
        self.parents: dict[str, str] = {}
        """The node or variable behind each lowercase table name."""

    def result(self) -> pa.Table:
        while True:
            fetch = None
            try:
                edits = self._prepare(self.query)
                variables_on = self.cursor if self.query.syntax.pivots_on_data else None
                uses = [u for u in self.query.uses if not any(e.covers(u.token) for e in edits)]
                bindings = Bindings(uses, self.values, variables_on)
                fetch = Fetch(self.query.code, [*edits, *bindings.edits])
                return fetch.table(self.cursor, bindings.values)
            except duckdb.Error as error:
                if not isinstance(error, duckdb.InterruptException) and self.files.mend(error):
                    continue
                if fetch is None:
                    raise explained(error_fields(error), self._columns) from None
                fields = located(error, self.cursor, fetch.sent, bindings.values)
                raise explained(fields, self._columns) from None

    def _prepare(self, query: Query) -> list[Edit]:
        """Note and register all that a query reads, and return the edits that it needs."""
        recorder = self.context.recorder
        for cause in query.volatile:
            recorder.mark_volatile(cause)
        edits = []
        for table in query.sources.tables:
            self._register(table.name, required=query.syntax.tree is not None)
            if len(table.tokens) > 1:
                name = f"temp.main.{quote_name(table.name)}"
                edits.append(Edit(table.tokens[0].start, table.tokens[-1].end, name))
        for file in query.sources.files:
            track_path(recorder, file.name)
            edits += self.files.open_bare(query, file)
        for call in query.sources.calls:
            for inner in track_call(query, call, self.values, recorder):
                self._prepare(inner)
            edits += self.files.open_call(query, call)
        return edits

    def _register(self, written: str, required: bool) -> None:
        name = self.context.find_table(written)
        if name is None and (not required or written.lower() in _catalog_views()):
            self.context.recorder.mark_volatile("reads DuckDB's catalog")
            return
        name = name or written  # borrowing it then fails, and the node waits for the name
        known = self.parents.get(written.lower())
        if known not in (None, name):
            raise BodyError(
                f"SQL ignores case, so one query cannot read both `{known}` and `{name}`. "
                "Rename one of them."
            )
        if known is None:
            value = self.context.borrow(name)
            if required or frames.is_table(value):
                frames.register(self.cursor, written, value)
                self.parents[written.lower()] = name

    def _columns(self) -> Iterator[str]:
        for name in self.parents.values():
            yield from self.context.all_columns(name)
        yield from self.files.column_names


@cache
def _catalog_views() -> frozenset[str]:
    with session() as cursor:
        views = "select view_name from duckdb_views() where schema_name <> 'information_schema'"
        return frozenset(name for (name,) in cursor.execute(views).fetchall())
