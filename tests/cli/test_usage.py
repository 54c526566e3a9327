"""Bad usage and unreadable notebooks give 2, name the cause, and run no cell."""

import json

import nbformat
import psutil
import pytest

from tests.cli.project import is_gone, node, tagged


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--target", "totl"], "Did you mean `total`?"),
        (["--force", "nothing"], "no node `nothing`"),
        (["--param", "limt=3"], "Did you mean `limit`?"),
        (["--kernel", "absent"], "no kernel `absent`. Choose one with --kernel: "),
        (["--output", "my analysis/book.ipynb"], "is the notebook itself"),
        (["--output", "link.ipynb"], "is the notebook itself"),
        (["--output", "absent/out.ipynb"], "there is no folder absent"),
        (["--output", "."], "is a folder"),
        (["--jsno"], "unrecognized arguments: --jsno"),
    ],
)
def test_bad_options_are_refused_before_any_cell_runs(project, options, cause):
    first = tagged("limit = 1\nopen('reached', 'w').close()", "parameters")
    project.write(first, node("total", "limit"))
    (project.root / "link.ipynb").symlink_to(project.path)
    result = project.run(*options, status=2)
    assert cause in result.stderr
    assert "Traceback" not in result.stderr
    assert not (project.folder / "reached").exists()
    everyone = psutil.process_iter(["cwd"])
    assert all(is_gone(each) for each in everyone if each.info["cwd"] == str(project.folder))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "No such file"),
        ("", "it is not JSON"),
        ('{"cells": [\n<<<<<<< HEAD\n', "line 2"),
        ("[1]", "is JSON, but not a notebook"),
        ('{"nbformat": 9}', "version 9"),
        ('{"nbformat": 4, "nbformat_minor": 5, "metadata": {}, "cells": [3]}', "of cell 1 is"),
        ('{"nbformat": 4, "cells": [{"cell_type": "code"}]}', "cell 1 lacks its `source`"),
        ('{"nbformat": "4"}', '`nbformat` is "4"'),
    ],
)
def test_an_unreadable_notebook_is_refused_in_one_line(project, content, cause):
    if content is not None:
        project.path.write_text(content)
    [line] = project.command("run", project.path, status=2).stderr.splitlines()
    assert cause in line
    assert "book.ipynb" in line


def test_a_notebook_as_other_tools_save_it_runs_the_same(project):
    """With a byte order mark, an older format, and departures from the schema."""
    project.write(node("销售额", "2"), tagged("1 / 0", "skip-execution"))
    content = json.loads(nbformat.writes(nbformat.read(project.path, as_version=4)))
    content |= {"nbformat_minor": 2, "metadata": {"kernelspec": {"name": "python3"}}}
    for cell in content["cells"]:
        del cell["id"], cell["outputs"], cell["execution_count"]
        cell["editor"] = "other"
    project.path.write_text(json.dumps(content, indent=1), "utf-8-sig", newline="\r\n")
    assert project.ran() == ["销售额"]


def test_a_kernel_that_cannot_start_is_refused_with_its_last_words(project, monkeypatch):
    spec = project.root / "jupyter" / "kernels" / "broken"
    spec.mkdir(parents=True)
    argv = ["python", "-c", "raise SystemExit('No module named ipykernel')"]
    (spec / "kernel.json").write_text(json.dumps({"argv": argv, "language": "python"}))
    monkeypatch.setenv("JUPYTER_PATH", str(project.root / "jupyter"))
    project.write()
    assert "No module named ipykernel" in project.run("--kernel", "broken", status=2).stderr
