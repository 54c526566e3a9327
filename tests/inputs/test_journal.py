"""Files that a node writes, and files that change while it runs."""

import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from canvasdag.inputs import stamps

FRAME = "pd.DataFrame({'k': ['a'], 'x': [1]})"
WRITERS = {
    "open": "open('out', 'w').write('1')",
    "pathlib": "Path('out').write_bytes(b'1')",
    "pandas csv": f"{FRAME}.to_csv('out')",
    "pandas parquet": f"{FRAME}.to_parquet('out')",
    "pandas partitions": f"{FRAME}.to_parquet('out', partition_cols=['k'])",
    "pandas feather": f"{FRAME}.to_feather('out')",
    "numpy": "np.savetxt('out', [1])",
    "arrow csv": "import pyarrow as pa\nfrom pyarrow.csv import write_csv as save\n"
    "save(pa.table({'x': [1]}), 'out')",
    "arrow parquet": "import pyarrow as pa, pyarrow.parquet as pq\n"
    "pq.write_table(pa.table({'x': [1]}), 'out')",
    "arrow stream": "import pyarrow as pa\nwith pa.OSFile('out', 'wb') as f:\n    f.write(b'1')\n1",
    "polars": "import polars as pl\npl.DataFrame({'x': [1]}).write_parquet('out')",
    "polars sink": "import polars as pl\npl.LazyFrame({'x': [1]}).sink_csv('out')",
    "duckdb": "import duckdb\nduckdb.connect().execute(\"copy (select 1) to 'out'\").fetchall()",
    "a rename": "Path('tmp').write_text('1')\nos.replace('tmp', 'out')",
    "a picture": "from matplotlib.figure import Figure\nFigure((1, 1)).savefig(open('out', 'wb'))",
}


def remove(path):
    shutil.rmtree(path) if os.path.isdir(path) else os.remove(path)


def ask_of(canvas, name):
    """What running the node's own cell does."""
    return canvas.refresh(name).executed


@pytest.mark.parametrize("body", WRITERS.values(), ids=WRITERS)
def test_a_removed_file_is_written_again_only_when_asked(canvas, cell, body):
    canvas.add("w", body)
    assert ask_of(canvas, "w") == ["w"]
    assert not canvas.view("w").volatile
    assert ask_of(canvas, "w") == []
    remove("out")
    with pytest.raises(NameError, match="`out` changed, but it writes `out`"):
        canvas["w"]
    assert not os.path.exists("out")
    assert ask_of(canvas, "w") == ["w"]
    assert os.path.exists("out")


@pytest.mark.parametrize(
    ("writer", "reader"),
    [
        ("Path('out.csv').write_text(f'x\\n{n}')", "pd.read_csv('out.csv').x.sum()"),
        (
            "os.makedirs('out', exist_ok=True)\n"
            "pd.DataFrame({'x': [n]}).to_parquet('out/a.parquet')",
            "pd.read_parquet('out').x.sum()",
        ),
        (
            "import sqlite3\nwith sqlite3.connect('a.db') as db:\n"
            "    w = pd.DataFrame({'x': [n]}).to_sql('t', db, if_exists='replace')",
            "import sqlite3\npd.read_sql('select x from t', sqlite3.connect('a.db')).x.sum()",
        ),
        (
            "import duckdb\nwith duckdb.connect('a.duckdb') as db:\n"
            "    w = db.sql(f'create or replace table t as select {n} as x')",
            "import duckdb\nwith duckdb.connect('a.duckdb') as db:\n"
            "    r = db.sql('from t').fetchall()[0][0]",
        ),
    ],
    ids=["file", "folder", "sqlite", "duckdb"],
)
def test_the_reader_of_a_file_is_its_writers_child(canvas, cell, writer, reader):
    cell(n=1)
    canvas.add("w", writer)
    assert ask_of(canvas, "w") == ["w"]
    canvas.add("r", reader)
    assert canvas["r"] == 1
    assert canvas.affected("w") == ["r"]
    cell(n=2)
    assert ask_of(canvas, "w") == ["w", "r"]
    assert canvas["r"] == 2


def test_nodes_that_append_to_one_log_do_not_outdate_each_other(canvas, cell):
    for name in "ab":
        canvas.add(name, f"with open('log', 'a') as log:\n    log.write('{name}')\n1")
    assert sorted(canvas.refresh().executed) == ["a", "b"]
    assert canvas.refresh().executed == []
    assert sorted(Path("log").read_text()) == ["a", "b"]
    assert canvas.levels() == [["a", "b"]]


def test_a_node_that_rewrites_what_it_read_runs_once_for_each_request(canvas, cell):
    Path("n").write_text("0")
    canvas.add("a", "a = int(Path('n').read_text()) + 1\nPath('n').write_text(str(a))")
    assert (ask_of(canvas, "a"), canvas["a"]) == (["a"], 1)
    assert "changes `n`, which it reads" in canvas.why("a")
    assert (ask_of(canvas, "a"), canvas["a"], Path("n").read_text()) == (["a"], 2, "2")


def test_a_node_that_keeps_its_own_cache_file_is_not_taken_for_a_race(canvas, cell):
    body = "if not os.path.exists('c'):\n    Path('c').write_text('1')\nPath('c').read_text()"
    canvas.add("a", body)
    assert [ask_of(canvas, "a") for _ in range(2)] == [["a"], []]
    Path("c").write_text("2")
    assert (ask_of(canvas, "a"), canvas["a"]) == (["a"], "2")


def test_making_a_folder_is_no_effect(canvas, cell):
    canvas.add("a", "os.makedirs('deep/down', exist_ok=True)")
    canvas.refresh()
    shutil.rmtree("deep")
    assert canvas["a"] is None
    assert os.path.isdir("deep/down")


EDITS_MEANWHILE = """
import threading
def edit_once(*texts):
    def edit():
        if not os.path.exists('edited'):
            Path('edited').touch()
            for text in texts:
                Path('in').write_text(text)
    from canvasdag.inputs.recorder import recording
    with recording(None):  # as another program would
        edit()
"""


def test_an_edit_during_the_run_is_not_missed(canvas, cell):
    Path("in").write_text("old")
    cell(EDITS_MEANWHILE)
    canvas.add("a", "a = open('in').read()\nedit_once('new')")
    assert canvas["a"] == "new"


def test_an_edit_during_the_run_that_is_changed_back_is_not_missed(canvas, cell):
    Path("in").write_text("old")
    cell(EDITS_MEANWHILE)
    body = """
        open('in').close()
        edit_once('new')
        a = open('in').read()
        from canvasdag.inputs.recorder import recording
        with recording(None):
            if a == 'new':
                Path('in').write_text('old')
        """
    canvas.add("a", body)
    assert canvas["a"] == "old"


def test_rewrites_within_one_tick_of_the_clock_are_all_seen(canvas, cell):
    canvas.add("a", "open('in').read()")
    for digit in "0123456789" * 3:
        Path("in").write_text(digit)
        assert canvas["a"] == digit


def test_a_huge_file_is_never_read_to_be_checked(canvas, cell, monkeypatch):
    with open("huge", "wb") as file:
        file.truncate(stamps.HUGE + 1)
    hashed = []
    monkeypatch.setattr(stamps, "_content_digest", lambda path: hashed.append(path) or path)
    canvas.add("a", "open('huge', 'rb').read(1)")
    assert canvas["a"] == b"\0"
    with open("huge", "r+b") as file:
        file.write(b"1")
    assert canvas["a"] == b"1"
    assert "huge" not in hashed


def test_watching_a_folder_keeps_the_locks_on_a_database_in_it(canvas, cell):
    os.mkdir("data")
    with closing(sqlite3.connect("data/a.db", isolation_level=None)) as db:
        db.execute("create table t (x)")
        db.execute("begin exclusive")
        canvas.add("a", "1", watch=["data"])
        canvas.refresh()
        other = "import sqlite3; sqlite3.connect('data/a.db', timeout=0).execute('drop table t')"
        tried = subprocess.run([sys.executable, "-c", other], capture_output=True, text=True)
    assert "database is locked" in tried.stderr
