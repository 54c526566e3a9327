"""Parquet files that any tool can read, with a layout in the footer that makes them exact."""

import base64
import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from canvasdag.values.definitions import Namespace
from canvasdag.values.sqltable import SqlTable
from canvasdag.values.storing import pickles
from canvasdag.values.storing.layouts import Encoded, Layout, Wanted

_LAYOUT = b"canvasdag.layout"
_ROWS_IN_GROUP = 1 << 24  # a column in one group is read straight into its final array
_SAMPLE = 1_000
_LARGEST_FOOTER = 2**31 - 1


def write(encoded: Encoded, path: Path, namespace: Namespace) -> None:
    layout = base64.b64encode(pickles.dumps(encoded.layout, namespace))
    arrays = encoded.arrays
    fields = [
        pa.field(name, array.type, nullable=array.null_count > 0 or pa.types.is_null(array.type))
        for name, array in arrays.items()
    ]
    schema = pa.schema(fields, encoded.metadata)
    repetitive = [name for name, array in arrays.items() if _is_repetitive(array)]
    # Compression and statistics would double the time to write and to read.
    with pq.ParquetWriter(
        str(path),
        schema,
        compression="none",
        use_dictionary=repetitive,
        write_statistics=False,
        write_page_checksum=True,
    ) as writer:
        writer.write_table(pa.table(list(arrays.values()), schema=schema), _ROWS_IN_GROUP)
        writer.add_key_value_metadata({_LAYOUT: layout})


def _is_repetitive(array: Any) -> bool:
    if pa.types.is_dictionary(array.type):
        return True
    is_text = pa.types.is_large_string(array.type) or pa.types.is_string(array.type)
    if not is_text or len(array) < _SAMPLE:
        return False
    return bool(pc.count_distinct(array.slice(0, _SAMPLE)).as_py() < _SAMPLE // 2)


def read(path: Path, namespace: Namespace, wanted: Wanted) -> object:
    with _open(path) as file:
        layout = _layout(file, namespace)
        table = file.read(None if wanted is None else layout.fields(wanted))
    return layout.build(table, wanted)


def read_head(path: Path, rows: int) -> object:
    with _open(path, verify_pages=True) as file:
        layout = _layout(file, None)
        batch = next(file.iter_batches(max(rows, 1), use_threads=False), None)
        table = file.schema_arrow.empty_table() if batch is None else pa.table(batch)
    head = layout.build(table.slice(0, rows), None)
    if not isinstance(head, SqlTable):
        return head
    fields = zip(head.arrow.column_names, table.schema, strict=True)
    return head.excerpt([name for name, field in fields if field.nullable])


@contextmanager
def _open(path: Path, *, verify_pages: bool = False) -> Iterator[pq.ParquetFile]:
    with pa.OSFile(str(path)) as source:
        yield pq.ParquetFile(
            source,
            buffer_size=1 << 16,
            pre_buffer=False,
            thrift_string_size_limit=_LARGEST_FOOTER,
            page_checksum_verification=verify_pages,
        )


def _layout(file: pq.ParquetFile, namespace: Namespace) -> Layout:
    stream = io.BytesIO(base64.b64decode(file.metadata.metadata[_LAYOUT]))
    layout: Layout = pickles.load(stream, namespace)
    return layout
