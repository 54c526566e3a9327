import datetime as dt

import pandas as pd
import pytest

from tests.values.catalogue import sql

DAY = pd.Timestamp("2025-01-02")


@pytest.mark.parametrize(
    ("items", "dtype", "expected"),
    [
        ("9007199254740993, 1", "int64", [9007199254740993, 1]),
        ("9007199254740993, null", "Int64", [9007199254740993, pd.NA]),
        ("18446744073709551615::ubigint, null", "UInt64", [2**64 - 1, pd.NA]),
        ("9007199254740993::hugeint", "int64", [9007199254740993]),
        ("-3::hugeint, null", "Int64", [-3, pd.NA]),
        (f"{10**30 + 1}::hugeint, null", "object", [10**30 + 1, None]),
        (f"'{-(10**50)}'::bignum, 7::bignum", "object", [-(10**50), 7]),
        ("0.1, 0.3, 1.15, -4.35, null", "float64", [0.1, 0.3, 1.15, -4.35, float("nan")]),
        ("12345678901234567890.123456789", "float64", [12345678901234567890.123456789]),
        ("true, false", "bool", [True, False]),
        ("true, null", "boolean", [True, pd.NA]),
        ("'a', null", "str", ["a", float("nan")]),
        ("date '2025-01-02', null", "datetime64[us]", [DAY, pd.NaT]),
        ("timestamp '2025-01-02', null", "datetime64[us]", [DAY, pd.NaT]),
        ("time '01:02'", "object", [dt.time(1, 2)]),
        ("interval 26 hour, null", "timedelta64[us]", [pd.Timedelta(hours=26), pd.NaT]),
        ("[1, null], null", "object", [[1, None], None]),
        ("{'a': 9007199254740993}, {'a': null}", "object", [{"a": 2**53 + 1}, {"a": None}]),
        ("map{'k': 1}", "object", [{"k": 1}]),
        ("map{[1]: 1}", "object", [[([1], 1)]]),
    ],
)
def test_sql_types_are_exact_in_pandas(items, dtype, expected):
    query = f"select unnest([{items}]) v"
    column = sql(query).to_pandas()["v"]
    assert (str(column.dtype), repr(column.tolist())) == (dtype, repr(expected))
    assert sql(f"{query} limit 0").to_pandas().shape == (0, 1)


def test_an_enum_keeps_all_its_values_in_order():
    column = sql("select unnest(['z', null])::enum('y', 'z', 'x') v").to_pandas()["v"]
    assert (list(column.cat.categories), list(column.cat.codes)) == (["y", "z", "x"], [1, -1])


def test_an_interval_of_months_adds_calendar_months():
    assert DAY + sql("select interval 2 month v").to_pandas()["v"][0] == pd.Timestamp("2025-03-02")


def test_infinite_dates_stay_beyond_all_others():
    row = sql("select 'infinity'::date a, '-infinity'::date b").to_pandas()
    assert (row["a"] > DAY).all()
    assert (row["b"] < DAY).all()


def test_a_time_with_a_zone_is_the_same_instant():
    table = sql("select timestamptz '2025-01-02 02:00+02' v")
    assert table.to_pandas()["v"][0] == DAY.tz_localize("UTC")
    assert table.to_pandas() is table.to_pandas()
