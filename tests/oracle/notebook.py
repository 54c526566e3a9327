"""The code that a user would write for the oracle's recipes and settings."""

import numpy as np

from tests.oracle.oracle import INPUT, KEYS, MODULUS, OUTPUT

_BASE = "make((0, 1, 2, 0), (1, 1, 2, 0))"
# For each form: statements to run first, the frame to start from, and what is added to its x.
_PYTHON = {
    "source": ("", _BASE, "0"),
    "file": ("with open('{input}') as file:\n    n = int(file.read())", _BASE, "n"),
    "reader": ("with open('{output}') as file:\n    n = int(file.read())", _BASE, "n + {left}.y"),
    "writer": ("", "{left}", "0"),
    "whole": ("", "{left}", "0"),
    "x": ("", "pd.DataFrame({{'k': {left}.k, 'x': {left}['x'], 'y': {left}.k}})", "0"),
    "y": ("", "pd.DataFrame({{'k': {left}.k, 'x': {left}.y, 'y': {left}.k}})", "0"),
    "join": ("", "{left}", "{right}.y"),
    "pair": ("first, {name}2 = {left}, {right}", "first", "0"),
    "partitioned": ("", "{left}", "t.x.max()"),
    "helper": ("", "fetch()", "0"),
    "string": ("", "eval('{left}')", "0"),
    "chosen": ("", "eval(chosen)", "0"),
    "in place": ("{left}.loc[:, 'x'] += {modulus}\n{left}['y'] += {modulus}", "{left} % 3", "0"),
    "write through": ("scribble({left})", "{left}", "0"),
}
_TERMS = {"p": "p", "nested": "settings['deep'][0]", "offset": "shift(0)"}
_SQL = {
    "sql": "select k, (x + {dx} + $p) % {modulus} as x, (y + {dy}) % {modulus} as y from {left}",
    "sql x": "select k, (x + {dx}) % {modulus} as x, (k + {dy}) % {modulus} as y from {left}",
}
FORMS = [form for form in (*_PYTHON, *_SQL) if form != "writer"]
SQL_FORMS = tuple(_SQL)


def declaration(name, recipe):
    """The arguments of `Canvas.add`."""
    words = {**vars(recipe), "name": name, "modulus": MODULUS, "input": INPUT, "output": OUTPUT}
    options = {recipe.option: True} if recipe.option else {}
    if recipe.form in _SQL:
        code = f"-- note {recipe.comment}\n{_SQL[recipe.form].format(**words)}"
        return name, code, {"kind": "sql", **options}
    if recipe.form == "partitioned":
        options["partition_by"] = "k"
    first, start, term = (part.format(**words) for part in _PYTHON[recipe.form])
    if recipe.setting:
        term += f" + {_TERMS[recipe.setting]}"
    # A column that does not change is passed on, so that big frames share its buffer.
    new_y = f", y=(t.y + {recipe.dy}) % {MODULUS}" if recipe.dy else ""
    new_x = f"x=(t.x + {recipe.dx} + {term}) % {MODULUS}"
    lines = [
        f"# note {recipe.comment}",
        f"probe({name!r})",
        "assert p, 'p is 0'" if recipe.fails else "",
        first,
        f"t = {start}",
        f"probe({name + ' has read'!r})",
        f"{name} = t.assign({new_x}{new_y})"
        if new_y or recipe.dx or term != "0"
        else f"{name} = t",
    ]
    if recipe.form == "writer":
        lines.append(f"with open('{OUTPUT}', 'w') as file:\n    file.write(str({name}.x[0]))")
    return recipe.outputs(name), "\n".join(filter(None, lines)), options


def prelude(world, repeats):
    return "\n".join(
        [
            "import numpy as np, pandas as pd",
            "def make(x, y):",
            f"    columns = {{'k': {KEYS}, 'x': x, 'y': y}}",
            f"    return pd.DataFrame({{c: np.repeat(v, {repeats}) for c, v in columns.items()}})",
            "def scribble(frame):\n    frame['x'].array[:] = 2",
            "def shift(n):\n    return inner(n)",
            "settings = {'deep': [None]}",
            *(plain_cell(setting, getattr(world, setting)) for setting in _SETTINGS),
        ]
    )


_SETTINGS = {
    "p": "p = {}",
    "nested": "settings['deep'][0] = {}",
    "offset": "def inner(n):\n    return n + {}",
    "fetched": "def fetch():\n    return {}",
    "chosen": "chosen = '{}'",
}


def plain_cell(setting, value):
    return _SETTINGS[setting].format(value)


def assert_holds(name, frame, table, repeats):
    assert list(frame.columns) == ["k", "x", "y"], f"wrong value: {name} has other columns"
    for label, column in (("k", KEYS), ("x", table.x), ("y", table.y)):
        found = frame[label].to_numpy()
        is_right = np.array_equal(found, np.repeat(column, repeats))
        assert is_right, f"wrong value: {name}.{label} is {found[::repeats]}, not {column}"
