"""Turns a DuckDB result into an Arrow table that loses no value and no type."""

import re
from collections.abc import Callable, Iterable, Mapping

import duckdb
import pyarrow as pa
from duckdb.sqltypes import DuckDBPyType

from canvasdag.errors import BodyError
from canvasdag.kinds.sql.text import Edit, Rewritten, quote_name, tokenize

_EXACT_TYPE = b"duckdb_type"
# Arrow would get these cut short, wrapped around or as DuckDB's private bytes.
_STORED_AS = {
    "uhugeint": "HUGEINT",
    "bignum": "VARCHAR",
    "bit": "VARCHAR",
    "time with time zone": "VARCHAR",
    "geometry": "VARCHAR",
    "variant": "JSON",
}
_HIDDEN_BY_ARROW = re.compile("HUGEINT|UUID|ENUM|JSON|TUPLE")


def exact_type(field: pa.Field) -> str | None:
    """The DuckDB type of a result's column, where its Arrow type does not tell."""
    exact: bytes | None = (field.metadata or {}).get(_EXACT_TYPE)
    return exact.decode() if exact else None


def casts_back(cursor: duckdb.DuckDBPyConnection, exact: str) -> str:
    """SQL to append to a stored column, which gives it its exact type again."""
    # Arrow holds a VARIANT's JSON as text, and text would become a variant that is a string.
    between = _stored_type(cursor.sqltype(exact)) if "VARIANT" in exact else None
    return f"::{between}::{exact}" if between else f"::{exact}"


def with_exact_type(field: pa.Field, type_: str) -> pa.Field:
    return field.with_metadata({_EXACT_TYPE: type_})


class Fetch:
    """One query on a DuckDB connection. After an error, `sent` is the text that caused it."""

    def __init__(self, code: str, edits: Iterable[Edit] = ()) -> None:
        self._edits = list(edits)
        self.sent = Rewritten(code, self._edits)

    def table(
        self,
        cursor: duckdb.DuckDBPyConnection,
        values: Mapping[str, object],
        report: Callable[[int], None] | None = None,
    ) -> pa.Table:
        """`report` is told the number of rows so far."""
        relation = cursor.sql(self.sent.text, params=values or None)
        names, types = unique_names(relation.columns), relation.types
        casts = [_stored_type(type_) for type_ in types]
        if any(casts):
            self._wrap(casts)
            relation = cursor.sql(self.sent.text, params=values or None)
        table = _in_batches(relation, report) if report else relation.to_arrow_table()
        fields = []
        for name, type_, cast, column in zip(names, types, casts, table.columns, strict=True):
            field = pa.field(name, column.type)
            if cast or _HIDDEN_BY_ARROW.search(str(type_)):
                field = with_exact_type(field, str(type_))
            if "HUGEINT" in str(type_):
                _check_digits(name, column)
            fields.append(field)
        return pa.Table.from_arrays(table.columns, schema=pa.schema(fields))

    def _wrap(self, casts: list[str | None]) -> None:
        columns = ", ".join(f"#{n}::{cast}" if cast else f"#{n}" for n, cast in enumerate(casts, 1))
        code = self.sent.code
        tokens = [token for token in tokenize(code) if token.key != ";"]
        before = Edit(0, tokens[0].start, f"select {columns} from (")
        self.sent = Rewritten(code, [before, *self._edits, Edit(tokens[-1].end, len(code), ")")])


def _in_batches(relation: duckdb.DuckDBPyRelation, report: Callable[[int], None]) -> pa.Table:
    batches, rows = [], 0
    with relation.to_arrow_reader() as reader:
        try:
            for batch in reader:
                batches.append(batch)
                rows += batch.num_rows
                report(rows)
        except (OSError, pa.ArrowException) as error:  # Arrow's stream passes on only the text
            raise duckdb.Error(str(error)) from None
        return pa.Table.from_batches(batches, reader.schema)


def _check_digits(name: str, column: pa.ChunkedArray) -> None:
    try:
        column.validate(full=True)
    except pa.ArrowInvalid:
        raise BodyError(
            f"`{name}` has a number of more than 38 digits, which cannot be stored exactly. "
            "Cast it to VARCHAR or DOUBLE."
        ) from None


def unique_names(names: Iterable[str]) -> list[str]:
    """Names as DuckDB tells them apart: the second `id` becomes `id_1`."""
    unique: dict[str, str] = {}
    repeats: dict[str, int] = {}
    for name in names:
        candidate = name
        while candidate.lower() in unique:
            repeats[name.lower()] = repeats.get(name.lower(), 0) + 1
            candidate = f"{name}_{repeats[name.lower()]}"
        unique[candidate.lower()] = candidate
    return list(unique.values())


def _stored_type(type_: DuckDBPyType) -> str | None:
    """The type to cast to before Arrow, or None when the type is safe as it is."""
    if type_.id not in ("list", "array", "map", "struct", "tuple"):
        return _STORED_AS.get(type_.id)
    children = [(name, child) for name, child in type_.children if isinstance(child, DuckDBPyType)]
    casts = [_stored_type(child) for _, child in children]
    if not any(casts):
        return None
    parts = [cast or str(child) for cast, (_, child) in zip(casts, children, strict=True)]
    if type_.id in ("list", "array"):
        return f"{parts[0]}[]"
    if type_.id == "struct":
        parts = [f"{quote_name(n)} {part}" for (n, _), part in zip(children, parts, strict=True)]
    return f"{type_.id}({', '.join(parts)})"
