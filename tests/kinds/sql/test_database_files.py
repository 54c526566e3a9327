"""--conn on SQLite and DuckDB files, and Python nodes that use their connections."""

import os
import sqlite3
import subprocess
import sys
from contextlib import closing

import duckdb
import pandas as pd
import pytest
import sqlalchemy

from tests.kinds.sql.bench import write

TABLE = "create table t (n int, s text); insert into t values (1, 'a'), (null, null)"
OPENERS = {
    "sqlite URL": lambda: "sqlite:///a.sqlite",
    "sqlite connection": lambda: sqlite3.connect("a.sqlite"),
    "sqlite engine": lambda: sqlalchemy.create_engine("sqlite:///a.sqlite"),
    "sqlite engine's connection": lambda: sqlalchemy.create_engine("sqlite:///a.sqlite").connect(),
    "duckdb URL": lambda: "duckdb:///a.duckdb",
    "duckdb connection": lambda: duckdb.connect("a.duckdb"),
}


def change(kind, statements):
    if kind.startswith("sqlite"):
        with closing(sqlite3.connect("a.sqlite")) as connection:
            connection.executescript(statements)
    else:
        duckdb.connect("a.duckdb").execute(statements).close()


@pytest.fixture
def opened(sql):
    """Makes the table, opens `db` in one way, and closes it afterwards."""

    def open_(kind, statements=TABLE):
        change(kind, statements)
        sql.set(db=OPENERS[kind](), pd=pd)
        return sql.variables["db"]

    yield open_
    db = sql.variables.get("db")
    getattr(db, "close", str)()
    getattr(getattr(db, "engine", None), "dispose", str)()


@pytest.mark.parametrize("kind", OPENERS)
def test_a_file_is_reused_until_it_changes(sql, opened, kind):
    opened(kind)
    assert sql.rows("select n, s from t;", conn="db") == [(1, "a"), (None, None)]
    assert str(sql.canvas["q"]["n"].dtype).startswith("Int")
    sql.restart()
    assert sql.ran() == []
    change(kind, "update t set n = 2")
    assert sql.ran() == ["q"]
    assert sql.value() == [(2, "a"), (2, None)]


@pytest.mark.parametrize("kind", ["sqlite connection", "sqlite engine"])
def test_a_python_node_follows_a_commit_that_is_only_in_the_log(sql, opened, kind):
    opened(kind, f"pragma journal_mode = wal; {TABLE}")
    sql.add("total", "pd.read_sql('select sum(n) from t', db)", kind="python")
    assert (sql.ran(), sql.ran()) == (["total"], [])
    size = os.stat("a.sqlite")
    change(kind, "insert into t values (5, 'b')")
    assert os.stat("a.sqlite").st_mtime_ns == size.st_mtime_ns
    assert sql.value("total") == [(6,)]


def test_tracking_keeps_the_lock_on_an_open_duckdb_file(sql, opened):
    opened("duckdb connection")
    sql.rows("from t", conn="db")
    other = subprocess.run(
        [sys.executable, "-c", "import duckdb; duckdb.connect('a.duckdb')"], capture_output=True
    )
    assert b"lock" in other.stderr


@pytest.mark.parametrize("ending", ["db.commit()", "pass"])
def test_a_python_node_that_writes_through_a_connection_does_so_once(sql, opened, ending):
    db = opened("sqlite connection")
    sql.set(n=5)
    sql.add("w", f"db.execute('insert into t values (?, null)', [n]); {ending}\nw = 1", "python")
    assert sql.ran() == ["w"]
    sql.set(n=6)
    assert sql.canvas.status("w") == "pending"
    assert "changes" in sql.canvas.why("w")
    assert db.execute("select count(*) from t").fetchall() == [(3,)]


def test_an_open_sqlite_transaction_is_read_and_left_open(sql, opened):
    db = opened("sqlite connection")
    db.row_factory = sqlite3.Row
    assert sql.rows("select sum(n) from t", conn="db") == [(1,)]
    db.execute("insert into t values (5, 'b')")
    assert sql.value() == [(6,)]
    assert "No such column: nope\nLine 1, column 8" in sql.error("select nope from t", conn="db")
    assert sql.rows("select sum(n) from t", conn="db") == [(6,)]
    db.execute("insert into t values (1, 'c')")
    db.rollback()
    assert sql.value() == [(1,)]


def test_an_open_duckdb_transaction_survives_a_failing_query(sql, opened):
    db = opened("duckdb connection", f"create schema x; use x; {TABLE}")
    db.execute("use x; begin; insert into t values (5, 'b')")
    assert "Could not convert" in sql.error("select s::int from t", conn="db")
    assert sql.rows("select sum(n) from t", conn="db") == [(1,)]
    db.commit()
    assert sql.value() == [(6,)]


def test_an_unread_duckdb_result_is_left_for_its_reader(sql, opened):
    db = opened("duckdb connection")
    assert db.execute("from range(3)").fetchone() == (0,)
    assert sql.rows("select sum(n) from t", conn="db") == [(1,)]
    assert db.fetchall() == [(1,), (2,)]


@pytest.mark.parametrize("kind", ["sqlite connection", "duckdb connection"])
def test_a_temporary_table_that_hides_a_real_one_is_seen(sql, opened, kind):
    db = opened(kind)
    assert sql.rows("select max(n) from t", conn="db") == [(1,)]
    db.execute("create temp table t as select 9 as n").fetchall()
    assert sql.value() == [(9,)]
    assert "temporary" in sql.volatile()


def test_a_connection_to_a_replaced_file_leaves_nothing_stale_behind(sql, opened):
    opened("sqlite connection")
    with closing(sqlite3.connect("new.sqlite")) as new:
        new.executescript(TABLE.replace("(1,", "(2,"))
    os.replace("new.sqlite", "a.sqlite")
    assert sql.rows("select max(n) from t", conn="db") == [(1,)]
    sql.variables["db"].close()
    sql.set(db=sqlite3.connect("a.sqlite"))
    sql.restart()
    assert sql.ran() == ["q"]
    assert sql.value() == [(2,)]


@pytest.mark.parametrize(
    ("kind", "setup", "code"),
    [
        ("sqlite URL", "", "select random()"),
        ("sqlite URL", "", "select date ( 'now', '-1 day')"),
        ("sqlite URL", "", "select datetime()"),
        (
            "sqlite URL",
            "create view v as select current_date; create view w as select * from v",
            "select * from w",
        ),
        ("duckdb URL", "", "select now()"),
        ("duckdb URL", "create view v as from 'x.csv'", "from v"),
        ("duckdb URL", "create macro m() as table from 'x.csv'", "from m()"),
        ("duckdb URL", "create macro m() as random()", "select m()"),
    ],
)
def test_what_the_file_does_not_decide_is_volatile(sql, opened, kind, setup, code):
    write("x.csv", "n\n1\n")
    opened(kind, f"{TABLE}; {setup}")
    sql.add("plain", "select count(*), max(coalesce(n, 0)) from t", conn="db")
    sql.frame(code, conn="db")
    sql.ran()
    assert sql.ran() == ["q"]


def test_a_file_joined_in_a_duckdb_database_is_followed(sql, opened):
    opened("duckdb URL")
    write("x.csv", "n,m\n1,5\n")
    assert sql.rows("select m from main.t join 'x.csv' using (n)", conn="db") == [(5,)]
    assert sql.ran() == []
    write("x.csv", "n,m\n1,6\n")
    assert sql.value() == [(6,)]


@pytest.mark.parametrize("pool", [sqlalchemy.SingletonThreadPool, sqlalchemy.StaticPool])
def test_a_database_in_memory_is_volatile_and_keeps_its_open_work(sql, pool):
    engine = sqlalchemy.create_engine("sqlite://", poolclass=pool)
    with engine.connect() as connection:
        connection.exec_driver_sql("create table t (n)")
        connection.exec_driver_sql("insert into t values (1)")
        sql.set(db=engine)
        assert sql.rows("select n from t", conn="db") == [(1,)]
        assert "in memory" in sql.volatile()
        connection.commit()
        assert connection.exec_driver_sql("select n from t").all() == [(1,)]
    engine.dispose()


def test_the_database_itself_refuses_a_write_that_the_text_hides(sql, opened):
    db = opened("duckdb connection", "create sequence ids")
    assert "read-only" in sql.error("select nextval('ids')", conn="db")
    assert db.execute("select nextval('ids')").fetchall() == [(1,)]
    db.close()
    db = opened("sqlite connection")
    db.create_function("wipe", 0, lambda: db.execute("delete from t").rowcount)
    sql.error("select wipe()", conn="db")
    assert db.execute("delete from t").rowcount == 2


def test_sqlite_columns_of_mixed_types_lose_nothing(sql, opened):
    opened("sqlite URL")
    code = (
        "with recursive r(n) as (select 1 union all select n + 1 from r where n < 30000) "
        "select iif(n < 30000, 1, 2.6) as a, iif(n < 30000, 1, 'x') as b, "
        "iif(n < 30000, null, 9007199254740993) as c from r"
    )
    assert sql.rows(code, conn="db")[::29999] == [(1.0, "1", None), (2.6, "x", 9007199254740993)]
    assert list(sql.frame("select n, s from t where 0", conn="db")) == ["n", "s"]


def test_a_missing_file_is_an_error_and_is_not_created(sql):
    sql.set(db="sqlite:///a.sqlite")
    assert "no database file" in sql.error("select n from t", conn="db")
    assert os.listdir() == []
    change("sqlite", TABLE)
    assert sql.value() == [(1,), (None,)]


def test_a_wrong_variable_is_explained(sql):
    sql.set(number=3, closed=sqlite3.connect(":memory:"))
    sql.variables["closed"].close()
    assert "needs a URL" in sql.error("select 1", conn="number")
    assert "Did you mean `number`?" in sql.error("select 1", conn="numbr")
    assert "closed" in sql.error("select 1", conn="closed")


@pytest.mark.parametrize(
    ("edited", "runs"),
    [
        ("SELECT n + 1,\n  s -- the text\nFROM t /* all */ WHERE (n>0);", []),
        ("select n+1, s from t where (n > 0)", ["q"]),
        ("select n + 1 /* more */, s from t where (n > 0)", ["q"]),
    ],
)
def test_layout_runs_nothing_unless_sqlite_names_a_column_after_it(sql, opened, edited, runs):
    opened("sqlite URL")
    before = list(sql.frame("select n + 1, s from t where (n > 0)", conn="db"))
    sql.add("q", edited, conn="db")
    assert sql.ran() == runs
    assert (list(sql.canvas["q"]) != before) == bool(runs)
