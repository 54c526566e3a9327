import json
from xml.etree import ElementTree

import pandas as pd
import psutil
import pytest
from markdown_it import MarkdownIt

from canvasdag import Canvas
from canvasdag.errors import UnknownNodeError

IMPORTS = "import datetime, decimal, numpy as np, pandas as pd, pyarrow as pa\n"


def strict(context):
    return json.loads(json.dumps(context, allow_nan=False, ensure_ascii=False).encode())


def parent(canvas, body, sample_rows=5, **options):
    """The entry for a parent with this body, after a trip through strict JSON."""
    canvas.add("p", body if options.get("kind") else IMPORTS + body, **options)
    canvas.add("child", "0", deps="p")
    canvas.refresh()
    (entry,) = strict(canvas.context("child", sample_rows))
    return entry


def test_a_table_has_its_columns_dtypes_row_count_and_first_rows(canvas):
    body = "pd.DataFrame({'n': range(100), 'city': 'Oslo'})"
    assert parent(canvas, body, sample_rows=2, desc="Orders") == {
        "id": "p",
        "description": "Orders",
        "dataframe": {
            "columns": ["n", "city"],
            "dtypes": {"n": "int64", "city": "str"},
            "rows": 100,
            "sample_data": [{"n": 0, "city": "Oslo"}, {"n": 1, "city": "Oslo"}],
        },
    }


@pytest.mark.parametrize(
    ("values", "cells"),
    [
        ("[1.5, np.nan, np.inf]", [1.5, None, "inf"]),
        ("np.array([0.1], 'float32')", [0.1]),
        ("pd.array([2**63 - 1, None], 'Int64')", [2**63 - 1, None]),
        ("[True, False]", [True, False]),
        ("[decimal.Decimal('1.10')]", ["1.10"]),
        ("pd.to_datetime(['2024-03-01 12:00+09:00', None])", ["2024-03-01T12:00:00+09:00", None]),
        ("[datetime.date(2024, 3, 1)]", ["2024-03-01"]),
        ("pd.to_timedelta(['90min'])", ["0 days 01:30:00"]),
        ("pd.Categorical(['a', None])", ["a", None]),
        ("[[1, np.nan], {'k': (np.int64(2),)}]", [[1, None], {"k": [2]}]),
        (r"[b'\xff']", [r"b'\xff'"]),
        (r"pd.Series(['\ud800'], dtype=object)", ["?"]),
        ("[1 + 2j]", ["(1+2j)"]),
    ],
)
def test_cells_are_strict_json(canvas, values, cells):
    body = f"pd.DataFrame({{'v': {values}}})"
    assert [row["v"] for row in parent(canvas, body)["dataframe"]["sample_data"]] == cells


@pytest.mark.parametrize(
    "cell", ["'x' * 10**6", "list(range(10**5))", "b'x' * 10**6", "np.zeros((300, 300))"]
)
def test_a_long_cell_is_cut(canvas, cell):
    (row,) = parent(canvas, f"pd.DataFrame({{'v': [{cell}, None]}})", 1)["dataframe"]["sample_data"]
    assert len(row["v"]) == 200
    assert "…" in row["v"] or "..." in row["v"]


def test_an_index_with_meaning_is_listed_and_row_numbers_are_not(canvas):
    frame = "pd.DataFrame({'k': ['a', 'b', 'b'], 'v': [1, 2, 3]})"
    table = parent(canvas, f"{frame}.groupby('k')['v'].sum()")["dataframe"]
    assert table["index"] == ["k"]
    assert table["sample_data"] == [{"k": "a", "v": 1}, {"k": "b", "v": 5}]
    assert parent(canvas, f"{frame}.iloc[[2, 0, 1]]")["dataframe"]["columns"] == ["k", "v"]


def test_repeated_and_numeric_labels_all_survive(canvas):
    table = parent(canvas, "pd.DataFrame([[1, 2, 3]], columns=['a', 'a', 2024])")["dataframe"]
    assert table["sample_data"] == [{"a": 1, "a (2)": 2, "2024": 3}]


@pytest.mark.parametrize(
    "body", ["pa.table({'n': range(9)})", "import polars\npolars.DataFrame({'n': range(9)})"]
)
def test_arrow_and_polars_tables_are_tables(canvas, body):
    table = parent(canvas, body, sample_rows=1)["dataframe"]
    assert (table["rows"], table["sample_data"]) == (9, [{"n": 0}])


def test_a_sql_parent_has_the_dtypes_that_python_will_see(canvas):
    query = "select nullif(range, 8) as n, nullif(range, 8) > 1 as b, 1.5 as d from range(9)"
    table = parent(canvas, query, kind="sql", sample_rows=1)["dataframe"]
    assert table["dtypes"] == {name: str(dtype) for name, dtype in canvas["p"].dtypes.items()}
    assert table["sample_data"] == [{"n": 0, "b": False, "d": 1.5}]


def test_no_sample_rows_can_be_asked_for(canvas):
    table = parent(canvas, "pd.DataFrame({'secret': ['a']})", sample_rows=0)["dataframe"]
    assert (table["dtypes"], table["rows"], table["sample_data"]) == ({"secret": "str"}, 1, [])
    assert "hidden" not in json.dumps(parent(canvas, "{'key': 'hidden'}", sample_rows=0))


def test_a_value_that_is_no_table_is_previewed(canvas):
    entry = parent(canvas, "{'threshold': 0.5}")
    assert (entry["dataframe"], entry["status"]) == (None, "success")
    assert entry["value"]["preview"] == "{'threshold': 0.5}"


def test_a_generator_is_not_used_up(canvas):
    assert parent(canvas, "(n for n in range(3))")["value"]["preview"] is None
    assert list(canvas["p"]) == [0, 1, 2]


def test_each_value_of_a_parent_has_an_entry(canvas):
    canvas.add("a b", IMPORTS + "a, b = pd.DataFrame({'x': [1]}), pd.DataFrame({'y': [1, 2]})")
    canvas.add("child", "len(b)")
    canvas.refresh()
    assert [(e["id"], e["dataframe"]["rows"]) for e in canvas.context("child")] == [
        ("a", 1),
        ("b", 2),
    ]


def test_parents_with_no_data_are_listed_with_their_status_and_not_run(canvas):
    canvas.namespace["limit"] = 1
    canvas.add("broken", "1 / 0")
    canvas.add("outdated", IMPORTS + "pd.DataFrame({'n': [limit]})")
    canvas.refresh()
    canvas.namespace["limit"] = 2
    canvas.add("new", "1")
    canvas.add("child", "0", deps="broken, outdated, new, later")
    context = strict(canvas.context("child"))
    assert [(e["id"], e["status"], e["dataframe"]) for e in context] == [
        ("broken", "error", None),
        ("outdated", "pending", None),
        ("new", "pending", None),
        ("later", "pending", None),
    ]
    assert "division by zero" in context[0]["reason"]
    assert "limit" in context[1]["reason"]
    assert canvas.status("new") == "pending"


def declare_large(canvas):
    canvas.add("p", IMPORTS + "pd.DataFrame({'v': np.random.default_rng(0).random(3_000_000)})")
    canvas.add("child", "len(p)")
    return canvas.refresh()


def test_after_a_restart_only_the_head_of_the_file_is_read():
    with Canvas() as first:
        declare_large(first)
        expected, path = first.context("child"), first.path("p")
    with Canvas() as second:
        assert declare_large(second).executed == []
        before = psutil.Process().io_counters().read_chars
        assert second.context("child") == expected
        assert psutil.Process().io_counters().read_chars - before < path.stat().st_size / 4


def test_a_parent_whose_file_is_gone_is_listed_without_data():
    with Canvas() as first:
        declare_large(first)
        path = first.path("p")
    with Canvas() as second:
        declare_large(second)
        path.unlink()
        (entry,) = second.context("child")
        assert (entry["status"], entry["dataframe"]) == ("pending", None)


def test_wrong_arguments_are_refused(canvas):
    canvas.add("child", "0")
    assert canvas.context("child") == []
    with pytest.raises(UnknownNodeError, match="Did you mean `child`"):
        canvas.context("chlid")
    with pytest.raises(ValueError, match="sample_rows"):
        canvas.context("child", -1)


def test_the_markdown_form_has_the_same_facts(canvas):
    canvas.add("orders", IMPORTS + "pd.DataFrame({'order_id': [1, 2], 'city': None})", desc="Paid")
    canvas.add("limit", "100")
    canvas.refresh()
    canvas.add("new", "1")
    canvas.add("child", "0", deps="orders, limit, new")
    assert canvas.context("child", 1).to_markdown().split("\n\n") == [
        "## `orders`",
        "Description: Paid",
        "Rows: 2. Columns:",
        "- `order_id`: `int64`\n- `city`: `object`",
        "First rows:",
        '```json\n{"order_id": 1, "city": null}\n```',
        "## `limit`",
        "Not a table. It is `int`: `100`",
        "## `new`",
        "No data. Status: pending (not run yet)",
    ]


@pytest.mark.parametrize(
    "text", ["<b>bold</b> &amp;", "a\n\n# Heading\n```\nb", "`code` *a* _b_ ``", "![a](b) | $x$ \\"]
)
def test_in_markdown_the_users_text_stays_text(canvas, text):
    canvas.namespace["frame"] = pd.DataFrame({text: [text]})
    parent(canvas, "frame", desc=text)
    html = MarkdownIt("commonmark").render(canvas.context("child").to_markdown())
    page = ElementTree.fromstring(f"<div>{html}</div>")
    assert [element.tag for element in page] == ["h2", "p", "p", "ul", "p", "pre"]
    assert page[1].text == f"Description: {' '.join(text.split())}"
    assert page.find("ul/li/code").text == " ".join(text.split())
    assert json.loads(page.find("pre/code").text) == {text: text}
