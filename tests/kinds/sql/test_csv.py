"""CSV files named like tables."""

import bz2
import csv
import datetime as dt
import gzip
import io
import lzma
import re
import zipfile

import pyarrow as pa
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.kinds.sql.bench import write

CLEAN = "day,shop,units,price\n2024-03-01,Köln,3,1.5\n2024-03-14,上海,1200,20.25\n"
ROWS = [(dt.datetime(2024, 3, 1), "Köln", 3, 1.5), (dt.datetime(2024, 3, 14), "上海", 1200, 20.25)]
SEMICOLONS = CLEAN.replace(",", ";").replace(".", ",")
SAVED = {
    "clean": CLEAN,
    "byte-order mark": "\ufeff" + CLEAN,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "mixed line ends": CLEAN.replace("1.5\n", "1.5\r\n"),
    "no last line end": CLEAN.strip(),
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "spaces after commas": CLEAN.replace(",", ", "),
    "decimal commas": SEMICOLONS,
    "grouped digits": SEMICOLONS.replace("1200", "1.200"),
    "quoted groups": CLEAN.replace("1200", '"1,200"'),
    "separator hint": "sep=;\n" + SEMICOLONS,
    "all quoted": re.sub(r"[^,\n]+", r'"\g<0>"', CLEAN),
    "blank lines": "\n" + CLEAN.replace("\n", "\n\n") + "  \n",
    "blank rows": CLEAN.replace("1.5\n", "1.5\n,,,\n") + ",,,\n",
    "trailing delimiters": CLEAN.replace("\n", ",,\n"),
    "padded title": "Sales,,,\n,,,\n" + CLEAN,
    "bare title": "Sales, by shop\n" + CLEAN,
    "title over semicolons": "Sales, by shop\n\n" + SEMICOLONS,
    "notes": "Exported:,Monday,,\nBy:,finance,,\n,,,\n" + CLEAN,
    "comments": "# made by a script\n# a,b\n" + CLEAN,
    "title of two lines": '"Sales\nby shop",,,\r\n' + CLEAN.replace("\n", "\r\n"),
    "day first": CLEAN.replace("2024-03-01", "01/03/2024").replace("2024-03-14", "14/03/2024"),
    "month first": CLEAN.replace("2024-03-01", "3/1/2024").replace("2024-03-14", "3/14/2024"),
    "month names": CLEAN.replace("2024-03-01", "1-Mar-2024").replace("2024-03-14", "14 March 2024"),
}


def read(sql, content, query="from 'x.csv'"):
    write("x.csv", content)
    return sql.rows(query)


def refusal(sql, content):
    write("x.csv", content)
    message = sql.error("from 'x.csv'")
    assert "`x.csv`" in message
    return message


def advised(sql, message):
    """The rows from the read_csv call that a message recommends."""
    return sql.rows("from " + re.search(r"`(read_csv\(.*?\))`", message)[1])


@pytest.mark.parametrize("form", SAVED)
def test_a_file_as_people_save_it_reads_like_the_clean_one(sql, form):
    assert read(sql, SAVED[form]) == ROWS
    assert list(sql.canvas["q"]) == ["day", "shop", "units", "price"]


def zipped(data):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as file:
        file.writestr("inner.csv", data)
    return archive.getvalue()


@pytest.mark.parametrize(
    ("name", "pack"),
    [
        ("销售 it's [1].CSV", bytes),
        ("x.txt", bytes),
        ("x.csv.gz", gzip.compress),
        ("x.csv.bz2", bz2.compress),
        ("x.tsv.xz", lzma.compress),
        ("x.csv.zst", lambda data: pa.compress(data, "zstd", asbytes=True)),
        ("x.zip", zipped),
    ],
)
def test_odd_names_and_compressed_files_are_read(sql, name, pack):
    write(name, pack(SEMICOLONS.encode()))
    assert sql.rows("from '{}'".format(name.replace("'", "''"))) == ROWS


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["F", "T"], ["F", "T"]),
        (["TRUE", "false"], [True, False]),
        (["#7", "8"], ["#7", "8"]),
        (["007", "8"], ["007", "8"]),
        (["+4930123456", "+3312345678"], ["+4930123456", "+3312345678"]),
        (["1_000", "0x1F"], ["1_000", "0x1F"]),
        (["12E3", "45E6"], ["12E3", "45E6"]),
        (["9" * 22 + "1", "9" * 22 + "2"], ["9" * 22 + "1", "9" * 22 + "2"]),
        (["9007199254740993", ""], [9007199254740993, None]),
        (["9007199254740993", "0.5"], ["9007199254740993", "0.5"]),
        (["1.234", "-2.5e-3"], [1.234, -0.0025]),
        (["999.5", "1e3"], [999.5, 1000.0]),
        (["1.234", "5.678"], [1.234, 5.678]),
        (["NA", " 4 "], [None, 4]),
        (["#DIV/0!", "4"], [None, 4]),
        (["NA", "DE"], ["NA", "DE"]),
        (["05/06/2024", "07/08/2024"], ["05/06/2024", "07/08/2024"]),
        (["05/06/24", "27/08/24"], ["05/06/24", "27/08/24"]),
        (["2024-02-30", "2024-02-01"], ["2024-02-30", "2024-02-01"]),
        (
            ["2024-02-03", "2024-02-03 04:05"],
            [dt.datetime(2024, 2, 3), dt.datetime(2024, 2, 3, 4, 5)],
        ),
        (["2024-02-03T04:00:00+02:00"], [dt.datetime(2024, 2, 3, 2, tzinfo=dt.UTC)]),
        (['"a\nb"', '"say ""hi"""', '5" pipe'], ["a\nb", 'say "hi"', '5" pipe']),
        (["a;b", "c;d"], ["a;b", "c;d"]),
    ],
)
def test_a_column_gets_a_type_only_when_that_loses_and_guesses_nothing(sql, cells, expected):
    content = "x,n\n" + "".join(f"{cell},{n}\n" for n, cell in enumerate(cells))
    assert read(sql, content) == [(value, n) for n, value in enumerate(expected)]


@pytest.mark.parametrize(
    ("usual", "last", "expected"),
    [
        ("1", "2.6", 2.6),
        ("12345", "00501", "00501"),
        ("1.5", "unknown", "unknown"),
        ("", "7", 7),
        ("2024-01-01", "2024-01-01 10:00:00", dt.datetime(2024, 1, 1, 10)),
        ("01/02/2024", "25/02/2024", dt.datetime(2024, 2, 25)),
    ],
)
def test_the_last_of_many_rows_decides_a_type_too(sql, usual, last, expected):
    content = "k,x\n" + f"a,{usual}\n" * 50_000 + f"z,{last}\n"
    assert read(sql, content, "select x from 'x.csv' where k = 'z'") == [(expected,)]
    [(described,)] = sql.rows("select column_type from (describe 'x.csv') offset 1")
    picked = "select any_value(typeof(x)), count(x) from 'x.csv' where k = 'a'"
    assert sql.rows(picked) == [(described, 50_000 if usual else 0)]


def test_a_late_text_value_allows_text_functions(sql):
    content = "k,zip\n" + "a,12345\n" * 5000 + "z,00501\n"
    assert read(sql, content, "select k from 'x.csv' where zip like '005%'") == [("z",)]


def test_a_late_blank_row_is_dropped_and_a_late_empty_cell_is_kept(sql):
    content = "k,x\n" + "a,1\n" * 5000 + ",\n,2\n"
    assert read(sql, content, "select count(*), count(k) from 'x.csv'") == [(5001, 5000)]


def test_one_column_keeps_its_missing_values_and_drops_blank_lines(sql):
    assert read(sql, 'n\n1\n""\n\n3\n') == [(1,), (None,), (3,)]


@pytest.mark.parametrize(
    ("content", "names"),
    [
        ("country,2019,2020\nPE,5,6\nCL,7,8\n", ["country", "2019", "2020"]),
        ("shop,2024-01-01\na,5\n", ["shop", "2024-01-01"]),
        (",value\n0,a\n1,b\n", ["column0", "value"]),
        ("a, b ,A\nx,y,z\n", ["a", "b", "A_1"]),
        ('"units\nsold",b\r\n1,2\r\n', ["units\nsold", "b"]),
        ("#,name\n1,x\n", ["#", "name"]),
    ],
)
def test_the_first_row_names_the_columns(sql, content, names):
    assert len(read(sql, content)) == len(list(csv.reader(io.StringIO(content)))) - 1
    assert list(sql.canvas["q"]) == names


def test_a_header_with_no_rows_is_an_empty_table(sql):
    assert read(sql, "a;b\n") == []
    assert list(sql.canvas["q"]) == ["a", "b"]


@pytest.mark.parametrize("count", [3, 5000])
@pytest.mark.parametrize("fault", ["Printed on Monday", "7,x,y,z"])
def test_a_row_of_another_length_is_named_by_its_line(sql, count, fault):
    message = refusal(sql, "id,item,n\n" + "1,a,2\n" * count + fault + "\n")
    assert f"line {count + 2} has" in message
    assert advised(sql, message) == [(1, "a", 2)] * count


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "empty"),
        ("name\nLee, Ann\nRoy, Sam\n", "line 2 has 2 fields"),
        ("a,b\n1,x\n2,y,9\n3,z,9\n4,w,9\n", "line 3 has 3 fields"),
        ('a,b\n1,"open\n2,x\n', "line 2"),
        ('a,b\n1,"say \\"hi\\" now"\n', "escape"),
        ("north,1,2\nsouth,3,4\n", "looks like data"),
        ("a,b\n".encode("utf-16"), "not UTF-8"),
        (b"a,b\n" + b"1,x\n" * 5000 + b"2,\xe9\n", "line 5002 is not UTF-8"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_file_that_cannot_be_read_for_sure_is_refused(sql, content, cause):
    assert cause in refusal(sql, content)


@pytest.mark.parametrize("count", [2, 5000])
def test_a_row_of_totals_is_refused_until_the_query_names_it(sql, count):
    assert "row of totals" in refusal(sql, "shop,n\n" + "a,1\n" * count + f"Total,{count}\n,\n")
    assert sql.rows("select sum(n) from 'x.csv' where shop <> 'Total'") == [(count,)]


@pytest.mark.parametrize("top", ["shop,n,kg\n,pieces,kg\n", "Where,How much,\nshop,n,kg\n"])
def test_a_second_header_is_refused_with_a_way_past_it(sql, top):
    assert advised(sql, refusal(sql, top + "a,1,2\nb,3,4\n")) == [("a", 1, 2), ("b", 3, 4)]


def test_a_first_row_with_words_for_numbers_is_still_data(sql):
    rows = read(sql, "name,maths,art\nAnn,absent,absent\nBob,1,2\nCy,3,4\n")
    assert rows[0] == ("Ann", "absent", "absent")


def test_a_first_row_of_numbers_needs_a_word_on_the_header(sql):
    assert advised(sql, refusal(sql, "10,20\n30,40\n")) == [(10, 20), (30, 40)]


def test_fractions_or_thousands_need_a_word_only_when_the_column_is_used(sql):
    message = refusal(sql, "k;x\na;1.234\nb;56.789\n")
    assert "fractions or thousands" in message
    assert advised(sql, message) == [("a", 1.234), ("b", 56.789)]
    assert sql.rows("select k from 'x.csv'") == [("a",), ("b",)]


def test_an_encoding_is_named_and_never_detected(sql):
    assert "encoding = " in refusal(sql, "地区,数量\n广州,5\n".encode("gbk"))
    sql.set(name="gbk")
    assert sql.rows("select 地区, 数量 from read_csv('x.csv', encoding := $name)") == [("广州", 5)]
    assert sql.ran() == []
    assert "not in the encoding" in sql.error("from read_csv('x.csv', encoding = 'ascii')")
    assert "not an encoding" in sql.error("from read_csv('x.csv', encoding = 'klingon')")


def test_read_csv_means_what_duckdb_says(sql):
    assert read(sql, "x\nF\nT\n", "from read_csv('x.csv')") == [(False,), (True,)]


def test_a_file_has_its_usual_alias_and_can_be_read_twice(sql):
    query = "select x.units, y.price from 'x.csv' join x.csv y using (shop) order by 1"
    assert read(sql, CLEAN, query) == [(3, 1.5), (1200, 20.25)]
    assert "Did you mean `price`?" in sql.error("select prize from 'x.csv'")


def test_a_damaged_archive_is_named(sql):
    write("x.csv.gz", gzip.compress(CLEAN.encode())[:-20])
    assert "`x.csv.gz` cannot be read" in sql.error("from 'x.csv.gz'")


WORDS = st.text("ab ,;|\t\"\n'é#", max_size=6).map(lambda text: f"w{text}w")


@settings(max_examples=60, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(
    rows=st.lists(st.tuples(st.integers(-(2**63), 2**63 - 1), WORDS), min_size=1, max_size=5),
    delimiter=st.sampled_from(",;\t|"),
    ending=st.sampled_from(["\n", "\r\n"]),
)
def test_what_the_csv_module_writes_comes_back(sql, rows, delimiter, ending):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, lineterminator=ending).writerows([("n", "s"), *rows])
    assert read(sql, text.getvalue()) == rows
