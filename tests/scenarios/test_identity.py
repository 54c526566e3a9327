"""Names, cells and several outputs in a real kernel."""

from tests.kernel_driver import on_both_executors


def test_a_cell_that_declares_another_name_retires_its_old_node(kernel):
    kernel.node("old", "1", cell_id="one")
    child = kernel.node("child", "old + 1", cell_id="two")
    kernel.node("new", "1", cell_id="one")
    assert kernel.states() == {"child": "pending", "new": "success"}
    assert "`old`" in child.text
    assert "not defined" in kernel.run("old", raises=True).error
    kernel.node("old", "5", cell_id="one")
    assert kernel.eval("child") == 6


def test_a_deleted_cell_retires_its_node_but_a_pasted_one_does_not(kernel):
    kernel.node("a", "1", cell_id="one")
    kernel.node("b", "2", cell_id="two")
    assert kernel.node("b", "2", cell_id="two", deleted=["one", "two"]).ran == []
    assert kernel.states() == {"b": "success"}
    kernel.run("a", raises=True)


def test_a_cell_that_becomes_plain_retires_its_node(kernel):
    kernel.node("a", "1", cell_id="one")
    kernel.node("b", "a + 1", cell_id="two")
    assert kernel.run("a = 5", cell_id="one").ran == ["b"]
    assert (kernel.states(), kernel.eval("b")) == ({"b": "success"}, 6)


def test_declaring_a_name_in_another_cell_replaces_the_node(kernel):
    first = kernel.node("a", "111", cell_id="one")
    kernel.node("a", "222", cell_id="two")
    assert first.text == "○ a is now declared in another cell"
    assert kernel.run("print(a)", cell_id="three", deleted=["one"]).text == "222"


@on_both_executors
def test_several_outputs_are_cut_off_one_by_one(kernel):
    kernel.node("low high", "low, high = 1, 10")
    kernel.node("l", "low * 2")
    kernel.node("h", "high * 2")
    assert kernel.node("low high", "low, high = 1, 20").ran == ["low", "h"]
    assert "no value for `high`" in kernel.node("low high", "low = 1", raises=True).error
    assert "already a value of node `low`" in kernel.node("high", "3", raises=True).error


def test_a_body_that_ends_in_a_block_has_no_value_but_a_misspelt_name_is_an_error(kernel):
    kernel.node("saved", "with open('out.txt', 'w') as file:\n    file.write('x')")
    assert kernel.eval("saved") is None
    assert "Did you mean `cleaned`?" in kernel.node("clean", "cleaned = 1", raises=True).error


def test_names_can_be_in_any_script_and_descriptions_stay_text(kernel):
    kernel.node("销售额 --desc 'in $USD {net} <b>'", "40 + 2")
    kernel.node("двойной", "销售额 * 2")
    assert kernel.eval("(двойной, _canvas.view('销售额').description)") == (84, "in $USD {net} <b>")


def test_remove_takes_the_node_and_its_variable_away(kernel):
    cell = kernel.node("a", "123")
    kernel.run("%canvas_remove a")
    assert cell.text == "○ a was removed"
    kernel.run("a", raises=True)


def test_help_and_completion(kernel):
    kernel.node("orders", "pd.DataFrame({'amount': [1]})")
    assert "--deps" in kernel.run("%%canvas_node?").reply["payload"][0]["data"]["text/plain"]
    kernel.restart()
    kernel.node("orders", "pd.DataFrame({'amount': [1]})")
    expected = {
        "%canvas_why ord": "orders",
        "%canvas_refresh --dr": "--dry-run",
        "%%canvas_node x --kind s": "sql",
        "%%canvas_node x --deps ord": "orders",
        "len(orde": "orders",
        "orders.amo": "amount",
    }
    for typed, match in expected.items():
        reply = kernel.client.complete(typed, reply=True, timeout=60)["content"]
        assert any(found.endswith(match) for found in reply["matches"]), typed


def test_unloading_leaves_a_plain_kernel(kernel):
    kernel.run("n = 1")
    kernel.node("a", "n + 1")
    kernel.run("%unload_ext canvasdag")
    assert kernel.run("n = 2\nprint(a)").text == "2"
    assert "not found" in kernel.node("b", "1", raises=True).error
