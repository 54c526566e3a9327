"""--append-on: keeps the stored rows, and fetches only those from the greatest stored value on."""

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import types

from canvasdag.errors import BodyError, suggestion
from canvasdag.kinds.sql.remote.body import Body
from canvasdag.kinds.sql.remote.driver import Driver, Request
from canvasdag.values import SqlTable, digest

_DATABASE = b"database"
_MARK = "canvasdag_append_from"


def appended(driver: Driver, request: Request, written: str, identity: str) -> pa.Table:
    """All rows, in the order of the column, with its NULLs last."""
    # One URL can mean another database in another folder or environment.
    origin = {_DATABASE: digest(identity).encode()}
    previous = driver.context.previous()
    table = None
    if isinstance(previous, SqlTable) and previous.arrow.schema.metadata == origin:
        table = _extended(driver, request, previous.arrow, _column(driver, previous.arrow, written))
    if table is None:
        table = driver.fetch(request)
        table = _in_order(table, _column(driver, table, written))
    return table.replace_schema_metadata(origin)


def _column(driver: Driver, table: pa.Table, written: str) -> str:
    names: list[str] = table.column_names
    name = next((name for name in names if name.lower() == written.lower()), None)
    if name is None:
        advice = suggestion(written, names) or f" It has: {', '.join(names)}."
        raise BodyError(f"--append-on: the result has no column `{written}`.{advice}")
    field = table.schema.field(name)
    ordered = (types.is_integer, types.is_floating, types.is_decimal, types.is_null)
    is_time = types.is_date(field.type) or types.is_timestamp(field.type)
    is_text = types.is_string(field.type) and driver.text_order and not field.metadata
    if not (is_time or is_text or any(check(field.type) for check in ordered)):
        raise BodyError(
            f"--append-on needs a column that grows, such as an id or a time, and `{name}` "
            "holds values that have no such order."
        )
    return name


def _in_order(table: pa.Table, name: str) -> pa.Table:
    column = table[name]
    if types.is_null(column.type) or len(column) < 2:
        return table
    rises = pc.all(pc.less_equal(column[:-1], column[1:]), skip_nulls=False).as_py()
    return table if rises else table.sort_by(name)


def _extended(driver: Driver, request: Request, stored: pa.Table, name: str) -> pa.Table | None:
    """None when the stored rows cannot be built on."""
    column = stored[name]
    if column.null_count == len(column):
        return None
    greatest = pc.max(column)
    try:
        fresh = driver.fetch(_from_value_on(driver, request, name, greatest))
    except BodyError:
        return None  # the column may have changed; if not, the full query gives the same error
    fresh = _conformed(fresh, stored.schema, driver.declares_types)
    # Without the rows at the mark, the table was emptied or the database orders differently.
    if fresh is None or pc.min(fresh[name]) != greatest:
        return None
    kept = stored.slice(0, pc.sum(pc.less(column, greatest)).as_py())
    return pa.concat_tables([kept, _in_order(fresh, name)])


def _from_value_on(driver: Driver, request: Request, name: str, mark: pa.Scalar) -> Request:
    body, column = request.body, f"source.{driver.quote(name)}"
    collate = f" collate {driver.text_order}" if types.is_string(mark.type) else ""
    code = (
        f"select * from ({body.code[body.tokens[0].start : body.tokens[-1].end]}) source"
        f" where {column}{collate} >= ${_MARK} or {column} is null"
    )
    return Request(Body(code, driver.dialect), {**request.values, _MARK: mark.as_py()})


def _conformed(fresh: pa.Table, schema: pa.Schema, declares_types: bool) -> pa.Table | None:
    """The new rows under the stored types, or None when the columns have changed."""
    if fresh.column_names != schema.names:
        return None
    for new, old in zip(fresh.schema, schema, strict=True):
        if new.metadata != old.metadata or not _is_within(new.type, old.type, declares_types):
            return None
    try:
        return fresh.cast(schema)
    except pa.ArrowException:
        return None


def _is_within(new: pa.DataType, old: pa.DataType, declared: bool) -> bool:
    """Whether a few rows of a column of the old type can come out as the new one."""
    if new == old or types.is_null(new):
        return True
    if types.is_decimal(new) and types.is_decimal(old):
        return bool(
            new.scale <= old.scale and (not declared or new.precision == old.precision == 38)
        )
    return not declared and types.is_integer(new) and types.is_floating(old)
