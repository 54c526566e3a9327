"""Tables of each library as Parquet columns, and the layout that puts them together again."""

import importlib
import json
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from typing import Any, Protocol

import pandas as pd
import pyarrow as pa

from canvasdag.values import internals
from canvasdag.values.shapes import is_polars
from canvasdag.values.sqltable import SqlTable
from canvasdag.values.storing import columns
from canvasdag.values.storing.columns import Codec
from canvasdag.values.storing.objects import UnfitError

Wanted = Collection[str] | None


class Layout(Protocol):
    def fields(self, wanted: Wanted) -> list[str]:
        """The Parquet columns that `build` needs."""

    def build(self, table: pa.Table, wanted: Wanted) -> object:
        """The value, or its first rows if the table has only those."""


@dataclass
class Encoded:
    arrays: dict[str, Any]
    layout: Layout
    dependable: bool
    """False if the file must be read back to prove that it is exact."""
    metadata: dict[Any, Any] = field(default_factory=dict)


def encode(value: Any) -> Encoded:
    """Raises UnfitError, or whatever Arrow raises for data that it cannot hold."""
    if type(value) in (pd.DataFrame, pd.Series) and not internals.added_attributes(value):
        return _encode_pandas(value)
    if isinstance(value, SqlTable):
        return _encode_arrow(value.arrow, "sql")
    if type(value) is pa.Table:
        return _encode_arrow(value, "arrow")
    if is_polars(value, "DataFrame", "Series"):
        series = is_polars(value, "Series")
        frame = value.to_frame() if series else value
        if any(dtype.is_object() for dtype in frame.dtypes):
            raise UnfitError
        return _encode_arrow(frame.to_arrow(), "polars series" if series else "polars")
    raise UnfitError


def _field_names(labels: Iterable[object]) -> list[str]:
    """Distinct names for other tools. Labels that are text keep theirs where they can."""
    labels = list(labels)
    own = {label for label in labels if isinstance(label, str)}
    names: dict[str, None] = {}
    counts: dict[str, int] = {}
    for label in labels:
        parts = label if isinstance(label, tuple) else (label,)
        name = stem = "_".join(str(part) for part in parts if str(part)) if label != "" else ""
        while name in names or (name in own and name is not label and name != label):
            counts[stem] = counts.get(stem, 1) + 1
            name = f"{stem}_{counts[stem]}"
        names[name] = None
    return list(names)


@dataclass
class _ArrowLayout:
    flavour: str
    schema: pa.Buffer
    names: list[str]
    dictionaries: list[Any]

    def fields(self, wanted: Wanted) -> list[str]:
        return [name for name in self.names if wanted is None or name in wanted]

    def build(self, table: pa.Table, wanted: Wanted) -> object:
        schema = pa.ipc.read_schema(self.schema)
        kept = [n for n, name in enumerate(self.names) if wanted is None or name in wanted]
        arrays = [
            columns.from_storable(table[self.names[n]], schema[n].type, self.dictionaries[n])
            for n in kept
        ]
        schema = pa.schema([schema[n] for n in kept], schema.metadata)
        if arrays:
            table = pa.Table.from_arrays(arrays, schema=schema)
        else:  # only a selection keeps a number of rows with no columns
            table = pa.table({"": pa.nulls(table.num_rows)}, metadata=schema.metadata).select([])
        if self.flavour.startswith("polars"):
            frame = importlib.import_module("polars").DataFrame(table)
            return frame if self.flavour == "polars" else frame.to_series()
        return SqlTable(table) if self.flavour == "sql" else table


def _encode_arrow(table: pa.Table, flavour: str) -> Encoded:
    names = _field_names(table.column_names)
    dictionaries = [columns.arrow_detail(column) for column in table.columns]
    layout = _ArrowLayout(flavour, table.schema.serialize(), names, dictionaries)
    arrays = dict(zip(names, map(columns.to_storable, table.columns), strict=True))
    dependable = all(map(columns.is_dependable, table.schema.types))
    if flavour.startswith("polars"):
        dependable = dependable and "" not in names and not any(f.metadata for f in table.schema)
    return Encoded(arrays, layout, dependable, dict(table.schema.metadata or {}))


@dataclass
class _IndexLayout:
    template: pd.Index
    """An index of no rows with the same type, names and levels; or all of it, with no `names`."""
    codec: Codec | None = None
    names: list[str] = field(default_factory=list)

    def build(self, table: pa.Table) -> Any:
        template: Any = self.template
        if isinstance(self.template, pd.MultiIndex):
            levels = zip(self.names, template.levels, strict=True)
            codes: Any = [columns.decode_codes(table[name], level) for name, level in levels]
            return pd.MultiIndex(
                template.levels, codes, names=template.names, verify_integrity=False
            )
        if self.codec is None:
            return self.template if len(template) == len(table) else self.template[: len(table)]
        values = columns.decode(table[self.names[0]], self.codec)
        if isinstance(self.template, pd.DatetimeIndex | pd.TimedeltaIndex):
            return type(template)(values, freq=template.freq, name=template.name, copy=False)
        return pd.Index(values, dtype=values.dtype, name=template.name, copy=False)


def _encode_index(index: Any) -> tuple[list[Any], _IndexLayout]:
    if isinstance(index, pd.RangeIndex):
        shown = index.name is not None or index.start != 0 or index.step != 1
        return [pa.array(index.to_numpy())] if shown else [], _IndexLayout(index)
    if isinstance(index, pd.MultiIndex):
        parts = zip(index.codes, index.levels, strict=True)
        arrays = [columns.encode_codes(codes, level) for codes, level in parts]
        plain = [a.dictionary_decode() if pa.types.is_dictionary(a.type) else a for a in arrays]
        return plain, _IndexLayout(index[:0])
    try:
        array, codec = columns.encode(internals.values_of(index))
    except UnfitError:  # such as years and "All"
        return [pa.array([str(label) for label in index], pa.string())], _IndexLayout(index)
    return [array], _IndexLayout(index[:0], codec)


@dataclass
class _PandasLayout:
    heading: Any
    """The column axis, or the name of a Series in a list."""
    names: list[str]
    codecs: list[Codec]
    index: _IndexLayout
    attrs: dict[Any, Any]
    allows_duplicate_labels: bool

    def _kept(self, wanted: Wanted) -> list[int]:
        if wanted is None:
            return list(range(len(self.names)))
        return [n for n, label in enumerate(self.heading) if label in wanted]

    def fields(self, wanted: Wanted) -> list[str]:
        return [*(self.names[n] for n in self._kept(wanted)), *self.index.names]

    def build(self, table: pa.Table, wanted: Wanted) -> object:
        kept = self._kept(wanted)
        arrays = [columns.decode(table[self.names[n]], self.codecs[n]) for n in kept]
        index = self.index.build(table)
        value: Any
        if isinstance(self.heading, list):
            value = pd.Series(arrays[0], index, arrays[0].dtype, self.heading[0], copy=False)
        else:
            heading = self.heading if wanted is None else self.heading[kept]
            value = internals.frame_of(arrays, index, heading)
        value.attrs = self.attrs
        value.flags.allows_duplicate_labels = self.allows_duplicate_labels
        return value


def _encode_pandas(frame: Any) -> Encoded:
    encoded = [columns.encode(array) for array in internals.arrays_of(frame)]
    index_arrays, index = _encode_index(frame.index)
    heading = frame.columns if frame.ndim == 2 else [frame.name]
    labels = ["value"] if frame.ndim == 1 and frame.name is None else list(heading)
    level_names = frame.index.names if index_arrays else []
    levels = [
        f"__index_level_{n}__" if name is None else name for n, name in enumerate(level_names)
    ]
    names = _field_names([*labels, *levels])
    names, index.names = names[: len(labels)], names[len(labels) :]
    codecs = [codec for _, codec in encoded]
    layout = _PandasLayout(
        heading, names, codecs, index, frame.attrs, frame.flags.allows_duplicate_labels
    )
    arrays = dict(zip(index.names, index_arrays, strict=True))
    arrays.update(zip(names, (array for array, _ in encoded), strict=True))
    dtypes = [codec.dtype for codec in codecs]
    dtypes.extend(level.dtype for level in getattr(frame.index, "levels", [frame.index]))
    # pandas checks a frequency against the dates when it builds an index, and may refuse it.
    dependable = all(map(_is_dependable, dtypes)) and getattr(frame.index, "freq", None) is None
    return Encoded(arrays, layout, dependable, {"pandas": _pandas_metadata(layout, level_names)})


def _is_dependable(dtype: Any) -> bool:
    if isinstance(dtype, pd.CategoricalDtype):
        return _is_dependable(dtype.categories.dtype)
    return not isinstance(dtype, pd.ArrowDtype) or columns.is_dependable(dtype.pyarrow_dtype)


def _pandas_metadata(layout: _PandasLayout, level_names: list[object]) -> str:
    """What `pd.read_parquet` needs to find the index and the nullable types."""

    def entry(name: str, label: object, dtype: Any = None) -> dict[str, object]:
        nullable = dtype is not None and getattr(dtype, "na_value", None) is pd.NA
        numpy_type = str(dtype) if nullable and not isinstance(dtype, pd.ArrowDtype) else "object"
        described = {"pandas_type": "object", "numpy_type": numpy_type, "metadata": None}
        return {"name": None if label is None else str(label), "field_name": name, **described}

    entries = [entry(n, n, c.dtype) for n, c in zip(layout.names, layout.codecs, strict=True)]
    entries.extend(map(entry, layout.index.names, level_names))
    return json.dumps({"index_columns": layout.index.names, "columns": entries})
