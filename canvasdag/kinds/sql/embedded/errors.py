"""Puts DuckDB's errors in the user's terms."""

import re
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress

import duckdb

from canvasdag.errors import BodyError, suggestion
from canvasdag.kinds.sql.embedded.database import Cursor, error_fields
from canvasdag.kinds.sql.text import Rewritten, point_at

_MISSING_COLUMN = re.compile(r'(?:Referenced column|does not have a column named) "([^"]*)"')
_LISTED = 20


def located(
    error: duckdb.Error, cursor: Cursor, sent: Rewritten, values: Mapping[str, object]
) -> dict[str, str]:
    """An error's fields, with a "place" to show where DuckDB can tell one."""
    fields, shift = error_fields(error), 0
    if "exception_type" not in fields:
        # An error from binding a relation has no position. Planning the query gives it again.
        try:
            with suppress(duckdb.InterruptException):
                cursor.execute("explain " + sent.text, values).fetchall()
        except duckdb.Error as again:
            if type(again) is type(error):
                fields, shift = error_fields(again), len("explain ")
    if "position" in fields:
        offset = sent.origin_of_byte(max(0, int(fields["position"]) - shift))
        fields["place"] = point_at(sent.code, offset)
    return fields


def explained(fields: Mapping[str, str], columns: Callable[[], Iterable[str]]) -> BodyError:
    """`columns` gives those of the query's tables, of which DuckDB may have seen only some."""
    message = fields["exception_message"].strip()
    missing = _MISSING_COLUMN.search(message)
    if missing and (known := list(dict.fromkeys(columns()))):
        near = [name.strip('"') for name in re.findall(r'"[^"]+"', message[missing.end() :])]
        near = [name.rpartition(".")[2] for name in near]
        listed = ", ".join(known[:_LISTED]) + (", …" if len(known) > _LISTED else "")
        advice = suggestion(missing[1], [*known, *near]) or f" The tables have: {listed}."
        message = f"There is no column `{missing[1]}` here.{advice}"
    if fields.get("exception_type") == "Extension Autoloading" or "INSTALL " in message:
        message += '\nNodes download nothing: run `duckdb.sql("INSTALL ...")` in a plain cell.'
    return BodyError(message + fields.get("place", ""))
