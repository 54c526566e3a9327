"""How plain cells and nodes see each other."""

from tests.kernel_driver import on_both_executors


@on_both_executors
def test_a_helper_or_a_parameter_refreshes_the_nodes_that_read_it(kernel):
    kernel.run("rates = {'vat': 2}\ndef gross(x):\n    return x * rates['vat']")
    kernel.node("a", "gross(10)")
    kernel.node("b", "5")
    assert kernel.run("alias = rates\nunrelated = 1").ran == []
    assert kernel.run("alias['vat'] = 3").ran == ["a"]
    change = kernel.run("def gross(x):\n    return x * rates['vat'] + 1")
    assert change.text == "Helper `gross` changed: ran a"
    assert kernel.run("\n\ndef gross(x):\n    # same\n    return x * rates['vat'] + 1").ran == []
    assert kernel.eval("a") == 31


def test_a_read_later_in_the_same_cell_is_current(kernel):
    kernel.run("n = 1\ndef show():\n    return double")
    kernel.node("double", "n * 2")
    kernel.run("n = 5\nseen = [double]\nfor n in (6, 7):\n    seen.append(show())")
    assert kernel.eval("seen") == [10, 12, 14]


def test_changing_a_nodes_variable_does_not_change_the_node(kernel):
    kernel.node("a", "pd.DataFrame({'x': np.arange(300_000)})")
    kernel.node("b", "int(a.x.sum())")
    for change in ("a['x'] = 0", "a = 1", "a.x.array[1] = 0", "a.drop(columns='x', inplace=True)"):
        assert "does not change the node" in kernel.run(change).text
        assert kernel.eval("(int(a.x[1]), int(_canvas['a'].x[1]))") == (1, 1)
    assert kernel.run("%canvas_refresh b --force").ran == ["b"]
    assert kernel.eval("b") == sum(range(300_000))
    assert kernel.run("a.x.sum();").text == ""


@on_both_executors
def test_a_child_that_assigns_its_parents_name_reads_the_parent(kernel):
    kernel.node("df", "pd.DataFrame({'x': [1, None]})")
    kernel.node("clean", "df = df.dropna()\ndf")
    assert kernel.eval("(len(df), len(clean))") == (2, 1)


def test_rebinding_an_input_from_its_node_is_refused(kernel):
    kernel.run("df = pd.DataFrame({'x': [1, 2]})")
    kernel.node("clean", "df + 1")
    kernel.node("later", "clean + 1")
    assert "df -> clean -> df" in kernel.run("df = clean", raises=True).error
    kernel.run("copy = later.copy()")
    assert "df -> clean -> later -> df" in kernel.run("df['x'] = copy.x", raises=True).error
    assert kernel.eval("(df.x.tolist(), later.x.tolist())") == ([1, 2], [3, 4])
    kernel.run("copy = pd.DataFrame({'x': [7]})\ndf = copy")
    assert kernel.eval("later.x.tolist()") == [9]


def test_after_a_restart_a_value_is_loaded_only_when_a_cell_can_reach_it(kernel):
    names = ["direct", "helped", "quoted", "timed", "keyed", "unread"]
    for _ in range(2):
        for number, name in enumerate(names):
            kernel.node(name, f"{number} + 10")
        loaded = kernel._peek(f"[n for n in {names} if n in globals()]")
        if loaded:
            kernel.restart()
    assert loaded == []
    kernel.run("class Report:\n    def total(self):\n        return helped\nreport = Report()")
    assert kernel.eval("(direct, report.total(), eval('quoted'))") == (10, 11, 12)
    assert "13" in kernel.run("%time print(timed)").text
    assert kernel._peek("'unread' in globals()") is False
    assert kernel.eval("globals()['key' + 'ed']") == 14


def test_a_node_named_like_a_builtin_never_falls_back_on_it(kernel):
    kernel.node("sum", "1 / 0", raises=True)
    assert "no current value" in kernel.run("print(sum)", raises=True).error
