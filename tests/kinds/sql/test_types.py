"""Values on their way into DuckDB and out of it."""

import datetime as dt
from decimal import Decimal

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

EXPRESSIONS = [
    "9007199254740993::hugeint * 1000000",
    "5::uhugeint",
    "'1234567890123456789012345678901234567890123'::bignum",
    "1.10::decimal(10, 2)",
    "'7d444840-9dc0-11d1-b245-5ffdce74fad2'::uuid",
    "'low'::enum('low', 'it''s high')",
    "interval '1 month 2 days 3 seconds'",
    "timestamptz '2024-03-01 10:00:00+02'",
    "'2024-03-01 10:00:00.123456789'::timestamp_ns",
    "'2024-03-01 10:00:00'::timestamp_s",
    "'10:00:00+02'::timetz",
    "'10:00:00'::time",
    "'infinity'::date",
    """'{"a": 1}'::json""",
    "'0101'::bit",
    "'\\xff'::blob",
    "true",
    "[1, null]",
    "[1, 2]::int[2]",
    "{'a b': '01'::bit, 'c': [2::hugeint]}",
    "(1, 'a')",
    "map {'k': 3::uhugeint}",
    "{'a': 1}::variant",
    "'POINT (1 2)'::geometry",
    "union_value(a := 1)",
]


def test_a_sql_child_sees_its_parents_exact_types_and_values_also_after_a_restart(sql):
    parent = "select " + ", ".join(f"{text} as c{n}" for n, text in enumerate(EXPRESSIONS))
    child = "select typeof(columns(*)), columns(*)::text from {}"
    expected = duckdb.connect().sql(child.format(f"({parent})")).fetchall()
    sql.add("parent", parent)
    assert sql.rows(child.format("parent"))[0] == expected[0]
    sql.restart()
    sql.add("q", child.format("parent") + " limit 1")
    assert sql.ran() == ["q"]
    assert sql.value() == expected
    assert sql.canvas["parent"].shape == (1, len(EXPRESSIONS))


def test_a_child_reruns_when_only_the_exact_type_of_a_column_changes(sql):
    sql.add("parent", "select '1' as x")
    assert sql.rows("select typeof(x) from parent") == [("VARCHAR",)]
    sql.add("parent", "select '1'::json as x")
    sql.ran()
    assert sql.value() == [("JSON",)]


def test_integers_stay_exact_in_pandas_and_decimals_in_parquet(sql):
    frame = sql.frame(
        "select sum(n) as total, null::bigint as gap, [1, null] as list, 0.10 as price"
        " from (values (9007199254740993), (2)) t(n)"
    )
    assert frame.dtypes.astype(str).tolist() == ["int64", "Int64", "object", "float64"]
    assert sql.value() == [(9007199254740995, None, [1, None], 0.1)]
    assert pq.read_table(sql.canvas.path("q"))["price"].to_pylist() == [Decimal("0.10")]


@pytest.mark.parametrize("number", [f"{2**127 - 1}::hugeint", f"[{2**128 - 1}::uhugeint]"])
def test_a_number_too_long_for_arrow_is_an_error_and_never_another_number(sql, number):
    message = sql.error(f"select {number} as x")
    assert "38 digits" in message or "out of range" in message


def test_repeated_column_names_are_numbered(sql):
    assert list(sql.frame("select 1 as a, 2 as a, '1'::bit as A")) == ["a", "a_1", "A_2"]


@pytest.mark.parametrize(
    "table",
    [
        pd.DataFrame({"x": [1, 2]}),
        pd.DataFrame({"y": [0, 0]}, index=pd.Index([1, 2], name="x")),
        pd.DataFrame({"x": [1, 2]}, index=pd.Index([8, 9], name="x")),
        pd.DataFrame(index=pd.MultiIndex.from_arrays([[1, 2], [3, 4]], names=["x", None])),
        pd.Series([1, 2], name="x"),
        pl.DataFrame({"x": [1, 2]}),
        pl.Series("x", [1, 2]),
        pa.table({"x": [1, 2]}),
    ],
    ids=lambda table: type(table).__name__,
)
def test_every_kind_of_table_is_readable_as_a_variable_and_as_a_node(sql, table):
    sql.set(plain=table)
    sql.add("node", "plain", kind="python")
    assert sql.rows("select x from plain union all select x from node") == [(1,), (2,)] * 2
    assert sql.rows("select count(*) from node") == [(2,)]


def test_odd_labels_and_dtypes_are_readable(sql):
    frame = pd.DataFrame(
        {
            2024: pd.period_range("2024-01", periods=2, freq="M"),
            ("a", "b"): pd.cut([1, 9], [0, 5, 10]),
            "mixed": [1, "a"],
            "gaps": [np.nan, 1.5],
            "days": [dt.date(2024, 1, 1), dt.datetime(2024, 1, 1, 12)],
            "sparse": pd.array([0, 3], dtype="Sparse[int]"),
        }
    )
    sql.set(t=frame)
    assert list(sql.frame("from t")) == ["2024", "a_b", "mixed", "gaps", "days", "sparse"]
    assert sql.value() == [
        ("2024-01", "(0, 5]", "1", None, dt.datetime(2024, 1, 1), 0),
        ("2024-02", "(5, 10]", "a", 1.5, dt.datetime(2024, 1, 1, 12), 3),
    ]


def test_an_object_column_is_typed_by_all_its_rows(sql):
    sql.set(t=pd.DataFrame({"x": pd.Series([1] * 5001 + [2.6] + [1] * 5000, dtype=object)}))
    assert sql.rows("select max(x) from t") == [(2.6,)]


def test_a_result_does_not_change_with_the_variable_that_it_came_from(sql):
    sql.set(t=pd.DataFrame({"x": np.arange(3)}))
    before = sql.frame("from t")
    sql.variables["t"]["x"].array[0] = 99
    assert before["x"].tolist() == [0, 1, 2]
    assert sql.ran() == ["q"]


def test_a_value_that_is_no_table_is_named(sql):
    sql.set(limit=3)
    assert "write `$limit`" in sql.error('from "limit"')
