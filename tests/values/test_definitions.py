"""Functions and classes that are defined in a notebook."""

import textwrap

import pytest

from canvasdag.values import Findings, digest, isolate, read_value, write_value
from tests.values.catalogue import VALUES
from tests.values.support import digest_in, notebook

IMPORTS = "import abc, collections, dataclasses, enum, functools, typing"

# Each makes `value`, which has a 1 that matters, and `use`, which exercises it.
DEFINITIONS = {
    "function": "def value(a, *, b=1): return a in {'x', 'y', 'z'} or b\nuse = lambda f: f(0)",
    "closure": "value = (lambda n: lambda: n)(1)\nuse = lambda f: f()",
    "handler": """
        def value():
            try: return [][0]
            except IndexError: return 1
        use = lambda f: f()
    """,
    "cached": "value = functools.lru_cache(lambda n: n + 1)\nuse = lambda f: f(2)",
    "partial": "value = functools.partial(lambda a, b: a + b, 1)\nuse = lambda f: f(2)",
    "dataclass": """
        @dataclasses.dataclass(order=True)
        class Fare:
            zones: frozenset = frozenset("abcdef")
            stops: list[int] = dataclasses.field(default_factory=list)
            note: typing.Optional["str"] = None
            @property
            def price(self): return 1
        value = Fare()
        use = lambda v: (v.price, dataclasses.replace(v).stops, repr(v) > "")
    """,
    "slots": """
        class Fare:
            __slots__ = ("price",)
            def __init__(self): self.price = 1
        value = Fare()
        use = lambda v: v.price
    """,
    "enum": """
        class Fare(enum.Flag):
            DAY = 1
            NIGHT = 4
            LATE = 4
            def __init__(self, bits): self.label = f"{bits:b}"
            def both(self): return self | type(self).LATE
        value = Fare.DAY
        use = lambda v: (v.both().value, v.label)
    """,
    "namedtuple": """
        class Fare(typing.NamedTuple):
            price: int = 1
        value = Fare()
        use = lambda v: v._replace().price
    """,
    "abstract": """
        T = typing.TypeVar("T")
        class Base(abc.ABC, typing.Generic[T]):
            @abc.abstractmethod
            def price(self): return 1
        class Fare(Base[int]):
            def price(self): return super().price()
            @classmethod
            def make(cls): return cls()
            @functools.cached_property
            def unused(self): return 0
        value = Fare.make()
        use = lambda v: (isinstance(0, Base), v.price())
    """,
    "error": """
        class Fare(Exception):
            def __init__(self, price, zone): super().__init__(f"{price} in {zone}")
        value = Fare(1, "a")
        use = str
    """,
}
CLASSES = [name for name, source in DEFINITIONS.items() if "class Fare" in source]


def define(name, old="", new=""):
    return notebook(IMPORTS, DEFINITIONS[name].replace(old, new))


def every_digest():
    values = {name: digest(make()) for name, make in VALUES.items()}
    return values | {f"notebook {name}": digest_in(define(name), "value") for name in DEFINITIONS}


@pytest.mark.parametrize("name", DEFINITIONS)
def test_a_definition_changes_with_its_code_and_not_with_use(name):
    namespace = define(name)
    before = digest_in(namespace, "value")
    namespace["use"](isolate(namespace["value"]))
    namespace["use"](namespace["value"])
    assert digest_in(namespace, "value") == before == digest_in(define(name, "\n", "\n\n"), "value")
    assert digest_in(define(name, "1", "2"), "value") != before


def test_layout_and_comments_change_nothing():
    tight = """
        def f(a, b, c):
            for x in a:
                if x: continue
                try: b += (x and b) or c
                finally: pass
            return [y for y in a if y and (b if c else a)], "s"
    """
    loose = """
        # moved, and spread out
        def f(
            a, b, c,
        ):
            for x in a:
                if x:
                    continue  # nothing to add

                try:
                    b += (
                        (x and b)
                        or c
                    )
                finally:
                    pass
            return [
                y for y in a
                if y
                and (b
                     if c
                     else a)
            ], 's'
    """
    assert digest_in(notebook(tight), "f") == digest_in(notebook("", loose), "f")


def test_bodies_that_differ_only_in_control_flow_differ():
    bodies = [
        "if a: b()\n c()",
        "if a: b(); c()",
        "if not a: b()\n c()",
        "while a: b()\n c()",
        "try: b(); c()\n except: pass",
        "b()\n try: c()\n except: pass",
        "return a and b or c",
        "return a and (b or c)",
        "return a(b=c)",
        "return a(c=c)",
    ]
    assert len({digest_in(notebook(f"def f(a, b, c):\n {b}"), "f") for b in bodies}) == len(bodies)


def test_the_notebooks_globals_are_left_to_the_caller_and_a_nodes_are_included():
    low, high = (notebook(f"rate = {n}\nunused = {n}\nf = lambda: rate") for n in (1, 2))
    assert digest_in(low, "f") == digest_in(high, "f")
    assert digest(low["f"], Findings({})) != digest(high["f"], Findings({}))
    high["rate"] = 1
    assert digest(low["f"], Findings({})) == digest(high["f"], Findings({}))


def test_every_function_inside_a_value_is_reported():
    namespace = notebook(
        IMPORTS,
        """
        class Fare:
            def method(self): pass
            @property
            def getter(self): pass
            @staticmethod
            @functools.cache
            def cached(): pass
        @functools.singledispatch
        def general(a): pass
        @general.register
        def special(a: int): pass
        def wrapped(): pass
        value = [Fare(), general, functools.partial(wrapped)]
        """,
    )
    findings = Findings(namespace)
    digest(namespace["value"], findings)
    names = {function.__name__ for function in findings.functions}
    assert names == {"method", "getter", "cached", "general", "special", "wrapped"}


@pytest.mark.parametrize("name", CLASSES)
def test_an_instance_comes_back_as_one_of_the_current_class(name, tmp_path):
    namespace = define(name)
    old = namespace["value"]
    path = write_value(old, tmp_path / "v", namespace)
    exec(textwrap.dedent(DEFINITIONS[name]), namespace)
    current = namespace["Fare"]
    members = dict(vars(current))
    assert type(read_value(path, namespace)) is type(isolate(old, namespace)) is current
    assert all(vars(current)[key] is member for key, member in members.items())


@pytest.mark.parametrize("name", DEFINITIONS)
def test_a_value_outlives_a_change_to_its_definition_and_leaves_the_new_one_alone(name, tmp_path):
    namespace = define(name)
    use, before = namespace["use"], digest_in(namespace, "value")
    expected = use(namespace["value"])
    path = write_value(namespace["value"], tmp_path / "v", namespace)
    edited = define(name, "1", "2")
    variables, current = dict(edited), digest_in(edited, "value")
    loaded = read_value(path, edited)
    assert digest(loaded, Findings(edited)) == before
    assert use(loaded) == expected
    assert edited == variables
    assert digest_in(edited, "value") == current


def test_loading_does_not_put_old_members_into_the_live_class(tmp_path):
    namespace = notebook("class Fare:\n price = 1")
    path = write_value(namespace["Fare"](), tmp_path / "v", namespace)
    namespace["Fare"].price = 2
    assert (read_value(path, namespace).price, namespace["Fare"].price) == (1, 2)


def test_a_function_comes_back_as_the_current_one(tmp_path):
    old, new = define("function"), define("function")
    assert read_value(write_value([old["value"]], tmp_path / "v", old), new) == [new["value"]]


def test_a_nodes_function_keeps_its_own_globals(tmp_path):
    class Private(dict):
        def __missing__(self, name):
            return {"rate": 3}[name]

    private = Private(__name__="__main__")
    exec("def f(n): return rate * f(n - 1) if n else len('a')", private)
    namespace = {"rate": 10}
    loaded = read_value(write_value(private["f"], tmp_path / "v", namespace), namespace)
    assert (loaded(2), namespace) == (9, {"rate": 10})
    assert digest(loaded, Findings(namespace)) == digest(private["f"], Findings(namespace))
