"""An install with the core dependencies alone runs the quickstart, away from here and from Node."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from uv import find_uv_bin

ROOT = Path(__file__).parents[1]


def call(*command, **options):
    result = subprocess.run(command, capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The project's files as they are now, committed in a repository of their own."""
    copy = tmp_path_factory.mktemp("repository")
    for name in call("git", "ls-files", "-z", "-co", "--exclude-standard", cwd=ROOT).split("\0"):
        if (ROOT / name).is_file():
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, copy / name)
    author = ("-c", "user.name=test", "-c", "user.email=test@example.invalid")
    for command in (["init"], ["add", "--force", "."], ["commit", "--no-gpg-sign", "-m", "Copy"]):
        call("git", *author, *command, cwd=copy)
    return copy


@pytest.fixture
def without_node(tmp_path):
    """An environment with the system's programs, which git needs, less Node and its tools."""
    programs = tmp_path / "bin"
    programs.mkdir()
    folders = ("/bin", "/usr/bin", Path(shutil.which("git")).parent)
    found = {path.name: path for folder in folders for path in Path(folder).iterdir()}
    for name, path in found.items():
        if not name.startswith(("node", "npm", "npx", "yarn", "jlpm", "corepack")):
            (programs / name).symlink_to(path)
    kept = {k: v for k, v in os.environ.items() if not k.startswith(("PYTHON", "JUPYTER"))}
    return kept | {"PATH": str(programs), "JUPYTER_DATA_DIR": str(tmp_path / "jupyter")}


@pytest.mark.timeout(900)  # the first run downloads the dependencies
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_a_fresh_install_runs_the_quickstart(source, repository, without_node, tmp_path):
    def uv(*arguments):
        call(find_uv_bin(), *arguments, "--python", sys.executable, cwd=tmp_path, env=without_node)

    package = f"git+{repository.as_uri()}"
    if source == "wheel":
        uv("build", repository, "--out-dir", "dist")  # by way of the source archive
        [package] = tmp_path.glob("dist/*.whl")
    uv("venv", "env")
    python = tmp_path / "env" / "bin" / "python"
    call(find_uv_bin(), "pip", "install", "--python", python, package, env=without_node)
    folder = tmp_path / "analysis"
    folder.mkdir()
    shutil.copy(repository / "notebooks" / "quickstart.ipynb", folder)

    command = [python.with_name("canvasdag"), "run", "quickstart.ipynb", "--json"]
    report = json.loads(call(*command, "--output", "out.ipynb", cwd=folder, env=without_node))

    assert [(node["state"], node["ran"]) for node in report["nodes"]] == [("success", True)] * 6
    saved = (folder / "out.ipynb").read_text("utf-8")
    assert saved.count('"image/png": "') == 2
    assert "application/vnd.jupyter.widget-view+json" in saved
    [marker] = tmp_path.glob("env/lib/*/site-packages/canvasdag/py.typed")
    shipped = {path.relative_to(marker.parent) for path in marker.parent.rglob("*")}
    package_folder = repository / "canvasdag"
    assert shipped >= {path.relative_to(package_folder) for path in package_folder.rglob("*")}
