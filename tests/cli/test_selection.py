"""Which cells `--target goal` runs. Those that it must leave out are marked with a minus."""

import pytest

from canvasdag.cli.selection import select
from tests.cli.project import node

OTHER = node("other", "1")
CASES = {
    "parents of every kind, in any order": [
        node("goal --kind chart", "data: summed\nmark: bar\nx: a\ny: b"),
        node("summed --kind sql", "select a, $limit as other from RAW"),
        node("raw spare --deps setup", "raw = spare = 1"),
        node("limit", "1"),
        node("setup", "1"),
        "-" + OTHER,
        "-" + node("child", "goal"),
    ],
    "a column or private variable named like a node": [
        "-" + OTHER,
        node("goal", "other = frame['other']\nother"),
    ],
    "a sibling that changes its own copy of a parent, or calls np.sort": [
        "import numpy as np",
        node("raw", "np.ones(3)"),
        "-" + node("sibling", "raw[0] = 2\nnp.sort(raw)"),
        node("goal", "np.sum(raw)"),
    ],
    "plain cells run unless they use another node": [
        "import os\nimport pandas as pd\nos.chdir('data')",
        "-" + OTHER,
        "-pd.concat([other, other])",
        "-top = other.head()",
        "-print(top)",
        "-%canvas_why other",
        "-canvas['other']",
        node("goal", "pd.DataFrame()"),
        "print(goal)",
        "%canvas_graph",
    ],
    "a variable made from a node": [OTHER, "limit = other.max()", node("goal", "limit")],
    "one that is set after the target": ["n = 1", node("goal", "n"), OTHER, "n = other"],
    "one that a magic sets": [OTHER, "%%time\nn = other + 1", node("goal", "n")],
    "a node that a helper reads": [OTHER, "def get(): return other", node("goal", "get()")],
    "a node named in a query": [OTHER, node("goal", "duckdb.sql('from other').df()")],
    "a node that changes an object": [
        "seen = []",
        node("a", "seen.append(1)"),
        node("goal", "seen"),
    ],
    "a helper that changes an object": [
        "seen = []\ndef note(x): seen.append(x)",
        OTHER,
        "note(other)",
        node("goal", "len(seen)"),
    ],
    "a table loaded into a connection": [
        "db = connect()",
        OTHER,
        "other.to_sql('t', db)",
        "-" + node("reader --kind sql --conn db", "select * from t"),
        node("goal --kind sql --conn db", "select * from t"),
    ],
    "the writer of a file, and not its other readers": [
        "OUT = Path('out')\npath = OUT / 'a.csv'",
        node("writer", "frame.to_csv(path)"),
        "-" + node("elsewhere", "frame.to_csv(OUT / 'b.csv')"),
        "-" + node("reader", "pd.read_csv(path)"),
        node("goal --kind sql", "from 'out/a.csv'"),
    ],
    "the writer of a glob's files, through a helper": [
        "def keep(x, day): x.to_parquet(f'{day}.parquet')",
        OTHER,
        "keep(other, 1)",
        node("goal --kind sql", "from '*.parquet'"),
    ],
    "everything, for code that goes through all variables": [OTHER, node("goal", "globals()[n]")],
    "a cell that is not valid, so that it can say so": [
        "n = = 1",
        node("goal --knid sql", "1"),
        node("goal", "1 +"),
    ],
}


@pytest.mark.parametrize("case", CASES)
def test_a_target_needs(case):
    cells = CASES[case]
    chosen = select([cell.removeprefix("-") for cell in cells], ["goal"], [])
    assert [cells[position] for position in chosen] == [c for c in cells if c[0] != "-"]


def test_a_forced_node_runs_although_no_target_needs_it():
    assert select([OTHER, node("third", "3"), node("goal", "2")], ["goal"], ["other"]) == [0, 2]
