"""What each node should hold, worked out from scratch with plain integers.

It imports nothing from canvasdag, and never runs the code that the engine is given.
"""

from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

MODULUS = 3
"""Small, so that different code often gives equal values."""
KEYS = (0, 0, 1, 1)
INPUT, OUTPUT = Path("in.txt"), Path("out.txt")


class NoValue(Exception):
    pass


@dataclass(frozen=True)
class Table:
    """Columns x and y beside the column k, which is always KEYS."""

    x: tuple
    y: tuple
    from_sql: bool = False


@dataclass(frozen=True)
class Recipe:
    form: str
    left: str = "a"
    right: str = "a"
    dx: int = 0
    dy: int = 0
    fails: bool = False
    """It raises while the parameter `p` is 0."""
    setting: str = ""
    """A field of World that it adds to x."""
    option: str = ""
    comment: int = 0

    def outputs(self, name):
        return (name, f"{name}2") if self.form == "pair" else (name,)

    def declared_parents(self):
        if self.form in ("source", "file", "helper", "string", "chosen"):
            return set()
        return {self.left, self.right} if self.form in ("join", "pair") else {self.left}


@dataclass
class World:
    recipes: dict = field(default_factory=dict)
    p: int = 1
    nested: int = 0
    """The value at `settings["deep"][0]`."""
    offset: int = 0
    """What the helper behind the helper `shift` adds."""
    fetched: str = "a"
    """The name that the helper `fetch` reads."""
    chosen: str = "a"
    """The name that the variable `chosen` spells."""

    def owner(self, value):
        return next((n for n, r in self.recipes.items() if value in r.outputs(n)), None)

    def would_loop(self, name, recipe):
        """Whether the names written in the nodes' code would lead in a circle."""
        trial = replace(self, recipes={**self.recipes, name: recipe})
        seen, stack = set(), [name]
        while stack:
            for value in trial.recipes[stack.pop()].declared_parents():
                if (parent := trial.owner(value)) and parent not in seen:
                    seen.add(parent)
                    stack.append(parent)
        return name in seen


class Evaluation:
    """Every node of a world, evaluated once."""

    def __init__(self, world):
        self.world = world
        self.values = {}
        self.reads = {}
        """For each node that has a value, all that it depends on. Equal reads are an equal run."""
        self._readers = defaultdict(set)
        self._entered = set()
        for name in world.recipes:
            with suppress(NoValue):
                self._node(name)

    def below(self, source):
        """A node or a file, and all nodes that rest on it."""
        found = [source]
        for each in found:
            found.extend(self._readers[each].difference(found))
        return set(found)

    def _node(self, name):
        if name in self.reads:
            return
        if name in self._entered:
            raise NoValue
        self._entered.add(name)
        recipe, reads = self.world.recipes[name], []
        if recipe.fails and _Inputs(self, name, reads).setting("p") == 0:
            raise NoValue
        made = _compute(recipe, _Inputs(self, name, reads))
        self.values.update(zip(recipe.outputs(name), made, strict=True))
        self.reads[name] = (name, replace(recipe, comment=0), tuple(reads))


class _Inputs:
    def __init__(self, evaluation, name, reads):
        self._evaluation, self._name, self._reads = evaluation, name, reads

    def setting(self, name):
        return self._note(getattr(self._evaluation.world, name))

    def file(self, path):
        self._evaluation._readers[path].add(self._name)
        try:
            return self._note(int(path.read_text()))
        except (OSError, ValueError):
            raise NoValue from None

    def table(self, value):
        return self._note(self._parent(value))

    def column(self, value, label):
        table = self._parent(value)
        self._note(table.from_sql)
        return self._note(getattr(table, label))

    def _parent(self, value):
        evaluation = self._evaluation
        if (owner := evaluation.world.owner(value)) is None:
            raise NoValue
        evaluation._readers[owner].add(self._name)
        evaluation._node(owner)
        return evaluation.values[value]

    def _note(self, seen):
        self._reads.append(seen)
        return seen


def _add(column, *terms):
    """Each term is a number or another column."""
    columns = [term if isinstance(term, tuple) else (term,) * len(column) for term in terms]
    return tuple(sum(row) % MODULUS for row in zip(column, *columns, strict=True))


def _compute(recipe, inputs):
    dx, dy, left, right = recipe.dx, recipe.dy, recipe.left, recipe.right

    setting = inputs.setting(recipe.setting) if recipe.setting else 0

    def shifted(table, *terms, from_sql=False):
        return Table(_add(table.x, dx, setting, *terms), _add(table.y, dy), from_sql)

    base = Table((0, 1, 2, 0), (1, 1, 2, 0))
    match recipe.form:
        case "source":
            return [shifted(base)]
        case "file":
            return [shifted(base, inputs.file(INPUT))]
        case "reader":
            return [shifted(base, inputs.file(OUTPUT), inputs.column(left, "y"))]
        case "x" | "y" | "sql x":
            column = inputs.column(left, recipe.form[-1])
            return [shifted(Table(column, KEYS), from_sql=recipe.form == "sql x")]
        case "join":
            return [shifted(inputs.table(left), inputs.column(right, "y"))]
        case "pair":
            return [shifted(inputs.table(left)), replace(inputs.table(right), from_sql=False)]
        case "sql":
            return [shifted(inputs.table(left), inputs.setting("p"), from_sql=True)]
        case "partitioned":
            table = inputs.table(left)
            peaks = tuple(max(table.x[2 * key : 2 * key + 2]) for key in KEYS)
            return [shifted(table, peaks)]
        case "helper":
            return [shifted(inputs.table(inputs.setting("fetched")))]
        case "chosen":
            return [shifted(inputs.table(inputs.setting("chosen")))]
        case "whole" | "writer" | "string" | "in place":
            return [shifted(inputs.table(left))]
        case "write through":
            return [shifted(replace(inputs.table(left), x=(2, 2, 2, 2)))]
    raise ValueError(recipe.form)
