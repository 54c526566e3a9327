import pytest

from canvasdag.inputs.hooks.sql import mentions


@pytest.mark.parametrize(
    ("query", "tables", "sources"),
    [
        ("select a, b from t, u x join v on x.a = v.a, w where c in (d, e)", "t u v w", []),
        ("with c as (from t), d (n) as (from c) select n, m from d", "t", []),
        ("select extract(year from day), a is distinct from b from t", "t", []),
        ("from (select a, b from t), (u join v using (a, b))", "t u v", []),
        ("from 'it''s.csv' join \"b.csv\" on true -- from 'c.csv'", "", ["it's.csv", "b.csv"]),
        ("select 'x.csv' from read_csv(['a', 'b'], sep = ';'), range(3)", "", ["a", "b"]),
        ("pivot t on a using sum(b), max(c)", "t", []),
        ("copy t from 'a.csv' (format csv, header)", "t", ["a.csv"]),
    ],
)
def test_tables_and_files_are_told_from_columns_and_text(query, tables, sources):
    found = mentions(query)
    assert (found.tables, found.sources, found.is_obscure) == (tables.split(), sources, False)


def test_writes_and_attached_files_are_found():
    found = mentions("attach 'a.db' as a; copy (from t) to 'out.csv'; insert into a.t values (1)")
    assert (found.databases, found.targets, found.writes) == (["a.db"], ["out.csv"], True)
    assert not mentions("create temp table t as select 1").writes
