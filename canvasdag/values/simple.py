"""Values by way of pickle and plain Parquet."""

import copy
import pickle
import sys
from collections.abc import Collection, Iterable, Iterator, Sized
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import cloudpickle
import pandas as pd
import pyarrow as pa
import xxhash

from canvasdag.values.findings import (
    Findings,
    Fingerprint,
    UndigestableError,
    UnstorableError,
    noun_for,
)

Namespace = dict[str, object] | None


class SqlTable:
    def __init__(self, arrow: pa.Table) -> None:
        self.arrow = arrow
        self._frame: pd.DataFrame | None = None

    def to_pandas(self) -> pd.DataFrame:
        if self._frame is None:
            self._frame = self.arrow.to_pandas(date_as_object=False)
        return self._frame


def _plain(v: Any, found: Findings) -> object:
    if v is None or isinstance(v, str | bytes | int | float):
        return v
    if isinstance(v, tuple):
        return tuple(_plain(i, found) for i in v)
    if isinstance(v, CodeType):
        return v.co_code, v.co_names, _plain(v.co_consts, found)
    found.mutable = True
    if isinstance(v, ModuleType):
        found.modules.add(v.__name__)
        return "module", v.__name__
    if isinstance(v, FunctionType) and v.__module__ not in set(sys.modules) - {"__main__"}:
        found.functions.append(v)
        cells = tuple(c.cell_contents for c in v.__closure__ or ())
        return _plain((v.__code__, v.__defaults__, cells), found)
    if isinstance(v, SqlTable):
        return str(v.arrow.schema), v.arrow.to_pydict()
    if isinstance(v, pd.DataFrame | pd.Series):
        return str(v.dtypes), v.to_csv()
    try:
        return cloudpickle.dumps(v)
    except Exception:
        if found.opaque and (text := found.opaque(v)) is not None:
            return text
        raise UndigestableError(noun_for(v)) from None


def digest(value: object, findings: Findings | None = None) -> str:
    return xxhash.xxh3_128_hexdigest(repr(_plain(value, findings or Findings())).encode())


def fingerprint(
    value: object,
    findings: Findings | None = None,
    known: Iterable[tuple[object, Fingerprint]] = (),
) -> Fingerprint:
    whole, frame = digest(value, findings), present(value)
    if type(frame) is pd.DataFrame and frame.columns.is_unique and frame.columns.dtype == "str":
        columns = {c: digest(frame[c].reset_index(drop=True)) for c in frame.columns}
        return Fingerprint(whole, columns, digest(frame[[]]))
    return Fingerprint(whole)


def present(value: object) -> object:
    return value.to_pandas() if isinstance(value, SqlTable) else value


def project(value: Any, columns: Collection[str]) -> object:
    if isinstance(value, SqlTable):
        return SqlTable(value.arrow.select([c for c in value.arrow.column_names if c in columns]))
    return value[[c for c in value.columns if c in columns]]


def describe(value: object) -> tuple[str, int | None]:
    table = value.arrow if isinstance(value, SqlTable) else value
    if isinstance(table, pd.DataFrame | pa.Table):
        return f"{table.shape[0]:,} rows × {table.shape[1]:,} columns", table.shape[0]
    return type(value).__name__ + (f" of {len(value)}" if isinstance(value, Sized) else ""), None


def size_of(value: object) -> int:
    return sys.getsizeof(value)


def is_one_shot(value: object) -> bool:
    return isinstance(value, Iterator)


def isolate(value: object, namespace: Namespace = None, deep: bool = False) -> object:
    try:
        return copy.deepcopy(value)
    except Exception:
        return value


def shares_memory(value: object) -> bool:
    return False


def intact(value: object, fingerprint: Fingerprint, columns: Collection[str] | None = None) -> bool:
    return digest(value) == fingerprint.digest


def write_value(value: object, path_stem: Path, namespace: Namespace = None) -> Path:
    import pyarrow.parquet as pq

    path = Path(f"{path_stem}.parquet")
    if isinstance(value, SqlTable):
        pq.write_table(value.arrow, path)
    elif type(value) is pd.DataFrame and value.columns.dtype == "str":
        value.to_parquet(path)
    else:
        path = Path(f"{path_stem}.pickle")
        try:
            path.write_bytes(cloudpickle.dumps(value))
        except Exception:
            raise UnstorableError(noun_for(value)) from None
    return path


def read_value(
    path: Path, namespace: Namespace = None, columns: Collection[str] | None = None
) -> object:
    import pyarrow.parquet as pq

    if path.suffix == ".pickle":
        value = pickle.loads(path.read_bytes())
    else:
        table = pq.read_table(path)
        value = table.to_pandas() if table.schema.pandas_metadata else SqlTable(table)
    return value if columns is None else project(value, columns)


def read_head(path: Path, rows: int) -> object:
    frame: Any = present(read_value(path))
    return frame.head(rows)
