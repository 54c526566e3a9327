"""Turns a DuckDB result into an Arrow table that loses no value and no type."""

from collections.abc import Iterable

import duckdb
import pyarrow as pa
from duckdb.sqltypes import DuckDBPyType

from canvasdag.kinds.sql.text import quote_name

_EXACT_TYPE = b"duckdb_type"
# Arrow would get these cut short, wrapped around or as DuckDB's private bytes.
_STORED_AS = {
    "hugeint": "DECIMAL(38,0)",
    "uhugeint": "DECIMAL(38,0)",
    "bignum": "VARCHAR",
    "bit": "VARCHAR",
    "time with time zone": "VARCHAR",
    "geometry": "VARCHAR",
    "variant": "JSON",
}
_RENAMED_BY_ARROW = ("UUID", "ENUM", "JSON", "TUPLE")


def exact_type(field: pa.Field) -> str | None:
    """The DuckDB type of a result's column, where its Arrow type does not tell."""
    exact: bytes | None = (field.metadata or {}).get(_EXACT_TYPE)
    return exact.decode() if exact else None


def storable(relation: duckdb.DuckDBPyRelation) -> tuple[duckdb.DuckDBPyRelation, list[str]]:
    """A relation that Arrow can hold, and each column's exact type where Arrow hides it."""
    types = relation.types
    stored = [_stored_type(type_) for type_ in types]
    exact = [
        str(type_) if cast or any(name in str(type_) for name in _RENAMED_BY_ARROW) else ""
        for type_, cast in zip(types, stored, strict=True)
    ]
    if any(stored):
        names = unique_names(relation.columns)
        relation = relation.project(
            ", ".join(
                f"#{number}{f'::{cast}' if cast else ''} as {quote_name(name)}"
                for number, (name, cast) in enumerate(zip(names, stored, strict=True), 1)
            )
        )
    return relation, exact


def labelled(table: pa.Table, exact: list[str]) -> pa.Table:
    """The table with unique names, and with the exact types from `storable` in its schema."""
    names = unique_names(table.column_names)
    fields = [
        field.with_name(name).with_metadata({_EXACT_TYPE: type_})
        if type_
        else field.with_name(name)
        for field, name, type_ in zip(table.schema, names, exact, strict=True)
    ]
    return pa.Table.from_arrays(table.columns, schema=pa.schema(fields))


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
