"""Modules whose text on disk is not the code that runs, and helpers that remember."""

import sys
from pathlib import Path

import pytest

from tests.kernel_driver import Kernel


def test_a_result_of_old_code_is_never_filed_under_the_new_text(tmp_path):
    module = tmp_path / "tools.py"
    module.write_text("def f(): return 1")
    with Kernel(tmp_path, "import tools") as kernel:
        module.write_text("def f(): return 22")  # before canvasdag has seen it
        kernel.run("%load_ext canvasdag")
        assert kernel.node("a", "tools.f()").text.startswith("1\n")
        assert kernel.node("b", "import tools\ntools.f()").text.startswith("1\n")
        kernel.prelude = "%load_ext canvasdag"
        kernel.restart()
        assert kernel.node("b", "import tools\ntools.f()").text.startswith("22\n")
        kernel.run("%load_ext autoreload\n%autoreload 2\nimport tools\nfrom tools import f")
        assert kernel.node("a", "tools.f()").text.startswith("22\n")
        kernel.node("c", "f()")
        module.write_text("def f(): return 333")
        assert kernel.eval("(a, b, c)") == (333, 333, 333)
        assert sorted(kernel.last.ran) == ["a", "b", "c"]
        module.write_text("def f(): return 4444")
        assert kernel.node("a", "tools.f()").text.startswith("4444\n")


def test_an_edit_that_is_not_reloaded_runs_nothing(canvas, cell, local_modules):
    Path("tools.py").write_text("def f(): return 1")
    canvas.add("a", "import tools\ntools.f()")
    assert canvas["a"] == 1
    Path("tools.py").write_text("def f(): return 22")
    assert canvas.refresh().executed == []


def test_a_node_that_reloads_a_module_follows_its_text(canvas, cell, local_modules):
    Path("tools.py").write_text("def f(): return 1")
    cell("import importlib, tools")
    canvas.add("a", "importlib.reload(tools).f()")
    assert canvas["a"] == 1
    Path("tools.py").write_text("def f(): return 22")
    assert canvas["a"] == 22


@pytest.mark.parametrize("broken", [None, "def f(:"], ids=["missing", "syntax error"])
def test_a_node_runs_again_once_its_import_can_work(canvas, cell, local_modules, broken):
    if broken:
        Path("tools.py").write_text(broken)
    canvas.add("a", "import tools\ntools.f()")
    with pytest.raises(NameError, match="failed"):
        canvas["a"]
    Path("tools.py").write_text("def f(): return 1")
    assert canvas["a"] == 1


def test_a_library_upgraded_under_a_live_kernel_keeps_its_loaded_version(
    canvas, cell, local_modules, monkeypatch
):
    def install(version):
        Path("site-packages/lib").mkdir(parents=True, exist_ok=True)
        Path("site-packages/lib/__init__.py").write_text(f"def version(): return {version}")
        for old in Path("site-packages").glob("*.dist-info"):
            old.rmdir()
        Path(f"site-packages/lib-{version}.dist-info").mkdir()

    install(1)
    monkeypatch.syspath_prepend("site-packages")
    cell("import lib")
    install(22)
    canvas.add("a", "import lib\nlib.version()")
    assert canvas["a"] == 1
    del sys.modules["lib"]  # as a restart does
    assert canvas["a"] == 22
    assert canvas.refresh().executed == []


def test_a_library_in_any_folder_is_known_by_its_version(canvas, cell, local_modules):
    Path("targeted.py").write_text("import sys\nlive = sys._getframe()")
    Path("targeted-1.0.dist-info").mkdir()
    Path("targeted-1.0.dist-info/RECORD").write_text("targeted.py,,")
    canvas.add("a", "import targeted\n1")
    assert [canvas.refresh().executed for _ in range(2)] == [["a"], []]


CACHED = {
    "notebook": ("import functools\n@functools.cache\ndef load(): return open('in').read()", ""),
    "module": (
        "from tools import load",
        "import functools\n@functools.cache\ndef load(): return open('in').read()",
    ),
}


@pytest.mark.parametrize(("setup", "module"), CACHED.values(), ids=CACHED)
def test_a_cached_helper_passes_on_what_it_read(canvas, cell, local_modules, setup, module):
    Path("in").write_text("1")
    Path("tools.py").write_text(module)
    load = cell(setup)["load"]
    canvas.add("a", "load() + 'a'")
    canvas.add("b", "load() + 'b'")
    assert (canvas["a"], canvas["b"], load.cache_info().hits) == ("1a", "1b", 1)
    Path("in").write_text("2")
    assert (canvas["b"], canvas["a"], load.cache_info().hits) == ("2b", "2a", 1)


def test_a_module_that_loads_its_data_on_first_use_is_not_reused_without_it(
    canvas, cell, local_modules
):
    Path("in").write_text("1")
    Path("tools.py").write_text(
        "_data = None\ndef load():\n    global _data\n"
        "    _data = _data or open('in').read()\n    return _data"
    )
    cell("import tools")
    canvas.add("a", "tools.load() + 'a'")
    canvas.add("b", "tools.load() + 'b'")
    assert (canvas["a"], canvas["b"]) == ("1a", "1b")
    Path("in").write_text("2")
    cell("import importlib\nimportlib.reload(tools)")
    assert canvas["b"] == "2b"


def test_a_copy_of_a_project_does_not_reuse_results_from_the_original(tmp_path):
    tools = "import pathlib\ndef load(): return pathlib.Path(__file__).with_name('in').read_text()"
    for project in "ab":
        (folder := tmp_path / project).mkdir()
        (folder / "tools.py").write_text(tools)
        (folder / "in").write_text(project)
        with Kernel(folder) as kernel:
            kernel.node("inside", "import tools\ntools.load()")
            kernel.run("import tools")
            kernel.node("outside", "tools.load()")
            assert kernel.eval("inside + outside") == project * 2
