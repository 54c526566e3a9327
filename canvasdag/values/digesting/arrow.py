"""Digests of Arrow data that ignore chunks, offsets and whatever lies under a null."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import types

from canvasdag.values.digesting.hashing import (
    BYTES_PER_MICROSECOND,
    Hasher,
    hash_bytes,
    hash_plain,
)
from canvasdag.values.findings import Findings, Fingerprint

_FEW = 64
_TEXT = {
    pa.string().id: np.int32,
    pa.binary().id: np.int32,
    pa.large_string().id: np.int64,
    pa.large_binary().id: np.int64,
}
_VIEWS = frozenset({pa.string_view().id, pa.binary_view().id})
_LISTS = (pa.ListType, pa.LargeListType, pa.FixedSizeListType)
_ROWS_AT_ONCE = 1 << 16


def digest_schema(fields: Iterable[pa.Field], metadata: object = None) -> str:
    return hash_bytes(pa.schema(fields, metadata).serialize())


def fingerprint_table(table: pa.Table, tag: str, findings: Findings) -> Fingerprint:
    names = table.column_names
    digests = [
        hash_plain(digest_schema([field]), digest_arrow(column, findings))
        for field, column in zip(table.schema, table.columns, strict=True)
    ]
    rows = hash_plain(tag, table.num_rows, table.schema.metadata or None)
    whole = hash_plain(rows, digests)
    if len(set(names)) < len(names):
        return Fingerprint(whole)
    return Fingerprint(whole, dict(zip(names, digests, strict=True)), rows)


def digest_arrow(array: Any, findings: Findings) -> str:
    """Covers the items of an Array or ChunkedArray, but not its type."""
    kind, length = array.type, len(array)
    findings.weight += 2 + length * 16 // BYTES_PER_MICROSECOND
    if length <= _FEW and kind.id in _TEXT:
        return hash_plain(array.to_pylist())
    chunked = array if isinstance(array, pa.ChunkedArray) else pa.chunked_array([array])
    chunks = [chunk for chunk in chunked.chunks if len(chunk)]
    if not chunks or types.is_null(kind):
        return hash_plain(length)
    if kind.id in _VIEWS:
        return digest_arrow(chunked.cast(pa.large_binary()), findings)
    if isinstance(kind, pa.BaseExtensionType):
        return digest_arrow(pa.chunked_array([chunk.storage for chunk in chunks]), findings)
    if types.is_dictionary(kind):
        if any(not chunk.dictionary.equals(chunks[0].dictionary) for chunk in chunks[1:]):
            chunks = pa.chunked_array(chunks).unify_dictionaries().chunks
        parts = [chunks[0].dictionary, pa.chunked_array([chunk.indices for chunk in chunks])]
        return hash_plain([digest_arrow(part, findings) for part in parts])
    if types.is_union(kind) or types.is_run_end_encoded(kind) or _is_list_view(kind):
        return hash_bytes(pa.record_batch({"": pa.concat_arrays(chunks)}).serialize())
    if types.is_nested(kind):
        return hash_plain([digest_arrow(part, findings) for part in _children(chunks)])
    return _digest_flat(chunks, nulls=chunked.null_count > 0)


def _is_list_view(kind: pa.DataType) -> bool:
    return isinstance(kind, pa.ListViewType | pa.LargeListViewType)


def _children(chunks: list[Any]) -> list[Any]:
    """Arrays that together say all that a nested one does."""
    kind = chunks[0].type
    if types.is_map(kind):
        as_list = pa.list_(kind.field(0))
        chunks = [chunk.view(as_list) for chunk in chunks]
    whole = pa.chunked_array(chunks)
    if isinstance(kind, _LISTS):
        return [pc.list_value_length(whole), pc.list_flatten(whole)]
    return [whole.is_valid(), *whole.flatten()]


def _bits(buffer: pa.Buffer, start: int, count: int) -> np.ndarray:
    packed = np.frombuffer(buffer, np.uint8)[start // 8 : (start + count + 7) // 8]
    return np.unpackbits(packed, bitorder="little")[start % 8 :][:count]


def _digest_flat(chunks: list[Any], nulls: bool) -> str:
    validity, ends, data = Hasher(), Hasher(), Hasher()
    text_bytes = 0
    for chunk in chunks:
        for start in range(0, len(chunk), _ROWS_AT_ONCE):
            piece = chunk.slice(start, _ROWS_AT_ONCE)
            valid = None
            if piece.null_count:
                valid = _bits(piece.buffers()[0], piece.offset, len(piece))
            if nulls:
                validity.update((np.ones(len(piece), np.uint8) if valid is None else valid).data)
            if piece.type.id in _TEXT:
                text_bytes += _add_text(piece, valid, text_bytes, ends, data)
            else:
                data.update(_fixed_width(piece, valid).data)
    return hash_plain(validity.digest(), ends.digest(), data.digest())


def _add_text(piece: Any, valid: np.ndarray | None, start: int, ends: Hasher, data: Hasher) -> int:
    """Hash the piece as if it began `start` bytes into one array, and give its own bytes."""
    width = _TEXT[piece.type.id]
    offsets = np.frombuffer(piece.buffers()[1], width, piece.offset + len(piece) + 1)
    offsets = offsets[piece.offset :]
    if valid is not None and np.any((offsets[1:] != offsets[:-1]) & (valid == 0)):
        return _add_text(piece.fill_null(pa.scalar("", piece.type)), None, start, ends, data)
    first, last = int(offsets[0]), int(offsets[-1])
    shift = np.int64(start - first).astype(width)  # past 2 GB it wraps, wherever chunks end
    ends.update((offsets[1:] + shift if shift else offsets[1:]).data)
    if last > first:
        data.update(memoryview(piece.buffers()[2])[first:last])
    return last - first


def _fixed_width(piece: Any, valid: np.ndarray | None) -> np.ndarray:
    buffer, start, count = piece.buffers()[1], piece.offset, len(piece)
    if types.is_boolean(piece.type):
        items = _bits(buffer, start, count)
    else:
        width = piece.type.bit_width // 8
        word = min(width & -width, 8) or 1
        items = np.frombuffer(buffer, f"u{word}", count * width // word, start * width)
    return items if valid is None else items.reshape(count, -1) * valid[:, None]
