"""What a query reads besides nodes."""

import os

import duckdb
import pandas as pd
import pytest

from tests.kinds.sql.bench import write


@pytest.mark.parametrize(
    "source",
    [
        "'data/a.csv'",
        '"data/a.csv"',
        "'data/*.csv'",
        "'**/a.csv'",
        "'~/data/a.csv'",
        "read_csv('data/a.csv')",
        "read_csv(['data/a.csv'])",
        "read_csv($path)",
        "read_csv($folder || '/' || lower('A.csv'))",
        "read_csv(format('{}/*.csv', $folder), header = true)",
        "read_csv('data')",
        "query_table($path)",
        "query('from read_csv(''data/a.csv'')')",
        "(select content.trim(chr(10))[-1]::int as n from read_text('data/a.csv'))",
        "(pivot 'data/a.csv' on n in (0) using count(*) group by n)",
        "(select min::int as n from (summarize 'data/a.csv'))",
    ],
)
def test_a_changed_file_reaches_the_query_however_it_is_named(sql, source, monkeypatch):
    monkeypatch.setenv("HOME", os.getcwd())
    sql.set(path="data/a.csv", folder="data")
    write("data/a.csv", "n\n1\n")
    assert sql.rows(f"select sum(n) from {source}") == [(1,)]
    write("data/a.csv", "n\n1\n")
    write("unrelated.csv", "n\n1\n")
    sql.restart()
    assert sql.ran() == []
    stamp = os.stat("data/a.csv")
    write("data/a.csv", "n\n2\n")
    os.utime("data/a.csv", ns=(stamp.st_atime_ns, stamp.st_mtime_ns))
    assert sql.ran() == ["q"]
    assert sql.value() == [(2,)]


def test_a_missing_file_is_named_and_its_arrival_is_seen(sql):
    write("sales.csv", "n\n1\n")
    assert "Did you mean `sales.csv`?" in sql.error("from sale.csv")
    write("sale.csv", "n\n2\n")
    assert sql.canvas.status("q") == "pending"
    assert sql.value() == [(2,)]


def test_a_listing_follows_the_folder(sql):
    assert sql.rows("select count(*) from glob('in/*')") == [(0,)]
    write("in/a", "")
    assert sql.value() == [(1,)]


def test_a_duckdb_file_named_in_a_query_is_followed(sql):
    duckdb.connect("a.duckdb").execute("create table t as select 1 n").close()
    assert sql.rows("from read_duckdb('a.duckdb')") == [(1,)]
    duckdb.connect("a.duckdb").execute("update t set n = 2").close()
    assert sql.value() == [(2,)]


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ("select now()", "clock"),
        ("select current_date", "clock"),
        ("select LOCALTIMESTAMP", "clock"),
        ("select today()", "clock"),
        ("select ago(interval 1 day)", "clock"),
        ("select age(timestamp '2020-01-01')", "clock"),
        ("from query('select random()')", "random"),
        ("select [uuid() for x in [1]]", "random"),
        ("pivot (select 1 k, random() x) on k using sum(x)", "random"),
        ("from range(9) using sample 2", "no seed"),
        ("from range(9) tablesample 50%", "no seed"),
        ("select current_setting('threads')", "current_setting"),
        ("from duckdb_memory()", "cannot be seen"),
        ("from information_schema.tables", "catalog"),
        ("from read_text('*.txt')", "last modified"),
    ],
)
def test_what_can_differ_from_run_to_run_is_volatile(sql, code, cause):
    sql.frame(code)
    assert cause in sql.volatile()
    assert sql.ran() == ["q"]


@pytest.mark.parametrize(
    "code",
    [
        "select year(date '2020-01-01' + 1), age(date '2021-01-01', date '2020-01-01')",
        "select date_trunc('day', timestamptz '2020-01-01 10:00'), 'now()' as random",
        "select case when false then error('x') end from generate_series(1, 2)",
        "from range(9) using sample reservoir(2) repeatable (7)",
    ],
)
def test_ordinary_functions_are_not_volatile(sql, code):
    sql.frame(code)
    assert sql.ran() == []


def test_another_time_zone_reruns_the_query(sql, monkeypatch):
    monkeypatch.setenv("TZ", "UTC")
    assert sql.rows("select hour(timestamptz '2024-01-01 00:00:00+00')") == [(0,)]
    monkeypatch.setenv("TZ", "Asia/Tokyo")
    assert sql.ran() == ["q"]
    assert sql.value() == [(9,)]


@pytest.mark.parametrize(
    "code",
    [
        "create table t as select 1",
        "/* first */ INSERT into t values (1)",
        "select 1; drop table t",
        "copy (select 1) to 'out.csv'",
        "explain analyze copy (select 1) to 'out.csv'",
        "explain (analyze) copy (select 1) to 'out.csv'",
        "with gone as (delete from t returning *) from gone",
        "with a as (select 1) update t set n = 2",
        "select 1 as n into t2",
        "set threads = 1",
        "install spatial",
        "attach 'out.duckdb'",
        "from enable_logging()",
        "from query('from enable_profiling(save_location := ''out.json'')')",
    ],
)
def test_a_statement_that_changes_anything_is_refused_with_the_reason(sql, code):
    assert "rerun by themselves" in sql.error(code)
    assert os.listdir() == []


def test_words_for_writing_may_name_columns_and_functions(sql):
    sql.set(t=pd.DataFrame({"update": ["a"], "delete": [1]}))
    code = "select (replace(update, 'a', 'b')) as set, max(delete) delete from t group by all"
    assert sql.rows(code) == [("b", 1)]


def test_no_extension_is_downloaded(sql):
    assert sql.rows("select current_setting('autoinstall_known_extensions')") == [(False,)]
    assert "Nodes download nothing" in sql.error("from iceberg_scan('table')")
