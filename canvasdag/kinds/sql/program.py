"""The SQL kind of node."""

from canvasdag.graph import Declaration
from canvasdag.kinds.protocol import Program, RunContext
from canvasdag.kinds.sql.embedded.query import Query
from canvasdag.kinds.sql.embedded.run import run_embedded
from canvasdag.values import SqlTable


class SqlProgram(Program):
    """One query. Its value is a SqlTable."""

    def __init__(self, declaration: Declaration) -> None:
        super().__init__(declaration)
        self._query = query = Query(declaration.code)
        self.key = query.syntax.key
        self.names = tuple(dict.fromkeys(use.name for use in query.uses))
        self.tables = tuple(dict.fromkeys(table.name for table in query.sources.tables))
        self.columns = query.table_columns()

    def run(self, context: RunContext) -> dict[str, object]:
        table = SqlTable(run_embedded(self._query, context))
        context.show(table)
        return {self.declaration.name: table}
