"""--append-on, against SQLite and PostgreSQL."""

import os
import random
import sqlite3
from contextlib import closing

import pytest

from canvasdag.kinds.sql.remote.driver import Driver

QUERY = "select id, at, note from events -- all of them"


def on_sqlite(statements):
    with closing(sqlite3.connect("a.sqlite")) as connection:
        connection.executescript(statements)


@pytest.fixture(params=["sqlite", "postgresql"])
def change(request, sql):
    """Runs statements on the database behind `db`."""
    if request.param == "sqlite":
        url, execute = "sqlite:///a.sqlite", on_sqlite
    else:
        server = request.getfixturevalue("postgres")
        url, execute = server.url, server.execute
    sql.set(db=url)
    execute(
        "create table events (id int, at timestamp, note text);"
        "insert into events values (2, '2024-01-02 00:00:00', 'b'), (null, null, 'none'),"
        " (1, '2024-01-01 00:00:00', 'a')"
    )
    return execute


@pytest.fixture
def fetched(sql, monkeypatch):
    """Refreshes, and gives the number of rows that the last query brought."""
    counts = []
    monkeypatch.setattr(Driver, "report", lambda _, rows: counts.append(rows))

    def refresh(**options):
        counts[:] = [0]
        assert sql.ran("q", **options) == ["q"]
        return counts[-1]

    return refresh


def notes(sql):
    return sql.canvas["q"]["note"].tolist()


@pytest.mark.parametrize("column", ["id", "AT"])
def test_ties_and_nulls_are_neither_lost_nor_doubled(sql, change, fetched, column):
    sql.add("q", QUERY, conn="db", append_on=column)
    assert fetched() == 3
    assert fetched() == 2
    assert notes(sql) == ["a", "b", "none"]
    change(
        "insert into events values (3, '2024-01-03 00:00:00', 'c'), (null, null, 'none'),"
        " (2, '2024-01-02 00:00:00', 'tie')"
    )
    sql.restart()
    assert fetched() == 5
    assert notes(sql) == ["a", "b", "tie", "c", "none", "none"]
    assert fetched() == 3


def test_older_rows_are_read_again_only_when_forced(sql, change, fetched):
    sql.add("q", QUERY, conn="db", append_on="id")
    fetched()
    change("update events set note = 'edited' where id = 1")
    fetched()
    assert notes(sql)[0] == "a"
    assert fetched(force=True) == 3
    fetched()
    assert notes(sql)[0] == "edited"


def test_a_changed_query_or_parameter_reloads_everything(sql, change, fetched):
    sql.set(skip="a")
    sql.add("q", "select * from events where note <> $skip;", conn="db", append_on="id")
    assert fetched() == 2
    sql.set(skip="x")
    assert fetched() == 3
    sql.add("q", "select id, upper(note) as note from events", conn="db", append_on="id")
    assert fetched() == 3
    assert notes(sql) == ["A", "B", "NONE"]


@pytest.mark.parametrize(
    ("statements", "expected"),
    [
        ("alter table events add column extra int default 7", (1, "a", 7)),
        (
            "drop table events; create table events (id text, note text);"
            "insert into events values ('2', 'x'), ('1', 'y')",
            ("1", "y"),
        ),
        ("delete from events; insert into events values (9, 'z')", (9, "z")),
    ],
)
def test_a_changed_schema_or_an_emptied_table_reloads_everything(sql, change, statements, expected):
    change("alter table events drop column at")
    sql.rows("select * from events", conn="db", append_on="id")
    change(statements)
    sql.ran()
    assert sql.value()[0] == expected


def test_the_same_url_in_another_folder_is_another_database(sql):
    sql.set(db="sqlite:///a.sqlite")
    for folder, first in [("one", 1), ("two", 2)]:
        os.mkdir(folder)
        os.chdir(folder)
        on_sqlite(f"create table t (n); insert into t values ({first}), (5)")
        assert sql.rows("select n from t", conn="db", append_on="n") == [(first,), (5,)]


def test_an_empty_table_can_grow(sql, change):
    change("delete from events")
    assert sql.rows(QUERY, conn="db", append_on="id") == []
    change("insert into events values (1, null, 'a')")
    sql.ran()
    assert sql.value() == [(1, None, "a")]


def test_a_missing_column_is_named(sql, change):
    assert "no column `idd`. Did you mean `id`?" in sql.error(QUERY, conn="db", append_on="idd")


def test_after_any_appends_the_rows_are_those_of_a_full_fetch(sql, change):
    chance, top = random.Random(3), 2
    query = "select id, note, id / 8.0 as part from events"
    sql.add("q", query, conn="db", append_on="id")
    sql.add("full", query, conn="db")
    for step in range(10):
        for _ in range(chance.randrange(4)):
            top += chance.randrange(2)
            key, note = chance.choice([top, top, "null"]), chance.choice([f"'{step}'", "null"])
            change(f"insert into events values ({key}, null, {note})")
        sql.ran()
        assert sorted(sql.value(), key=str) == sorted(sql.value("full"), key=str)
        assert sql.canvas["q"].dtypes.equals(sql.canvas["full"].dtypes)
