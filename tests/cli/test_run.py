"""`canvasdag run`, as a real process with a real kernel."""

import os
import pty
import re
import signal
from contextlib import suppress

import nbformat
import pytest

from tests.cli.project import node, tagged, text_of, with_verdict
from tests.kernel_driver import Kernel

LAZY = "%config Canvas.mode = 'lazy'"
COUNTED = "with open('{0}.log', 'a') as log:\n    log.write('x')\n{0} = n"


def test_it_runs_in_the_notebooks_folder_and_then_reuses_everything(project):
    (project.folder / "in.csv").write_text("n\n1\n2\n")
    project.write(node("rows --kind sql", "from 'in.csv'"), node("total", "int(rows.n.sum())"))
    first = project.run()
    assert [line.split()[:2] for line in first.stdout.splitlines()] == [
        ["running", "rows:"],
        ["ran", "rows"],
        ["running", "total:"],
        ["ran", "total"],
        ["2", "ran"],
    ]
    assert first.stderr == ""
    assert "\x1b" not in first.stdout
    assert with_verdict(project.report(), False) == ["rows", "total"]
    assert text_of(project.saved()[1]).startswith("3\n✓ total reused")
    assert sorted(os.listdir(project.folder)) == ["book.ipynb", "in.csv"]


def test_it_shares_the_cache_with_an_interactive_kernel_both_ways(project):
    cells = [node("a", "20"), node("b", "a + 1")]
    project.write(*cells)
    with Kernel(project.folder) as kernel:
        assert kernel.run(cells[0]).ran == ["a"]
        kernel.run("_canvas.flush()")
        assert project.ran() == ["b"]
        assert kernel.run(cells[1]).ran == []
        assert kernel.eval("b") == 21


def test_independent_nodes_run_side_by_side_also_after_an_expected_error(project):
    def meeting(names):
        return [node(name, f"meet.wait(60)\nprint('from {name}')\n{name} = 1") for name in names]

    meet = "import threading\nmeet = threading.Barrier(2)"
    project.write(meet, *meeting("ab"), tagged("1 / 0", "raises-exception"), *meeting("cd"))
    assert project.ran() == ["a", "b", "c", "d"]
    saved = [cell for cell in project.saved() if cell.source.startswith("%%")]
    assert [text_of(cell).splitlines()[0] for cell in saved] == [f"from {n}" for n in "abcd"]


@pytest.mark.parametrize("mode", ["", LAZY], ids=["auto", "lazy"])
def test_the_closing_refresh_repeats_no_effect_and_no_volatile_node(project, mode):
    project.write(
        f"{mode}\nn = 1",
        node("effect", COUNTED.format("effect")),
        node("volatile --no-cache", COUNTED.format("volatile")),
        node("child", "effect + volatile"),
    )
    assert project.ran() == ["child", "effect", "volatile"]
    assert [log.read_text() for log in project.folder.glob("*.log")] == ["x", "x"]
    assert text_of(project.saved()[3]).startswith("2\n✓ child ran")


def test_a_node_outdated_later_is_refreshed_unless_its_effect_would_repeat(project):
    project.write(
        "n = 1", node("slow --manual", "n * 10"), node("sent", COUNTED.format("sent")), "n = 2"
    )
    result = project.run("--output", project.output, status=1)
    assert "Node `sent` is pending: " in result.stderr
    assert "slow" not in result.stderr
    assert (project.folder / "sent.log").read_text() == "x"
    assert text_of(project.saved()[1]).startswith("20\n✓ slow ran")


def test_a_cell_reads_a_node_as_it_is_there_although_it_is_declared_again_later(project):
    project.write("n = 1", node("a", "n"), "n = 2", "print(a)", node("a", "n * 10"), "print(a)")
    project.report()
    assert [text_of(project.saved()[index]).splitlines()[-1] for index in (3, 5)] == ["2", "20"]
    assert [cell.execution_count for cell in project.saved()] == [2, 3, 4, 5, 6, 7]


def test_a_failed_node_is_named_with_the_users_traceback_and_later_cells_stay_empty(project):
    later = tagged("open('reached', 'w').close()")
    later.outputs = [nbformat.v4.new_output("stream", text="from an earlier run")]
    project.write(node("a", "1"), node("b", "total = a / 0\ntotal"), node("c", "b"), later)
    result = project.run("--output", project.output, status=1)
    assert result.stderr.count("ZeroDivisionError") == 1
    for part in ("Node `b` failed", "total = a / 0", "`c` is pending", "Cell 3 failed"):
        assert part in result.stderr
    assert "canvasdag/" not in result.stderr
    assert not (project.folder / "reached").exists()
    assert project.saved()[1].outputs[-1].ename == "ZeroDivisionError"
    assert project.saved()[3].outputs == []


def test_a_failed_plain_cell_is_reported_in_json_that_nothing_else_mixes_with(project):
    project.write("import os\nos.write(1, b'noise')\nprint('more')", "\nlimit = int('many')")
    report = project.report(status=1)
    assert (report["ok"], report["error"]["cell"]) == (False, 3)
    assert "limit = int('many')" in report["error"]["traceback"]
    assert "\x1b" not in report["error"]["traceback"]


def test_a_node_that_fails_in_the_closing_refresh_or_waits_for_ever_gives_1(project):
    project.write(LAZY, node("a", "1 / 0"), node("b", "a"), node("c --deps absent", "1"))
    stderr = project.run(status=1).stderr
    assert "Node `a` failed" in stderr
    assert "Node `b` is pending: blocked by a" in stderr
    assert "Node `c` is pending: waits for `absent`" in stderr


def test_a_kernel_that_dies_gives_1_and_names_the_cell(project):
    project.write(node("a", "1"), f"import os\nos.kill(os.getpid(), {int(signal.SIGKILL)})")
    assert "The kernel died in cell 3" in project.run(status=1).stderr


def test_force_runs_a_node_once_and_before_any_cell_reads_it(project):
    count = "print(open('b.log').read())"
    project.write("n = 1", node("a", "n"), node("b", COUNTED.format("b")), node("c", "b"), count)
    project.run()
    assert project.ran("--force", "a", "--force", "b") == ["a", "b"]
    assert text_of(project.saved()[-1]) == "xx"
    assert (project.folder / "b.log").read_text() == "xx"


def test_target_runs_only_what_it_needs(project):
    project.write(
        node("a", "1"),
        node("other", "1 / 0"),
        "print(other)",
        "step = a + 1",
        node("b", "step * 10"),
        node("after", "b + 1"),
        "%canvas_refresh",
    )
    report = project.report("--target", "b")
    assert [each["name"] for each in report["nodes"]] == ["b"]
    ran = [cell.execution_count is not None for cell in project.saved()]
    assert ran == [True, False, False, True, True, False, True]
    assert text_of(project.saved()[4]).startswith("20\n")


def test_a_target_may_be_declared_in_python(project):
    project.write(
        "import canvasdag\nfor n in (1, 2):\n    canvasdag.current().add(f'n{n}', f'1 / (2 - {n})')"
    )
    assert project.ran("--target", "n1") == ["n1"]
    assert "no node `n3`" in project.run("--target", "n3", status=1).stderr


def test_a_parameter_is_data_and_reruns_only_its_readers(project):
    text = "'); open('owned', 'w') #\n%env A=1\n{x} $y"
    project.write(
        tagged("city = 'Faro'\nn = 1", "parameters"), node("a", "city"), node("b", "n + 1")
    )
    project.run()
    assert project.ran("--param", f"city={text}") == ["a"]
    saved = project.saved()
    assert saved[1].metadata.tags == ["injected-parameters"]
    assert text_of(saved[2]).startswith(repr(text))
    assert os.listdir(project.folder) == ["book.ipynb"]


def test_a_terminal_shows_what_is_running_and_then_clears_that_line(project):
    project.write("from time import sleep", node("slow", "sleep(1)\n1"))
    screen, terminal = pty.openpty()
    process = project.start(
        "run", project.path, stdout=terminal, env=os.environ | {"TERM": "xterm"}
    )
    os.close(terminal)
    shown = b""
    with suppress(OSError):  # Linux's way to say that the other end has closed
        while part := os.read(screen, 4096):
            shown += part
    os.close(screen)
    assert process.wait() == 0
    assert "cell 3/3, running slow" in shown.decode()
    lines = [line.rpartition("\x1b[K")[2] for line in shown.decode().split("\r\n")]
    assert [re.sub(r"\x1b\[\d+m", "", line).split()[:2] for line in lines] == [
        ["ran", "slow"],
        ["1", "ran"],
        [],
    ]


def test_a_closed_pipe_does_not_stop_the_work(project):
    project.write(node("a", "1"), "open('reached', 'w').close()")
    process = project.start("run", project.path)
    process.stdout.close()
    assert (process.stderr.read(), process.wait()) == ("", 0)
    assert (project.folder / "reached").exists()
