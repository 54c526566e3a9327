"""Values of every kind that analysts keep. No two are the same."""

import collections
import datetime as dt
import enum
import functools
import re
import uuid
from decimal import Decimal
from fractions import Fraction
from pathlib import Path
from zoneinfo import ZoneInfo

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa

from canvasdag.values import SqlTable

NAN = float("nan")


class Ledger(pd.DataFrame):
    _metadata = ["book"]  # noqa: RUF012

    @property
    def _constructor(self):
        return Ledger


class Size(enum.StrEnum):
    SMALL = "s"


def trips():
    starts = ["2025-10-25 09:00", "2025-10-26 09:00", "2025-11-30 00:00", None, "2025-12-01 10:00"]
    return pd.DataFrame(
        {
            "line": ["red", "blue", "red", "green", "blue"],
            "zone": [2, 1, 1, 2, 1],
            "start": pd.to_datetime(starts),
            "fare": [2.5, 3.0, NAN, -0.0, 1.75],
        }
    )


def column(data, dtype=None):
    return pd.DataFrame({"v": pd.Series(data, dtype=dtype)})


def cells(*items):
    return column(np.fromiter(items, object), object)


def indexed(index):
    return pd.DataFrame({"v": range(len(index))}, index=index)


def headed(labels):
    return pd.DataFrame([range(len(labels))], columns=labels)


def changed(value, **attributes):
    for name, attribute in attributes.items():
        object.__setattr__(value, name, attribute)
    return value


def sql(query):
    with duckdb.connect() as connection:
        return SqlTable(connection.sql(query).to_arrow_table())


def starts(zone=None, unit="us"):
    return column(trips().start.dt.as_unit(unit).dt.tz_localize(zone))


def arrow_column(data, kind):
    return column(pd.arrays.ArrowExtensionArray(pa.array(data, kind)))


def nan_beside_na():
    return column(pd.arrays.FloatingArray(np.array([NAN, 7.0]), np.array([False, True])))


def fitted_forest():
    from sklearn.ensemble import GradientBoostingRegressor

    return GradientBoostingRegressor(n_estimators=2, random_state=0).fit(np.eye(4), range(4))


_NUMBERS = ["bool", "int8", "uint16", "int32", "int64", "uint64", "float16", "float32", "float64"]
_NULLABLE = ["boolean", "Int8", "UInt64", "Int64", "Float32", "int64[pyarrow]", "double[pyarrow]"]
_TEXT = ["str", "string", "string[python]", "large_string[pyarrow]", "object", "category"]
_SQL = {
    "numbers": "select 1::tinyint a, 2::ubigint b, null::int c, 1.5 d, 2::hugeint e, 'nan'::real f",
    "times": "select date '2025-01-02' a, time '01:02' b, '2025-01-01'::timestamp_s c",
    "zone": "select timestamptz '2025-01-01 00:00+02' a",
    "enum": "select unnest(['z', null])::enum('y', 'z', 'x') a",
    "empty enum": "select 'z'::enum('y', 'z') a where false",
    "interval": "select unnest([interval 14 month, null, interval 90 second]) a",
    "nested": "select [1, null] a, {'b': [1.5]} b, map{'k': 1} c, [1, 2]::int[2] d",
    "blobs": "select 'a'::blob a, null b, 5::bignum c, 1::variant d",
    "no rows": "select 'a' a, 1 b, [1] c, interval 1 day d where false",
}

IN_PARQUET = {
    "trips": trips,
    **{f"numbers {t}": functools.partial(column, [0, 1], t) for t in _NUMBERS},
    **{f"nullable {t}": functools.partial(column, [1, None], t) for t in _NULLABLE},
    **{f"text {t}": functools.partial(column, ["é", "", None, "\0"], t) for t in _TEXT},
    **{f"no text {t}": functools.partial(column, [None], t) for t in _TEXT},
    **{f"time in {u}": functools.partial(starts, unit=u) for u in ("s", "ms", "us", "ns")},
    **{f"zone {z}": functools.partial(starts, z) for z in ("UTC", "+03:00", "dateutil/Asia/Baku")},
    "zone with summer time": lambda: starts("Europe/Oslo"),
    "NaN beside NA": nan_beside_na,
    "negative NaN": lambda: column([-NAN, 1.0, NAN]),
    "durations": lambda: column(pd.to_timedelta(["1h", None])),
    "periods": lambda: column(trips().start.dt.to_period("W")),
    "intervals": lambda: column(pd.arrays.IntervalArray.from_tuples([(0.5, 1), None], "left")),
    "arrow decimal": lambda: arrow_column([Decimal("2.50")], pa.decimal128(9, 2)),
    "arrow seconds": lambda: arrow_column([5], pa.timestamp("s")),
    "arrow lists": lambda: arrow_column([[1, None], None], pa.list_(pa.int8())),
    "ordered categories": lambda: column(pd.Categorical(["b"], ["c", "b", "a"], ordered=True)),
    "unordered categories": lambda: column(pd.Categorical(["b"], ["c", "b", "a"])),
    "unused categories": lambda: column(pd.Categorical([None], ["c", "b"])),
    "number categories": lambda: column(pd.Categorical([2.5, None], [9, 2.5])),
    "mixed categories": lambda: column(pd.Categorical([1, "b"])),
    "time categories": lambda: starts("UTC").astype("category"),
    "bins": lambda: column(pd.cut(trips().fare, 2)),
    "cells text and NaN": lambda: cells("a", NAN),
    "cells text and None": lambda: cells("a", None),
    "cells split early": lambda: cells("a", "b\0c"),
    "cells split late": lambda: cells("a\0b", "c"),
    "cells int": lambda: cells(1, None),
    "cells float": lambda: cells(1.0, None, NAN),
    "cells bool": lambda: cells(True, NAN),
    "cells bytes": lambda: cells(b"a"),
    "cells dates": lambda: column(trips().start.dt.date),
    "cells clock": lambda: cells(dt.time(1, 2, 3, 4)),
    "cells decimal": lambda: cells(Decimal("1.50"), None),
    "cells lists": lambda: cells(["a", None], [], None),
    "cells dicts": lambda: cells({"k": [1], "j": "x"}, {"k": [], "j": None}),
    "index stepped": lambda: indexed(pd.RangeIndex(9, 0, -4)),
    "index named": lambda: indexed(pd.Index([9, 5, 1], name=("a", 1))),
    "index repeated": lambda: indexed(["a", "a"]),
    "index of objects": lambda: indexed(pd.Index(["a", "a"], dtype=object)),
    "index like a column": lambda: trips().set_index("zone", drop=False),
    "index daily": lambda: indexed(pd.date_range("2025", periods=3, tz="Asia/Baku")),
    "index workdays": lambda: indexed(pd.bdate_range("2025", periods=3, freq="C", weekmask="Tue")),
    "index hourly": lambda: indexed(pd.timedelta_range(0, periods=2, freq="h")),
    "index periods": lambda: indexed(pd.period_range("2025", periods=2, freq="Q")),
    "index intervals": lambda: indexed(pd.interval_range(1, 3)),
    "index categories": lambda: indexed(pd.CategoricalIndex(["a"], ["b", "a"])),
    "index levels": lambda: trips().set_index(["line", "start", "fare"]).iloc[1:4],
    "index missing group": lambda: trips().groupby(["fare", "line"], dropna=False)[["zone"]].sum(),
    "index totals": lambda: pd.crosstab(trips().zone, trips().line, margins=True),
    "labels numbered": lambda: pd.DataFrame(np.eye(20)),
    "labels mixed": lambda: headed([1, "1", None, 2.5]),
    "labels repeated": lambda: headed(["a", "a", "a_2"]),
    "labels odd": lambda: headed(["", "a", "a.b", "A", "__index_level_0__"]).set_axis([4]),
    "labels dates": lambda: headed(pd.date_range("2025", periods=2)),
    "labels categories": lambda: headed(pd.CategoricalIndex(["a"], ["b", "a"], name="k")),
    "labels levels": lambda: trips().groupby("line").agg({"fare": ["min", "max"]}).reset_index(),
    "no rows": lambda: trips().iloc[:0],
    "no rows of any type": lambda: column([], object).assign(c=pd.Categorical([], ["a"])),
    "attrs": lambda: changed(trips(), attrs={"seen": [dt.date(2025, 1, 1)], 1: {2}}),
    "flags": lambda: trips().set_flags(allows_duplicate_labels=False),
    "series": lambda: trips().groupby(["line", "zone"]).size(),
    "series named": lambda: trips().line.rename(("a", 1)),
    "series of objects": lambda: pd.Series(["a"], dtype=object),
    **{f"sql {name}": functools.partial(sql, query) for name, query in _SQL.items()},
    "arrow": lambda: pa.table({"a": [1, None]}, pa.schema([pa.field("a", "int8")], {"k": "v"})),
    "arrow field": lambda: pa.table(
        [[1]], schema=pa.schema([pa.field("a", "int8", False, {"k": ""})])
    ),
    "arrow repeated": lambda: pa.table([[1], ["b"]], ["a", "a"]),
    "polars": lambda: pl.DataFrame({"a": ["x", None], "b": [[1], []], "c": [dt.date.max] * 2}),
    "polars categories": lambda: pl.DataFrame({"a": pl.Series(["y", "x"], dtype=pl.Categorical)}),
    "polars enum": lambda: pl.Series("a", ["y"], dtype=pl.Enum(["x", "y"])),
}

PICKLED = {
    "complex": lambda: column([1j]),
    "big-endian": lambda: pd.DataFrame({"v": np.arange(2).astype(">i2")}),
    "sparse": lambda: column(pd.arrays.SparseArray([0, 0, 1])),
    "cells mixed": lambda: cells(1, 1.0, "1", b"1", True),
    "cells two kinds of missing": lambda: cells("a", None, NAN),
    "cells huge": lambda: cells(10**5000),
    "cells half a character": lambda: cells("\ud800"),
    "cells decimals of two scales": lambda: cells(Decimal("1.5"), Decimal("1.50")),
    "cells one list twice": lambda: cells(*[[1]] * 2),
    "cells tuples": lambda: cells((1, 2)),
    "cells sets": lambda: cells({"a", "b", "c"}),
    "cells arrays": lambda: cells(np.ones(2), np.ma.array([1, 2], mask=[0, 1])),
    "cells enum": lambda: cells(Size.SMALL),
    "cells zones": lambda: cells(pd.Timestamp(0, tz="UTC"), pd.Timestamp(0, tz="Asia/Baku")),
    "turned": lambda: trips().T,
    "no columns": lambda: trips()[[]],
    "nothing": pd.DataFrame,
    "subclass": lambda: changed(Ledger(trips()), book="B"),
    "added attribute": lambda: changed(trips(), source="web"),
    "sql union": lambda: sql("select union_value(n := 1) a, [interval 1 day] b"),
    "groups": lambda: trips().groupby("line"),
    "window": lambda: trips().fare.rolling(2),
    "index": lambda: pd.Index(["a"]),
    "array": lambda: np.arange(6).reshape(2, 3).T,
    "array reshaped": lambda: np.arange(6).reshape(2, 3).T.reshape(2, 3),
    "array of records": lambda: np.ones(2, np.dtype("i1,f8", align=True)),
    "array of text": lambda: np.array(["a"], np.dtypes.StringDType()),
    "numpy scalars": lambda: [np.float64(1), np.datetime64("2025"), np.longdouble(1) / 3],
    "generator": lambda: np.random.default_rng(1),
    "model": fitted_forest,
    "expression": lambda: pl.col("a").sum() + 1,
    "frames": lambda: {"a": trips(), 1: [trips().fare]},
    "counter": lambda: collections.Counter("aab"),
    "default": lambda: collections.defaultdict(lambda: [0], a=[1]),
    "set": lambda: {"a", "b", "c", 1, None},
    "set of objects": lambda: {("a", Path("b")), frozenset("xyz"), Size.SMALL, dt.date.min},
    "standard": lambda: (re.compile("a+"), Fraction(1, 3), uuid.UUID(int=1), range(3), slice(2)),
    "moment": lambda: dt.datetime(2025, 10, 26, 2, 30, fold=1, tzinfo=ZoneInfo("Europe/Oslo")),
    "partial": lambda: functools.partial(np.add, 1),
    **{f"atom {v!r}": (lambda v=v: v) for v in (None, 0, 0.0, -0.0, False, "0", b"0", (0,), [0])},
}

VALUES = IN_PARQUET | PICKLED
