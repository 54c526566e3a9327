"""The example notebooks run under other tools too, and what those save is final."""

import base64
import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest

from tests.cli.project import LOAD, node, notebook_of, text_of

EXAMPLES = sorted((Path(__file__).parents[1] / "notebooks").glob("*.ipynb"))
TOOLS = {
    "canvasdag": ["canvasdag", "run", "in.ipynb", "--output", "out.ipynb"],
    "papermill": ["papermill", "in.ipynb", "out.ipynb"],
    "nbconvert": ["nbconvert", "--execute", "--to=notebook", "in.ipynb", "--output", "out.ipynb"],
}
each_example = pytest.mark.parametrize("example", EXAMPLES, ids=lambda path: path.stem)


def execute(tool, folder, *options):
    command = [sys.executable, "-m", *TOOLS[tool], *options]
    result = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return code_cells(folder / "out.ipynb")


def code_cells(path):
    return [cell for cell in nbformat.read(path, as_version=4).cells if cell.cell_type == "code"]


def what_plain_cells_show(cells):
    """Nodes' cells differ from the saved ones, which hold what they first showed."""
    plain = (cell for cell in cells if not cell.source.startswith("%%"))
    shown = (output for cell in plain for output in cell.outputs)
    return [
        output.get("text") or output.data["text/plain"]
        for output in shown
        if output.output_type in ("execute_result", "stream")
    ]


def picture_states(cells):
    pictures = re.findall(r"image/svg\+xml;base64,([\w+/=]+)", json.dumps(cells))
    svg = "".join(base64.b64decode(picture).decode() for picture in pictures)
    return set(re.findall(r'data-state="(\w+)"', svg))


@each_example
@pytest.mark.parametrize("tool", TOOLS)
def test_an_example_gives_its_saved_answers_and_ends_with_every_node_green(tool, example, tmp_path):
    shutil.copy(example, tmp_path / "in.ipynb")
    cells = execute(tool, tmp_path)
    assert what_plain_cells_show(cells) == what_plain_cells_show(code_cells(example))
    last_cells = {c.source.split()[1]: c for c in cells if c.source.startswith("%%")}
    assert len(last_cells) >= 3
    for name, cell in last_cells.items():
        assert re.search(rf"^✓ {name} (ran|reused): ", text_of(cell), re.MULTILINE)
    assert picture_states(cells) == picture_states(code_cells(example)) <= {"success"}


@pytest.mark.parametrize("tool", TOOLS)
def test_a_node_that_a_later_cell_reruns_is_saved_with_its_last_result(tool, tmp_path):
    notebook = notebook_of(
        f"{LOAD}\nfrom time import sleep\nn = 1",
        node("quick", "n * 10"),
        node("slow", "sleep(0.5)\nprint('saw', quick)\nslow = quick"),
        "%canvas_graph",
        "n = 2",
    )
    notebook.metadata.kernelspec = {"name": "python3", "display_name": "", "language": "python"}
    nbformat.write(notebook, tmp_path / "in.ipynb")
    cells = execute(tool, tmp_path)
    assert text_of(cells[1]).startswith("20\n✓ quick ran")
    assert text_of(cells[2]).startswith("saw 20\n✓ slow ran")
    assert picture_states(cells) == {"success"}


def test_the_quickstarts_parameter_reaches_one_branch_under_papermill_as_here(tmp_path):
    [quickstart] = [path for path in EXAMPLES if path.stem == "quickstart"]
    shutil.copy(quickstart, tmp_path / "in.ipynb")

    def ran(*arguments):
        text = "\n".join(map(text_of, execute(*arguments)))
        assert "volatile" not in text
        return re.findall(r"^✓ (\w+) ran", text, re.MULTILINE)

    assert len(ran("canvasdag", tmp_path)) == 6
    assert ran("papermill", tmp_path, "-p", "city", "Porto") == ["daily", "trend", "trend_chart"]
    assert ran("canvasdag", tmp_path, "--param", "city=Porto") == []
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in.ipynb", "out.ipynb"]


@each_example
def test_an_example_is_small_was_run_whole_and_names_no_folder_of_its_maker(example):
    cells = code_cells(example)
    assert example.stat().st_size < 250_000
    assert [cell.execution_count for cell in cells] == list(range(1, len(cells) + 1))
    text = re.sub(r"[\w+/=]{200,}", "", example.read_text("utf-8"))  # pictures
    assert not re.search(r"/(tmp|home|root|Users|var|work)/|site-packages|(?i:nbval)", text)
