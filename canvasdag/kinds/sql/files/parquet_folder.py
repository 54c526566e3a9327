"""Keeps the rows that a query's WHERE picks from each Parquet file of a folder.

A stored part is Parquet too, so keeping one saves work only where it is much smaller than its
file. Otherwise DuckDB reads the folder itself.
"""

import glob
from collections.abc import Mapping, Sequence
from functools import partial

import duckdb
import pyarrow as pa

from canvasdag.kinds.protocol import RunContext
from canvasdag.kinds.sql.embedded.arguments import fragment
from canvasdag.kinds.sql.embedded.columns import default_alias
from canvasdag.kinds.sql.embedded.database import Cursor
from canvasdag.kinds.sql.embedded.query import Query
from canvasdag.kinds.sql.embedded.sources import Source
from canvasdag.kinds.sql.embedded.syntax import walk
from canvasdag.kinds.sql.files import parts
from canvasdag.kinds.sql.results import Fetch
from canvasdag.kinds.sql.text import Token, items, quote_name, quote_text
from canvasdag.values import SqlTable

_AFTER_WHERE = (
    *("group", "having", "window", "qualify", "order", "limit", "offset", "fetch", "using"),
    *("union", "except", "intersect"),
)
_LARGEST_SHARE = 1 / 2


def picked_rows(
    context: RunContext,
    cursor: Cursor,
    query: Query,
    source: Source,
    values: Mapping[str, object],
    paths: Sequence[str],
) -> SqlTable | None:
    """A table that gives the query the same result as the files, or None."""
    condition = _condition(query, source)
    if not condition or not parts.fit_in_memory(paths):
        return None
    text, bound = fragment(query, condition, values)
    read = query.columns.read_from([source])
    wanted = None if read is None else sorted(name.lower() for name in read)
    alias = quote_name(source.node["alias"] or default_alias(source.name))

    def pick(path: str) -> SqlTable | None:
        file = f"read_parquet({quote_text(glob.escape(path))}) as {alias}"
        try:
            names = cursor.sql(f"from {file}").columns
            kept = [quote_name(n) for n in names if wanted is None or n.lower() in wanted]
            sql = f"select {', '.join(kept or '*')} from {file} where {text}"
            table = Fetch(sql).table(cursor, bound)
        except (duckdb.ProgrammingError, duckdb.DataError, duckdb.InvalidInputException):
            return None  # it may work on all files together, and if not, that error is the one
        [(rows,)] = cursor.execute(f"select count(*) from {file}").fetchall()
        return SqlTable(table) if table.num_rows <= rows * _LARGEST_SHARE else None

    tables: list[pa.Table] = []
    for path in paths:
        part = parts.remember(
            context, path, (path, alias, wanted, text, bound), partial(pick, path)
        )
        if part is None or (tables and not part.arrow.schema.equals(tables[0].schema, True)):
            return None
        tables.append(part.arrow)
    return SqlTable(pa.concat_tables(tables))


def _condition(query: Query, source: Source) -> list[Token]:
    """The WHERE of a SELECT from only this source, if each row alone decides it."""
    selects = (node for node, _ in query.syntax.walk() if node.get("from_table") is source.node)
    select = next(selects, None)
    if select is None or not select["where_clause"] or query.volatile:
        return []
    if select["sample"] or source.node["sample"] or source.node["column_name_alias"]:
        return []
    if any(node.get("class") == "SUBQUERY" for node, _ in walk(select["where_clause"])):
        return []
    tokens, start = query.syntax.tokens, query.syntax.index_of(source.node)
    for index in range(start, len(tokens)):
        if tokens[index].key == "where" and tokens[index].depth == tokens[start].depth:
            return next(items(tokens, index + 1, _AFTER_WHERE))
    return []
