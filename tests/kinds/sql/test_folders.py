"""A folder that grows: only new and changed files are parsed."""

import os
import random
import re

import duckdb
import pandas as pd
import pytest

from canvasdag.kinds.sql.results import Fetch
from tests.kinds.sql.bench import rows_of, write


@pytest.fixture
def parsed(monkeypatch):
    """Gives the files that DuckDB was asked to read since the last call."""
    names, table = set(), Fetch.table

    def spy(self, *arguments):
        names.update(re.findall(r"read_\w+\('[^']*?(\w+)\.(?:csv|parquet)'", self.sent.text))
        return table(self, *arguments)

    def take():
        taken = sorted(names)
        names.clear()
        return taken

    monkeypatch.setattr(Fetch, "table", spy)
    return take


def test_only_new_and_changed_csv_files_are_parsed_also_after_a_restart(sql, parsed):
    write("in/a.csv", "k,n\nx,1\n")
    write("in/b.csv", "n;k\n2;y\n")
    assert sql.rows("select k, n from 'in/*.csv'") == [("x", 1), ("y", 2)]
    assert parsed() == ["a", "b"]
    write("in/c.csv", "k,n\nz,3\n")
    assert (sql.ran(), parsed()) == (["q"], ["c"])
    sql.restart()
    write("in/a.csv", "k,n\nx,5\n")
    os.remove("in/b.csv")
    assert (sql.ran(), parsed()) == (["q"], ["a"])
    assert sql.value() == [("x", 5), ("z", 3)]
    sql.ran("q", force=True)
    assert parsed() == ["a", "c"]


def test_a_new_file_can_change_the_type_of_the_old_rows(sql, parsed):
    write("in/a.csv", "k,zip,day\nx,12345,01/02/2024\n")
    assert sql.rows("select zip, day::text from 'in/*.csv'") == [(12345, "01/02/2024")]
    write("in/b.csv", "k,zip,day\n" + "y,1,01/02/2024\n" * 400 + "z,00501,25/02/2024\n")
    assert sql.value()[::401] == [("12345", "2024-02-01"), ("00501", "2024-02-25")]
    parsed()
    write("in/c.csv", "k,zip,day\nw,7,03/02/2024\n")
    assert sql.value()[-1] == ("7", "2024-02-03")
    assert parsed() == ["c"]


def test_a_late_blank_row_in_one_file_is_left_out(sql, parsed):
    write("in/a.csv", "k,n\n" + "x,1\n" * 400 + ",\n")
    assert sql.rows("select count(*), sum(n) from 'in/*.csv'") == [(400, 400)]
    parsed()
    write("in/b.csv", "k,n\nx,1\n")
    assert (sql.value(), parsed()) == ([(401, 401)], ["b"])


def test_a_folder_too_large_to_hold_is_streamed_to_the_same_result(sql, monkeypatch):
    monkeypatch.setattr("canvasdag.kinds.sql.files.parts.fit_in_memory", lambda _: False)
    write("in/a.csv", "k,n\nx,1\n")
    write("in/b.csv", "n;k\n" + "1;y\n" * 400 + "2,5;z\n")
    write("in/c.csv", "k,n\nw,3\r\n")
    assert sql.rows("from 'in/*.csv' where k <> 'y'") == [("x", 1), ("z", 2.5), ("w", 3)]


def test_folder_names_and_filename_are_columns(sql):
    write("in/year=2023/a.csv", "n\n1\n")
    write("in/year=2024/a.csv", "n\n1\n")
    assert sql.rows("select n, year, filename from 'in/*/*.csv'") == [
        (1, 2023, "in/year=2023/a.csv"),
        (1, 2024, "in/year=2024/a.csv"),
    ]


def test_a_file_with_other_columns_or_a_bad_line_is_named(sql):
    assert "No file matches `in/*.csv`" in sql.error("from 'in/*.csv'")
    write("in/a.csv", "k,n\nx,1\n")
    write("in/b.csv", "k,m\nx,1\n")
    assert "`in/b.csv` have different columns" in sql.error("from 'in/*.csv'")
    write("in/b.csv", "k,n\nx,1\ny,2\nend\n")
    assert "`in/b.csv`: line 4" in sql.error("from 'in/*.csv'")


def test_only_new_parquet_files_are_filtered(sql, parsed):
    def day(name, start):
        pd.DataFrame({"n": range(start, start + 9), "k": list("abc") * 3}).to_parquet(name)

    day("a.parquet", 0)
    day("b.parquet", 10)
    sql.set(kind="a")
    assert sql.rows("select sum(p.n) from '*.parquet' p where k = $kind group by k") == [(48,)]
    assert parsed() == ["a", "b"]
    day("c.parquet", 20)
    assert (sql.value(), parsed()) == ([(117,)], ["c"])
    sql.set(kind="b")
    assert (sql.value(), parsed()) == ([(126,)], ["a", "b", "c"])


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_after_any_changes_the_result_is_that_of_reading_all_files(sql, suffix):
    chance = random.Random(5)
    queries = [
        f"select n, k from '*.{suffix}' where n % 4 = 1",
        f"select k, sum(n), count(*) from '*.{suffix}' where k < 'b' group by k order by k",
        f"select n * 2 as m from '*.{suffix}' where m > 150 order by m limit 3",
        f"select n, rank() over (order by n) from '*.{suffix}' where n > 80 order by all",
    ]
    for number, query in enumerate(queries):
        sql.add(f"q{number}", query)
    for step in range(12):
        path = f"{chance.randrange(1, 5) if step else 0}.{suffix}"
        if os.path.exists(path) and chance.random() < 0.3:
            os.remove(path)
        else:
            numbers = [chance.randrange(100) for _ in range(12)]
            frame = pd.DataFrame({"n": numbers, "k": chance.choices("abcde", k=12)})
            getattr(frame, f"to_{suffix}")(path, index=False)
        sql.ran()
        for number, query in enumerate(queries):
            assert rows_of(sql.canvas[f"q{number}"]) == duckdb.connect().sql(query).fetchall()
