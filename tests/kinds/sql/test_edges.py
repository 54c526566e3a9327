"""Which nodes a query depends on, and which edits make it run."""

import pandas as pd
import pytest

ORDERS = "pd.DataFrame({'city': ['a', 'b', 'a'], 'n': [1, 2, 3]})"


@pytest.fixture
def sql(sql):
    sql.set(pd=pd)
    sql.add("orders", ORDERS, kind="python")
    sql.add("other", "pd.DataFrame({'city': ['a'], 'm': [5]})", kind="python")
    return sql


def after_a_new_column(sql, code):
    before = sql.frame(code)
    sql.add("orders", ORDERS + ".assign(m=[5, 6, 7])", kind="python")
    return sql.ran("orders"), "same" if sql.canvas["q"].equals(before) else "changed"


@pytest.mark.parametrize(
    ("code", "parents"),
    [
        ("from orders", ["orders"]),
        ('select n from "ORDERS"', ["orders"]),
        ("from 'orders'", ["orders"]),
        ("from main.orders", ["orders"]),
        ("from memory.main.orders o where o.n > 1;", ["orders"]),
        ("table orders", ["orders"]),
        ("summarize orders", ["orders"]),
        ("describe main.orders", ["orders"]),
        ("explain select n from orders", ["orders"]),
        ("from query_table('orders')", ["orders"]),
        ("from histogram(orders, n)", ["orders"]),
        ("from query('select n from ' || 'orders')", ["orders"]),
        ("select 'from other' as other from orders -- join other", ["orders"]),
        ("select $$ from other $$ /* /* nested */ from other */ from orders", ["orders"]),
        ("select n from orders other", ["orders"]),
        ("with other as (select 1) from other", []),
        ("with orders as (from orders where n > 1) from orders", ["orders"]),
        ("with a as (from other), other as (from orders) from a, other", ["orders", "other"]),
        ("from (with other as (select 1) from other) x, other", ["other"]),
        ("with recursive other as (select 1 k union select k from other) from other", []),
        ("select (select max(m) from other) from orders", ["orders", "other"]),
        ("from orders o where exists (from other where city = o.city)", ["orders", "other"]),
        ("pivot orders on city using sum(n)", ["orders"]),
        ("pivot orders on city in (select city from other) using sum(n)", ["orders", "other"]),
        ("pivot orders join other using (city) on m using sum(n)", ["orders", "other"]),
        ("with p as (pivot orders on city, n) from p", ["orders"]),
        ("from orders pivot (sum(n) for city in ('a'))", ["orders"]),
        ("unpivot other on m into name k value v", ["other"]),
        ("select " + " + ".join(["n"] * 600) + " as total from orders", ["orders"]),
    ],
    ids=lambda value: str(value)[:60],
)
def test_a_query_is_the_child_of_exactly_the_nodes_that_it_reads(sql, code, parents):
    sql.frame(code)
    assert sorted(sql.canvas.view("q").parents) == parents


@pytest.mark.parametrize(
    "edited",
    [
        "SELECT city,\n  SUM( n ) -- all\nFROM orders /* x */ GROUP BY city ORDER BY city;",
        'select "city", sum(n) from "orders" group by city order by city',
    ],
)
def test_comments_layout_and_keyword_case_run_nothing(sql, edited):
    sql.frame("select city, sum(n) from orders group by city order by city")
    sql.add("q", edited)
    assert sql.ran() == ["other"]


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("select n as Name from orders", "select n as name from orders"),
        ("select 'a  b'", "select 'a b'"),
        ("select 1.0::text as x", "select 1.00::text as x"),
        ("select '-- a' as x", "select '-- b' as x"),
    ],
)
def test_an_edit_that_changes_a_name_or_a_value_runs_the_node(sql, first, second):
    assert not sql.frame(first).equals(sql.frame(second))


def test_an_unknown_table_fails_with_a_suggestion_and_runs_once_it_exists(sql):
    assert "Did you mean `orders`?" in sql.error("select count(*) from ordrs")
    sql.add("ordrs", "select 1")
    sql.ran()
    assert sql.value() == [(1,)]


def test_names_that_differ_only_in_case_are_not_mixed_up(sql):
    sql.add("Orders", "select 9 as n")
    assert sql.rows("select max(n) from Orders") == [(9,)]
    assert sql.rows("select max(n) from orders") == [(3,)]
    assert "cannot read both" in sql.error("from orders, Orders as o")


def test_a_table_of_one_node_is_not_left_behind_for_the_next(sql):
    sql.frame("from orders")
    assert sql.rows("select view_name from duckdb_views() where not internal") == []


@pytest.mark.parametrize(
    "code",
    [
        "select n from orders",
        "select count(*) from orders",
        "select city.upper() from orders",
        "select * from (select n from orders)",
        "with a as (select n from orders) from a",
        "select o.n, x.* from orders o join other x using (city)",
        "select N from ORDERS order by all",
    ],
)
def test_a_column_that_the_query_cannot_read_does_not_rerun_it(sql, code):
    assert after_a_new_column(sql, code) == (["orders"], "same")


@pytest.mark.parametrize(
    "code",
    [
        "from orders",
        "select o.* from orders o, other",
        "select max(columns('^[mn]$')) from orders",
        "select orders from orders",
        "select count(*) from orders where list_sum([*columns('^[mn]$')]) > 3",
        "select count(*) from (select distinct * like 'm' from (select *, 1 as m from orders))",
        "select o::text from orders o",
        "select to_json(Orders) from orders",
        "select count(*) from orders natural join other",
        "select n from orders o where exists (select o.* ) and (select len(o::text)) > 22",
        "select #2 + 0, (select count(*) from (describe orders)) from orders",
        "pivot orders on city using sum(n)",
        "select n from orders union all by name from orders",
        "select column_name from (summarize orders)",
        "select (select count(*) from orders where m > 5) from other",
    ],
)
def test_a_query_over_whole_rows_sees_a_new_column(sql, code):
    assert after_a_new_column(sql, code) == (["orders", "q"], "changed")


def test_a_list_of_column_aliases_follows_the_order_of_the_columns(sql):
    assert sql.rows("select min(x) from orders o(x)") == [("a",)]
    sql.add("orders", ORDERS + "[['n', 'city']]", kind="python")
    sql.ran()
    assert sql.value() == [(1,)]


def test_a_wrong_column_gets_a_suggestion_and_a_place(sql):
    message = sql.error("select 'é', n,\n       citty\nfrom orders")
    assert "no column `citty`" in message
    assert "Did you mean `city`?" in message
    assert "Line 2, column 8" in message


@pytest.mark.parametrize(
    ("code", "place"),
    [
        ("select '销售'\nfrom orders were n > 1", "Line 2, column 18"),
        ("from main.orders where n in $ids and\n city::int > 1", "Line 2, column 6"),
        ("select 1::bit, n in $ids,\n city::int from orders", "Line 2, column 6"),
        ("select n in $ids, nope(n) from orders", "Line 1, column 19"),
        ("selct 1", "Line 1, column 1"),
    ],
)
def test_errors_point_at_the_line_and_column_as_written(sql, code, place):
    sql.set(ids=[1, 2, 3])
    assert place in sql.error(code)
