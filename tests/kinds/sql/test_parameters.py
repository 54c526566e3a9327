"""`$name` on every kind of database."""

import datetime as dt
import sqlite3
from contextlib import closing
from decimal import Decimal
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import psycopg2
import pytest

TABLE = """
create table t (n int, s text, d date);
insert into t values (1, 'a', '2024-01-01'), (2, 'it''s', '2024-01-02'), (3, null, '2024-01-03')
"""


@pytest.fixture(params=["embedded", "sqlite", "duckdb", "postgresql", "psycopg2"])
def ask(request, sql):
    """Runs `select n from t where CONDITION`, and gives the numbers."""
    options = {"conn": "db"}
    if request.param == "embedded":
        options = {}
        sql.set(t=duckdb.connect().execute(TABLE).sql("from t").to_arrow_table())
    elif request.param == "sqlite":
        with closing(sqlite3.connect("t.db")) as connection:
            connection.executescript(TABLE)
        sql.set(db="sqlite:///t.db")
    elif request.param == "duckdb":
        duckdb.connect("t.duckdb").execute(TABLE).close()
        sql.set(db="duckdb:///t.duckdb")
    else:
        server = request.getfixturevalue("postgres")
        server.execute(TABLE)
        sql.set(db=server.url)
        if request.param == "psycopg2":
            sql.set(db=psycopg2.connect(server.url))
            request.addfinalizer(sql.variables["db"].close)

    def ask(condition, **variables):
        sql.set(**variables)
        return [n for (n,) in sql.rows(f"select n from t where {condition} order by n", **options)]

    return ask


def test_scalars_of_every_origin_are_bound(ask):
    assert ask("n > $x", x=np.int64(1)) == [2, 3]
    assert ask("n > $x", x=Decimal("2.5")) == [3]
    assert ask("s = $名", 名=np.str_("a")) == [1]
    assert ask("s = $x", x=Path("a")) == [1]
    assert ask("d >= $x", x=dt.date(2024, 1, 2)) == [2, 3]
    assert ask("d >= $x", x="2024-01-03") == [3]
    assert ask("d > $x", x=pd.Timestamp("2024-01-02 12:00")) == [3]
    assert ask("n in ($x, $X, $x)", x=1, X=2) == [1, 2]
    assert ask("n < $x * $x", x=1000) == [1, 2, 3]


def test_text_stays_text(ask):
    assert ask("s = $x", x="it's") == [2]
    assert ask("s = $x", x="a' or '1' = '1") == []
    assert ask("s in $x", x=["a'); drop table t; --", "%s", "$x", "?"]) == []
    assert ask("s like 'a%' and s <> '$nope' and n % 2 = $x -- $nope\n", x=1) == [1]


def test_an_optional_filter_works_with_and_without_a_value(ask):
    assert ask("($x is null or s = $x)", x=None) == [1, 2, 3]
    assert ask("($x is null or s = $x)", x="a") == [1]


def test_lists_of_every_origin_follow_in(ask):
    for ids in ([1, 3], (1, 3), {1, 3}, range(1, 4, 2), np.array([1, 3]), pd.Series([1, None, 3])):
        assert ask("n in $ids", ids=ids) == [1, 3]
    assert ask("n not in ( $ids )", ids=[1, 3]) == [2]
    assert ask("d in $days", days=["2024-01-02"]) == [2]
    assert ask("n in $ids", ids=list(range(2, 5000))) == [2, 3]


def test_empty_lists_and_nulls_mean_what_they_do_in_sql(ask):
    assert ask("n not in $ids", ids=[1, None]) == []
    assert ask("n in $ids", ids=[]) == []
    assert ask("n not in ($ids)", ids=[]) == [1, 2, 3]


def test_a_changed_parameter_reruns_the_query_and_a_node_can_be_one(sql):
    sql.set(least=1)
    sql.add("ids", "select range from range(4) where range > $least")
    assert sql.rows("select count(*) from range(9) where range in $ids") == [(2,)]
    sql.set(least=2)
    assert sql.ran() == ["ids", "q"]
    assert sql.value() == [(1,)]


def test_a_pivot_takes_parameters(sql):
    sql.set(t=pd.DataFrame({"k": ["a", "b", "c"], "n": [1, 2, 3]}), least=1, keep=["a", "b"])
    assert sql.rows("pivot (from t where n > $least and k in $keep) on k using sum(n)") == [(2,)]


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ("select $limt", "Did you mean `limit`?"),
        ("select $1", "`$name`"),
        ("select ?", "`$name`"),
        ("select $thing", "cannot be a parameter"),
        ("select $frame", "table of 2 columns"),
        ("select $instant", "nanoseconds"),
    ],
)
def test_a_wrong_parameter_is_explained(sql, code, cause):
    sql.set(limit=1, thing=len, frame=pd.DataFrame([[1, 2]]), instant=pd.Timestamp(1))
    assert cause in sql.error(code)
