"""--conn on a real PostgreSQL server."""

import datetime as dt
import traceback
from decimal import Decimal
from urllib.parse import quote

import pandas as pd
import psycopg
import psycopg2
import pyarrow.parquet as pq
import pytest
import sqlalchemy

from canvasdag.errors import CanvasError, NoValueError
from tests.postgres import PASSWORD

OPENERS = {
    "URL": str,
    "engine": sqlalchemy.create_engine,
    "engine's connection": lambda url: sqlalchemy.create_engine(url).connect(),
    "psycopg": psycopg.connect,
    "autocommit": lambda url: psycopg.connect(url, autocommit=True),
    "psycopg2": psycopg2.connect,
}
WRITER = "create function wipe() returns int as 'delete from t; select 1' language sql"


@pytest.fixture
def opened(sql, postgres):
    postgres.execute(f"create table t as select 1 as n; {WRITER}")
    made = []

    def open_(kind="URL"):
        made.append(OPENERS[kind](postgres.url))
        sql.set(db=made[-1])
        return made[-1]

    yield open_
    for db in made:
        getattr(db, "close", str)()
        getattr(getattr(db, "engine", None), "dispose", str)()


@pytest.mark.parametrize("kind", OPENERS)
def test_the_server_reads_and_refuses_a_hidden_write(sql, postgres, opened, kind):
    opened(kind)
    assert "read-only" in sql.error("select wipe()", conn="db")
    assert sql.rows("select n from t", conn="db") == [(1,)]
    busy = "select count(*) from pg_stat_activity where state like 'idle in transaction%'"
    assert postgres.execute(busy) == [(0,)]


@pytest.mark.parametrize("kind", ["psycopg", "psycopg2"])
def test_an_open_transaction_is_read_and_left_as_it_was(sql, postgres, opened, kind):
    db = opened(kind)
    db.cursor().execute("insert into t values (2)")
    sql.error("select 1 / (n - 2) from t", conn="db")
    assert "read-only" in sql.error("select wipe()", conn="db")
    assert sql.rows("select sum(n) from t", conn="db") == [(3,)]
    db.cursor().execute("insert into t values (4)")
    assert postgres.execute("select sum(n) from t") == [(1,)]
    db.commit()
    assert postgres.execute("select sum(n) from t") == [(7,)]


def test_a_failed_transaction_is_left_for_the_user_to_end(sql, opened):
    db = opened("psycopg")
    with pytest.raises(psycopg.Error):
        db.execute("select nope")
    assert ".rollback()" in sql.error("select 1", conn="db")


def test_a_query_is_volatile_and_a_child_edit_does_not_repeat_it(sql, postgres, opened):
    opened()
    sql.add("a", "select n from t", conn="db")
    sql.add("child", "select n * 2 from a")
    assert sql.ran() == ["a", "child"]
    assert "server" in sql.volatile("a")
    assert sql.ran() == ["a"]
    postgres.execute("update t set n = 5")
    sql.add("child", "select n * 3 from a")
    assert sql.ran("child") == ["child"]
    assert sql.ran() == ["a", "child"]
    assert sql.value("child") == [(15,)]


@pytest.mark.parametrize("kind", ["URL", "engine", "psycopg"])
def test_a_ttl_holds_across_a_restart_with_a_new_connection(sql, opened, kind):
    opened(kind)
    sql.rows("select n from t", conn="db", ttl="1h")
    opened(kind)
    sql.restart()
    assert sql.ran() == []


def test_engines_that_differ_only_in_their_arguments_are_told_apart(sql, postgres):
    for schema in ("public", "pg_catalog"):
        options = {"options": f"-c search_path={schema}"}
        engine = sqlalchemy.create_engine(
            postgres.url, connect_args=options, poolclass=sqlalchemy.NullPool
        )
        sql.set(db=engine)
        assert sql.rows("select current_schema()", conn="db", ttl="1h") == [(schema,)]


@pytest.mark.parametrize("kind", ["URL", "engine"])
def test_independent_queries_run_side_by_side(sql, postgres, opened, kind):
    opened(kind)
    postgres.execute(
        """
        create function meet() returns int as $$ begin
            perform pg_advisory_xact_lock_shared(1);
            for attempt in 1..400 loop
                if (select count(*) from pg_locks where locktype = 'advisory') = 2 then
                    perform pg_sleep(0.3);
                    return 2;
                end if;
                perform pg_sleep(0.05);
            end loop;
            return 1;
        end $$ language plpgsql
        """
    )
    for name in "ab":
        sql.add(name, "select meet()", conn="db")
    sql.ran()
    assert sql.value("a") == sql.value("b") == [(2,)]


def test_the_streaming_node_shows_how_many_rows_have_come(sql, opened):
    opened()
    shown = []
    sql.add("q", "select generate_series(1, 50000)", conn="db")
    sql.canvas.subscribe(lambda _: shown.append(sql.canvas.view("q").progress))
    sql.ran()
    assert [text for text in dict.fromkeys(shown) if text] == [
        "20,000 rows",
        "40,000 rows",
        "50,000 rows",
    ]


@pytest.mark.parametrize("kind", ["URL", "engine"])
def test_a_lost_connection_is_a_clear_error_and_the_next_refresh_works(sql, postgres, opened, kind):
    opened(kind)
    sql.set(dies=True)
    code = "select case when $dies then pg_terminate_backend(pg_backend_pid()) end, pg_sleep(0.1)"
    assert "connection to the database was lost" in sql.error(code, conn="db")
    sql.set(dies=False)
    assert sql.ran() == ["q"]
    postgres.stop()
    try:
        assert "Cannot connect through `db`" in sql.error("select 1", conn="db")
    finally:
        postgres.start()
    assert sql.ran() == ["q"]
    postgres.stop()
    postgres.start()
    assert sql.ran() == ["q"]


def test_an_error_points_at_the_line_and_column_as_written(sql, opened):
    opened()
    sql.set(ids=[1, 2, 3])
    message = sql.error("-- é\nselect n in $ids,\n  'é', nn from t", conn="db")
    assert message.startswith('Column "nn" does not exist')
    assert "Line 3, column 8" in message


def test_values_arrive_exactly(sql, opened):
    db = opened("psycopg")
    db.execute(
        "set datestyle to german; set timezone to 'Asia/Kolkata'; set extra_float_digits = 0"
    )
    cases = {
        "9007199254740993": 9007199254740993,
        "0.1::float8 + 0.2": 0.1 + 0.2,
        "'-infinity'::float8": float("-inf"),
        "12.50::numeric(6, 2)": 12.5,
        "(repeat('9', 30))::numeric": int("9" * 30),
        "false": False,
        "''": "",
        "E'é\\\\N\\n'": "é\\N\n",
        "date '2024-02-01'": dt.datetime(2024, 2, 1),
        "timestamp '2024-02-01 10:00:00.5'": dt.datetime(2024, 2, 1, 10, 0, 0, 500000),
        "timestamptz '2024-02-01 10:00+00'": dt.datetime(2024, 2, 1, 10, tzinfo=dt.UTC),
        "timestamptz '1850-02-01 10:00+00'": dt.datetime(1850, 2, 1, 10, tzinfo=dt.UTC),
        "time '10:30'": dt.time(10, 30),
        "interval '-2 days +3 hours'": dt.timedelta(days=-2, hours=3),
        "interval '1 year 2 months -01:00'": pd.DateOffset(
            months=14, days=0, microseconds=-3600 * 10**6
        ),
        "'\\x00ff'::bytea": b"\x00\xff",
        "array[1, null]": [1, None],
        "array[['a']]": [["a"]],
        "'10.0.0.1'::inet": "10.0.0.1",
        """'{"a": 1}'::jsonb""": '{"a": 1}',
    }
    columns = ", ".join(f"case when k = 1 then {text} end as c{n}" for n, text in enumerate(cases))
    rows = sql.rows(f"select {columns} from generate_series(1, 2) k", conn="db")
    assert rows == [tuple(cases.values()), (None,) * len(cases)]
    assert pq.read_table(sql.canvas.path("q"))["c3"][0].as_py() == Decimal("12.50")
    assert db.execute("show datestyle").fetchone()[0].startswith("German")
    sql.add("child", f"select c{len(cases) - 1}.a from q limit 1")
    assert sql.value("child") == [("1",)]


def test_an_empty_result_keeps_its_columns_and_types(sql, opened):
    opened()
    frame = sql.frame("select n, n::text, now() from t where false", conn="db")
    assert frame.dtypes.astype(str).to_dict() == {
        "n": "int32",
        "n_1": "str",
        "now": "datetime64[us, UTC]",
    }


def test_a_date_that_pandas_cannot_hold_is_explained(sql, opened):
    opened()
    assert "Column `until`" in sql.error("select 'infinity'::date as until", conn="db")
    assert sql.rows("select 1", conn="db") == [(1,)]


def test_a_python_node_that_uses_a_server_does_not_rerun_unasked(sql, opened):
    opened("engine")
    sql.set(pd=pd, least=0)
    sql.add("p", "pd.read_sql(f'select n from t where n > {least}', db)", kind="python")
    assert sql.ran() == ["p"]
    assert "server" in sql.volatile("p")
    sql.set(least=1)
    assert sql.canvas.status("p") == "pending"
    with pytest.raises(NoValueError, match="database server"):
        sql.canvas["p"]


def test_the_password_is_in_no_error_and_no_file(sql, postgres, opened, scratch_cache):
    wrong = "wr0ng-Secret"
    encoded = quote(PASSWORD, safe="")
    good = postgres.url
    urls = [
        good.replace(encoded, wrong),
        good.replace(encoded, PASSWORD),
        good.replace("postgresql:", "postgres+nodriver:"),
        good.replace("://", ":/"),
        good.replace("@127.0.0.1:", ":x@127.0.0.1:port"),
        f"{good}?sslmode={wrong}&password={wrong}",
        f"host=127.0.0.1 password={wrong}",
    ]
    texts = []
    for url in urls:
        sql.set(db=url)
        texts.append(sql.error("select 1", conn="db"))
        with pytest.raises(CanvasError) as raised:
            sql.canvas["q"]
        texts += traceback.format_exception(raised.value)
    for kind in OPENERS:
        opened(kind)
        sql.rows("select n from t", conn="db", append_on="n")
        texts += [sql.canvas.why("q"), repr(sql.canvas.view("q"))]
    sql.canvas.flush()
    texts += [
        path.read_bytes().decode("latin-1") for path in scratch_cache.rglob("*") if path.is_file()
    ]
    for secret in (wrong, "s3cret", "w0rd"):
        assert not [text[:300] for text in texts if secret in text]
