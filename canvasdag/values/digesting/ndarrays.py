"""Digests of numpy data, whatever its order in memory."""

from collections.abc import Iterator
from functools import lru_cache

import numpy as np

from canvasdag.values.cells import immutable_survey, pieces_of
from canvasdag.values.digesting.hashing import (
    ATOMS,
    BYTES_PER_MICROSECOND,
    Hasher,
    hash_bytes,
    hash_plain,
)
from canvasdag.values.digesting.spelling import digest_spelled
from canvasdag.values.digesting.walk import Walk

_SLAB_BYTES = 1 << 19  # small enough to stay in the processor's cache between passes


def digest_ndarray(array: np.ndarray, walk: Walk) -> str:
    """Covers the type and the items in row order, but not the shape."""
    dtype = array.dtype
    if dtype.names is not None:  # the gaps between fields hold anything
        fields = [digest_ndarray(array[name], walk) for name in dtype.names]
        return hash_plain(str(dtype), fields)
    if dtype.kind == "T":
        return hash_plain(str(dtype), digest_ndarray(array.astype(object), walk))
    return digest_rows(array.reshape(1, -1), walk)[0]


def digest_rows(block: np.ndarray, walk: Walk) -> list[str]:
    """A digest for each row of a 2-D array, which is how pandas keeps columns of one type."""
    dtype = block.dtype
    if dtype.kind == "O":
        return [_digest_cells(row, walk) for row in block]
    if dtype.kind in "VT" and (dtype.names is not None or dtype.kind == "T"):
        return [digest_ndarray(row, walk) for row in block]
    walk.findings.weight += len(block) + block.nbytes // BYTES_PER_MICROSECOND
    seed = _seed(dtype.str)
    if block.nbytes <= _SLAB_BYTES:
        return [hash_bytes(row.data, seed) for row in _canonical(block)]
    rows_at_once = _SLAB_BYTES // block[0].nbytes
    if not rows_at_once:
        return [_digest_long(row, seed) for row in block]
    slabs = (_canonical(slab) for slab in _slices(block, rows_at_once))
    return [hash_bytes(row.data, seed) for slab in slabs for row in slab]


@lru_cache(maxsize=256)
def _seed(dtype: str) -> int:
    return int(hash_plain(dtype)[:16], 16)


def _slices(array: np.ndarray, step: int) -> Iterator[np.ndarray]:
    return (array[start : start + step] for start in range(0, len(array), step))


def _digest_long(row: np.ndarray, seed: int) -> str:
    hasher = Hasher(seed=seed)
    for piece in _slices(row, max(1, _SLAB_BYTES // row.itemsize)):
        hasher.update(_canonical(piece).data)
    return hasher.hexdigest()


def _canonical(array: np.ndarray) -> np.ndarray:
    """The items as contiguous bytes, with one bit pattern for every NaN."""
    array = np.ascontiguousarray(array)
    dtype = array.dtype
    if dtype.char in "gG" and np.finfo(dtype).nmant == 63:  # 80 bits, padded with anything
        width = np.finfo(dtype).dtype.itemsize
        return array.view(np.uint8) * np.resize(np.arange(width) < 10, array.view(np.uint8).shape)
    if dtype.kind == "f" and dtype.itemsize <= 8:
        missing = np.isnan(array)
        if count := np.count_nonzero(missing):
            nan = np.array(np.nan, dtype)
            bits = f"u{dtype.itemsize}"
            if np.count_nonzero(array.view(bits) == nan.view(bits)) != count:
                array = array.copy()
                array[missing] = nan
    return array.view(np.uint8)


def _digest_cells(cells: np.ndarray, walk: Walk) -> str:
    walk.findings.weight += 2 + len(cells) // 20
    found = immutable_survey(cells)
    if found and found.digest:
        return found.digest
    if found and found.kinds <= ATOMS:
        digest = hash_plain([hash_plain(items) for items in pieces_of(cells)])
    else:
        walk = walk.aside() if found else walk
        digest = digest_spelled(pieces_of(cells), walk) or walk.digest(cells.tolist())
    if found:
        found.digest = digest
    return digest
