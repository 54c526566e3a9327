"""Write a value to a file, and read back one that is identical."""

from collections.abc import Collection
from pathlib import Path

import pyarrow as pa

from canvasdag.values.definitions import Namespace
from canvasdag.values.digests import try_digest
from canvasdag.values.shapes import head_of, project


def write_value(value: object, path_stem: Path, namespace: Namespace = None) -> Path:
    """Write Parquet if that can hold the value exactly, else a pickle. Raises UnstorableError."""
    from canvasdag.values.storing import pickles

    path = Path(f"{path_stem}.parquet")
    try:
        if _write_parquet(value, path, namespace):
            return path
        path.unlink(missing_ok=True)
        path = Path(f"{path_stem}.pickle")
        with path.open("wb") as stream:
            pickles.dump(value, stream, namespace)
    except BaseException:
        path.unlink(missing_ok=True)
        raise
    return path


def _write_parquet(value: object, path: Path, namespace: Namespace) -> bool:
    from canvasdag.values.storing import layouts, parquet
    from canvasdag.values.storing.objects import UnfitError

    try:
        encoded = layouts.encode(value)
        if not encoded.arrays:
            return False
        parquet.write(encoded, path, namespace)
    except (UnfitError, pa.ArrowException, ValueError, TypeError, OverflowError):
        return False
    if encoded.dependable:
        return True
    try:
        again = parquet.read(path, namespace, None)
    except (pa.ArrowException, OSError, ValueError, TypeError):
        return False
    written = try_digest(value, namespace)
    return written is not None and written == try_digest(again, namespace)


def read_value(
    path: Path, namespace: Namespace = None, columns: Collection[str] | None = None
) -> object:
    """With `columns`, the value as `project` would give it."""
    from canvasdag.values.storing import parquet, pickles

    if path.suffix == ".parquet":
        return parquet.read(path, namespace, None if columns is None else set(columns))
    with path.open("rb") as stream:
        value = pickles.load(stream, namespace)
    return value if columns is None else project(value, columns)


def read_head(path: Path, rows: int, namespace: Namespace = None) -> object:
    """As `head_of` gives it. Of a Parquet file only the head is read, and its pages are checked."""
    from canvasdag.values.storing import parquet

    if path.suffix == ".parquet":
        return parquet.read_head(path, rows)
    return head_of(read_value(path, namespace), rows)
