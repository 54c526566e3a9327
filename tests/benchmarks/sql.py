"""SQL nodes against bare DuckDB, and against pandas on PostgreSQL."""

from itertools import count
from statistics import median

import duckdb
import numpy as np
import pandas as pd
import sqlalchemy

from canvasdag import Canvas
from tests.benchmarks.measure import medians, report, scratch, seconds
from tests.postgres import running_postgres

SALES = """
select i::bigint as id, i % 1000 as shop, random() as score,
       (i % 9973 / 7.0)::decimal(10, 2) as price, 'item ' || i % 5000 as item,
       timestamp '2020-01-01' + i * interval '1 second' as sold
from generate_series({}, {}) series(i)
"""
edits = count()


def edited(canvas, code, **options):
    """Work that gives a node new code and runs it, so that nothing is reused."""

    def work():
        canvas.add("q", code.replace("@", str(next(edits))), kind="sql", **options)
        assert canvas.refresh("q").executed == ["q"]

    return work


def over_a_parent(rows, repeats):
    rng = np.random.default_rng(0)
    names = pd.Series([f"item {n}" for n in range(5000)])
    frame = pd.DataFrame({"shop": rng.integers(0, 1000, rows), "price": rng.random(rows)})
    frame["item"] = names.take(rng.integers(0, 5000, rows)).reset_index(drop=True)
    bare = duckdb.connect()
    with scratch(), Canvas(namespace={"pd": pd}) as canvas:
        frame.to_parquet("sales.parquet")
        canvas.add("sales", "pd.read_parquet('sales.parquet')")
        frame = pd.read_parquet("sales.parquet")
        canvas.refresh()
        for label, code in [
            ("group by numbers", "select shop, sum(price) + @ from sales group by all"),
            ("group by text", "select item, avg(price) + @, count(*) from sales group by all"),
            ("keep a tenth", "select *, @ as edit from sales where price < 0.1"),
        ]:

            def alone(code=code):
                bare.register("sales", frame).sql(code.replace("@", "0")).to_arrow_table()

            ours, _, theirs = medians(edited(canvas, code), canvas.flush, alone, repeats=repeats)
            report(f"{rows:,} rows, {label}", ours, theirs, "bare DuckDB")


def over_csv_files():
    bare = duckdb.connect()
    with scratch() as folder, Canvas(namespace={}) as canvas:
        bare.execute(f"copy ({SALES.format(1, 2_000_000)}) to 'sales.csv'")
        for label, code in [
            ("one column", "select sum(price) + @ from 'sales.csv'"),
            ("all columns", "select max(columns(*)), @ from 'sales.csv'"),
        ]:
            ours, theirs = medians(
                edited(canvas, code), lambda code=code: bare.sql(code.replace("@", "0")).fetchall()
            )
            report(f"A CSV file of 2,000,000 rows, {label}", ours, theirs, "bare DuckDB")

        (folder / "days").mkdir()
        days = count()

        def add_day():
            day = next(days)
            bare.execute(
                f"copy ({SALES.format(day * 20_000, day * 20_000 + 19_999)}) to 'days/{day}.csv'"
            )

        for _ in range(100):
            add_day()
        code = "select shop, sum(price) from 'days/*.csv' group by all"
        canvas.add("days", code, kind="sql")
        first = seconds(lambda: canvas.refresh("days"))
        *_, ours, theirs = medians(
            add_day, canvas.flush, lambda: canvas.refresh("days"), lambda: bare.sql(code).fetchall()
        )
        report("100 CSV files, first run", first, theirs, "bare DuckDB")
        report("100 CSV files and a new one", ours, theirs, "bare DuckDB")


def from_postgres():
    with running_postgres() as server, scratch():
        server.execute(f"create table sales as {SALES.format(1, 1_000_000)}")
        engine = sqlalchemy.create_engine(server.url)
        with Canvas(namespace={"db": engine}) as canvas:
            fetch = edited(canvas, "select * from sales where id > -@", conn="db")
            ours, _, theirs = medians(
                lambda: (fetch(), canvas["q"]),
                canvas.flush,
                lambda: pd.read_sql("select * from sales", engine),
                repeats=3,
            )
            report("1,000,000 rows from PostgreSQL to pandas", ours, theirs, "pandas.read_sql")

            server.execute(f"insert into sales {SALES.format(1_000_001, 2_000_000)}")
            server.execute("alter table sales add primary key (id); analyze sales")
            canvas.add("all", "select * from sales", kind="sql", conn="db", append_on="id")
            full, appends = [], []
            for start in range(2_000_001, 2_060_001, 20_000):
                full.append(seconds(lambda: canvas.refresh("all", force=True)))
                canvas.flush()
                server.execute(f"insert into sales {SALES.format(start, start + 19_999)}")
                appends.append(seconds(lambda: canvas.refresh("all")))
                assert canvas.view("all").rows == start + 19_999
                canvas.flush()
            report("1% more of 2,000,000 rows", median(appends), median(full), "a full fetch")
        engine.dispose()


def main():
    over_a_parent(100, repeats=101)
    over_a_parent(5_000_000, repeats=9)
    over_csv_files()
    from_postgres()


if __name__ == "__main__":
    main()
