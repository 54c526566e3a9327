"""Files that a node wrote, and children that change their input, live and across a restart."""

import pytest

from tests.kernel_driver import Kernel

PARENT = """pd.DataFrame({
    'x': [1.0, 2.0], 'n': pd.array([1, None]), 'c': pd.Categorical(['a', 'b']), 'l': [[1], [2]]
})"""
SEEN = "str(parent.to_dict('list'))"
MUTATIONS = [
    "parent.loc[0, 'x'] = 9",
    "parent.fillna({'n': 9}, inplace=True)",
    "parent.columns = list('abcd')",
    "parent.x.array[0] = 9",
    "parent.n.values[0] = 9",
    "parent.c.values[0] = 'b'",
    "np.add.at(parent.x.values, [0], 9)",
    "parent.l[0].append(9)",
    "overwrite(parent)",
]


@pytest.fixture(scope="module")
def kernel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("effects")
    with Kernel(folder, env={"CANVASDAG_CACHE_DIR": f"{folder}-cache"}) as started:
        yield started


def test_a_child_that_changes_its_input_leaves_parent_siblings_and_cache_alone(kernel):
    kernel.run("def overwrite(frame):\n    frame.x.array[1] = 9")
    kernel.node("parent", PARENT)
    original = kernel.eval(SEEN)
    for index, mutation in enumerate(MUTATIONS):
        kernel.node(f"child{index}", f"{mutation}\n{SEEN}")
        kernel.node(f"sibling{index}", SEEN)
        assert kernel.eval(f"child{index}") != original, mutation
        assert kernel.eval(f"(sibling{index}, {SEEN})") == (original, original), mutation
    kernel.restart()
    assert kernel.node("parent", PARENT).ran == []
    assert kernel.eval(SEEN) == original


@pytest.mark.parametrize("restart", [False, True], ids=["live", "across a restart"])
def test_a_written_file_that_changed_comes_back_when_its_cell_runs(kernel, restart):
    files = {name: kernel.folder / f"{name}.txt" for name in ("kept", "edited", "removed")}
    bodies = {name: f"open('{name}.txt', 'w').write('{restart}')" for name in files}
    assert [kernel.node(name, body).ran for name, body in bodies.items()] == [[n] for n in files]
    files["edited"].write_text("by hand")
    files["removed"].unlink()
    if restart:
        kernel.restart()
    else:
        assert kernel.run("1").ran == []
        assert "`edited.txt` changed" in kernel.run("edited", raises=True).error
        assert [kernel.states()[name] for name in files] == ["success", "pending", "pending"]
    assert (files["edited"].read_text(), files["removed"].exists()) == ("by hand", False)
    ran = [kernel.node(name, body).ran for name, body in bodies.items()]
    assert ran == [[], ["edited"], ["removed"]]
    assert {file.read_text() for file in files.values()} == {str(restart)}


def test_undoing_an_edit_to_a_file_or_a_helper_runs_nothing(kernel):
    def ran_with(text, factor):
        (kernel.folder / "n.txt").write_text(text)
        ran = kernel.run(f"def scaled(n): return n * {factor}").ran
        ran += kernel.node("undone", "scaled(int(open('n.txt').read()))").ran
        assert kernel.eval("undone") == int(text) * factor
        return len(ran)

    states = [("1", 1), ("2", 1), ("2", 3)]
    assert [ran_with(*state) for state in states] == [1, 1, 1]
    assert [ran_with(*state) for state in states] == [0, 0, 0]
    kernel.restart()
    assert [ran_with(*state) for state in states] == [0, 0, 0]


def test_asking_for_input_is_volatile(kernel):
    answers = []
    cell = "%%canvas_node answer\ninput('name?')"
    for name in ("Ada", "Alan"):
        kernel.client.execute_interactive(
            cell,
            allow_stdin=True,
            stdin_hook=lambda _, name=name: kernel.client.input(name),
            output_hook=lambda _: None,
            timeout=60,
        )
        answers.append(kernel.eval("answer"))
    assert answers == ["Ada", "Alan"]
    assert "asks for input" in kernel.run("%canvas_why answer").text
