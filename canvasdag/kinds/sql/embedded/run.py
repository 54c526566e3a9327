"""One run of a query on the embedded database."""

import re
from collections.abc import Sequence
from functools import cache

import duckdb
import pyarrow as pa

from canvasdag.errors import BodyError, suggestion
from canvasdag.kinds.protocol import RunContext
from canvasdag.kinds.sql.embedded import frames, paths
from canvasdag.kinds.sql.embedded.bindings import Bindings
from canvasdag.kinds.sql.embedded.calls import FILE_READERS, PURE
from canvasdag.kinds.sql.embedded.database import Cursor, SqlTimeZone, error_fields, session
from canvasdag.kinds.sql.embedded.query import Query
from canvasdag.kinds.sql.embedded.sources import TABLE_READERS, Source, is_path
from canvasdag.kinds.sql.parameters import plain_value
from canvasdag.kinds.sql.results import labelled, storable
from canvasdag.kinds.sql.text import Edit, Rewritten, Token, point_at, quote_name


def run_embedded(query: Query, context: RunContext) -> pa.Table:
    context.recorder.read(SqlTimeZone(""))
    with session() as cursor, context.on_cancel(cursor.interrupt):
        return _Run(query, context, cursor).result()


class _Run:
    def __init__(self, query: Query, context: RunContext, cursor: Cursor) -> None:
        self.query, self.context, self.cursor = query, context, cursor
        self.values = {
            use.name: plain_value(use.name, context.borrow(use.name)) for use in query.uses
        }
        self.parents: dict[str, str] = {}
        """The node or variable behind each lowercase table name."""

    def result(self) -> pa.Table:
        query, sent = self.query, None
        try:
            edits = self._prepare(query)
            variables_on = self.cursor if query.syntax.pivots_on_data else None
            bindings = Bindings(query.uses, self.values, variables_on)
            sent = Rewritten(query.code, [*edits, *bindings.edits])
            relation, exact = storable(self.cursor.sql(sent.text, params=bindings.values or None))
            return labelled(relation.to_arrow_table(), exact)
        except duckdb.Error as error:
            raise BodyError(self._explain(error, sent)) from None

    def _prepare(self, query: Query) -> list[Edit]:
        """Note and register all that a query reads, and return the edits that it needs."""
        for cause in query.volatile:
            self.context.recorder.mark_volatile(cause)
        edits = []
        for table in query.sources.tables:
            self._register(table.name, required=query.syntax.tree is not None)
            if len(table.tokens) > 1:
                name = f"temp.main.{quote_name(table.name)}"
                edits.append(Edit(table.tokens[0].start, table.tokens[-1].end, name))
        for file in query.sources.files:
            paths.track(self.context.recorder, file.name)
        for call in query.sources.calls:
            self._track_call(query, call)
        return edits

    def _register(self, written: str, required: bool = True) -> None:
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

    def _track_call(self, query: Query, call: Source) -> None:
        recorder = self.context.recorder
        if call.name in PURE or not call.arguments and FILE_READERS.fullmatch(call.name):
            return
        if not (FILE_READERS.fullmatch(call.name) or call.name in ("query", *TABLE_READERS)):
            recorder.mark_volatile(f"calls {call.name}(), whose inputs cannot be seen")
            return
        texts = self._evaluate(query, call.arguments[0]) if call.arguments else []
        if texts is None:
            recorder.mark_volatile(f"gives {call.name}() a name that is only known as it runs")
        for text in texts or ():
            if call.name == "query":
                self._prepare(Query(text))
            elif call.name in TABLE_READERS and not is_path(text):
                if text.lower() not in call.ctes:
                    self._register(text)
            else:
                paths.track(recorder, text)
                if call.name == "read_duckdb":
                    paths.track(recorder, text + ".wal")
        if call.name in ("read_text", "read_blob"):
            read = query.columns.read_from([call])
            if read is None or "last_modified" in {name.lower() for name in read}:
                recorder.mark_volatile("reads when a file was last modified (name the columns)")

    def _evaluate(self, query: Query, argument: Sequence[Token]) -> list[str] | None:
        """The text or texts that an argument comes to, or None if it needs rows to tell."""
        if len(argument) == 1 and (argument[0].kind == "word" or argument[0].text[0] in "'\""):
            return [argument[0].name]
        start, end = argument[0].start, argument[-1].end
        bindings = Bindings([u for u in query.uses if start <= u.token.start < end], self.values)
        around = [Edit(0, start, "select "), Edit(end, len(query.code), "")]
        if any(token.key in ("select", "from") for token in argument):
            return None
        try:
            text = Rewritten(query.code, [*around, *bindings.edits]).text
            value = self.cursor.execute(text, bindings.values).fetchall()[0][0]
        except (duckdb.ProgrammingError, duckdb.DataError):
            return None
        values = value if isinstance(value, list) else [value]
        return values if all(isinstance(item, str) for item in values) else None

    def _explain(self, error: duckdb.Error, sent: Rewritten | None) -> str:
        fields = error_fields(error)
        message = fields["exception_message"].strip()
        missing = fields.get("name") if fields.get("error_subtype") == "COLUMN_NOT_FOUND" else None
        if match := re.match(r'.* does not have a column named "(.*)"', message):
            missing = match[1]
        if missing and self.parents:
            # DuckDB's own candidates would leave out the columns that it was not given.
            columns = [c for name in self.parents.values() for c in self.context.all_columns(name)]
            columns += filter(None, fields.get("candidates", "").split(","))
            columns = [column for column in dict.fromkeys(columns) if column != frames.FILLER]
            listed = ", ".join(columns[:20]) + (", …" if len(columns) > 20 else "")
            advice = suggestion(missing, columns) or f" The columns are: {listed}."
            message = f"There is no column `{missing}` here.{advice}"
        if fields.get("exception_type") == "Extension Autoloading":
            message += (
                '\ncanvasdag downloads nothing: run `duckdb.sql("INSTALL ...")` in a plain cell.'
            )
        if sent and "position" in fields and not self.query.syntax.pivots_on_data:
            message += point_at(sent.code, sent.origin_of_byte(int(fields["position"])))
        return message


@cache
def _catalog_views() -> frozenset[str]:
    with session() as cursor:
        views = "select view_name from duckdb_views() where schema_name <> 'information_schema'"
        return frozenset(name for (name,) in cursor.execute(views).fetchall())
