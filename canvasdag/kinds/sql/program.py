"""The SQL kind of node."""

from functools import partial

from canvasdag.graph import Declaration
from canvasdag.kinds.protocol import Program, RunContext
from canvasdag.kinds.sql.embedded.query import Query
from canvasdag.kinds.sql.embedded.run import run_embedded
from canvasdag.kinds.sql.remote.body import normal_form, parameter_names
from canvasdag.kinds.sql.remote.run import run_remote
from canvasdag.values import SqlTable


class SqlProgram(Program):
    """One query. Its value is a SqlTable."""

    def __init__(self, declaration: Declaration) -> None:
        super().__init__(declaration)
        code = declaration.code
        if declaration.conn:
            self.names = tuple(dict.fromkeys([declaration.conn, *parameter_names(code)]))
            self.key = normal_form(code)
            self._fetch = partial(run_remote, declaration, declaration.conn)
        else:
            query = Query(code)
            self.names = tuple(dict.fromkeys(use.name for use in query.uses))
            self.key = query.syntax.key
            self.tables = tuple(dict.fromkeys(table.name for table in query.sources.tables))
            self.columns = query.table_columns()
            self._fetch = partial(run_embedded, query)

    def run(self, context: RunContext) -> dict[str, object]:
        table = SqlTable(self._fetch(context))
        context.show(table)
        return {self.declaration.name: table}
