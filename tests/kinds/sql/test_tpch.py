"""Decision-support queries over TPC-H tables as nodes give what DuckDB alone gives."""

import subprocess
import sys
from pathlib import Path

import duckdb
import pyarrow.parquet as pq

TABLES = ["customer", "lineitem", "nation", "orders", "part", "partsupp", "region", "supplier"]
QUERIES = {
    "totals": """
        select l_returnflag, l_linestatus, sum(l_extendedprice * (1 - l_discount)) as net, count(*)
        from lineitem where l_shipdate <= $cutoff::date - interval 90 days group by all order by all
    """,
    "by_nation": """
        select n_name, year(o_orderdate) as year, sum(l_extendedprice * (1 + l_tax)) as gross
        from region join nation on n_regionkey = r_regionkey
        join customer on c_nationkey = n_nationkey join orders on o_custkey = c_custkey
        join lineitem on l_orderkey = o_orderkey
        where r_name in $regions group by all order by all
    """,
    "cheapest": """
        select p_partkey, s_name, ps_supplycost from part, partsupp offer, supplier
        where p_partkey = ps_partkey and s_suppkey = ps_suppkey and p_size < 4
          and ps_supplycost = (select min(ps_supplycost) from partsupp where ps_partkey = p_partkey)
        order by all
    """,
    "best_suppliers": """
        with supplier as (
            select l_suppkey as id, sum(l_quantity) as units from lineitem group by 1
        )
        select s.*, rank() over (order by units desc) as place
        from supplier join main.supplier s on s_suppkey = id qualify place <= 5 order by s_suppkey
    """,
    "only_late": """
        select o_orderpriority, count(*) from orders
        where exists (from lineitem where l_orderkey = o_orderkey and l_receiptdate > l_commitdate)
          and o_custkey not in (select c_custkey from customer where c_acctbal < 0)
        group by 1 order by 1
    """,
    "spread": """
        pivot (select c_mktsegment, o_orderstatus, o_totalprice
               from customer left join orders on o_custkey = c_custkey)
        on o_orderstatus using sum(o_totalprice) order by 1
    """,
}


def test_tpch_tables_work_as_nodes(sql):
    generator = Path(sys.executable).with_name("tpchgen-cli")
    subprocess.run([generator, "parquet", "-s", "0.01"], check=True, capture_output=True)
    parameters = {"cutoff": "1998-12-01", "regions": ["ASIA", "EUROPE"]}
    sql.set(**parameters)
    alone = duckdb.connect()
    for table in TABLES:
        sql.add(table, f"from '{table}.parquet'")
        alone.execute(f"create table {table} as from '{table}.parquet'")
    for name, query in QUERIES.items():
        sql.add(name, query)
    assert sorted(sql.ran()) == sorted([*TABLES, *QUERIES])
    for name, query in QUERIES.items():
        used = {key: value for key, value in parameters.items() if f"${key}" in query}
        expected = alone.sql(query, params=used or None).to_arrow_table()
        assert expected.num_rows
        assert pq.read_table(sql.canvas.path(name)).to_pylist() == expected.to_pylist()
    sql.restart()
    assert sql.ran() == []
