"""A cancel or an interrupt ends a query wherever it runs."""

import sqlite3
import sys
import time
import traceback

import duckdb
import psycopg
import psycopg2
import pytest

from tests.kinds.sql.bench import wait_until

ENDLESS = {
    "embedded": "select sum(hash(range)) from range(1_000_000_000_000)",
    "sqlite": "with recursive r(n) as (select 1 union all select n from r) select sum(n) from r",
    "duckdb": "select sum(hash(range)) from range(1_000_000_000_000)",
    "postgresql": "select pg_sleep(600)",
}
SLEEPERS = "select count(*) from pg_stat_activity where wait_event = 'PgSleep'"


def is_inside(function):
    stacks = (traceback.extract_stack(frame) for frame in sys._current_frames().values())
    return any(step.name == function for stack in stacks for step in stack)


@pytest.mark.parametrize("kind", ["embedded", "sqlite", "duckdb"])
def test_a_cancel_stops_a_local_query(sql, kind):
    sqlite3.connect("a.sqlite").close()
    duckdb.connect("a.duckdb").close()
    sql.set(db=f"{kind}:///a.{kind}")
    options = {} if kind == "embedded" else {"conn": "db"}
    sql.add("q", ENDLESS[kind], **options)
    sql.canvas.start()
    wait_until(lambda: is_inside("read_rows" if kind == "sqlite" else "table"))
    sql.canvas.cancel()
    wait_until(lambda: not is_inside("evaluate"))
    assert sql.canvas.status("q") == "pending"
    assert sql.rows("select 1", **options) == [(1,)]


@pytest.mark.parametrize("connect", [str, psycopg.connect, psycopg2.connect])
def test_a_cancel_stops_the_query_on_the_server(sql, postgres, connect):
    sql.set(db=connect(postgres.url))
    sql.add("q", ENDLESS["postgresql"], conn="db")
    sql.canvas.start()
    wait_until(lambda: postgres.execute(SLEEPERS) == [(1,)])
    sql.canvas.cancel()
    wait_until(lambda: postgres.execute(SLEEPERS) == [(0,)] and not is_inside("run_remote"))
    assert sql.rows("select 1", conn="db") == [(1,)]
    getattr(sql.variables["db"], "close", str)()


def test_an_interrupt_stops_a_query_on_the_kernels_own_thread(kernel, postgres):
    kernel.run(
        "import sqlite3, duckdb, psycopg, psycopg2\n"
        "lite, duck = sqlite3.connect(':memory:'), duckdb.connect()\n"
        f"pg, pg2 = psycopg.connect({postgres.url!r}), psycopg2.connect({postgres.url!r})"
    )
    for name, kind, option in [
        ("a", "embedded", ""),
        ("b", "sqlite", "--conn lite"),
        ("c", "duckdb", "--conn duck"),
        ("d", "postgresql", "--conn pg"),
        ("e", "postgresql", "--conn pg2"),
    ]:
        cell = kernel.send(f"%%canvas_node {name} --kind sql {option}\n{ENDLESS[kind]}")
        if kind == "postgresql":
            wait_until(lambda: postgres.execute(SLEEPERS) == [(1,)])
        else:
            kernel.until(lambda cell=cell: cell.messages)
            time.sleep(2)  # nothing outside the kernel shows that the query has begun
        kernel.manager.interrupt_kernel()
        assert kernel.wait(cell).error.startswith("KeyboardInterrupt")
        assert kernel.states()[name] == "pending"
        wait_until(lambda: postgres.execute(SLEEPERS) == [(0,)])
        kernel.node(f"{name} --kind sql {option}", "select 7 as n")
        assert kernel.eval(f"{name}.n.tolist()") == [7]
