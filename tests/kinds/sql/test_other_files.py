"""Workbooks, JSON and Parquet."""

import datetime as dt
import gzip
import json

import openpyxl
import pandas as pd
import pytest

from tests.kinds.sql.bench import write

SHEET = [
    ["day", "zip", "n", "price"],
    [dt.date(2024, 3, 1), "00501", 3, 2],
    [None, "7", "n/a", 1.5],
]
ROWS = [(dt.datetime(2024, 3, 1), "00501", 3, 2.0), (None, "7", None, 1.5)]


def save(**sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save("x.xlsx")


@pytest.mark.parametrize(
    "rows",
    [SHEET, [["Sales"], [], *SHEET[:2], [], SHEET[2]], [[], *([None, *row] for row in SHEET)]],
    ids=["clean", "title and blank row", "margins"],
)
def test_a_workbook_is_read_with_the_types_of_its_cells(sql, rows):
    save(sales=rows)
    assert sql.rows("select x.* from 'x.xlsx'") == ROWS
    assert sql.canvas["q"].dtypes.astype(str).tolist()[1:] == ["str", "Int64", "float64"]


def test_one_of_several_sheets_must_be_named(sql):
    save(sales=SHEET, notes=[["note"], ["hello"]])
    assert "read_xlsx('x.xlsx', sheet = 'sales')" in sql.error("from 'x.xlsx'")
    assert "Did you mean `notes`?" in sql.error("from read_xlsx('x.xlsx', sheet = 'note')")
    assert sql.rows("select n.note from read_xlsx('x.xlsx', sheet = 'notes') n") == [("hello",)]
    save(notes=[["note"], ["changed"]])
    assert sql.value() == [("changed",)]


def test_read_xlsx_takes_a_range_and_a_word_on_the_header(sql):
    save(sales=SHEET)
    assert sql.rows("select C, D from read_xlsx('x.xlsx', range = 'C2:D2', header = false)") == [
        (3, 2)
    ]
    assert sql.rows("select n from read_xlsx('x.xlsx', all_varchar = true)") == [("3",), ("n/a",)]
    assert "no option `shet`" in sql.error("from read_xlsx('x.xlsx', shet = 'a')")
    save(sales=[[1, 2], [3, 4]])
    assert "looks like data" in sql.error("from 'x.xlsx'")


def test_totals_and_units_in_a_sheet_are_refused_and_typed_numbers_are_numbers(sql):
    save(sales=[["shop", "n"], ["a", 1], ["b", "2"], ["Total", 3]])
    assert "row of totals" in sql.error("from 'x.xlsx'")
    assert sql.rows("select sum(n) from 'x.xlsx' where shop <> 'Total'") == [(3,)]
    save(sales=[["shop", "n"], [None, "kg"], ["a", 1], ["b", 2]])
    assert "range = 'A3:B'" in sql.error("from 'x.xlsx'")


def test_a_file_that_is_no_workbook_is_named(sql):
    write("x.xlsx", "a,b\n")
    assert "`x.xlsx` cannot be read as a workbook" in sql.error("from 'x.xlsx'")


RECORDS = [{"n": 1, "day": "01-02-2024"}] * 30_000 + [{"n": 2.6, "late": True}]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("x.json", json.dumps(RECORDS)),
        ("x.json", "\ufeff" + json.dumps(RECORDS, indent=1).replace("\n", "\r\n")),
        ("x.jsonl.gz", gzip.compress("\n".join(map(json.dumps, RECORDS)).encode())),
    ],
    ids=["list", "byte-order mark", "lines"],
)
def test_json_is_typed_by_all_its_records_and_no_date_is_guessed(sql, name, content):
    write(name, content)
    query = f"select max(n), max(day), count(late) from '{name}'"
    assert sql.rows(query) == [(2.6, "01-02-2024", 1)]


def test_parquet_files_of_different_types_lose_nothing(sql):
    pd.DataFrame({"x": [1]}).to_parquet("a.parquet")
    pd.DataFrame({"x": [2.6]}).to_parquet("b.parquet")
    assert sql.rows("from '*.parquet'") == [(1.0,), (2.6,)]
    assert sql.rows("select filename from '*.parquet' where x > 2") == [("b.parquet",)]
