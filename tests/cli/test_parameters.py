import pytest

from canvasdag.cli.parameters import inject
from canvasdag.errors import CanvasError
from tests.cli.project import notebook_of, tagged


def given(default, text):
    notebook = notebook_of(tagged(f"%load_ext canvasdag\nit: object = {default}", "parameters"))
    inject(notebook, [f"it={text}"])
    variables = {"__builtins__": {}}
    exec(notebook.cells[1].source, variables)
    return variables["it"]


@pytest.mark.parametrize(
    ("default", "text", "expected"),
    [
        ("'x'", "01234", "01234"),
        ("'x'", "1.10", "1.10"),
        ("'x'", "a=b", "a=b"),
        ("'x'", "", ""),
        ("1", "-2", -2),
        ("1", "2.5", 2.5),
        ("1.0", "1e999", float("inf")),
        ("1", "None", None),
        ("True", "false", False),
        ("[]", '["a#b", true, null]', ["a#b", True, None]),
        ("{}", "{'a': 1}", {"a": 1}),
        ("None", "3", 3),
        ("None", "2027-01-02", "2027-01-02"),
        ("None", "2027-10-12", "2027-10-12"),
        ("None", "1,500", "1,500"),
        ("None", "12 #4", "12 #4"),
        ("None", "__import__('os').getpid()", "__import__('os').getpid()"),
        ("today()", "1\nprint(2)", "1\nprint(2)"),
    ],
)
def test_a_value_is_a_literal_of_its_defaults_type_or_else_text(default, text, expected):
    value = given(default, text)
    assert (type(value), value) == (type(expected), expected)


@pytest.mark.parametrize(
    ("default", "text", "wanted"),
    [
        ("True", "no", "true or false"),
        ("1", "1,500", "a number"),
        ("1", "true", "a number"),
        ("1", "1 + 1", "a number"),
        ("['a']", "a,b", "a list"),
    ],
)
def test_a_value_of_another_type_is_refused(default, text, wanted):
    with pytest.raises(CanvasError, match=f"--param it must be {wanted}"):
        given(default, text)


@pytest.mark.parametrize(
    ("cell", "param", "cause"),
    [
        ("n = 1", "n=2", "needs a cell with the tag `parameters`"),
        (tagged("n = 1", "parameters"), "n", "write NAME=VALUE"),
        (tagged("n = 1", "parameters"), "import os;n=2", "does not set .* It sets: n."),
        (tagged("n = = 1", "parameters"), "n=2", "not valid Python"),
    ],
)
def test_a_parameter_that_would_have_no_effect_is_refused(cell, param, cause):
    with pytest.raises(CanvasError, match=cause):
        inject(notebook_of(cell), [param])


def test_the_parameters_of_an_earlier_run_are_replaced():
    earlier = tagged("n = 5", "injected-parameters")
    notebook = notebook_of("first", tagged("n = 1", "parameters"), earlier, "last")
    inject(notebook, ["n=2"])
    assert [c.source for c in notebook.cells] == ["first", "n = 1", "# Parameters\nn = 2", "last"]
