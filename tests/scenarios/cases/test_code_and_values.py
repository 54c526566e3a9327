"""Changes to code, values and hidden reads that must reach a node, and those that must not."""

import pytest

from tests.scenarios.cases.sitting import Case, check, play

IMPORTS = """
import dataclasses, functools, importlib, os, sys
from os import getenv
from pathlib import Path
import duckdb, polars as pl
sys.dont_write_bytecode = True
sys.path.append(os.path.abspath("site-packages"))
"""
FRAME = "pd.DataFrame({'x': [1, 2, 3], 'y': [4, 5, 6]})"


def redefined(name, body, definition, cause, before=1, after=2):
    """`definition` has a ¤ where the change goes."""
    setup, change = (definition.replace("¤", str(n)) for n in (1, 2))
    return Case(name, body, before, after, cause, setup, change=change)


def changed(name, body, setup, change, before, after):
    return Case(name, body, before, after, "variable `§_v` changed", setup, change=change)


def module(name, body, text, cause="module `§_m` changed", setup="import §_m", **more):
    files, edit = ({"§_m.py": text.replace("¤", n)} for n in ("1", "22"))
    reload = "importlib.reload(sys.modules['§_m']) if '§_m' in sys.modules else None;"
    change = f"{reload}\n{setup}"
    return Case(name, body, 1, 22, cause, setup, files | more, edit, change)


def through_helper(name, helper, argument="'§_' + 'p'"):
    """The helper reaches a node by a name that no analysis can see."""
    return Case(
        name,
        f"§_get({argument})",
        1,
        2,
        "parent `§_p` changed",
        f"def §_get(name):\n    return {helper}",
        parents={"§_p": "pd.DataFrame({'x': [1]})"},
        new_parents={"§_p": "pd.DataFrame({'x': [2]})"},
    )


def environment(body, before="a", after="b", cause="environment variable `§` changed"):
    setup, change = (f"os.environ['§'] = {value!r}" for value in "ab")
    return Case(
        body, body, before, after, cause, setup, change=change, cleanup="del os.environ['§']"
    )


def option(name, value, body, before, after=None, cause=""):
    change, cleanup = f"pd.set_option({name!r}, {value!r})", f"pd.reset_option({name!r})"
    return Case(f"{name}: {body}", body, before, after, cause, change=change, cleanup=cleanup)


def library(version):
    return {
        "site-packages/§_lib/__init__.py": f"__version__ = '{version}'",
        f"site-packages/§_dist-{version}.dist-info/RECORD": "§_lib/__init__.py,,\n",
    }


CODE = [
    redefined("a helper", "§_f()", "def §_f(): return ¤", "helper `§_f` changed"),
    redefined(
        "a helper's helper, defined after it",
        "§_f()",
        "def §_f(): return §_g()\ndef §_g(): return ¤",
        "helper `§_g` changed",
    ),
    redefined("a constant", "§_f()", "§_K = ¤\ndef §_f(): return §_K", "variable `§_K` changed"),
    redefined("a default", "§_f()", "def §_f(n=¤): return n", "helper `§_f` changed"),
    redefined("a keyword default", "§_f()", "def §_f(*, n=¤): return n", "helper `§_f` changed"),
    redefined("a closure", "§_f()", "§_f = (lambda n: lambda: n)(¤)", "helper `§_f` changed"),
    redefined("a partial", "§_f()", "§_f = functools.partial(abs, -¤)", "`§_f` changed"),
    redefined(
        "a decorator",
        "§_f()",
        "def §_d(f): return functools.wraps(f)(lambda: f() * ¤)\n@§_d\ndef §_f(): return 1",
        "helper `§_f` changed",
    ),
    redefined("a method", "§_C().n()", "class §_C:\n    def n(self): return ¤", "class `§_C`"),
    redefined("a base class", "§_C.n", "class §_B: n = ¤\nclass §_C(§_B): pass", "class `§_C`"),
    redefined(
        "a dataclass", "§_C().n", "@dataclasses.dataclass\nclass §_C: n: int = ¤", "class `§_C`"
    ),
    redefined("a helper in a dict", "§_fs['a']()", "§_fs = {'a': lambda: ¤}", "`§_fs` changed"),
    Case(
        "a constant behind a cached helper",
        "§_f()",
        1,
        2,
        "variable `§_K` changed",
        "§_K = 1\n@functools.cache\ndef §_f(): return §_K",
        change="§_K = 2",
    ),
    Case(
        "a file behind a cached helper that a plain cell has called",
        "§_f()",
        "1",
        "2",
        "`§.txt` changed",
        "@functools.cache\ndef §_f(): return open('§.txt').read()\n§_f()",
        {"§.txt": "1"},
        {"§.txt": "2"},
    ),
    *(
        Case(body, body, "1", "2", "`§.txt` changed", setup, {"§.txt": "1"}, {"§.txt": "2"})
        for setup, body in (
            ("§_f = functools.cache(Path.read_text)\n§_f(Path('§.txt'))", "§_f(Path('§.txt'))"),
            (
                "class §_C:\n    @functools.cache\n    def f(self): return open('§.txt').read()\n"
                "§_o = §_C()\n§_o.f()",
                "§_o.f()",
            ),
        )
    ),
    module("a private helper in it", "§_m.f()", "def __g(): return ¤\ndef f(): return __g()"),
    module(
        "a generic function in it",
        "§_m.f(0)",
        "import functools\nf = functools.singledispatch(lambda n: 0)\nf.register(int, lambda n: ¤)",
        cause="§_m",
    ),
    module("a local module", "§_m.f()", "def f(): return ¤"),
    module("a constant in it", "§_m.f()", "K = ¤\ndef f(): return K"),
    module("a class in it", "§_m.C.n()", "class C:\n    @staticmethod\n    def n(): return ¤"),
    module("data in it", "§_m.RATES['a']", "RATES = {'a': ¤}", cause="`§_m.RATES` changed"),
    module("imported by name", "§_f()", "def §_f(): return ¤", setup="from §_m import §_f"),
    module("imported by the node", "import §_m\n§_m.f()", "def f(): return ¤", setup=""),
    module(
        "imported by a string",
        "importlib.import_module('§' + '_m').f()",
        "def f(): return ¤",
        setup="",
    ),
    module(
        "a module's module",
        "§_top.f()",
        "def g(): return ¤",
        setup="import §_top",
        **{"§_top.py": "import §_m\ndef f(): return §_m.g()"},
    ),
    module(
        "a module that a function imports",
        "§_top.f()",
        "def g(): return ¤",
        setup="import §_top",
        **{"§_top.py": "def f():\n    import §_m\n    return §_m.g()"},
    ),
    Case(
        "a part of a package",
        "§_pkg.f()",
        1,
        22,
        "module `§_pkg.part` changed",
        "import §_pkg",
        {
            "§_pkg/__init__.py": "from . import part\ndef f(): return part.K",
            "§_pkg/part.py": "K = 1",
        },
        {"§_pkg/part.py": "K = 22"},
        "importlib.reload(§_pkg.part);",
    ),
    Case(
        "a file that a module reads as a node imports it",
        "import §_m\n§_m.K",
        "1",
        "2",
        "module `§_m` changed",
        files={"§_m.py": "K = open('§.txt').read()", "§.txt": "1"},
        edit={"§.txt": "2"},
        change="importlib.reload(sys.modules['§_m']) if '§_m' in sys.modules else None;",
    ),
    *(
        Case(change, body, 1, 2, cause, "import §_m", {"§_m.py": text}, change=change)
        for text, body, change, cause in (
            ("K = 1", "§_m.K", "§_m.K = 2", "module `§_m` changed"),
            ("D = {'a': 1}", "§_m.D['a']", "§_m.D['a'] = 2", "`§_m.D` changed"),
            ("def f(): pass\nf.n = 1", "§_m.f.n", "§_m.f.n = 2", "module `§_m` changed"),
            ("class C: n = 1", "§_m.C.n", "§_m.C.n = 2", "module `§_m` changed"),
            ("class C: L = [0]", "len(§_m.C.L)", "§_m.C.L.append(0)", "§_m"),
        )
    ),
    Case(
        "other defaults for a library's function",
        "len(pd.read_csv('§.csv').columns)",
        1,
        2,
        "`pandas.read_csv` changed",
        files={"§.csv": "a;b\n1;2\n"},
        change="pd.read_csv = functools.partial(pd.io.api.read_csv, sep=';')",
        cleanup="pd.read_csv = pd.io.api.read_csv",
    ),
    Case(
        "a library's version",
        "import §_lib\n§_lib.__version__",
        "1.0",
        "2.0",
        "module `§_lib` changed",
        files=library("1.0"),
        edit={"site-packages/§_dist-1.0.dist-info": None} | library("2.0"),
        change="sys.modules.pop('§_lib', None);",
    ),
]

VALUES = [
    changed("rebound", "§_v * 2", "§_v = 1", "§_v = 2", 2, 4),
    changed("changed in place", "sum(§_v)", "§_v = [1]", "§_v.append(2)", 1, 3),
    changed("1 against 1.0", "str(§_v)", "§_v = 1", "§_v = 1.0", "1", "1.0"),
    changed("list against tuple", "str(§_v)", "§_v = [1]", "§_v = (1,)", "[1]", "(1,)"),
    changed("a cell", "int(§_v.x.sum())", f"§_v = {FRAME}", "§_v.loc[0, 'x'] = 5", 6, 10),
    changed("swapped labels", "int(§_v.x[0])", f"§_v = {FRAME}", "§_v.columns = ['y', 'x']", 1, 4),
    changed(
        "equal bytes, another dtype",
        "int(§_v[0])",
        "§_v = np.array([255], 'u1')",
        "§_v = §_v.view('i1')",
        255,
        -1,
    ),
    changed("another shape", "len(§_v)", "§_v = np.zeros(6)", "§_v = §_v.reshape(2, 3)", 6, 2),
    changed(
        "deep inside an object",
        "§_v.a['b'][0].c",
        "from types import SimpleNamespace as S\n§_v = S(a={'b': [S(c=1)]})",
        "§_v.a['b'][0].c = 2",
        1,
        2,
    ),
]

HIDDEN = [
    changed("query", f"len({FRAME}.query('x > @§_v'))", "§_v = 1", "§_v = 2", 2, 1),
    changed("a built query", f"len({FRAME}.query('x > @§' + '_v'))", "§_v = 1", "§_v = 2", 2, 1),
    changed("eval", "eval('§' + '_v'.strip())", "§_v = 1", "§_v = 2", 1, 2),
    changed("globals()", "globals()['§' + '_v'.strip()]", "§_v = 1", "§_v = 2", 1, 2),
    changed(
        "SQL over a variable",
        "duckdb.sql('select max(x) from §' + '_v'.strip()).fetchall()[0][0]",
        f"§_v = {FRAME}",
        "§_v = §_v.head(2)",
        3,
        2,
    ),
    changed(
        "a query that a helper builds",
        "§_f('_v')",
        f"§_v = 1\ndef §_f(end): return len({FRAME}.query('x > @§' + end))",
        "§_v = 2",
        2,
        1,
    ),
    changed(
        "polars' SQL in a helper",
        "§_f('_v')",
        "§_v = pl.DataFrame({'x': [1]})\ndef §_f(end): return pl.sql('select x from §' + end)"
        ".collect().item()",
        "§_v = §_v * 2",
        1,
        2,
    ),
    Case(
        "a cell's helper that a module calls",
        "§_m.hook()",
        1,
        2,
        "`§_m.hook` changed",
        "import §_m\n§_v = 1\n§_m.hook = lambda: §_v",
        {"§_m.py": "hook = None"},
        change="§_v = 2",
    ),
    through_helper("a node read through a helper", "int(§_p.x[0])"),
    through_helper("globals() in a helper", "int(globals()[name].x[0])"),
    through_helper("globals().get in a helper", "int(globals().get(name).x[0])"),
    through_helper("eval in a helper", "int(eval(name).x[0])"),
    through_helper("eval of globals() in a helper", "int(eval(name, globals()).x[0])"),
    through_helper("pd.eval in a helper", "int(pd.eval(name + '.x')[0])"),
    through_helper("duckdb.sql in a helper", "duckdb.sql(f'from {name}').fetchall()[0][0]"),
    through_helper(
        "execute in a helper", "duckdb.connect().execute(f'from {name}').fetchall()[0][0]"
    ),
    environment("os.environ['§']"),
    environment("getenv('§')"),
    environment("os.path.expandvars('$§')"),
    environment("dict(os.environ)['§']", cause="the environment changed"),
    Case(
        "a variable that was not set",
        "os.environ.get('§')",
        None,
        "a",
        "environment variable `§` changed",
        change="%env §=a",
        cleanup="os.environ.pop('§', None)",
    ),
    option(
        "display.precision",
        2,
        "pd.Series([1 / 3]).to_string()",
        "0    0.333333",
        "0    0.33",
        "pandas option `display.precision` changed",
    ),
    option(
        "future.infer_string",
        False,
        "str(pd.Series(['a']).dtype)",
        "str",
        "object",
        "the options of pandas changed",
    ),
    *(
        Case(
            f"the working folder: {body}",
            body,
            "a",
            "b",
            cause,
            "§_home = os.getcwd()\nos.chdir('§/a')",
            {"§/a/name": "a", "§/b/name": "b"},
            change="%cd -q ../b",
            cleanup="os.chdir(§_home)",
            moves=True,
        )
        for body, cause in (
            ("open('name').read()", "`name` changed"),
            ("os.path.basename(os.getcwd())", "the working folder changed"),
            ("open(os.path.abspath('name')).read()", "the working folder changed"),
        )
    ),
    Case(
        "a file read while the node is in another folder",
        "import contextlib\nwith contextlib.chdir('§'):\n    § = open('name').read()",
        "a",
        "b",
        "`§/name` changed",
        files={"§/name": "a"},
        edit={"§/name": "b"},
    ),
    Case(
        "matplotlib's style",
        "from matplotlib.figure import Figure\nFigure().get_dpi()",
        100,
        50,
        "the style of `matplotlib` changed",
        change="import matplotlib\nmatplotlib.rcParams['figure.dpi'] = 50",
        cleanup="import matplotlib\nmatplotlib.rc_file_defaults()",
    ),
    Case(
        "scikit-learn's configuration",
        "from sklearn.preprocessing import Normalizer\n"
        "type(Normalizer().fit_transform([[1.0]])).__name__",
        "ndarray",
        "DataFrame",
        "the configuration of `sklearn` changed",
        change="import sklearn\nsklearn.set_config(transform_output='pandas')",
        cleanup="import sklearn\nsklearn.set_config(transform_output='default')",
    ),
]

NOTHING = [
    Case("comments and quotes", "len('ab')", 2, new_body='# two\n\nlen( "ab" )  # letters'),
    Case(
        "a helper moved to another line and cell",
        "§_f()",
        1,
        setup="def §_f(): return 1",
        change="# moved\n\n\ndef §_f():\n    # one\n    return 1",
    ),
    Case(
        "an unused helper beside a used one",
        "§_f()",
        1,
        setup="def §_f(): return 1\ndef §_g(): return 1",
        change="def §_f(): return 1\ndef §_g(): return 2",
    ),
    Case("a set of strings", "len(§_v)", 3, setup="§_v = {'a', 'b', 'c'}", change="§_v = {*'cba'}"),
    Case(
        "a parent that gives an equal value",
        "§_p + 1",
        3,
        parents={"§_p": "2"},
        new_parents={"§_p": "1 + int('1')"},
    ),
    Case(
        "a comment in a local module",
        "§_m.f()",
        1,
        setup="import §_m",
        files={"§_m.py": "def f(): return 1"},
        edit={"§_m.py": "# one\n\ndef f():\n    return 1"},
        change="importlib.reload(§_m);",
    ),
    Case(
        "a module with a lock, a logger, a pattern and classes",
        "§_m.Row(2).twice + §_m.Kind.A.value",
        5,
        setup="import §_m",
        files={
            "§_m.py": """
                import dataclasses, enum, logging, re, threading, time
                from typing import Optional
                LOCK, LOG, WORD = threading.Lock(), logging.getLogger(__name__), re.compile("a")
                NAMES = {"a", "b", "c"}
                class Kind(enum.Enum):
                    A = 1
                @dataclasses.dataclass
                class Row:
                    n: Optional[int] = 0
                    @property
                    def twice(self): return 2 * self.n
                def stamp(): return time.time()
                """
        },
        change="importlib.reload(§_m);",
    ),
    Case(
        "another environment variable",
        "getenv('§', 1)",
        1,
        change="%env §_=a",
        cleanup="os.environ.pop('§_', 0)",
    ),
    option("display.precision", 2, f"int({FRAME}.x.sum())", 6),
    option("display.max_info_rows", 2, "pd.Series([1]).to_string()", "0    1"),
]

CASES = CODE + VALUES + HIDDEN + NOTHING


@pytest.fixture(scope="module")
def steps(tmp_path_factory):
    return play(CASES, tmp_path_factory.mktemp("code"), IMPORTS)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_a_node_runs_exactly_when_its_code_or_what_it_reads_changes(steps, case):
    check(case, steps[case.name])
