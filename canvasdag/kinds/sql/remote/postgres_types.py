"""PostgreSQL's values as Arrow columns, and Python's as its parameters."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import psycopg
import pyarrow as pa
import pyarrow.compute as pc
from psycopg.adapt import PyFormat, Transformer
from psycopg.pq import Format
from psycopg.pq.abc import PGresult

from canvasdag.errors import BodyError
from canvasdag.kinds.sql.cells import column_of, joined
from canvasdag.kinds.sql.embedded.database import session
from canvasdag.kinds.sql.results import unique_names, with_exact_type

_TYPES = psycopg.postgres.types
_PARSED_BY_ARROW = {
    "int2": pa.int16(),
    "int4": pa.int32(),
    "int8": pa.int64(),
    "oid": pa.int64(),
    "float4": pa.float32(),
    "float8": pa.float64(),
    "date": pa.date32(),
    "timestamp": pa.timestamp("us"),
    "timestamptz": pa.timestamp("us", "UTC"),
}
_PARSED_BY_PSYCOPG = {"time": pa.time64("us"), "bytea": pa.binary()}
_ARRAYS = {**_PARSED_BY_ARROW, "bool": pa.bool_(), "text": pa.string(), "varchar": pa.string()}
_DUCKDB_TYPES = {"uuid": "UUID", "json": "JSON", "jsonb": "JSON"}
_MOST_DIGITS = 38


def dumped(
    connection: Any, values: Sequence[object], as_text: set[int]
) -> tuple[Sequence[Any], list[int]]:
    """Each value's text and type. Text has no type, so the server reads it like a literal."""
    transformer = Transformer(connection)
    texts = transformer.dump_sequence(values, [PyFormat.TEXT] * len(values))
    types = list(transformer.types or ())
    for index, oid in enumerate(types):
        if index + 1 in as_text:
            types[index] = _TYPES["text"].oid
        elif oid == _TYPES["int2"].oid:
            types[index] = _TYPES["int4"].oid  # like a literal, so that `$a * $b` has room
    return texts, types


class _Column(NamedTuple):
    name: str
    oid: int
    modifier: int
    batches: list[pa.Array]

    @property
    def type_name(self) -> str:
        info = _TYPES.get(self.oid)
        return "" if info is None else info.name + "[]" * (info.array_oid == self.oid)


class Columns:
    """Collects a result that arrives in pieces."""

    def __init__(self, connection: Any) -> None:
        self._connection, self._encoding = connection, connection.info.encoding
        self._columns: list[_Column] = []
        self.rows = 0

    def add(self, result: PGresult) -> None:
        self._columns = self._columns or [
            _Column(
                (result.fname(n) or b"").decode(self._encoding), result.ftype(n), result.fmod(n), []
            )
            for n in range(result.nfields)
        ]
        get, rows = result.get_value, range(result.ntuples)
        for number, column in enumerate(self._columns):
            cells = [get(row, number) for row in rows]
            column.batches.append(self._parse(column, cells))
        self.rows += result.ntuples

    def table(self) -> pa.Table:
        fields, arrays = [], []
        names = unique_names(column.name for column in self._columns)
        for name, column in zip(names, self._columns, strict=True):
            array = joined(column.batches)
            if column.type_name == "numeric":
                array = _decimals(array, column)
            field, exact = pa.field(name, array.type), _DUCKDB_TYPES.get(column.type_name)
            fields.append(with_exact_type(field, exact) if exact else field)
            arrays.append(array)
        return pa.Table.from_arrays(arrays, schema=pa.schema(fields))

    def _parse(self, column: _Column, cells: list[bytes | None]) -> pa.Array:
        name = column.type_name
        if name in _PARSED_BY_PSYCOPG:
            return pa.array(self._load(column, cells), _PARSED_BY_PSYCOPG[name])
        if name.endswith("[]"):
            lists = self._load(column, cells)
            if name[:-2] in _ARRAYS:
                with suppress(pa.ArrowException):  # it may have more dimensions
                    return pa.array(lists, pa.list_(_ARRAYS[name[:-2]]))
            return column_of(lists)
        text = self._text(cells)
        if name == "bool":
            return pc.equal(text, "t")
        if name == "interval":
            return _intervals(text)
        if name not in _PARSED_BY_ARROW:
            return text
        try:
            return text.cast(_PARSED_BY_ARROW[name])
        except pa.ArrowInvalid:  # such as a zone whose offset has seconds
            return pa.array(self._load(column, cells), _PARSED_BY_ARROW[name])

    def _text(self, cells: list[bytes | None]) -> pa.Array:
        if self._encoding in ("utf-8", "ascii"):
            return pa.array(cells, pa.binary()).cast(pa.string())
        return pa.array([c if c is None else c.decode(self._encoding) for c in cells], pa.string())

    def _load(self, column: _Column, cells: list[bytes | None]) -> list[object]:
        load = Transformer(self._connection).get_loader(column.oid, Format.TEXT).load
        try:
            return [None if cell is None else load(cell) for cell in cells]
        except psycopg.DataError as error:
            raise BodyError(
                f"Column `{column.name}` has a value that pandas cannot hold: {error}. Replace it "
                "in the query, as with `nullif(x, 'infinity')`, or cast the column to text."
            ) from None


def _intervals(text: pa.Array) -> pa.Array:
    """DuckDB reads PostgreSQL's spelling and keeps months apart from days, as Python does not."""
    with session() as cursor:
        cursor.register("intervals", pa.table({"text": pc.replace_substring(text, "+", "")}))
        parsed = cursor.sql("select text::INTERVAL from intervals").to_arrow_table()
    return parsed.column(0).combine_chunks()


def _decimals(text: pa.ChunkedArray, column: _Column) -> pa.ChunkedArray:
    """Exact where 38 digits are enough. A column with no declared scale gets its values' own."""
    precision, scale = divmod(column.modifier - 4, 1 << 16)
    if column.modifier < 0 or not scale <= precision <= _MOST_DIGITS:
        point = pc.find_substring(text, ".")
        digits = pc.subtract(pc.binary_length(text), pc.add(point, 1))
        precision = _MOST_DIGITS
        scale = pc.max(pc.if_else(pc.less(point, 0), 0, digits)).as_py() or 0
    with suppress(pa.ArrowInvalid):
        if scale <= precision:
            return text.cast(pa.decimal256(76, scale)).cast(pa.decimal128(precision, scale))
    if not scale and pc.any(pc.match_substring_regex(text, r"\d{39}")).as_py():
        raise BodyError(
            f"`{column.name}` has a number of more than 38 digits, which cannot be stored "
            "exactly. Cast it to text or to double precision."
        )
    return text.cast(pa.float64())  # NaN, infinity, or a fraction of very many digits
