"""What a run needs from each kind of database."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from typing import Any, NamedTuple

import pyarrow as pa

from canvasdag.kinds.protocol import RunContext
from canvasdag.kinds.sql.cells import column_of, table_of
from canvasdag.kinds.sql.remote.body import Body
from canvasdag.kinds.sql.text import Edit, quote_name

BATCH_ROWS = 20_000


class Request(NamedTuple):
    body: Body
    values: Mapping[str, object]

    @property
    def trimmed(self) -> list[Edit]:
        """Edits that drop what stands around the query, such as a closing semicolon."""
        code, tokens = self.body.code, self.body.tokens
        return [Edit(0, tokens[0].start, ""), Edit(tokens[-1].end, len(code), "")]


class Driver:
    """Runs queries on one open connection, and leaves it as it was."""

    dialect: str
    text_order: str | None = None
    """The collation that sorts text by its bytes, as Arrow does."""
    declares_types = False
    """Whether a column's type is known without its values."""

    def __init__(self, connection: Any, context: RunContext) -> None:
        self.connection, self.context = connection, context

    def fetch(self, request: Request) -> pa.Table:
        raise NotImplementedError

    def quote(self, name: str) -> str:
        return quote_name(name)

    def report(self, rows: int) -> None:
        self.context.progress(f"{rows:,} rows")

    def read_rows(self, cursor: Any, text: str, values: object) -> pa.Table:
        """Run a query on a DB-API cursor, and close the cursor."""
        with closing(cursor):
            cursor.execute(text, values)
            batches: list[list[pa.Array]] = []
            count = 0
            for rows in self._batches(cursor):
                batches.append([column_of(cells) for cells in zip(*rows, strict=True)])
                count += len(rows)
                self.report(count)
            names = [column[0] for column in cursor.description]
        return table_of(names, [[batch[n] for batch in batches] for n in range(len(names))])

    def _batches(self, cursor: Any) -> Iterator[Sequence[Sequence[object]]]:
        while True:
            with self.context.on_cancel(lambda: None):  # entering it ends a cancelled run
                rows = cursor.fetchmany(BATCH_ROWS)
            if not rows:
                return
            yield [tuple(row.values()) for row in rows] if isinstance(rows[0], Mapping) else rows
