"""Changes on disk that must reach a node, and those that must not."""

import os
import sqlite3
from contextlib import closing

import duckdb
import numpy as np
import pandas as pd
import pytest

from tests.scenarios.cases.sitting import REMOVED, Case, check, keeping_size_and_mtime, play

IMPORTS = """
import glob, os, pathlib, sqlite3, threading
from concurrent.futures import ThreadPoolExecutor
from os.path import exists
from pathlib import Path
from polars import read_csv as early_polars_csv
from pyarrow.csv import read_csv as early_arrow_csv
import duckdb, polars as pl, pyarrow as pa, pyarrow.fs, pyarrow.parquet as pq
"""


def holding(suffix, number):
    """Writes a file of one column `x` and one row."""
    frame = pd.DataFrame({"x": [number]})

    def database(connect):
        def write(path):
            with closing(connect(str(path))) as connection:
                connection.execute("drop table if exists t")
                connection.execute(f"create table t as select {number} as x")

        return write

    return {
        "csv": f"x\n{number}\n",
        "json": f'{{"x": {number}}}\n',
        "txt": str(number),
        "gz": lambda path: frame.to_csv(path, index=False),
        "parquet": frame.to_parquet,
        "feather": frame.to_feather,
        "xlsx": lambda path: frame.to_excel(path, index=False),
        "npy": lambda path: np.save(path, [number]),
        "sqlite": database(sqlite3.connect),
        "duckdb": database(duckdb.connect),
    }[suffix]


def reader(file, body, **options):
    suffix = file.rpartition(".")[2]
    files, edit = ({file: holding(suffix, number)} for number in (1, 2))
    options.setdefault("cause", f"`{file}` changed")
    return Case(body, body, 1, 2, files=files, edit=edit, **options)


def folder_reader(suffix, body, cause="§"):
    """One case adds a file to the folder, one removes a file, and one edits a file."""
    files = {f"§/a.{suffix}": holding(suffix, 1), f"§/b.{suffix}": holding(suffix, 2)}
    edits = {
        "added": ({f"§/c.{suffix}": holding(suffix, 4)}, 7),
        "removed": ({f"§/b.{suffix}": REMOVED}, 1),
        "edited": ({f"§/b.{suffix}": holding(suffix, 5)}, 6),
    }
    return [
        Case(f"{how}: {body}", body, 3, after, cause, files=files, edit=edit)
        for how, (edit, after) in edits.items()
    ]


def listing(body):
    files = {"§/a.csv": "1"}
    return Case(body, body, 1, 2, "§", files=files, edit={"§/b.csv": "2"})


def appearing(body):
    return Case(body, body, False, True, "`§.txt` changed", edit={"§.txt": "1"})


def unmoved(name, body, edit):
    return Case(name, body, 1, files={"§/a.csv": "x\n1\n"}, edit=edit)


def relink(stem):
    link = stem / "latest.txt"
    link.unlink()
    link.symlink_to("b.txt")


CASES = [
    reader("§.txt", "int(open('§.txt').read())"),
    reader("§.txt", "int(Path('§.txt').read_text())"),
    reader("§.txt", "int(open(b'§.txt').read())"),
    reader("§.txt", "int(open(os.path.abspath('§.txt')).read())"),
    reader("§.txt", "int(os.read(os.open('§.txt', os.O_RDONLY), 9))"),
    reader("§/a.txt", "int(open('./§/../§//a.txt').read())", cause="a.txt` changed"),
    reader("§ é [1].txt", "int(open('§ é [1].txt').read())"),
    reader("§.txt", "int(np.loadtxt('§.txt'))"),
    reader("§.txt", "int(np.fromfile('§.txt', sep=' ')[0])"),
    reader("§.npy", "int(np.load('§.npy')[0])"),
    reader("§.npy", "int(np.load('§.npy', mmap_mode='r')[0])"),
    reader("§.csv", "int(pd.read_csv('§.csv').x[0])"),
    reader("§.csv", "int(pd.read_csv('§.csv', engine='pyarrow').x[0])"),
    reader("§.csv", "int(pd.read_csv(Path('§.csv').resolve().as_uri()).x[0])"),
    reader("§.gz", "int(pd.read_csv('§.gz').x[0])"),
    reader("§.parquet", "int(pd.read_parquet('§.parquet').x[0])"),
    reader("§.parquet", "int(pd.read_parquet(Path('§.parquet').resolve().as_uri()).x[0])"),
    reader("§.feather", "int(pd.read_feather('§.feather').x[0])"),
    reader("§.xlsx", "int(pd.read_excel('§.xlsx').x[0])"),
    reader("§.xlsx", "int(pd.read_excel('§.xlsx', engine='calamine').x[0])"),
    reader("§.parquet", "pq.read_table('§.parquet')['x'][0].as_py()"),
    reader("§.parquet", "pq.ParquetFile(Path('§.parquet')).read()['x'][0].as_py()"),
    reader("§.csv", "early_arrow_csv('§.csv')['x'][0].as_py()"),
    reader("§.json", "from pyarrow import json\njson.read_json('§.json')['x'][0].as_py()"),
    reader("§.feather", "pa.ipc.open_file(pa.memory_map('§.feather')).read_all()[0][0].as_py()"),
    reader("§.txt", "int(pa.OSFile('§.txt').read())"),
    reader("§.txt", "int(pa.fs.LocalFileSystem().open_input_stream('§.txt').read())"),
    reader(
        "§/a.parquet",
        "system = pa.fs.SubTreeFileSystem('§', pa.fs.LocalFileSystem())\n"
        "pq.read_table('a.parquet', filesystem=system)['x'][0].as_py()",
        cause="§",
    ),
    reader("§.csv", "early_polars_csv('§.csv').item()"),
    reader("§.parquet", "pl.scan_parquet(source=Path('§.parquet')).collect().item()"),
    reader(
        "§.txt",
        "read = pl.col('x').map_elements(lambda _: int(open('§.txt').read()), pl.Int64)\n"
        "pl.LazyFrame({'x': [0]}).select(read).collect().item()",
    ),
    reader("§.json", "pl.read_ndjson('§.json').item()"),
    reader("§.xlsx", "pl.read_excel('§.xlsx').item()"),
    reader("§.csv", "duckdb.sql(\"from '§.csv'\").fetchall()[0][0]"),
    reader("§.csv", "duckdb.sql('from §.csv').fetchall()[0][0]"),
    reader("§.csv", "duckdb.read_csv('§.csv').fetchall()[0][0]"),
    reader("§.csv", "duckdb.connect().execute('from read_csv(?)', ['§.csv']).fetchall()[0][0]"),
    reader("§.parquet", "duckdb.execute(\"from read_parquet(['§.parquet'])\").fetchall()[0][0]"),
    reader(
        "§.duckdb",
        "with duckdb.connect('§.duckdb') as db:\n    § = db.sql('from t').fetchall()[0][0]",
    ),
    reader("§.sqlite", "sqlite3.connect('§.sqlite').execute('select x from t').fetchone()[0]"),
    reader(
        "§.sqlite",
        "db = sqlite3.connect('file:§.sqlite?mode=ro', uri=True)\n"
        "int(pd.read_sql('select x from t', db).x[0])",
    ),
    reader(
        "§.sqlite",
        "int(pd.read_sql('select x from t', 'sqlite:///§.sqlite').x[0])",
        cause="§.sqlite` changed",
    ),
    reader("§.txt", "§_load()", setup="def §_load():\n    return int(open('§.txt').read())"),
    reader(
        "§.csv",
        "with ThreadPoolExecutor() as pool:\n"
        "    § = int(pool.submit(pd.read_csv, '§.csv').result().x[0])",
    ),
    reader(
        "§.txt",
        "out = []\nt = threading.Thread(target=lambda: out.append(open('§.txt').read()))\n"
        "t.start(); t.join()\nint(out[0])",
    ),
    reader(
        "§.txt",
        "from multiprocessing.pool import ThreadPool\n"
        "with ThreadPool(1) as pool:\n    § = int(pool.map(np.loadtxt, ['§.txt'])[0])",
    ),
    reader(
        "§.txt",
        "from joblib import Parallel, delayed\n"
        "int(Parallel(2, prefer='threads')([delayed(np.loadtxt)('§.txt')])[0])",
    ),
    reader("§.txt", "import asyncio\nint(await asyncio.to_thread(Path('§.txt').read_text))"),
    *folder_reader("csv", "int(sum(pd.read_csv(p).x[0] for p in glob.glob('§/*.csv')))"),
    *folder_reader("parquet", "int(pd.read_parquet('§').x.sum())"),
    *folder_reader(
        "csv",
        "import pyarrow.dataset as ds\n"
        "sum(ds.dataset('§', format='csv').to_table()[0].to_pylist())",
    ),
    *folder_reader("csv", "pl.scan_csv('§/*.csv').sum().collect().item()"),
    *folder_reader("parquet", "pl.read_parquet('§').sum().item()"),
    *folder_reader("csv", "duckdb.sql(\"select sum(x) from '§/**/*.csv'\").fetchall()[0][0]"),
    listing("len(os.listdir('§'))"),
    listing("len(list(os.scandir('§')))"),
    listing("sum(len(files) for _, _, files in os.walk('§'))"),
    listing("len(list(Path('§').iterdir()))"),
    listing("len(list(Path('§').rglob('*.csv')))"),
    listing("len(list(Path().glob('§/*.csv')))"),
    listing("len(glob.glob('*.csv', root_dir='§'))"),
    listing("len(pa.fs.LocalFileSystem().get_file_info(pa.fs.FileSelector('§')))"),
    listing("from tqdm import tqdm\nsum(1 for _ in tqdm(glob.iglob('§/*'), disable=False))"),
    appearing("exists('§.txt')"),
    appearing("Path('§.txt').is_file()"),
    appearing("os.access('§.txt', os.R_OK)"),
    appearing("try:\n    § = bool(open('§.txt').read())\nexcept OSError:\n    § = False"),
    *(
        Case(body, body, 1, 2, "`§.txt` changed", files={"§.txt": "a"}, edit={"§.txt": "ab"})
        for body in (
            "os.path.getsize('§.txt')",
            "os.stat('§.txt').st_size",
            "Path('§.txt').stat().st_size",
        )
    ),
    Case(
        "the newest file",
        "os.path.basename(max(glob.glob('§/*'), key=os.path.getmtime))",
        "b",
        "a",
        "`§/a` changed",
        files={"§/a": lambda p: (p.touch(), os.utime(p, (1, 1))), "§/b": ""},
        edit={"§/a": ""},
    ),
    Case(
        "an edit that keeps size and mtime",
        "open('§.txt').read()",
        "old",
        "new",
        "`§.txt` changed",
        files={"§.txt": "old"},
        edit=keeping_size_and_mtime(".txt", "new"),
    ),
    Case(
        "a link that points elsewhere",
        "open('§/latest.txt').read()",
        "a",
        "b",
        "`§/latest.txt` changed",
        files={"§/a.txt": "a", "§/b.txt": "b", "§/latest.txt": lambda p: p.symlink_to("a.txt")},
        edit=relink,
    ),
    Case(
        "a link that the node resolves",
        "Path('§/latest.txt').resolve().read_text()",
        "a",
        "b",
        "`§/latest.txt` changed",
        files={"§/a.txt": "a", "§/b.txt": "b", "§/latest.txt": lambda p: p.symlink_to("a.txt")},
        edit=relink,
    ),
    *(
        Case(body, body, 1, 22, "§.py` changed", files={"§.py": "n = 1"}, edit={"§.py": "n = 22"})
        for body in (
            "import runpy\nrunpy.run_path('§.py')['n']",
            "from importlib import util\nspec = util.spec_from_file_location('m', '§.py')\n"
            "spec.loader.exec_module(m := util.module_from_spec(spec))\nm.n",
        )
    ),
    reader(
        "§.xlsx",
        "from python_calamine import CalamineWorkbook as Book\n"
        "int(Book.from_path('§.xlsx').get_sheet_by_index(0).to_python()[1][0])",
    ),
    *(
        Case(f"--watch {path}", "1", 1, 1, "§", options=f"--watch {path}", files=files, edit=edit)
        for path, files, edit in (
            ("§.bin", {"§.bin": "a"}, {"§.bin": "b"}),
            ("§", {"§/deep/a.bin": "a"}, {"§/deep/a.bin": "b"}),
            ("§/*.bin", {"§/a.bin": "a"}, {"§/b.bin": "b"}),
        )
    ),
    unmoved("the same bytes", "int(pd.read_csv('§/a.csv').x[0])", {"§/a.csv": "x\n1\n"}),
    unmoved("the same bytes, by a glob", "pl.read_csv('§/*.csv').item()", {"§/a.csv": "x\n1\n"}),
    unmoved("an unrelated file", "int(pd.read_csv('§/a.csv').x[0])", {"§/b.csv": "x\n2\n"}),
    unmoved("a file that a glob skips", "len(glob.glob('§/*.csv'))", {"§/b.txt": ""}),
    unmoved("a file that Path.glob skips", "len([*Path('§').glob('*.csv')])", {"§/b.txt": ""}),
    unmoved(
        "a checkpoint that a glob skips",
        "len(glob.glob('§/**/*.csv', recursive=True))",
        {"§/.ipynb_checkpoints/a.csv": ""},
    ),
    unmoved("the content of a listed file", "len(os.listdir('§'))", {"§/a.csv": "x\n22\n"}),
    unmoved("the content of a file that exists", "int(exists('§/a.csv'))", {"§/a.csv": "22"}),
]


@pytest.fixture(scope="module")
def steps(tmp_path_factory):
    return play(CASES, tmp_path_factory.mktemp("files"), IMPORTS)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_a_node_runs_exactly_when_what_it_read_on_disk_changes(steps, case):
    check(case, steps[case.name])
